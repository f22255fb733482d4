"""The model behind scikit-learn's interface, alone and in a team."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, check_scalar, validation
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from d4l_ros.d4l._consensus import ConsensusVariable
from d4l_ros.d4l._model import Coding, TaskDrivenDictionary, lifted, project
from d4l_ros.values import Array

# It became a function in scikit-learn 1.6, and Humble has 1.0.
_validate = getattr(validation, 'validate_data', None) or BaseEstimator._validate_data

CODE_GAIN = 3.0  # a unit signal's codes are well under 1 each, which would leave the regressor slow to learn
CENTRING = 0.9  # sizes of codes are all positive, and their common part would set the largest stable step
STEADY_STEPS = 500  # then the step falls as 1/t
STEP_FLOOR = 0.1  # of the first step, so that a stream is still followed
DUAL_GAIN = 0.02  # the share of a disagreement that its multiplier undoes in a step; much more, and chains oscillate


class TaskDrivenDictionaryClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Logistic regression on elastic-net codes, over a dictionary that is trained by the same loss.

    Parameters
    ----------
    n_atoms : the size of the dictionary.
    l1, l2 : the penalties of the codes, for signals of about unit length.
    n_parts : each row of X is this many signals of equal length, such as the tiles of a patch. The sizes of their
        codes are summed. With 1 the row is the signal, and its signed codes are the features.
    standardize : whether columns are standardised, and each signal is then put on the unit sphere with one more
        coordinate. Without it, give signals of about unit length.
    n_steps, batch_size : of stochastic gradient descent in `fit`.
    learning_rate, dictionary_learning_rate : the first steps of regressor and dictionary. With 0, the dictionary stays.
    random_state : decides the first atoms and the batches.

    Attributes
    ----------
    classes_ : (classes,)
    components_ : (n_atoms, length of a signal, plus 1 if standardised), the atoms, each no longer than 1.
    regressor_ : (classes - 1, n_atoms + 1), the weights of orthonormal contrasts between the classes.
    """

    def __init__(
        self,
        n_atoms: int = 32,
        *,
        l1: float = 0.1,
        l2: float = 0.05,
        n_parts: int = 1,
        standardize: bool = True,
        n_steps: int = 1500,
        batch_size: int = 32,
        learning_rate: float = 1.0,
        dictionary_learning_rate: float = 0.1,
        random_state: Any = None,
    ) -> None:
        self.n_atoms = n_atoms
        self.l1 = l1
        self.l2 = l2
        self.n_parts = n_parts
        self.standardize = standardize
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dictionary_learning_rate = dictionary_learning_rate
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> TaskDrivenDictionaryClassifier:
        """Learn from scratch, from samples X (n, features) of classes y (n,)."""
        X, y = self._checked(X, y, reset=True)
        self._start(unique_labels(y))
        self._scaler.fit(X)
        signals, classes = self._signals(X), self._numbered(y)
        for _ in range(self.n_steps):
            rows = self._rng.randint(len(X), size=self.batch_size)
            self._descend(signals[rows], classes[rows])
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> TaskDrivenDictionaryClassifier:
        """Go once through these samples. The first call must list all `classes`."""
        first = not hasattr(self, 'classes_')
        if first and classes is None:
            raise ValueError('classes must be passed on the first call to partial_fit.')
        if not (first or classes is None or np.array_equal(unique_labels(classes), self.classes_)):
            raise ValueError(f'classes={classes!r} is not the same as on the first call, {self.classes_!r}.')
        X, y = self._checked(X, y, reset=first)
        if first:
            self._start(unique_labels(classes))
        numbered = self._numbered(y)
        self._scaler.partial_fit(X)
        signals = self._signals(X)
        for rows in np.array_split(self._rng.permutation(len(X)), -(-len(X) // self.batch_size)):
            self._descend(signals[rows], numbered[rows])
        return self

    def transform(self, X: Any) -> Array:
        """The features (n, n_atoms) that the regressor reads: the codes, pooled and scaled."""
        signals = self._unseen(X)
        return self._model.features(signals, signals[:, 0, :0])[:, :-1]

    def predict_proba(self, X: Any) -> Array:
        """(n, classes)"""
        signals = self._unseen(X)
        return self._model.probabilities(signals, signals[:, 0, :0])

    def predict(self, X: Any) -> Array:
        """(n,) the likeliest class of each sample."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def _model(self) -> TaskDrivenDictionary:
        coding = Coding(self.l1, self.l2, gain=CODE_GAIN)
        if self.n_parts > 1:
            coding = coding._replace(absolute=True, centring=CENTRING, gain=CODE_GAIN / self.n_parts**0.5)
        return TaskDrivenDictionary(self.components_, self.regressor_, coding)

    def _checked(self, X: Any, y: Any, *, reset: bool) -> tuple[Array, Array]:
        for name in ('n_atoms', 'n_parts', 'n_steps', 'batch_size'):
            check_scalar(getattr(self, name), name, numbers.Integral, min_val=1)
        for name in ('l1', 'l2', 'learning_rate'):
            check_scalar(getattr(self, name), name, numbers.Real, min_val=1e-9)
        check_scalar(self.dictionary_learning_rate, 'dictionary_learning_rate', numbers.Real, min_val=0)
        X, y = _validate(self, X, y, dtype=np.float64, reset=reset)
        check_classification_targets(y)
        if X.shape[1] % self.n_parts:
            raise ValueError(f'X has {X.shape[1]} features, which cannot be cut into n_parts={self.n_parts} signals.')
        return X, y

    def _start(self, classes: Array) -> None:
        if len(classes) < 2:
            raise ValueError('A classifier needs at least 2 classes, but the data has only 1 class.')
        self.classes_, self.n_steps_ = classes, 0
        self._rng, self._scaler = check_random_state(self.random_state), StandardScaler()
        atoms = self._rng.standard_normal((self.n_atoms, self.n_features_in_ // self.n_parts))
        self.components_ = _on_sphere(atoms) if self.standardize else atoms / np.linalg.norm(atoms, axis=1)[:, None]
        self.regressor_ = np.zeros((len(classes) - 1, self.n_atoms + 1))

    def _numbered(self, y: Array) -> Array:
        if len(strangers := np.setdiff1d(y, self.classes_)):
            raise ValueError(f'y has the class {strangers[0]!r}, which is not among {self.classes_!r}.')
        return np.searchsorted(self.classes_, y)

    def _unseen(self, X: Any) -> Array:
        validation.check_is_fitted(self)
        return self._signals(_validate(self, X, dtype=np.float64, reset=False))

    def _signals(self, X: Array) -> Array:
        """(n, n_parts, length of an atom)"""
        if self.standardize:
            X = _on_sphere(np.asarray(self._scaler.transform(X)).reshape(len(X) * self.n_parts, -1))
        return X.reshape(-1, self.n_parts, self.components_.shape[1])

    def _gradients(self, signals: Array, classes: Array, weight: float = 1.0) -> tuple[Array, Array]:
        weights = np.full(len(classes), weight / self.batch_size)
        return self._model.gradient(signals, signals[:, 0, :0], classes, weights)

    def _next_rates(self) -> tuple[float, float]:
        self.n_steps_ += 1
        decay = max(STEP_FLOOR, min(1.0, STEADY_STEPS / self.n_steps_))
        return decay * self.dictionary_learning_rate, decay * self.learning_rate

    def _descend(self, signals: Array, classes: Array) -> None:
        in_dictionary, in_regressor = self._gradients(signals, classes)
        dictionary_rate, regressor_rate = self._next_rates()
        self.components_ = project(self.components_ - dictionary_rate * in_dictionary)
        self.regressor_ = self.regressor_ - regressor_rate * in_regressor


class ClassifierTeam:
    """Copies of one classifier that each see only their own data, and come to agree on the model for all of it.

    After every step, neighbours exchange dictionary, regressor and multipliers. No sample is shared: at the start the
    members pool only their classes' names, their counts, and each column's mean and variance.

    `edges` lists each pair of neighbours once, as members numbered from 0. The graph must be connected.
    """

    def __init__(self, classifier: TaskDrivenDictionaryClassifier, edges: Sequence[tuple[int, int]]) -> None:
        self.classifier = classifier
        self.edges = edges

    def fit(self, parts: Sequence[tuple[Any, Any]]) -> ClassifierTeam:
        """Learn from one pair (X, y) for each member. `members_` are then the fitted classifiers."""
        return self.start(parts).run(self.classifier.n_steps)

    def start(self, parts: Sequence[tuple[Any, Any]]) -> ClassifierTeam:
        """Give each member its data and the same first model, for `run` to go on from."""
        self._neighbours = _neighbours(self.edges, len(parts))
        self.members_ = [clone(self.classifier) for _ in parts]
        parts = [member._checked(X, y, reset=True) for member, (X, y) in zip(self.members_, parts, strict=True)]
        scaler, classes = StandardScaler(), unique_labels(*(y for _, y in parts))
        for X, _ in parts:
            scaler.partial_fit(X)
        self._rng = check_random_state(self.classifier.random_state)
        self._data, self._variables = [], []
        for member, (X, y), others in zip(self.members_, parts, self._neighbours, strict=True):
            member._start(classes)
            member._scaler, member.components_ = scaler, self.members_[0].components_
            # With these weights, the members' losses sum to that of the pooled data.
            weight = len(parts) * len(X) / sum(len(y) for _, y in parts)
            self._data.append((member._signals(X), member._numbered(y), weight))
            names = [str(other) for other in others]
            dictionary = ConsensusVariable(member.components_, names, project=project)
            self._variables.append((dictionary, ConsensusVariable(member.regressor_, names)))
        return self

    def run(self, n_steps: int) -> ClassifierTeam:
        for _ in range(n_steps):
            for member, data, variables in zip(self.members_, self._data, self._variables, strict=True):
                signals, classes, weight = data
                rows = self._rng.randint(len(classes), size=member.batch_size)
                gradients, rates = member._gradients(signals[rows], classes[rows], weight), member._next_rates()
                for variable, gradient, rate in zip(variables, gradients, rates, strict=True):
                    variable.descend(gradient, rate)
            for edge in self._rng.permutation(len(self.edges)):
                self._exchange(self.edges[edge], [DUAL_GAIN / rate if rate else 0.0 for rate in rates])
            for member, variables in zip(self.members_, self._variables, strict=True):
                member.components_, member.regressor_ = (v.values.reshape(v.shape).astype(float) for v in variables)
        return self

    def _exchange(self, edge: tuple[int, int], gains: Sequence[float]) -> None:
        i, j = edge
        to_j, to_i = self._neighbours[i].index(j), self._neighbours[j].index(i)
        for ours, theirs, gain in zip(self._variables[i], self._variables[j], gains, strict=True):
            told, heard = ours.values.copy(), theirs.values.copy()
            ours.hear_values(to_j, 0, heard, 0, gain)
            theirs.hear_values(to_i, 0, told, 0, gain)
            told, heard = ours.multipliers[to_j].copy(), theirs.multipliers[to_i].copy()
            ours.hear_multiplier(to_j, 0, heard, 0)
            theirs.hear_multiplier(to_i, 0, told, 0)


def _on_sphere(points: Array) -> Array:
    """Standardised points (n, m), lifted by their typical length."""
    return lifted(np.ascontiguousarray(points), points.shape[1] ** 0.5)


def _neighbours(edges: Sequence[tuple[int, int]], n_members: int) -> list[list[int]]:
    neighbours: list[list[int]] = [[] for _ in range(n_members)]
    for i, j in edges:
        if not (0 <= i < n_members and 0 <= j < n_members) or i == j or j in neighbours[i]:
            raise ValueError(f'The edge {(i, j)} is not a new pair of members, numbered from 0 to {n_members - 1}.')
        neighbours[i].append(j)
        neighbours[j].append(i)
    links = coo_matrix((np.ones(len(edges)), np.reshape(edges, (-1, 2)).astype(int).T), (n_members, n_members))
    if connected_components(links, directed=False)[0] != 1:
        raise ValueError('The edges do not connect all members, so they could never agree.')
    return neighbours
