"""The picture of a drive's labels: each cue's values against its threshold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from d4l_ros.labelling.effort import GRIP_MARGIN
from d4l_ros.parameters import LabelParameters
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR
from d4l_ros.values import Array, Contact, Cue

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CONTACTS = 6000  # shown; twenty minutes' worth, beyond which they are thinned

_COLOURS = {'slip': np.array(SLIP_COLOUR) / 255, 'grip': np.array(GRIP_COLOUR) / 255, 'no label': np.full(3, 0.7)}
_ROWS = {Cue.YAW: 2, Cue.EFFORT: 1, Cue.WHEELSPIN: 0}


class Thresholds(NamedTuple):
    """Those in effect. The efforts are in the robot's own unit, and None while that cue is off."""

    gamma: float
    min_yaw_rate: float
    firm_effort: float | None
    slip_effort: float | None
    grip_effort: float | None
    max_wheelspin: float

    @classmethod
    def of(cls, parameters: LabelParameters, firm_effort: float) -> Thresholds:
        slip = parameters.min_effort * firm_effort
        firm, slip_effort, grip_effort = (effort or None for effort in (firm_effort, slip, GRIP_MARGIN * slip))
        return cls(parameters.gamma, parameters.min_yaw_rate, firm, slip_effort, grip_effort, parameters.max_wheelspin)

    def sentence(self) -> str:
        effort = 'the effort cue is off'
        if self.firm_effort:
            effort = (
                f'effort under {self.slip_effort:.3g} (grip takes {self.grip_effort:.3g}; '
                f'labels.firm_effort is {self.firm_effort:g})'
            )
        return (
            f'Slip: yaw error over {self.gamma:g} rad/s in turns over {self.min_yaw_rate:g} rad/s; '
            f'wheelspin over {self.max_wheelspin:.0%}; {effort}.'
        )


def draw_labels(timed: Sequence[tuple[float, Contact]], thresholds: Thresholds) -> Figure:
    """`timed` are contacts, each after its seconds into the drive."""
    from matplotlib.figure import Figure  # which a replay has no time or use for
    from matplotlib.lines import Line2D

    figure = Figure(figsize=(11, 6))
    layout = {'height_ratios': [1.3, 2, 2, 2, 2], 'left': 0.09, 'right': 0.99, 'top': 0.95, 'bottom': 0.075}
    labels, turn, yaw, effort, wheelspin = figure.subplots(5, sharex=True, gridspec_kw={**layout, 'hspace': 0.15})
    seconds, expected, measured, efforts, lost, rows = np.reshape(
        [
            (at, one.expected_yaw_rate, one.measured_yaw_rate, one.effort, one.wheelspin, _ROWS.get(one.cue, np.nan))  # type: ignore[arg-type]
            for at, one in timed
        ],
        (-1, 6),
    ).T
    kinds = np.array(['no label' if not one.cue else 'slip' if one.slip else 'grip' for _, one in timed])

    def dots(axes: Axes, name: str, values: Array, limits: Sequence[float | None], absent: str) -> None:
        for kind, colour in reversed(_COLOURS.items()):
            axes.plot(seconds[kinds == kind], values[kinds == kind], '.', color=colour, markersize=3)
        for limit in filter(None, limits):
            axes.axhline(limit, color='black', linestyle='--', linewidth=0.8)
        if np.isnan(values).all():
            axes.set_yticks([])
            axes.text(0.5, 0.25, absent, ha='center', fontsize=9, color='#55606a', transform=axes.transAxes)
        axes.set_ylabel(name, fontsize=9)
        axes.tick_params(labelsize=8, length=2)
        axes.spines[['top', 'right']].set_visible(False)

    dots(labels, '', rows, (), 'No labels')
    labels.set_yticks(list(_ROWS.values()), [cue.value for cue in _ROWS])
    labels.set_ylim(-0.6, 2.6)
    turn.plot(seconds, expected, color='black', linewidth=0.8)
    dots(turn, 'yaw rate,\nrad/s', measured, (), 'No turn was measured')
    dots(yaw, 'yaw error,\nrad/s', np.abs(measured - expected), [thresholds.gamma], 'No turn was measured')
    limits = thresholds.slip_effort, thresholds.grip_effort
    dots(effort, 'effort\nin turns', efforts, limits, 'No motor currents in a steady turn')
    dots(wheelspin, 'wheelspin,\nshare lost', lost, [thresholds.max_wheelspin], 'No sure speed over the ground')
    for axes in (yaw, effort):
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    wheelspin.set(ylim=(-0.4, 1.1), xlim=(0, max(seconds.max(initial=0), 1)))
    wheelspin.set_xlabel('seconds', fontsize=9, labelpad=2)
    keys = {kind: Line2D([], [], marker='o', linestyle='', color=colour) for kind, colour in _COLOURS.items()}
    keys['expected on firm ground'] = Line2D([], [], color='black', linewidth=0.8)
    keys['threshold'] = Line2D([], [], color='black', linestyle='--', linewidth=0.8)
    figure.legend(list(keys.values()), list(keys), loc='upper center', ncol=len(keys), frameon=False, fontsize=9)
    return figure
