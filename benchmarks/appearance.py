"""Look-alike grounds, changing light and unknown ground: `python benchmarks/appearance.py PART FOLDER`.

`lookalikes` and `light` read what `benchmarks/hard_recordings.py` wrote to FOLDER, and give the worst robot's figures
after a replay over the default radio. `compression` reads photographs, and `ride` the bag of a real ride.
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
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.offline.predict import GroundImages
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.grounds import drawn, load_grounds
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner
from d4l_ros.values import KNOWN, PATCH

BRIGHTNESS = (1 / 3, 1 / 2, 1.5, 2)
SUNLIT, SHADED = 110, 70  # mean grey levels of the ride's paving; what is sunlit is also no bluer than it is red


def read(folder: Path) -> tuple[list[Decoded], Survey]:
    recordings = open_recordings(sorted(folder.glob('a200_*')), lambda _: Parameters())
    return [Decoded(each.name, list(each.readings())) for each in recordings], Survey.read(folder)


def show(title: str, teams: Sequence[Sequence[Model]], survey: Survey, *, best_unknown: bool = False) -> None:
    """Each figure is its worst robot's, as a mean over the teams."""
    scores = [[survey.score(model) for model in team] for team in teams]
    accuracy = np.mean([min(score.balanced_accuracy for score in team) for team in scores])
    false_safe = np.mean([max(score.false_safe for score in team) for team in scores])
    unknown = np.mean([(min if best_unknown else max)(score.unknown_share for score in team) for team in scores])
    figures = '' if best_unknown else f'accuracy {accuracy:.3f}, false safe {false_safe:5.1%}, '
    print(f'{title:36}{figures}unknown {unknown:5.1%}', flush=True)


def lookalikes(folder: Path, seeds: range) -> None:
    for case in sorted(folder.glob('lookalikes-*')):
        recordings, survey = read(case)
        show(case.name, [play(recordings, seed) for seed in seeds], survey)
        show('  frozen dictionary, one seed', [play(recordings, 0, {'learning.dictionary_step': 0})], survey)


def light(folder: Path, seeds: range) -> None:
    for case in sorted(folder.glob('cloud-*')):
        recordings, survey = read(case)
        teams = [play(recordings, seed) for seed in seeds]
        show(case.name, teams, survey)
        for gain in BRIGHTNESS:
            show(f'  at {gain:.2f} of the brightness', teams, survey.relit(gain))
        low_sun, undriven = (case.with_name(case.name.replace('cloud', other)) for other in ('low-sun', 'undriven'))
        show('  in low sun', teams, Survey.read(low_sun))
        show('  on undriven ground', teams, Survey.read(undriven), best_unknown=True)


def compression(photographs: Path, seeds: range) -> None:
    """A team learns from raw images, and is tested on compressed ones. Each seed takes five other photographs."""
    grounds = load_grounds(photographs)
    for seed in seeds:
        scenario = Scenario(seed=seed, grounds=drawn(grounds, 5, seed))
        team = play(scenario.recordings(120), seed)
        print(', '.join(ground.caption for ground in scenario.grounds))
        for quality in None, 90, 70:
            examiner = Examiner(scenario, jpeg_quality=quality)
            unknown, false_safe = np.max([examiner.published(model) for model in team], axis=0)
            print(f'  {quality or "raw":>3}: false safe {false_safe:5.1%}, unknown {unknown:5.1%}', flush=True)


def ride(bag: Path, _: range) -> None:
    """One robot grips on the sunlit paving, and slips on something green so that it knows both classes."""
    images = GroundImages(open_recordings([bag], lambda _: Parameters())[0], Parameters())
    views = [(placed.grid.cut(image.pixels), placed.blend) for image, placed in itertools.islice(images, 0, None, 2)]
    patches, blend = np.concatenate([cut for cut, _ in views]), block_diag([each for _, each in views], 'csr')
    red, _, blue = colour = patches.mean(axis=(1, 2)).T
    grey = colour.mean(axis=0)
    sunlit = patches[(grey >= SUNLIT) & (red >= blue)]
    rng = np.random.default_rng(0)
    core = Robot('rover', Parameters())
    for label in np.array_split(sunlit, len(sunlit) // 8):
        core.teach(label, GRIP)
        core.teach(np.add((60, 130, 40), rng.normal(0, 15, (8, PATCH, PATCH, 1))).clip(0, 255).astype(np.uint8), SLIP)
        for _ in range(4):
            core.step()
    model = core.model
    legible = model.post_processor.exposure_validity(patches) >= KNOWN
    known = model.predict(patches, blend)[1] >= KNOWN
    shaded = grey <= SHADED
    print(
        f'{len(sunlit)} patches in sun, and {shaded.sum()} in shade, of which {legible[shaded].mean():.1%} are legible'
    )
    print(f'Familiar: {known[shaded & legible].mean():.1%} of those')


def main() -> None:
    parts = {part.__name__: part for part in (lookalikes, light, compression, ride)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument('part', choices=parts)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--seeds', type=int, default=3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder, range(arguments.seeds))


if __name__ == '__main__':
    main()
