"""One picture of the whole team for rviz: a tile for each robot, and a legend."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from d4l_ros.report.overlay import hatching, slip_colours
from d4l_ros.values import Array

Colour = tuple[int, int, int]

# rviz scales an image without smoothing, which breaks up text, so this is the size of its panel in config/monitor.rviz.
WIDTH, HEIGHT = 560, 800
MAX_TILES = 10  # more would be too small to read, so a larger team takes turns
LEGEND_HEIGHT, HEADING_HEIGHT, LINE_HEIGHT, GAP = 72, 40, 17, 4
BACKGROUND, PANEL, WHITE, AMBER = (24, 24, 24), (48, 48, 48), (255, 255, 255), (255, 200, 60)
HEARD_COLOUR, LOST_COLOUR = (120, 255, 140), WHITE  # of a radio link; red would pass for slip
TRAIL_COLOURS = {'grip': (170, 235, 255), 'slip': (255, 190, 0)}  # bright, to show on the map's blue and red
ANOMALY_COLOUR = (255, 0, 255)  # as the tracker draws them
UNKNOWN_COLOUR = (112, 137, 134)  # rviz's, for a cell of -1
MAP_ALPHA = 0.55  # as in config/monitor.rviz
STALE_BRIGHTNESS = 0.25


class Tile(NamedTuple):
    name: str
    state: str
    overlay: Array | None = None  # (height, width, 3) RGB
    stale: bool = False  # the overlay no longer shows what is in front of the robot
    warning: str = ''


def page_of(n_robots: int, turn: int) -> range:
    """The robots to show in that turn."""
    n_pages = math.ceil(n_robots / MAX_TILES)
    page = turn % n_pages
    return range(page * n_robots // n_pages, (page + 1) * n_robots // n_pages)


def draw_mosaic(tiles: Sequence[Tile], footnote: str = '') -> Array:
    """Packed RGB, always (HEIGHT, WIDTH, 3)."""
    sheet = Image.new('RGB', (WIDTH, HEIGHT), BACKGROUND)
    n_columns = 1 if len(tiles) <= 3 else 2  # which gives a camera's 4:3 or 16:9 the most room
    n_rows = math.ceil(len(tiles) / n_columns)
    width, height = WIDTH // n_columns, (HEIGHT - LEGEND_HEIGHT) // n_rows
    for index, tile in enumerate(tiles):
        row, column = divmod(index, n_columns)
        sheet.paste(_tile(tile, width - GAP, height - GAP), (column * width + GAP // 2, row * height + GAP // 2))
    sheet.paste(_legend(), (0, HEIGHT - LEGEND_HEIGHT))
    ImageDraw.Draw(sheet).text((WIDTH - 6, HEIGHT - 6), footnote, AMBER, _font(13), anchor='rd')
    return np.asarray(sheet)


def _tile(tile: Tile, width: int, height: int) -> Image.Image:
    picture = Image.new('RGB', (width, height), PANEL)
    room = height - HEADING_HEIGHT
    if tile.overlay is not None:
        pixels = (tile.overlay * STALE_BRIGHTNESS).astype(np.uint8) if tile.stale else tile.overlay
        scale = min(width / pixels.shape[1], room / pixels.shape[0])
        # ImageOps.pad would fail on a sliver, whose narrow side it rounds to nothing.
        down, across = (max(1, round(scale * side)) for side in pixels.shape[:2])
        corner = (width - across) // 2, HEADING_HEIGHT + (room - down) // 2
        picture.paste(Image.fromarray(pixels).resize((across, down)), corner)
    draw = ImageDraw.Draw(picture)
    draw.text((6, 1), _shortened(tile.name, _font(16, bold=True), width - 12), WHITE, _font(16, bold=True))
    draw.text((6, 21), _shortened(tile.state, _font(13), width - 12), AMBER if tile.stale else WHITE, _font(13))
    # At the top, where an image shows the sky.
    for row, line in enumerate(_wrapped(tile.warning, _font(13), width - 12, room // 2 // LINE_HEIGHT)):
        top = HEADING_HEIGHT + row * LINE_HEIGHT
        draw.rectangle((0, top, width, top + LINE_HEIGHT), AMBER)
        draw.text((6, top), line, BACKGROUND, _font(13))
    return picture


@functools.cache
def _legend() -> Image.Image:
    shape = (14, 28, 3)
    ramp = np.linspace(0, 1, 56)[None, :].repeat(shape[0], axis=0)
    costmap = 255 * np.dstack([ramp, 0 * ramp, 1 - ramp])  # rviz's colour scheme of that name
    seen = MAP_ALPHA * costmap + (1 - MAP_ALPHA) * np.array(UNKNOWN_COLOUR)
    stripes, striped = hatching(*shape[:2], 2)

    def dot(colour: Colour) -> Array:
        swatch = Image.new('RGB', (shape[0], shape[0]), BACKGROUND)
        ImageDraw.Draw(swatch).ellipse((2, 2, 11, 11), colour)
        return np.asarray(swatch)

    rows = {
        'Camera': {
            'grip to slip': slip_colours(ramp),
            'unknown': np.where(striped[..., None], stripes, 128),
            'anomaly, on the map': dot(ANOMALY_COLOUR),
        },
        'Map': {
            'grip to slip': seen,
            'unknown': np.full(shape, UNKNOWN_COLOUR),
            'gripped': dot(TRAIL_COLOURS['grip']),
            'slipped': dot(TRAIL_COLOURS['slip']),
        },
        'Radio': {'heard': np.full((3, 28, 3), HEARD_COLOUR), 'lost': np.full((5, 28, 3), LOST_COLOUR)},
    }
    legend = Image.new('RGB', (WIDTH, LEGEND_HEIGHT), BACKGROUND)
    draw = ImageDraw.Draw(legend)
    for row, (title, entries) in enumerate(rows.items()):
        left, middle = 72, 14 + 22 * row
        draw.text((6, middle), title, WHITE, _font(13, bold=True), anchor='lm')
        for text, swatch in entries.items():
            legend.paste(Image.fromarray(swatch.astype(np.uint8)), (left, middle - len(swatch) // 2))
            left += swatch.shape[1] + 5
            draw.text((left, middle), text, WHITE, _font(13), anchor='lm')
            left += round(_font(13).getlength(text)) + 16
    return legend


def _wrapped(text: str, font: ImageFont.FreeTypeFont, width: int, max_lines: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and (len(lines) == max_lines or font.getlength(f'{lines[-1]} {word}') <= width):
            lines[-1] += f' {word}'
        else:
            lines.append(word)
    return [_shortened(line, font, width) for line in lines]


def _shortened(text: str, font: ImageFont.FreeTypeFont, width: int) -> str:
    """Cut in the middle, since robots' names differ at their ends, and a finding ends with its cure."""
    short, kept = text, min(len(text), width // 4) // 2  # no letter is narrower than 4 pixels
    while font.getlength(short) > width:
        short, kept = f'{text[:kept]}…{text[len(text) - kept :]}', kept - 1
    return short


@functools.cache
def _font(size: int, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    # Pillow brings a font that scales only since 10.1, and OpenCV's has nothing but ASCII.
    name = 'DejaVuSans-Bold.ttf' if bold else 'DejaVuSans.ttf'
    return ImageFont.truetype(str(Path(matplotlib.get_data_path(), 'fonts', 'ttf', name)), size)
