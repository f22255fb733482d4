"""Kinds of ground: how each looks from above, and how well wheels hold on it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle, zip_longest
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from d4l_ros.errors import InputError
from d4l_ros.values import Array

PHOTO_PIXELS = 512
PHOTO_METRES = 1.5
FIRM_FRICTION = 0.8
# The ways to be slippery, as fields of a `Ground`.
SLIPS = {
    'ice': {'friction': 0.2},  # turns as well as ever, on little current
    'mud': {'friction': 0.6, 'grip': 0.5},  # turns too little, on more current
    'wheelspin': {'headway': 0.55},  # turns as well as ever, and falls behind its wheels
}
SLIPPERY_WORDS = ('ice', 'icy', 'mud', 'muddy', 'slippery', 'snow', 'snowy', 'wet')
ICY_WORDS = ('ice', 'icy', 'snow', 'snowy')  # those that slip as ice; the rest are mud
SUFFIXES = ('.jpeg', '.jpg', '.png')
MAX_GROUNDS = 32
MAX_PHOTO_PIXELS = 8192**2


@dataclass(frozen=True, eq=False)
class Ground:
    name: str
    photo: Array  # (PHOTO_PIXELS, PHOTO_PIXELS, 3) uint8 RGB, of a square of side PHOTO_METRES
    grip: float = 1.0  # the share that is left of the yaw rate on firm ground; soft ground leaves less
    friction: float = FIRM_FRICTION  # of a sliding tyre
    headway: float = 1.0  # the share that is left of the speed; with no grip either, 0 is stuck

    @property
    def slippery(self) -> bool:
        return self.grip < 1 or self.headway < 1 or self.friction < FIRM_FRICTION / 2

    @property
    def traction(self) -> float:
        """The least of what it leaves of the yaw rate, the speed and the friction."""
        return min(self.grip, self.headway, self.friction / FIRM_FRICTION)

    def slipping_as(self, slip: str) -> Ground:
        """Ground of the same look that is slippery in just that one of the SLIPS."""
        return Ground(self.name, self.photo, **SLIPS[slip])

    @property
    def caption(self) -> str:
        return f'{self.name} (slippery)' if self.slippery else self.name


@cache
def sample_grounds() -> tuple[Ground, ...]:
    """Gravel, brick and sand, then icy snow and muddy grass: tinted grey photographs from scikit-image's wheel."""
    fine_gravel = np.tile(cv2.resize(data.gravel(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (4, 4))
    return (
        Ground('gravel', _tinted(data.gravel(), (125, 122, 118))),
        Ground('brick', _tinted(data.brick(), (150, 90, 72))),
        Ground('sand', _tinted(fine_gravel, (190, 165, 115), contrast=0.5)),
        Ground('snow', _tinted(data.moon(), (205, 210, 225), contrast=0.6), **SLIPS['ice']),
        Ground('grass', _tinted(data.grass(), (62, 92, 48)), **SLIPS['mud']),
    )


def load_grounds(folder: Path, slippery: Collection[str] = ()) -> tuple[Ground, ...]:
    """One ground for each photograph, named after its file. Unless `slippery` lists names, SLIPPERY_WORDS decide."""
    if not folder.is_dir():
        raise InputError(f'There is no folder {folder}; name one that holds photographs of the ground.')
    paths = sorted(path for path in folder.glob('[!.]*') if path.suffix.lower() in SUFFIXES)
    if not 2 <= len(paths) <= MAX_GROUNDS:
        raise InputError(f'{folder} holds {len(paths)} JPEG or PNG files; give it 2 to {MAX_GROUNDS}.')
    names = [path.stem for path in paths]
    wanted = {name if name in names else Path(name).stem for name in slippery}
    if unknown := sorted(wanted - set(names)):
        raise InputError(f'{folder} has no photograph {unknown[0]!r}; choose among {", ".join(names)}.')
    slips = [name in wanted if wanted else _has_word(name, SLIPPERY_WORDS) for name in names]
    if all(slips) or not any(slips):
        raise InputError(
            f'{"Every" if all(slips) else "No"} photograph in {folder} counts as slippery; '
            f'put one of {", ".join(SLIPPERY_WORDS)} in the names of just those that are, or list them with --slippery.'
        )
    firm = (Ground(path.stem, _read_square(path)) for path in paths)
    return tuple(
        ground.slipping_as('ice' if _has_word(ground.name, ICY_WORDS) else 'mud') if slip else ground
        for ground, slip in zip(firm, slips, strict=True)
    )


def drawn(grounds: Sequence[Ground], count: int, seed: int) -> tuple[Ground, ...]:
    """So many of them at random: half slippery, or as near to that as there are."""
    if not 2 <= count <= len(grounds):
        raise InputError(f'There are {len(grounds)} grounds, so {count} cannot be drawn; ask for 2 to {len(grounds)}.')
    shuffled = [grounds[index] for index in np.random.default_rng(seed).permutation(len(grounds))]
    return alternating(shuffled)[:count]


def alternating(grounds: Sequence[Ground]) -> tuple[Ground, ...]:
    """Firm and slippery by turns, so that a robot meets both soon."""
    firm, slippery = ([ground for ground in grounds if ground.slippery == wanted] for wanted in (False, True))
    return tuple(ground for ground in chain.from_iterable(zip_longest(firm, slippery)) if ground)


def with_slips(grounds: Sequence[Ground], slips: Sequence[str]) -> tuple[Ground, ...]:
    """The slippery ones take these SLIPS in turn."""
    turns = cycle(slips)
    return tuple(ground.slipping_as(next(turns)) if ground.slippery else ground for ground in grounds)


def _tinted(grey: Array, colour: tuple[int, int, int], *, contrast: float = 1.0) -> Array:
    shading = 1 + contrast * (grey / grey.mean() - 1)
    return np.clip(shading[..., None] * colour, 0, 255).astype(np.uint8)


def _has_word(name: str, words: Collection[str]) -> bool:
    return any(word.lower() in words for word in re.findall('[A-Z]?[a-z]+|[A-Z]+', name))


def _read_square(path: Path) -> Array:
    too_large = InputError(f'{path} has over {MAX_PHOTO_PIXELS // 10**6} megapixels; scale it down.')
    try:
        # Pillow tells the size before decoding, and notices a file cut short. OpenCV scales 16 bits properly.
        with Image.open(path) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise too_large
            image.load()
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError):  # Pillow's word for a broken PNG
        photo = None
    else:
        photo = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if photo is None:
        raise InputError(f'{path} is not a readable image; save it again as JPEG or PNG, or move it away.')
    side = min(photo.shape[:2])
    square = cv2.resize(photo[:side, :side], (PHOTO_PIXELS, PHOTO_PIXELS), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(square, cv2.COLOR_BGR2RGB)
