"""What is published of real ground, after learning from real images: `python benchmarks/real_images.py SET…`.

A set has bags in `teach/`, their camera in `d4l.yaml`, and pictures with masks in `test/`. `kinds.json` gives each
value of a mask its name and role. The slip in the bags is injected.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from worlds import RAW, Make

from d4l_ros.offline.predict import GroundImages
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.settings import Settings
from d4l_ros.values import KNOWN

CONDITIONS = {'as recorded': RAW, **{f'JPEG {q}': Make(quality=q) for q in (90, 70, 50)}, 'blurred by 1 px': Make(1.0)}
COLUMNS = (
    ('firm', 'firm'),
    ('slippery', 'slippery'),
    *((role, 'firm') for role in ('slippery', 'untaught', 'not ground')),
)


def score(folder: Path, seeds: range) -> None:
    settings = Settings(folder / 'd4l.yaml', {'labels.ice_possible': False}, say=print)  # the gyro is synthetic
    recordings, models = settings.open(sorted((folder / 'teach').iterdir())), []
    for seed in seeds:
        replay = Replay(recordings, settings, seed=seed)
        for _ in replay.run():
            pass
        models.append(replay.cores[recordings[0].name].model)
    grid = next(iter(GroundImages(recordings[0], settings(recordings[0].name))))[1].grid
    kinds, paths = json.loads((folder / 'kinds.json').read_text(encoding='utf-8')), sorted(folder.glob('test/*.jpg'))
    u, v = grid.centres.astype(int).T
    values = np.concatenate([cv2.imread(str(path.with_suffix('.png')), cv2.IMREAD_GRAYSCALE)[v, u] for path in paths])
    roles = np.array([kinds.get(str(value), ('', ''))[1] for value in values])
    for title, make in CONDITIONS.items():
        images = [grid.cut(make(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB))) for path in paths]
        answers = np.array([np.hstack([model.predict(each, grid.blend) for each in images]) for model in models])
        slips, known = answers[:, 0] > 0.5, answers[:, 1] >= KNOWN
        published = {'firm': known & ~slips, 'slippery': known & slips}
        accuracy = (1 - slips[:, roles == 'firm'].mean() + slips[:, roles == 'slippery'].mean()) / 2
        shares = (f'{role} as {said} {published[said][:, roles == role].mean():.1%}' for role, said in COLUMNS)
        print(f'{folder.name}, {title}: accuracy {accuracy:.3f}', *shares, sep='; ', flush=True)


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument('sets', type=Path, nargs='+')
    parser.add_argument('--seeds', type=int, default=3)
    arguments = parser.parse_args()
    for each in arguments.sets:
        score(each, range(arguments.seeds))
