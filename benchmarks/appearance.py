"""Look-alike grounds and real shade: `python benchmarks/appearance.py PART FOLDER`.

`lookalikes` reads what `benchmarks/hard_recordings.py` wrote to FOLDER, and gives the worst robot's figures after a
replay over the default radio. `ride` reads the bag of a real ride.
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import block_diag
from team import Decoded, play

from d4l_ros.bags.recording import open_recordings
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.learning.post_processor import PostProcessor
from d4l_ros.offline.predict import GroundImages
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import KNOWN, PATCH, SECOND

SUNLIT, SHADED = 110, 70  # mean grey levels of the ride's paving; what is sunlit is also no bluer than it is red


def read(folder: Path) -> tuple[list[Decoded], Survey]:
    recordings = open_recordings(sorted(folder.glob('a200_*')), lambda _: Parameters())
    return [Decoded(each.name, list(each.readings())) for each in recordings], Survey.read(folder)


def show(title: str, teams: Sequence[Sequence[Model]], survey: Survey) -> None:
    """Each figure is its worst robot's, as a mean over the teams."""
    scores = [[survey.score(model) for model in team] for team in teams]
    accuracy = np.mean([min(score.balanced_accuracy for score in team) for team in scores])
    false_safe = np.mean([max(score.false_safe for score in team) for team in scores])
    unknown = np.mean([max(score.unknown_share for score in team) for team in scores])
    figures = f'accuracy {accuracy:.3f}, false safe {false_safe:5.1%}, '
    print(f'{title:36}{figures}unknown {unknown:5.1%}', flush=True)


def lookalikes(folder: Path, seeds: range) -> None:
    for case in sorted(folder.glob('lookalikes-*')):
        recordings, survey = read(case)
        show(case.name, [play(recordings, seed) for seed in seeds], survey)
        show('  frozen dictionary, one seed', [play(recordings, 0, {'learning.dictionary_step': 0})], survey)


def ride(bag: Path, _: range) -> None:
    """One robot grips on the sunlit paving, and slips on something green so that it knows both classes."""
    images = GroundImages(open_recordings([bag], lambda _: Parameters())[0], Parameters())
    views = [(placed.grid.cut(image.pixels), placed.blend) for image, placed in itertools.islice(images, 0, None, 2)]
    patches, blend = np.concatenate([cut for cut, _ in views]), block_diag([each for _, each in views], 'csr')
    red, _, blue = colour = patches.mean(axis=(1, 2)).T
    grey = colour.mean(axis=0)
    sunlit = np.flatnonzero((grey >= SUNLIT) & (red >= blue))
    pooled = PostProcessor().pooled(blend, statistics_of(patches), PostProcessor().exposure_validity(patches))
    rng = np.random.default_rng(0)
    core = Robot('rover', Parameters())
    for tick, rows in enumerate(np.array_split(sunlit, len(sunlit) // 8)):
        core.teach(patches[rows], GRIP, pooled=pooled[rows])
        core.teach(np.add((60, 130, 40), rng.normal(0, 15, (8, PATCH, PATCH, 1))).clip(0, 255).astype(np.uint8), SLIP)
        core.advance(tick * SECOND // 5)
    model = core.model
    legible = model.post_processor.exposure_validity(patches) >= KNOWN
    known = model.predict(patches, blend)[1] >= KNOWN
    shaded = grey <= SHADED
    print(
        f'{len(sunlit)} patches in sun, and {shaded.sum()} in shade, of which {legible[shaded].mean():.1%} are legible'
    )
    print(f'Familiar: {known[shaded & legible].mean():.1%} of those')


def main() -> None:
    parts = {part.__name__: part for part in (lookalikes, ride)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument('part', choices=parts)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--seeds', type=int, default=3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder, range(arguments.seeds))


if __name__ == '__main__':
    main()
