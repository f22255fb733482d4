"""The report's charts. Robots appear only as colours: matplotlib would read a name as markup, or lack its letters."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from d4l_ros.report.atlas import SIDE, UNFAMILIAR, UNSEEN, Atlas
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR, slip_colours
from d4l_ros.report.robot_log import N_BINS, Reliability, RobotLog
from d4l_ros.values import Array, Grid, Label

UNFAMILIAR_COLOUR = (70, 70, 70)
SEEN_OPACITY = 0.43
TEAM_MAP_PIXELS = 1000  # about as wide as a browser shows it
_FEW_COLOURS = ('#009e73', '#7b4fb3', '#e69f00', '#3aa5dc', '#cc79a7', '#444444', '#8c5a2b', '#9aa80f')


def robot_colours(n_robots: int) -> list[str]:
    if n_robots <= len(_FEW_COLOURS):
        return list(_FEW_COLOURS[:n_robots])
    return [to_hex(tuple(hsv_to_rgb((index / n_robots, 0.8, 0.75)))) for index in range(n_robots)]


def curves(logs: Sequence[RobotLog], column: str, *, top: float | None = None) -> Figure:
    """One field of `Moment` against time, with a line for each robot."""
    figure, axes = _chart('seconds')
    for log, colour in zip(logs, robot_colours(len(logs)), strict=True):
        axes.plot(log.curve('seconds'), log.curve(column), color=colour, linewidth=1.4)
    axes.set_xlim(0, max(logs[0].curve('seconds')[-1], 1))
    axes.set_ylim(0, top and 1.02 * top)
    return figure


def radio_use(logs: Sequence[RobotLog], budget: float) -> Figure:
    figure, axes = _chart('seconds')
    seconds = logs[0].curve('seconds')
    rates = [log.curve('sent_bytes_per_second') for log in logs]
    axes.stackplot(seconds, rates, colors=robot_colours(len(logs)), alpha=0.8)
    axes.axhline(budget, color='black', linestyle='--', linewidth=1)
    axes.set_xlim(0, max(seconds[-1], 1))
    axes.set_ylim(0, 1.1 * max(budget, np.sum(rates, axis=0).max()))
    return figure


def calibration(reliability: Reliability) -> Figure:
    figure, axes = _chart('predicted probability of slip')
    counts = reliability.counts.sum(axis=0)
    middles = (np.arange(N_BINS) + 0.5) / N_BINS
    axes.bar(middles, counts / counts.sum(), 0.9 / N_BINS, color='#dddddd', label='share of the patches')
    axes.plot((0, 1), (0, 1), color='black', linestyle='--', linewidth=1)
    axes.plot(*reliability.curve(balanced=False)[:2], '.-', color='#999999', label='slipped, as driven')
    axes.plot(*reliability.curve(balanced=True)[:2], '.-', color='black', label='slipped, classes equal')
    axes.legend(loc='upper left', frameon=False, fontsize=8)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return figure


def slip_map(atlas: Atlas, trail: Sequence[Label]) -> Figure:
    """Cropped to what was seen, under the labels that the robot felt."""
    figure, axes = _chart('odometry x and y, m')
    known = atlas.cells >= 0
    picture = np.zeros((SIDE, SIDE, 4), np.uint8)
    picture[atlas.cells == UNFAMILIAR, :3] = UNFAMILIAR_COLOUR
    picture[known, :3] = slip_colours(atlas.cells[known] / 100)
    picture[atlas.cells != UNSEEN, 3] = 128  # pale, so that the labels stand out
    low, high = atlas.origin, atlas.origin + SIDE * atlas.resolution
    axes.imshow(picture, origin='lower', extent=(low[0], high[0], low[1], high[1]), interpolation='nearest')
    for slip, colour in ((False, GRIP_COLOUR), (True, SLIP_COLOUR)):
        spots = np.array([(label.x, label.y) for label in trail if label.slip == slip]).reshape(-1, 2)
        axes.plot(*spots.T, '.', color=np.array(colour) / 255, markersize=2)
    cells = np.argwhere(atlas.cells != UNSEEN)[:, ::-1]
    if len(cells):
        low, high = low + cells.min(axis=0) * atlas.resolution - 1, low + cells.max(axis=0) * atlas.resolution + 1
    _frame(figure, axes, low, high)
    return figure


def team_map(seen: Grid, felt: Grid, ends: Mapping[str, Array], axes_names: str) -> Figure:
    """What was felt is drawn strongly, and what was only seen is pale. `ends` are x and y by the robots' colours."""
    # A UTM zone's numbers are too long for ticks.
    offset = np.where(np.abs(seen.origin) > 1e4, np.round(seen.origin, -2), 0)
    start = f', from {offset[0]:.0f}, {offset[1]:.0f}' if offset.any() else ''
    figure, axes = _chart(f'{axes_names}, m{start}')
    figure.set_size_inches(11.7, 6)
    axes.set_position((0.05, 0.08, 0.94, 0.9))
    corners = np.vstack([_corners(seen), *ends.values()]) - offset
    margin = 1 + 0.02 * np.ptp(corners, axis=0).max()
    _frame(figure, axes, corners.min(axis=0) - margin, corners.max(axis=0) + margin)
    pixel = np.ptp(axes.get_xlim()) / TEAM_MAP_PIXELS
    for layer, opacity in ((seen, SEEN_OPACITY), (felt, 1)):
        # Where a pixel spans several cells it shows the worst, or a small slip could fall between two pixels.
        reach = math.ceil(pixel / layer.resolution)
        cells = cv2.dilate(layer.cells.astype(np.int16), np.ones((reach, reach), np.uint8))
        picture = np.dstack([slip_colours(cells / 100), (cells >= 0) * round(255 * opacity)]).astype(np.uint8)
        extent = tuple((_corners(layer) - offset).T.flat)
        axes.imshow(picture, origin='lower', extent=extent, interpolation='nearest', zorder=1)  # above the grid lines
    for colour, end in ends.items():
        axes.plot(*(end - offset), 'D', color=colour, markeredgecolor='white', markersize=9)
    return figure


def _corners(grid: Grid) -> Array:
    """The lowest x and y, and the highest."""
    return np.array(grid.origin) + np.outer((0, grid.resolution), grid.cells.shape[::-1])


def _frame(figure: Figure, axes: Axes, low: Array, high: Array) -> None:
    """Show that rectangle, with the axes at one scale and filling their box."""
    box = axes.get_position(original=True)
    shape = figure.get_size_inches() * (box.width, box.height)
    reach = shape * ((high - low) / shape).max() / 2
    middle = (low + high) / 2
    axes.set(xlim=middle[0] + reach[0] * np.array([-1, 1]), ylim=middle[1] + reach[1] * np.array([-1, 1]))


def _chart(x_label: str) -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would draw every chart twice.
    figure = Figure(figsize=(3.9, 2.5))
    axes = figure.add_axes((0.125, 0.17, 0.84, 0.8))
    axes.set_xlabel(x_label, fontsize=9, labelpad=2)
    axes.tick_params(labelsize=8, length=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(color='#eeeeee')
    axes.set_axisbelow(True)
    axes.spines[['top', 'right']].set_visible(False)
    return figure, axes
