"""Named arrays, the form in which models and snapshots are stored."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values.units import Array


def checked(
    arrays: Mapping[str, Array],
    name: str,
    shape: tuple[int | None, ...],
    dtype: Any,
    *,
    limits: tuple[float, float] = (-1e18, 1e18),
) -> Array:
    """A copy of a stored array that has this type and shape, where None is any length, and is within the limits."""
    if name not in arrays:
        raise InputError(f'it lacks {name!r}')
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True))
    if not fits or array.dtype.kind != np.dtype(dtype).kind:
        raise InputError(f'its {name!r} has the wrong shape or type')
    if array.size and array.dtype.kind in 'iuf' and not limits[0] <= array.min() <= array.max() <= limits[1]:
        raise InputError(f'its {name!r} holds impossible numbers')
    return array.astype(dtype)


def nested(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f'{prefix}.{name}': array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `nested`."""
    return {name.removeprefix(f'{prefix}.'): array for name, array in arrays.items() if name.startswith(f'{prefix}.')}
