import itertools
import json

import cv2
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from skimage import data as photographs

from d4l_ros.cli.main import main
from d4l_ros.experiments.pictures import binary_patterns, train_alone
from d4l_ros.experiments.textures import study, teams
from d4l_ros.experiments.textures.data import Patches, Textures, read_textures
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import PATCH

IN_TEAMS = override(Parameters(), study.IN_TEAMS)


@pytest.fixture(scope='module')
def grounds():
    return Textures([cv2.cvtColor(read(), cv2.COLOR_GRAY2RGB) for read in (photographs.brick, photographs.grass)])


def after(seconds, states):
    return next(itertools.islice(states, seconds, None))


def test_no_training_patch_reaches_into_the_bottom_half():
    picture = np.repeat(np.arange(61, dtype=np.uint8), 50 * 3).reshape(61, 50, 3)
    top, bottom = (half.sample(200, np.random.default_rng(0)).pixels for half in Textures([picture]).halves())
    assert (top.min(), top.max(), bottom.min(), bottom.max()) == (0, 30, 31, 60)


def test_binary_patterns_of_a_patch_do_not_depend_on_its_neighbours_in_the_batch():
    patches = np.random.default_rng(0).integers(256, size=(4, PATCH, PATCH, 3), dtype=np.uint8)
    together, alone = binary_patterns(patches), np.vstack([binary_patterns(patch[None]) for patch in patches])
    assert (together.sum(axis=1) == 22**2 + 20**2).all()
    assert np.abs(together - alone).sum() <= 0.01 * together.sum()  # ties are broken by rounding


@pytest.mark.parametrize(('graph', 'n_robots', 'n_edges'), [('complete', 4, 6), ('cycle', 10, 10), ('grid', 20, 31)])
def test_graphs_have_their_edges(graph, n_robots, n_edges):
    team = teams.make_team(graph, n_robots, 1000, np.random.default_rng(0))
    assert sum(map(len, team.neighbours.values())) == 2 * n_edges


@pytest.mark.parametrize('seed', range(5))
def test_a_random_team_is_connected_and_covers_all_classes_though_no_robot_does(seed):
    rng = np.random.default_rng(seed)
    team = teams.make_team('random', 10, 1000, rng)
    linked = np.array([[other in team.neighbours[name] for other in team.names] for name in team.names])
    assert (linked == linked.T).all()
    assert connected_components(linked)[0] == 1
    dealt = teams.deal_classes(5, 10, rng)
    assert {len(own) for own in dealt} == {2, 3}
    assert np.bincount(np.concatenate(dealt)).tolist() == [5] * 5


def test_robots_that_see_one_class_each_learn_both_only_by_talking(grounds):
    rng = np.random.default_rng(0)
    top, bottom = grounds.halves()
    team = teams.make_team('complete', 2, 4000, rng)
    seen, test = [top.sample(100, rng, [label]) for label in (0, 1)], bottom.sample(100, rng)
    ways = teams.isolated, teams.centralized, teams.d4l
    isolated, centralized, d4l = (
        teams.performance(after(15, way(team, seen, IN_TEAMS, 0)), test)['worst_accuracy'] for way in ways
    )
    assert isolated < 0.6
    assert centralized > 0.9
    assert d4l > centralized - 0.03


@pytest.mark.parametrize('way', [teams.slides, teams.d4l])
def test_the_multipliers_cancel_much_of_what_each_robot_wants_for_itself(grounds, way):
    rng = np.random.default_rng(0)
    team = teams.make_team('complete', 2, 4000, rng)
    seen = [grounds.sample(100, rng, [label]) for label in (0, 1)]
    # Both robots see brick as both classes, so that their gradients stay large and opposed.
    # With more than two classes, as in the experiment, they learn from their patches alone and rehearse nothing.
    seen = [Patches(seen[0].pixels, own.classes, 3) for own in seen]
    state = after(80, way(team, seen, IN_TEAMS, 0))
    unpulled = teams.State(state.models, tuple(0 * pull for pull in state.pulls))
    lagrangian, own = (teams.stationarity(s, team, seen)['regressor_gradient'] for s in (state, unpulled))
    assert lagrangian < 0.5 * own


def test_the_task_improves_the_dictionary_and_appearance_adds_more_on_brodatz(data):
    top, bottom = read_textures(data)[1].halves()
    rng = np.random.default_rng(0)
    train, test = top.sample(1000, rng), bottom.sample(500, rng)
    frozen, codes, full = (
        test.accuracy(train_alone(train.pixels, train.classes, study.LEARNERS[name], seconds=60))
        for name in ('frozen_codes', 'codes', 'all')
    )
    assert codes >= max(0.74, frozen + 0.03)  # over three seeds the gain is 0.036 to 0.040
    assert full >= codes + 0.03


def test_any_folder_of_pictures_gives_figures_and_plain_numbers(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for number in range(9):
        noise = rng.integers(20 * number, 20 * number + 30, (60, 50 + number, 3), dtype=np.uint8)
        cv2.imwrite(str(tmp_path / f'{number}.{("png", "JPG")[number % 2]}'), noise)
    (tmp_path / 'credit.txt').write_text('')
    (out := tmp_path / 'out').mkdir()
    monkeypatch.setattr(study, 'TEN_ROBOTS', {'d4l': study.Trial(teams.d4l, n_robots=2)})
    monkeypatch.setattr(study, 'TEN_ROBOTS_WITH_CODES', {})
    monkeypatch.setattr(study, 'LIBRARY_TEAMS', [(2, 'complete')])
    small = {'three': study.Trial(teams.slides, n_robots=3, all_classes=True)}
    monkeypatch.setattr(study, 'SHAPES', {'slides': small, 'd4l': small})
    results = json.loads(json.dumps(study.run(out, tmp_path, study.Effort(1, 3, 225)), allow_nan=False))
    assert len(results['classes']) == 9
    assert results['learners']['all']['mean'] > 2 / 9
    assert results['library_teams'].keys() == {'2 robots, complete'}
    assert {path.stem for path in out.glob('*.png')} == {'dictionary', 'shapes', 'ten-robots', 'stationarity'}


@pytest.mark.parametrize(
    ('second', 'complaint'),
    [(None, 'needs 2 to 32 pictures'), (b'', 'not a picture'), (np.zeros((30, 99), np.uint8), 'too small')],
)
def test_an_unusable_folder_is_refused_in_one_sentence(tmp_path, capsys, second, complaint):
    cv2.imwrite(str(tmp_path / 'a.png'), np.zeros((99, 99), np.uint8))
    if second is not None:
        (tmp_path / 'b.png').write_bytes(second if isinstance(second, bytes) else cv2.imencode('.png', second)[1])
    assert main(['experiment', 'textures', '--data', str(tmp_path), '--out', str(tmp_path / 'out')]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
