"""Labels recordings without learning from them."""

from __future__ import annotations

import csv
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from tqdm import tqdm

from d4l_ros.bags.recording import Recording
from d4l_ros.errors import InputError
from d4l_ros.messages.topics import DEPTH_ROLES, Role
from d4l_ros.parameters import Parameters
from d4l_ros.report.labels import MAX_CONTACTS, Thresholds, draw_labels
from d4l_ros.report.thinned import Thinned
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sensing.clocks import SteadyClock
from d4l_ros.values import SECOND, Contact, Cue, merge_findings

COLUMNS = (
    'stamp_ns',
    'slip',
    'cue',
    'robot',
    'expected_yaw_rate',
    'measured_yaw_rate',
    'effort',
    'wheelspin',
    'traction',
    'proves_firm',
)
MAX_ROBOTS = 20  # each takes 600 rows of the picture

_OF_NO_ACCOUNT = ('no_image', 'no_odometry')  # labels can do without either


@dataclass
class LabelSummary:
    name: str
    thresholds: Thresholds
    warnings: list[str]
    counts: Counter[tuple[Cue, bool]]  # by cue, and whether it said slip


def require_motion(recording: Recording) -> None:
    """Raise `InputError` unless the recording has the least that a label can come from."""
    recording.require(Role.COMMAND)
    if not recording.choice.source(Role.IMU):
        recording.require(Role.ODOMETRY)


def write_labels(
    recordings: Sequence[Recording], parameters_of: Callable[[str], Parameters], table: Path, picture: Path
) -> list[LabelSummary]:
    """Write a row for each label, robot by robot, and a PNG picture of the cues."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if len(recordings) > MAX_ROBOTS:
        raise InputError(f'These are {len(recordings)} robots, past the limit of {MAX_ROBOTS}; label fewer at a time.')
    drives, panels = [], []
    with table.open('w', encoding='utf-8', newline='') as file:
        rows = csv.writer(file, lineterminator='\n')
        rows.writerow(COLUMNS)
        for recording in recordings:
            parameters = parameters_of(recording.name)
            frontend, clock, counts = Frontend(parameters), SteadyClock(), Counter[tuple[Cue, bool]]()
            shown = Thinned[tuple[float, Contact]](MAX_CONTACTS)
            for one in _contacts(recording, frontend):
                shown.append((clock.follow(one.stamp_ns) / SECOND, one))
                if one.cue:
                    counts[one.cue, one.slip] += 1
                    values = one.expected_yaw_rate, one.measured_yaw_rate, one.effort, one.wheelspin, one.traction
                    cells = ('' if math.isnan(value) else f'{value:.4f}' for value in values)
                    rows.writerow(
                        (one.stamp_ns, int(one.slip), one.cue.value, recording.name, *cells, int(one.proves_firm))
                    )
            findings = merge_findings([*recording.choice.findings, *frontend.findings()])
            warnings = [finding.sentence for finding in findings if finding.name not in _OF_NO_ACCOUNT]
            thresholds = Thresholds.of(parameters.labels, frontend.labeller.firm_effort)
            drives.append(LabelSummary(recording.name, thresholds, [*recording.warnings, *warnings], counts))
            figure = draw_labels(shown.items(), thresholds)
            figure.text(0.01, 0.975, recording.name[:32], weight='bold', va='center')
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            panels.append(np.array(canvas.buffer_rgba())[..., :3])
    Picture.fromarray(np.vstack(panels)).save(picture, 'png')
    return drives


def _contacts(recording: Recording, frontend: Frontend) -> Iterator[Contact]:
    readings = recording.readings(set(Role).difference(DEPTH_ROLES))
    return frontend.contacts(tqdm(readings, recording.name, unit=' messages', leave=False, disable=None))
