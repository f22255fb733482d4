"""What is published of simulated ground that is wet, undriven, in a low sun, or seen through unlike cameras.

`python benchmarks/sight.py PHOTOGRAPHS` draws five of the photographs for each seed, of which two are slippery.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from hard_recordings import LOW_SUN
from worlds import Make, Views, taught, views

from d4l_ros.learning.model import Model
from d4l_ros.sim.grounds import Ground, load_grounds
from d4l_ros.values import KNOWN, Array

SLIPPERY = (False, True, False, True, False)
TO_LEARN, TO_TEST = 6, 3  # views of each ground
TEST_SEED = 1000  # is added to a draw's own, so that no view is both


def published(model: Model, seen: Sequence[Views]) -> Array:
    """The shares that are firm, slippery and unknown, as a mean over the grounds."""
    shares = []
    for each in seen:
        probability, confidence = (column[each.scored] for column in model.predict(each.patches, each.blend))
        known = confidence >= KNOWN
        shares.append([np.mean(known & (probability <= 0.5)), np.mean(known & (probability > 0.5)), np.mean(~known)])
    return np.mean(shares, axis=0)


def by_class(title: str, model: Model, seen: Sequence[Views]) -> Iterator[tuple[str, Array]]:
    yield f'{title}: firm', published(model, seen[0::2])
    yield f'{title}: slippery', published(model, seen[1::2])


def one_camera(grounds: Sequence[Ground], seed: int) -> Iterator[tuple[str, Array]]:
    five, test = grounds[:5], seed + TEST_SEED
    (robot,) = taught([[(views(each, TO_LEARN, seed), slip) for each, slip in zip(five, SLIPPERY, strict=True)]], seed)
    for title, options in ('As taught', {}), ('Blurred by 1 px', {'make': Make(1.0)}), ('Low sun', {'light': LOW_SUN}):
        yield from by_class(title, robot.model, [views(each, TO_TEST, test, **options) for each in five])
    for wet in 0.55, 0.65:
        puddles = [views(each, TO_TEST, test, wet=wet) for each in five[0::2]]
        yield f'Firm ground at {wet} of its brightness', published(robot.model, puddles)
    yield 'Ground that nobody drove', published(robot.model, [views(each, 1, test) for each in grounds[5:]])


def three_cameras(grounds: Sequence[Ground], seed: int) -> Iterator[tuple[str, Array]]:
    """Each robot drives one or two of the grounds, and is tested on all five through its own camera."""
    rng = np.random.default_rng([seed, 1])
    makes = [Make.drawn(rng) for _ in range(3)]
    drives = [
        [(views(grounds[i], TO_LEARN, seed, make=make), SLIPPERY[i]) for i in own]
        for own, make in zip(((0, 1), (2, 3), (4,)), makes, strict=True)
    ]
    for robot, make in zip(taught(drives, seed), makes, strict=True):
        seen = [views(each, 2, seed + TEST_SEED, make=make) for each in grounds[:5]]
        yield from by_class('Three cameras', robot.model, seen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('photographs', type=Path)
    parser.add_argument('--draws', type=int, default=16)
    arguments = parser.parse_args()
    photographs, rows = load_grounds(arguments.photographs), defaultdict(list)
    for seed in range(arguments.draws):
        grounds = [photographs[i] for i in np.random.default_rng(seed).permutation(len(photographs))]
        for title, shares in (*one_camera(grounds, seed), *(three_cameras(grounds, seed) if seed % 2 else ())):
            rows[title].append(100 * shares)
    print(f'{"Percent published as":40}{"firm":>8}{"slippery":>10}{"unknown":>9}   least and most firm')
    for title, shares in rows.items():
        (firm, slippery, unknown), each = np.mean(shares, axis=0), np.array(shares)[:, 0]
        print(f'{title:40}{firm:8.1f}{slippery:10.1f}{unknown:9.1f}   {each.min():.1f} to {each.max():.1f}')


if __name__ == '__main__':
    main()
