"""The labeller on real robots' logs. `benchmarks/real_labels.py` gives the published figures, through bags."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.values import Effort

LOGS = runpy.run_path(str(Path(__file__).resolve().parents[2] / 'benchmarks' / 'real_labels.py'))
WARTHOG = {**LOGS['WARTHOG_LIMITS'], 'drive.turning_gain': 0.58, 'drive.lag': 1.0, 'labels.gamma': 0.17}


def labels(readings, **settings):
    return [one for one in Frontend(override(Parameters(), settings)).contacts(readings) if one.cue]


def share(field, contacts):
    return np.mean([getattr(one, field) for one in contacts])


def runs(data, terrain):
    paths = sorted((data / 'borealtc-husky' / terrain).glob('pro_*.csv'))
    # In asphalt's run 05 the wheels turn while the gyro stands still.
    return [LOGS['borealtc'](one, 1, gyro_pooling=5) for one in paths if (terrain, one.stem) != ('ASPHALT', 'pro_05')]


@pytest.mark.parametrize(
    ('terrain', 'slips', 'traction'),
    [
        ('SNOW', (0.5, 0.8), (0, 0.4)),
        ('ICE', (0.99, 1), (0.4, 0.5)),
        *((firm, (0, 0.1), (0.8, 1)) for firm in ('FLOORING', 'SANDY_LOAM', 'ASPHALT')),
    ],
)
def test_a_real_husky_slips_on_ice_and_snow_and_not_on_firm_ground(data, terrain, slips, traction):
    found = [one for run in runs(data, terrain) for one in labels(run)]
    assert len(found) > 200
    assert slips[0] <= share('slip', found) <= slips[1]
    assert traction[0] <= np.median([one.traction for one in found]) <= traction[1]


@pytest.mark.parametrize(('terrain', 'low', 'high'), [('ICE', 0, 0.01), ('SANDY_LOAM', 0.7, 1), ('ASPHALT', 0.7, 1)])
def test_without_currents_its_ice_proves_nothing_and_its_rough_ground_is_firm(data, terrain, low, high):
    found = [one for run in runs(data, terrain) for one in labels(r for r in run if not isinstance(r, Effort))]
    assert low <= share('proves_firm', found) <= high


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
    found = labels(readings, **(WARTHOG if 'warthog' in name else {}))
    assert len(found) > 100
    assert low <= share('slip', found) <= high
