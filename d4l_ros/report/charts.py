"""The page's line charts, as SVG."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from d4l_ros.report.page import Content, figure, key, tag
from d4l_ros.values import Array

WIDTH, HEIGHT = 360, 210
LEFT, RIGHT, TOP, BOTTOM = 44, 346, 8, 174
GREY, BLACK = '#9aa1a7', '#1d2327'
_FEW_COLOURS = ('#007a5a', '#7b4fb3', '#b87800', '#1d2327', '#c2458f', '#2f8fb5', '#8c5a2b', '#7d8a00')


class Line(NamedTuple):
    x: Array
    y: Array  # it breaks at NaN
    colour: str
    name: str = ''  # for the legend
    dashed: bool = False


def robot_colours(n_robots: int) -> list[str]:
    if n_robots <= len(_FEW_COLOURS):
        return list(_FEW_COLOURS[:n_robots])
    hues = (colorsys.hsv_to_rgb(index / n_robots, 0.8, 0.7) for index in range(n_robots))
    return ['#' + bytes(round(255 * channel) for channel in colour).hex() for colour in hues]


def chart(lines: Sequence[Line], title: str, *caption: Content, x_label: str = 'seconds', top: float = 0) -> Element:
    """The y axis includes zero and `top`."""
    xs, ys = np.concatenate([line.x for line in lines]), np.concatenate([[0, top], *(line.y for line in lines)])
    x_limits, y_limits = _limits(xs), _limits(ys)

    def across(x: Array | float) -> Any:
        return np.interp(x, x_limits, (LEFT, RIGHT))

    def down(y: Array | float) -> Any:
        return np.interp(y, y_limits, (BOTTOM, TOP))

    parts = [tag('text', x_label, css='x', x=f'{(LEFT + RIGHT) / 2}', y=f'{HEIGHT - 4}')]
    for x in _ticks(*x_limits):
        parts.append(tag('path', css='rule', d=f'M{across(x):.1f} {TOP}V{BOTTOM}'))
        parts.append(tag('text', f'{x:g}', css='x', x=f'{across(x):.1f}', y=f'{BOTTOM + 15}'))
    for y in _ticks(*y_limits):
        parts.append(tag('path', css='rule', d=f'M{LEFT} {down(y):.1f}H{RIGHT}'))
        parts.append(tag('text', f'{y:g}', css='y', x=f'{LEFT - 5}', y=f'{down(y) + 4:.1f}'))
    for line in lines:
        style = 'line dashed' if line.dashed else 'line'
        parts.append(tag('path', css=style, d=_path(across(line.x), down(line.y)), stroke=line.colour))
    drawing = tag('svg', *parts, viewBox=f'0 0 {WIDTH} {HEIGHT}', role='img', **{'aria-label': title})
    return figure(drawing, title, *caption, ' ', *(key(line.colour, line.name) for line in lines if line.name))


def _limits(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)].tolist() or [0.0]
    return min(finite), max(finite) if max(finite) > min(finite) else min(finite) + 1


def _ticks(low: float, high: float) -> list[float]:
    """Three to six round numbers."""
    decade = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(factor * decade for factor in (1, 2, 5, 10) if (high - low) / (factor * decade) < 6)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def _path(xs: Array, ys: Array) -> str:
    steps, drawing = [], False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        if present := math.isfinite(x + y):
            steps.append(f'L{x:.1f} {y:.1f}' if drawing else f'M{x:.1f} {y:.1f}h0')
        drawing = present
    return ''.join(steps)
