import subprocess
import sys

import pytest

from d4l_ros.nodes.conversions import msg


def test_the_wait_ends_only_once_every_robot_has_published_its_status(ros):
    first, second = (ros.node.create_publisher(msg.SlipStatus, f'{each}/slip/status', 1) for each in ('', '/b'))

    def has_ended_after(publisher):
        publisher.publish(msg.SlipStatus())
        return wait.poll() is not None

    with subprocess.Popen([sys.executable, '-m', 'd4l_ros.nodes.readiness', '/', '/b']) as wait:
        try:
            ros.wait_for(lambda: first.get_subscription_count() and second.get_subscription_count())
            for _ in range(20):
                first.publish(msg.SlipStatus())
            with pytest.raises(subprocess.TimeoutExpired):
                wait.wait(0.5)
            ros.wait_for(lambda: has_ended_after(second))
        finally:
            wait.kill()
    assert wait.returncode == 0
