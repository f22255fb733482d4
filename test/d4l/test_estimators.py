import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

from d4l_ros.d4l import ClassifierTeam, TaskDrivenDictionaryClassifier, _estimators

X, TEST_X, Y, TEST_Y = train_test_split(*load_digits(return_X_y=True), random_state=0)
QUICK = TaskDrivenDictionaryClassifier(12, n_steps=500, random_state=0)
PATH = [(0, 1), (1, 2), (2, 3)]
PARTS = [(X[member == Y % 4], Y[member == Y % 4]) for member in range(4)]


@pytest.mark.filterwarnings('ignore:Skipping check')
def test_it_passes_scikit_learns_checks():
    check_estimator(TaskDrivenDictionaryClassifier(n_steps=150))


def test_the_task_trains_the_dictionary():
    learned, frozen = (clone(QUICK).set_params(dictionary_learning_rate=rate).fit(X, Y) for rate in (0.1, 0))
    assert learned.score(TEST_X, TEST_Y) > max(0.9, frozen.score(TEST_X, TEST_Y) + 0.1)
    assert np.linalg.norm(learned.components_, axis=1).max() < 1 + 1e-9
    assert 0.2 < np.mean(learned.transform(TEST_X) == 0) < 0.9


def test_it_draws_curved_borders_in_any_units_and_between_named_classes():
    points, inner = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    points, names = points * [1000, 0.001] + 50, np.where(inner, 'inner', 'outer')
    assert clone(QUICK).fit(points[::2], names[::2]).score(points[1::2], names[1::2]) > 0.95


def test_a_stream_teaches_as_much_as_one_fit():
    streamed = clone(QUICK)
    for rows in np.array_split(np.tile(np.arange(len(X)), 12), 100):
        streamed.partial_fit(X[rows], Y[rows], classes=range(10))
    assert streamed.score(TEST_X, TEST_Y) > clone(QUICK).fit(X, Y).score(TEST_X, TEST_Y) - 0.03
    with pytest.raises(ValueError, match='not among'):
        streamed.partial_fit(X[:1], [11])


def test_the_parts_of_a_sample_count_alike_in_any_order_and_of_either_sign():
    fitted = clone(QUICK).set_params(n_parts=4, standardize=False, n_steps=20).fit(X / 30, Y)
    shuffled = -TEST_X.reshape(-1, 4, 16)[:, ::-1].reshape(-1, 64)
    assert fitted.predict_proba(TEST_X / 30).std() > 0.001
    np.testing.assert_allclose(fitted.predict_proba(shuffled / 30), fitted.predict_proba(TEST_X / 30), atol=1e-9)


def disagreement(team):
    regressors = np.array([member.regressor_ for member in team.members_])
    return np.ptp(regressors, axis=0).max() / np.abs(regressors).max()


def test_a_team_whose_members_see_other_classes_agrees_on_the_pooled_model():
    team = ClassifierTeam(QUICK, PATH).fit(PARTS)
    pooled = clone(QUICK).fit(X, Y).score(TEST_X, TEST_Y)
    assert min(member.score(TEST_X, TEST_Y) for member in team.members_) > pooled - 0.03


def test_the_multipliers_remove_the_disagreement_that_averaging_leaves(monkeypatch):
    steady = clone(QUICK).set_params(n_steps=250, batch_size=300, dictionary_learning_rate=0)
    with_multipliers = disagreement(ClassifierTeam(steady, PATH).fit(PARTS))
    monkeypatch.setattr(_estimators, 'DUAL_GAIN', 0.0)
    assert with_multipliers < 0.5 * disagreement(ClassifierTeam(steady, PATH).fit(PARTS))


@pytest.mark.parametrize(
    ('edges', 'cause'),
    [([(0, 1), (2, 3)], 'do not connect'), ([*PATH, (1, 0)], 'not a new pair'), ([*PATH, (3, 4)], 'from 0 to 3')],
)
def test_a_graph_on_which_no_agreement_is_possible_is_refused(edges, cause):
    with pytest.raises(ValueError, match=cause):
        ClassifierTeam(QUICK, edges).fit(PARTS)


def test_the_manuals_examples_run(capsys):
    manual = (Path(__file__).parents[2] / 'docs' / 'd4l.md').read_text(encoding='utf-8')
    exec('\n'.join(re.findall(r'```python\n(.*?)```', manual, re.DOTALL)), {})
    scores = [float(word) for word in capsys.readouterr().out.split()]
    assert len(scores) == 6
    assert min(scores) > 0.96
