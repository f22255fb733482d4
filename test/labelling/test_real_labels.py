"""The labeller on real robots' logs. `benchmarks/real_labels.py` gives the published figures, through bags."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend

LOGS = runpy.run_path(str(Path(__file__).resolve().parents[2] / 'benchmarks' / 'real_labels.py'))
WARTHOG = {**LOGS['WARTHOG_LIMITS'], 'drive.turning_gain': 0.58, 'drive.lag': 1.0, 'labels.gamma': 0.17}


def count(readings, **settings):
    frontend = Frontend(override(Parameters(), settings))
    contacts = list(frontend.contacts(readings))
    return Counter(one.cue.value if one.slip else 'grip' for one in contacts if one.cue)


def slip_share(counts):
    return 1 - counts['grip'] / counts.total()


@pytest.mark.parametrize(
    ('terrain', 'low', 'high'),
    [('ICE', 0.9, 1), ('SNOW', 0.5, 0.8), ('FLOORING', 0, 0.1), ('SANDY_LOAM', 0, 0.1), ('ASPHALT', 0, 0.1)],
)
def test_a_real_husky_slips_on_ice_and_snow_and_not_on_firm_ground(data, terrain, low, high):
    paths = sorted((data / 'borealtc-husky' / terrain).glob('pro_*.csv'))
    runs = {path.stem: count(LOGS['borealtc'](path, 1, gyro_pooling=5)) for path in paths}
    if terrain == 'ASPHALT':
        assert slip_share(runs.pop('pro_05')) > 0.5, 'its wheels turn while its gyro stands still'
    counts = sum(runs.values(), Counter())
    assert counts.total() > 200
    assert low <= slip_share(counts) <= high


@pytest.mark.parametrize(
    ('name', 'low', 'high'),
    [
        ('husky_tile_deflated', 0, 0.02),
        ('husky_wetgrass_raw', 0, 0.15),
        ('warthog_asphalt_0807', 0, 0.15),
        ('warthog_asphalt_0920a', 0, 0.15),
        ('warthog_grass_0808', 0, 0.15),
        ('warthog_grass_0808_raw', 0, 0.15),
        ('warthog_gravel_0806', 0, 0.15),
        ('warthog_sand_0925a', 0.15, 0.5),
        ('warthog_sand_0925b', 0.15, 0.5),
        ('warthog_ice_0730', 0.55, 1),
    ],
)
def test_the_middle_two_minutes_of_each_drive_log(data, name, low, high):
    readings = LOGS['drive'](data / 'drive-skid-steer' / f'{name}.csv')
    middle_ns = readings[len(readings) // 2].received_ns
    readings = [one for one in readings if abs(one.received_ns - middle_ns) < 60 * 10**9]
    counts = count(readings, **(WARTHOG if 'warthog' in name else {}))
    assert counts.total() > 100
    assert low <= slip_share(counts) <= high
