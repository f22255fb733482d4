import numpy as np
import pytest

from d4l_ros.labelling.labeller import Labeller
from d4l_ros.parameters import Parameters, override
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Command, EmergencyStop, Imu, Transform

START_NS = 1_700_000_000 * SECOND


def verdicts(readings, **settings):
    parameters = override(Parameters(), {name.replace('__', '.'): value for name, value in settings.items()})
    rig, labeller = Rig(parameters), Labeller(parameters.labels)
    motion, found = Motion(parameters, rig), []
    for reading in sorted(readings, key=lambda reading: reading.received_ns):
        rig.receive(reading)
        found += filter(None, map(labeller.receive, motion.receive(reading)))
    return [verdict.slip for verdict in found]


def at(seconds):
    return (START_NS + round(seconds * SECOND),) * 2


def slalom(gain=1.0, *, turn=0.5, bias=0.0, axis=(0, 0, 1), commands_until=30):
    """Four straight seconds, then turns that reverse every four, through a 1 rad/s² limiter and a lag."""
    rng, readings, limited, rate = np.random.default_rng(0), [], 0.0, 0.0
    for tick in range(1500):
        seconds = tick / 50
        command = turn * (-1) ** (seconds // 4) if 4 <= seconds < commands_until else 0.0
        if tick % 5 == 0 and seconds < commands_until:
            readings.append(Command(*at(seconds), 0.5, command))
        limited += np.clip(np.clip(command, -1, 1) - limited, -0.02, 0.02)
        rate += (gain * limited - rate) * 0.1
        rates = np.multiply(axis, rate + bias) + rng.normal(0, 0.02, 3)
        readings.append(Imu(*at(seconds), 'imu', tuple(rates), (0, 0, 0)))
    return readings


@pytest.mark.parametrize(('gain', 'slip'), [(1.0, False), (0.9, False), (0.4, True), (1.6, True)])
def test_slip_is_a_yaw_rate_error_in_either_direction(gain, slip):
    labels = verdicts(slalom(gain))
    assert len(labels) > 50
    assert np.mean(np.equal(labels, slip)) > 0.9


def test_the_limiter_is_not_slip():
    assert set(verdicts(slalom(turn=1.2))) == {False}


def test_the_turning_gain_is_allowed_for():
    assert set(verdicts(slalom(0.6), drive__turning_gain=0.6)) == {False}


def test_a_bias_is_removed():
    assert set(verdicts(slalom(bias=0.2))) == {False}


def test_a_gyro_on_its_side_is_rotated_into_the_base_frame():
    mount = Transform(*at(0), 'base_link', 'imu', (0, 0, 0), (0.5**0.5, 0, 0, 0.5**0.5))
    assert set(verdicts([mount, *slalom(axis=(0, 1, 0))])) == {False}
    assert set(verdicts(slalom(axis=(0, 1, 0)), imu__up_axis='y')) == {False}


@pytest.mark.parametrize(
    'readings',
    [
        slalom(0.3, turn=0.05),
        [EmergencyStop(*at(0), True), *slalom(0)],
        slalom(-1),
        slalom(100),
        slalom(np.nan),
        slalom(commands_until=4.3),
    ],
    ids=['straight', 'emergency stop', 'reversed gyro', 'absurd', 'NaN', 'timed out'],
)
def test_no_label_without_evidence(readings):
    assert verdicts(readings) == []


def boreal_labels(folder):
    """The controller's wheel yaw rate stands in for the command, which these logs lack."""
    labels = []
    for path in sorted(folder.glob('pro_*.csv')):
        wheels = np.genfromtxt(path, delimiter=',', names=True)
        gyro = np.loadtxt(path.with_name(path.name.replace('pro', 'imu')), delimiter=',', skiprows=1)
        commands = 1.27 * (wheels['velR'] - wheels['velL']) / (0.555 * 1.875)
        readings = [Command(*at(seconds), 0.3, rate) for seconds, rate in zip(wheels['time'], commands, strict=True)]
        readings += [Imu(*at(seconds), 'imu', (0, 0, rate), (0, 0, 0)) for seconds, rate in gyro.tolist()]
        labels += verdicts(readings)
    return labels


def test_a_real_husky_slips_on_snow_and_not_on_flooring(data):
    snow, flooring = (boreal_labels(data / 'borealtc-husky' / terrain) for terrain in ('SNOW', 'FLOORING'))
    print(f'slip: {np.mean(snow):.3f} of {len(snow)} on snow, {np.mean(flooring):.3f} of {len(flooring)} on flooring')
    assert min(len(snow), len(flooring)) > 100
    assert np.mean(snow) > 0.45
    assert np.mean(flooring) < 0.15
