"""Faults from the field: `d4l check` names each, and says just what a replay says."""

import tarfile

import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.offline.check import Check
from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import Severity

PARAMETERS = override(Parameters(), {'learning.steps_per_second': 1})
CALIBRATED = override(PARAMETERS, {'labels.firm_effort': 9.3})
SECONDS = 12  # of each bag
# The first finding, and words of its sentence.
NAMED = {
    'camera-frozen': ('camera_frozen', 'repeats one image'),
    'camera-late': ('camera_late', '1.5 s older'),
    'camera-late-1s': ('camera_late', '1.0 s older'),
    'camera-late-3s': ('camera_late', '3.0 s older'),
    'camera-outside': ('no_image', 'topics.image if it is among /camera/image_raw/compressed'),
    'camera-pans': ('camera_moves', 'pans'),
    'chain-broken': ('no_camera_transform', 'camera_0_camera_center has no parent'),
    'currents-tenfold': ('effort_implausible', 'over 3 times'),
    'currents-wrapped': ('effort_implausible', 'over 3 times'),
    'gps-late': ('position_late', '2.0 s late'),
    'gps-no-fix': ('position_poor', 'no fix'),
    'image-upside-down': ('camera_mount_wrong', 'its images are upside down'),
    'ir-dots': ('camera_obstructed', 'projector'),
    'odometry-jumps': ('odometry_jumps', 'jump'),
    'robot-lifted': ('turns_unlike_driven', 'lifted'),
    'speed-doubled': ('odometry_contradicted', 'commanded speed'),
    'video-ffmpeg': ('no_image', 'sensors/camera_0/color/image/ffmpeg'),
    'video-h264': ('no_image', 'h264 video'),
}
SOUND = ('control-firm', 'control-gps', 'currents-wrapped-control', 'gps-nan-variance', 'self-transform')
LONGER = ('camera-frozen', 'robot-lifted', 'speed-doubled', 'odometry-jumps')  # whose fault needs the whole bag


@pytest.mark.parametrize('bag', [*NAMED, *SOUND])
def test_the_check_names_the_fault_and_agrees_with_a_replay(bag, data, tmp_path):
    with tarfile.open(data / 'faults' / 'bags' / f'{bag}.tar.xz') as archive:
        (tmp_path / 'bag.mcap').write_bytes(archive.extractfile(f'{bag}/{bag}.mcap').read())
    parameters = CALIBRATED if bag.startswith('currents') else PARAMETERS
    recording, *_ = open_recordings([tmp_path / 'bag.mcap'], lambda _: parameters)
    if bag not in LONGER:
        recording.trim(0, SECONDS)
    check, replay = Check(parameters), Replay([recording], lambda _: parameters)
    for reading in recording.readings():
        check.receive(reading)
    list(replay.run())

    report = check.report(recording.choice)
    faults = [finding for finding in report.findings if finding.severity > Severity.OK]
    if bag in NAMED:
        name, words = NAMED[bag]
        assert any(words in finding.sentence for finding in faults if finding.name == name), faults
    else:
        assert {finding.name for finding in faults} <= {'too_little_turning'}
    (core,) = replay.cores.values()
    own = {finding.name for finding in (*recording.choice.findings, *report.estimate.findings)}
    assert {one for one in report.findings if one.name not in own} == {
        one for one in core.input_findings() if one.name not in own
    }
