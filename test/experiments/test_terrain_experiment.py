import json
import sys

import cv2
import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.experiments.pictures import cut
from d4l_ros.experiments.terrain import methods as terrain_methods
from d4l_ros.experiments.terrain import study
from d4l_ros.experiments.terrain.data import COLOURS, MAX_PATCHES, WIDTH, read_terrain
from d4l_ros.experiments.terrain.methods import Fitted, Method

SHADES = {'grass': (40, 140, 40), 'asphalt': (90, 90, 90), 'gravel': (190, 160, 130)}


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setitem(sys.modules, 'd4l_ros.experiments.terrain.network', None)


def write_scene(folder, name, noise=0):
    """Three upright bands of ground."""
    bands = np.tile(np.arange(WIDTH) * len(SHADES) // WIDTH, (80, 1))
    image = np.array(list(SHADES.values()))[bands] + np.random.default_rng(0).integers(noise + 1, size=(80, WIDTH, 3))
    for kind, pixels in ('images', image), ('annotations', np.array([COLOURS[ground] for ground in SHADES])[bands]):
        (folder / kind).mkdir(exist_ok=True)
        cv2.imwrite(str(folder / kind / f'{name}.png'), pixels[..., ::-1].astype(np.uint8))


def test_patches_are_of_pure_ground_and_images_of_one_scene_go_together(tmp_path):
    for name in 'park-1_001', 'park-1_002', 'park_001':
        write_scene(tmp_path, name)
    found = read_terrain(tmp_path)
    patches = study.describe_all(found, Method(cut, None))[:, 0]
    assert (patches == np.array([SHADES[ground] for ground in found.ground])[:, None, None]).all()
    assert np.unique(found.scene, return_counts=True)[1].tolist() == [3 * MAX_PATCHES] * 2


def test_a_scene_is_scored_by_a_model_that_saw_every_scene_but_that_one(tmp_path):
    for name in 'abc':
        write_scene(tmp_path, f'{name}_1')
    found = read_terrain(tmp_path)
    pairs = set()

    def fit(scenes, classes):
        def predict(tested, blend):
            pairs.add((''.join(np.unique(scenes)), ''.join(np.unique(tested))))
            return tested == 'a'

        return [Fitted(predict, 0)]

    outcome = study.leave_scenes_out(found, (['grass'], ['gravel']), Method(None, fit), found.scene[:, None])
    assert pairs == {('bc', 'a'), ('ac', 'b'), ('ab', 'c')}
    assert outcome.recalls == ({'a': 0, 'b': 1, 'c': 1}, {'a': 1, 'b': 0, 'c': 0})


def test_the_interval_matches_the_normal_one_and_classes_weigh_alike():
    rng = np.random.default_rng(0)
    many, few = rng.normal(0.9, 0.05, 200), rng.normal(0.6, 0.1, 50)
    accuracy = study.balanced_mean((dict(enumerate(many)), dict(enumerate(few))))
    assert accuracy['mean'] == pytest.approx((many.mean() + few.mean()) / 2)
    error = np.sqrt(many.var() / 200 + few.var() / 50) / 2
    assert accuracy['high'] - accuracy['low'] == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_without_the_extra_the_network_is_left_out_and_the_rest_is_reported(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(terrain_methods, 'SECONDS', 0.5)
    monkeypatch.setattr('d4l_ros.experiments.terrain.data.MAX_PATCHES', 20)
    for name in 'ab':
        write_scene(tmp_path, f'{name}_1', noise=20)
    methods = json.loads(json.dumps(study.run(tmp_path, tmp_path), allow_nan=False))['methods']
    assert 'd4l_ros[network]' in capsys.readouterr().err
    assert 'network' not in methods
    assert (tmp_path / 'terrain.png').is_file()
    for task in study.TASKS:
        assert methods['mean_colour'][task]['accuracy']['mean'] == 1
        assert methods['product'][task]['accuracy']['mean'] > 0.95
    assert methods['product']['bytes_to_share'] - methods['frozen_dictionary']['bytes_to_share'] == 32 * 12


def test_one_scene_or_a_missing_annotation_is_refused(tmp_path):
    write_scene(tmp_path, 'a_1')
    with pytest.raises(InputError, match='Fewer than two scenes show grass'):
        study.run(tmp_path, tmp_path)
    (tmp_path / 'annotations' / 'a_1.png').unlink()
    with pytest.raises(InputError, match=r'a_1\.png is missing'):
        study.run(tmp_path, tmp_path)


def test_the_product_beats_mean_colour_and_binary_patterns_on_real_ground(data, monkeypatch):
    monkeypatch.setattr(terrain_methods, 'SECONDS', 5)
    monkeypatch.setattr('d4l_ros.experiments.terrain.data.MAX_PATCHES', 20)
    found, methods = read_terrain(data), terrain_methods.all_methods()
    task = study.TASKS['firm_against_loose']
    product, *rivals = (
        study.balanced_mean(study.leave_scenes_out(found, task, m, study.describe_all(found, m)).recalls)['mean']
        for m in (methods['product'], methods['mean_colour'], methods['binary_patterns'])
    )
    assert product >= max(rivals) + 0.05
