"""The first dictionary of a model that codes 8x8 tiles of pixels."""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array

TILE = 8


def cosine_atoms(n_atoms: int) -> Array:
    """The lowest frequencies of the cosine basis, oversampled past 63 atoms. Every robot starts from these."""
    n_frequencies = max(TILE, int(np.ceil(np.sqrt(n_atoms + 1))))
    waves = np.cos(np.pi * np.outer(np.arange(n_frequencies) / n_frequencies, np.arange(TILE) + 0.5))
    down, across = np.divmod(np.arange(n_frequencies**2), n_frequencies)
    chosen = np.argsort(down**2 + across**2, kind='stable')[1 : n_atoms + 1]
    atoms = (waves[down[chosen], :, None] * waves[across[chosen], None, :]).reshape(n_atoms, TILE * TILE)
    atoms -= atoms.mean(axis=1, keepdims=True)
    return (atoms / np.linalg.norm(atoms, axis=1, keepdims=True)).astype(np.float32)
