"""Task-driven dictionary learning, by one learner or by a team on a graph. `docs/d4l.md` is the manual."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from d4l_ros.d4l._coder import encode
from d4l_ros.d4l._consensus import ConsensusVariable
from d4l_ros.d4l._model import Coding, TaskDrivenDictionary, lifted, project

if TYPE_CHECKING:
    from d4l_ros.d4l._estimators import ClassifierTeam, TaskDrivenDictionaryClassifier

__all__ = [
    'ClassifierTeam',
    'Coding',
    'ConsensusVariable',
    'TaskDrivenDictionary',
    'TaskDrivenDictionaryClassifier',
    'encode',
    'lifted',
    'project',
]


def __getattr__(name: str) -> Any:
    """The estimators are imported on first use, so that a robot does not spend memory on scikit-learn."""
    if name not in __all__:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    from d4l_ros.d4l import _estimators

    return getattr(_estimators, name)
