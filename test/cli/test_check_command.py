from dataclasses import replace

import pytest

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import Drivetrain
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import Imu


@pytest.fixture
def check(capsys):
    def check(*argv):
        code = main(['check', *map(str, argv)])
        return code, *capsys.readouterr()

    return check


def readings(gain):
    world = World.of_bands([next(ground for ground in sample_grounds() if not ground.slippery)])
    route = in_turn(*((4, steady(0.6, yaw_rate)) for yaw_rate in (0.5, -0.5, 0.4, -0.4)))
    return SimulatedRobot('', world, route, Husky(Drivetrain(turning_gain=gain), Camera(64, 48))).run(16)


def save_parameters(out, path):
    path.write_text(out[out.index('# Save the rest') :])
    return path


def test_the_printed_parameters_cure_a_reversed_gyro_and_suit_each_robot(check, tmp_path):
    reversed_gyro = (replace(r, rates=(0, 0, -r.rates[2])) if isinstance(r, Imu) else r for r in readings(0.8))
    write_bag(tmp_path / 'a', 'one', reversed_gyro)
    write_bag(tmp_path / 'b', 'two', readings(1.1))
    code, out, err = check(tmp_path / 'a', tmp_path / 'b')
    assert (code, err.count('\n')) == (1, 1)
    assert 'one cannot learn: The gyro is reversed' in err
    assert out.count(' m driven, ') == out.count('The largest loss is') == 2
    assert '/two/sensors/camera_0/color/compressed 3.0 Hz delay 0.060 s' in ' '.join(out.split())

    file = save_parameters(out, tmp_path / 'p.yaml')
    gains = [load_parameters(file, namespace=name).drive.turning_gain for name in ('one', 'two')]
    assert gains == pytest.approx([0.8, 1.1], abs=0.04)
    code, out, _ = check(tmp_path / 'a', '--config', file)
    assert code == 0
    assert 'Nothing is wrong' in out


@pytest.mark.parametrize(
    ('argv', 'expected_code', 'cause'),
    [
        ([], 2, 'a bag or --live'),
        (['bag', '--live'], 2, 'a bag or --live'),
        (['--live', '--seconds', 'nan'], 2, '--seconds'),
        (['bag', '--set', 'gama=1'], 2, 'labels.gamma'),
        (['no_such_bag'], 1, 'no_such_bag does not exist'),
        (['bag', '--config', 'no_such.yaml'], 1, 'Cannot read no_such.yaml'),
    ],
)
def test_a_mistake_gives_one_sentence_and_its_exit_code(argv, expected_code, cause, check):
    code, out, err = check(*argv)
    assert (code, out, err.count('\n')) == (expected_code, '', 1)
    assert cause in err


def test_the_sideways_imu_of_a_real_husky_is_found(check, data, tmp_path):
    _, out, _ = check(data / 'ros-bags' / 'husky_odom_imu.bag')
    assert 'gyro_sideways' in out
    assert load_parameters(save_parameters(out, tmp_path / 'p.yaml')).imu.up_axis == 'y'
    _, out, _ = check(data / 'ros-bags' / 'husky_odom_imu.bag', '--set', 'imu.up_axis=z')
    assert 'the robot turns about its y axis' in out


def test_the_clock_offset_and_spikes_of_a_real_turtlebot_are_found(check, data):
    _, out, _ = check(data / 'ros-bags' / 'turtlebot_cmd_odom_imu_a')
    assert 'odometry 0.26 s behind' in out
    assert 'spikes or NaNs in 2 of 916 readings, up to 125 rad/s' in out


def test_the_team_recording_raises_no_alarm(check, data):
    code, out, _ = check(data / 'team-recording' / 'a200_0002')
    assert (code, out.count('Nothing is wrong')) == (0, 1)
