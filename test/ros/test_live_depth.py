import functools
import time
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid

from d4l_ros.bags.recording import open_recordings
from d4l_ros.messages.compose import compose
from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.conversions import filled, message_type, to_grid
from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.nodes.recorder import RecorderNode
from d4l_ros.parameters import Parameters
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import DepthCalibration, DepthImage


def test_depth_is_used_diagnosed_and_recorded(ros, tmp_path):
    ros.add(D4lNode, 'husky', {'map.lifetime': 1, 'node.map_rate': 5})
    recorder = ros.add(RecorderNode, 'husky', {'node.recording_folder': str(tmp_path / 'bags')})
    maps, diagnostics = (
        ros.collect(OccupancyGrid, '/husky/slip/confidence', LATCHED),
        ros.collect(DiagnosticArray, '/diagnostics'),
    )
    husky = Husky(camera=Camera(212, 120), ammeter=None, depth=True)
    robot = SimulatedRobot(
        'husky', World.of_bands(sample_grounds()[:1], seed=1), steady(0, 0), husky, start_ns=time.time_ns()
    )

    @functools.cache
    def outlet(topic):
        return ros.node.create_publisher(
            message_type(topic.type), f'/husky/{topic.name}', LATCHED if topic.latched else 20
        )

    def publish(change=lambda metres: metres):
        readings = robot.advance(time.time_ns())
        readings = [replace(it, metres=change(it.metres)) if isinstance(it, DepthImage) else it for it in readings]
        for topic, _, fields in compose(readings):
            outlet(topic).publish(filled(outlet(topic).msg_type(), fields))

    def farthest_seen():
        grid = to_grid(maps[-1])
        return grid.origin[0] + grid.resolution * np.nonzero(grid.cells >= 0)[1].max(initial=0)

    ros.wait_for(lambda: maps and farthest_seen() > 3, publish)
    wall = functools.partial(publish, lambda metres: np.fmin(metres, 1.6))
    ros.wait_for(lambda: 1 < farthest_seen() < 2.5, wall)

    def findings():
        return {entry.key for array in diagnostics[-1:] for status in array.status for entry in status.values}

    ros.wait_for(
        lambda: 'depth_empty' in findings() and farthest_seen() > 3, lambda: publish(lambda metres: 0 * metres)
    )
    recorder.close()
    (recording,) = open_recordings(list((tmp_path / 'bags').iterdir()), lambda _: Parameters())
    assert {DepthImage, DepthCalibration} <= {type(reading) for reading in recording.readings()}
