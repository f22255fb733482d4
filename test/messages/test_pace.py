import dataclasses

import numpy as np
import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.bags.writer import write_bag
from d4l_ros.messages import convert
from d4l_ros.messages.pace import ImagePace
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sim.robot import A200
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Command, Image


def wanted(rate, speed):
    pace, stamps = ImagePace(), []
    for stamp_ns in np.arange(100 * SECOND, 112 * SECOND, SECOND / rate).astype(int).tolist():
        if speed is not None:
            pace.note(Command(stamp_ns, stamp_ns, speed, 0.0))
        stamps += [stamp_ns / SECOND] * pace.wants(stamp_ns)
    return np.array([stamp for stamp in stamps if stamp > 102])


@pytest.mark.parametrize('rate', [2, 3, 6, 10, 15, 30, 90])
@pytest.mark.parametrize(('speed', 'gap'), [(1.0, 0.21), (None, 0.21), (0.0, 0.51)])
def test_gaps_are_as_long_as_the_motion_allows_and_no_longer(rate, speed, gap):
    gaps = np.diff(wanted(rate, speed))
    assert gap - 1 / rate < gaps.min() <= gaps.max() <= max(gap, 1 / rate + 1e-6)


def test_a_fast_camera_is_decoded_by_need_and_still_reported_at_its_own_rate(tmp_path, monkeypatch):
    husky = dataclasses.replace(A200, camera=dataclasses.replace(A200.camera.halved, rate=25.0))
    write_bag(tmp_path / 'bag', 'a200_0001', Scenario(1, husky=husky).robot('a200_0001').run(2))
    decode, decoded = convert.decode_compressed, []
    monkeypatch.setattr(convert, 'decode_compressed', lambda message: decoded.append(1) or decode(message))
    for every_image, count in (True, 50), (False, 10):
        parameters = override(Parameters(), {'topics.every_image': every_image})
        (recording,), frontend = open_recordings([tmp_path / 'bag'], lambda _: parameters), Frontend(parameters)  # noqa: B023
        decoded.clear()
        views = [view for reading in recording.readings() for view in frontend.receive(reading)[0]]
        assert len(views) == len(decoded) == pytest.approx(count, abs=2)
        assert frontend.health.streams[Image].rate == pytest.approx(25, rel=0.05)
