"""The sparse coder against SPAMS and scikit-learn, and one image from pixels to probabilities."""

from __future__ import annotations

import time
import timeit
import warnings
from collections.abc import Callable

import numpy as np
import spams
from skimage import data
from sklearn.decomposition import sparse_encode

from d4l_ros.d4l._coder import L1, L2, encode, gram_matrix
from d4l_ros.learning.dictionary import cosine_atoms
from d4l_ros.learning.features import describe
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import PATCH, Array, Image

ROUNDS = 15  # the peers take turns, so that a busy moment slows both


def real_tiles(count: int = 500) -> Array:
    """As the product cuts them, from photographs of gravel, grass and brick."""
    rng, photographs = np.random.default_rng(0), [data.gravel(), data.grass(), data.brick()]
    corners = rng.integers(0, 512 - PATCH, (count, 2))
    patches = [photographs[i % 3][v : v + PATCH, u : u + PATCH] for i, (u, v) in enumerate(corners)]
    return describe(np.repeat(np.array(patches)[..., None], 3, axis=3))[1]


def learned_atoms(tiles: Array, n_atoms: int) -> Array:
    atoms = cosine_atoms(n_atoms)
    for _ in range(10):
        codes = encode(tiles, atoms)
        atoms = np.linalg.solve(codes.T @ codes + 1e-3 * np.eye(n_atoms), codes.T @ tiles).astype(np.float32)
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms


def objective(tiles: Array, atoms: Array, codes: Array, l1: float) -> float:
    codes = codes.astype(float)
    return float(
        np.square(tiles - codes @ atoms).sum() / 2 + l1 * np.abs(codes).sum() + L2 / 2 * np.square(codes).sum()
    )


def seconds(job: Callable[[], object]) -> float:
    return timeit.timeit(job, timer=time.process_time, number=1)


def coders(tiles: Array, n_atoms: int, l1: float) -> None:
    atoms, few = learned_atoms(tiles, n_atoms), tiles[:300]
    columns, signals = np.asfortranarray(atoms.T), np.asfortranarray(tiles.T)

    def by_spams() -> Array:
        return spams.lasso(signals, D=columns, lambda1=l1, lambda2=L2, numThreads=1)

    def by_scikit_learn() -> Array:
        return sparse_encode(few, atoms, gram=gram_matrix(atoms), algorithm='lasso_cd', alpha=l1)

    rounds = [(seconds(lambda: encode(tiles, atoms, l1=l1)), seconds(by_spams)) for _ in range(ROUNDS)]
    ours, theirs = len(tiles) / np.min(rounds, axis=0) / 1000
    reference = objective(tiles, atoms, by_spams().toarray().T, l1)
    gap = objective(tiles, atoms, encode(tiles, atoms, l1=l1), l1) / reference - 1
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # its default number of iterations does not always converge
        third = len(few) / min(seconds(by_scikit_learn) for _ in range(2)) / 1000
    print(f'{l1:5} {n_atoms:5} {ours:7.0f} {theirs:7.0f} {third:13.1f} {ours / theirs:12.1f} {gap:14.0e}')


def one_image() -> None:
    scenario = Scenario(1, husky=Husky(camera=Camera(640, 480)))
    core, costs = Robot('husky', Parameters()), []
    for reading in scenario.robot(scenario.names[0]).run(30):
        core.advance(reading.received_ns)
        began = time.process_time()
        outputs = core.receive(reading)
        if isinstance(reading, Image) and outputs:
            costs.append(1000 * (time.process_time() - began))
    print(f'A 640x480 image to probabilities and into the map: median {np.median(costs):.1f} ms (at most 10)')


if __name__ == '__main__':
    print('Thousands of 8x8 tiles a second, in float32 (at least 3.5 times SPAMS)')
    print('   l1 atoms    ours   SPAMS  scikit-learn  times SPAMS  objective gap')
    for l1 in (L1, 0.125):
        for n_atoms in (32, 64, 128):
            coders(real_tiles(), n_atoms, l1)
    one_image()
