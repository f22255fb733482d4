"""The dictionary: its start, its constraint, and the gradient that a task sends back through the codes.

Atoms are rows: each a patch's statistics as they are coded, or an 8x8 tile of pixels.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.coder import L2, gram_matrix, kernel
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


def project(dictionary: Array) -> Array:
    """The nearest dictionary whose atoms are no longer than 1."""
    return dictionary / np.sqrt(np.maximum(1, np.einsum('ij,ij->i', dictionary, dictionary)))[:, None]


def dictionary_gradient(signals: Array, dictionary: Array, codes: Array, code_gradient: Array, l2: float = L2) -> Array:
    """A loss's gradient (k, m) in the atoms, from its gradient (n, k) in the codes (n, k) of signals (n, m).

    This differentiates the codes' optimality conditions on their support (Mairal, Bach and Ponce, 2012).
    """
    adjoint = _solve_on_supports(gram_matrix(dictionary, l2), codes, code_gradient.astype(codes.dtype))
    cross = adjoint.T @ codes
    return adjoint.T @ signals - (cross + cross.T) @ dictionary


@kernel
def _solve_on_supports(gram: Array, codes: Array, right: Array) -> Array:
    """For each row, gram[S, S]⁻¹ right[S] on the code's support S and zero elsewhere, by Gaussian elimination."""
    n_atoms = len(gram)
    solution = np.zeros_like(codes)
    support = np.empty(n_atoms, np.uint64)
    system = np.empty((n_atoms, n_atoms + 1), gram.dtype)
    for row in range(len(codes)):
        size = 0
        for atom in range(n_atoms):
            support[size] = atom
            size += codes[row, atom] != 0
        for i in range(size):
            for j in range(i, size):
                system[i, j] = gram[support[i], support[j]]
            system[i, size] = right[row, support[i]]
        for pivot in range(size):
            for i in range(pivot + 1, size):
                weight = system[pivot, i] / system[pivot, pivot]
                for j in range(np.uint64(i), np.uint64(size + 1)):
                    system[i, j] -= weight * system[pivot, j]
        for i in range(size - 1, -1, -1):
            rest = system[i, size]
            for j in range(i + 1, size):
                rest -= system[i, j] * solution[row, support[j]]
            solution[row, support[i]] = rest / system[i, i]
    return solution
