"""Maps as pictures for the page. In a picture y points down, so a place x, y is drawn at x, -y."""

from __future__ import annotations

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from d4l_ros.report.overlay import slip_colours
from d4l_ros.report.page import data_url, tag
from d4l_ros.values import Array, Grid

UNKNOWN_COLOUR = (150, 150, 150)
SEEN_OPACITY = 0.45  # felt ground is drawn at full strength
MAX_SIDE = 600  # cells
CRISP_SIDE = 300  # a larger picture is shown smoothed, since a phone would leave out some of its cells

Box = tuple[float, float, float, float]  # left, top, width, height

# By a cell's value, of which -1 is the last.
_COLOURS = np.vstack([slip_colours(np.arange(101) / 100), UNKNOWN_COLOUR]).astype(np.uint8)


def raster(slip: Grid, felt: Grid, *, seen: Grid | None = None) -> tuple[str, Box]:
    """A PNG as a URL, cropped to what it shows, and where it lies. Ground that is `seen` but unknown is grey."""
    shown = (slip.cells >= 0) | (felt.cells >= 0) | (seen.cells >= 0 if seen else False)
    left, bottom, width, height = cv2.boundingRect(shown.view(np.uint8)) if shown.any() else (0, 0, 1, 1)
    layers = np.array([slip.cells, felt.cells, shown], np.int8)[:, bottom : bottom + height, left : left + width]
    # Where a pixel spans several cells it shows the worst, so that no small slip is lost.
    pool = math.ceil(max(width, height) / MAX_SIDE)
    layers = np.pad(layers, ((0, 0), (0, -height % pool), (0, -width % pool)), constant_values=-1)
    height, width = layers.shape[1:]
    looked, touched, shown = layers.reshape(3, height // pool, pool, width // pool, pool).max(axis=(2, 4))[:, ::-1]
    cells = np.maximum(looked, touched)
    strong = (touched >= 0) & ((touched >= 50) == (cells >= 50))
    opacity = np.where(strong, 255, round(255 * SEEN_OPACITY) * (shown > 0)).astype(np.uint8)
    (x, y), side = slip.origin, slip.resolution
    box = x + left * side, -(y + (bottom + height) * side), width * side, height * side
    return data_url(np.dstack([_COLOURS[cells], opacity]), 'png'), box


def map_picture(slip: Grid, felt: Grid, routes: Mapping[str, Array], title: str) -> tuple[Element, float]:
    """With each route (n, 2) in its colour. Also returns the metres between its grid lines."""
    picture, (left, top, width, height) = raster(slip, felt)
    # A browser draws in single precision, which cannot hold a UTM zone's numbers.
    lines = {colour: route * (1, -1) - (left, top) for colour, route in routes.items() if len(route)}
    corners = [(0, 0), (width, height)] if (slip.cells >= 0).any() or not lines else []
    points = np.vstack([*corners, *lines.values()])
    margin = 1 + 0.03 * np.ptp(points, axis=0).max()
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    reach = float((high - low).max())
    step = 10.0 ** math.floor(math.log10(reach / 3))
    rules = [f'M{x:g} {low[1]:g}V{high[1]:g}' for x in np.arange(low[0], high[0], step)]
    rules += [f'M{low[0]:g} {y:g}H{high[0]:g}' for y in np.arange(high[1], low[1], -step)]
    crisp = 'crisp' if max(width, height) <= CRISP_SIDE * slip.resolution else ''
    parts = [
        tag('path', css='rule', d=''.join(rules)),
        tag('image', css=crisp, href=picture, width=f'{width:g}', height=f'{height:g}', preserveAspectRatio='none'),
    ]
    for colour, line in lines.items():
        path, (x, y) = 'M' + ' '.join(f'{x:.2f},{y:.2f}' for x, y in line.tolist()), line[-1]
        parts += [tag('path', css='halo', d=path), tag('path', css='line', d=path, stroke=colour)]
        parts.append(tag('path', css='end', d=f'M{x:.2f},{y:.2f}h0', stroke=colour))
    box = ' '.join(f'{value:g}' for value in (*low, *(high - low)))
    return tag('svg', *parts, css='map', viewBox=box, role='img', **{'aria-label': title}), step
