"""Why does it say that here? The controls and the data of the time slider, which `scrubber.js` brings to life."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from d4l_ros.report.grounds import Swatch
from d4l_ros.report.maps import SEEN_OPACITY, UNKNOWN_COLOUR
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR, slip_colours
from d4l_ros.report.page import Summary, data_url, figure, key, tag, to_json
from d4l_ros.report.robot_log import RobotLog
from d4l_ros.values import Reason

SHOWN_PATCHES = 4  # of the nearest felt ground
MIN_PATCHES = 10  # for an image to count as one of some ground

REASONS = {
    Reason.FIRM: 'It looks like ground that was proved firm, and the model expects grip.',
    Reason.SLIPPERY: 'It looks like ground on which a robot slipped, and the model expects slip.',
    Reason.UNFAMILIAR: 'No robot has proved how ground like this behaves. Drive a curve on it to find out.',
    Reason.MAY_BE_WET: 'It is darker than the firm ground that it resembles, and may be wet.',
    Reason.UNDECIDED: 'It looks firm, but only barely.',
    Reason.CONTESTED: 'It looks firm, but a robot has slipped on ground like it.',
    Reason.TOO_DARK: 'It is too dark to judge.',
    Reason.CLIPPED: 'It is overexposed, so its texture is lost.',
    Reason.NOT_GROUND: 'By the depth image it lies far below the ground around it, as a hole or a reflection does.',
    Reason.GUESSING: "The model has predicted this robot's labels no better than chance, so it claims nothing.",
}


def scrubber(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    yield tag('noscript', tag('p', 'This part needs JavaScript.'))
    robots = tag('select', *(tag('option', log.name) for log in logs), id='robot')
    yield tag(
        'div',
        tag('label', 'Robot ', robots),
        tag('label', tag('input', id='tinted', type='checkbox', checked=''), ' Overlay'),
        tag('span', id='moments'),
        css='controls',
    )
    end = f'{math.ceil(summary["replayed_seconds"])}'
    slider = tag('input', id='time', type='range', max=end, step='1', **{'aria-label': 'Seconds into the replay'})
    yield tag(
        'div',
        tag('button', 'Play', id='play', type='button'),
        tag('div', slider, tag('svg', id='strip', preserveAspectRatio='none', **{'aria-hidden': 'true'})),
        tag('output', id='clock'),
        css='timeline',
    )
    how = 'Click a patch, or focus the image and use the arrow keys.'
    camera = tag('svg', id='camera', tabindex='0', role='application', **{'aria-label': f'Camera. {how}'})
    tints = key(f'rgb{GRIP_COLOUR}', 'firm'), key(f'rgb{SLIP_COLOUR}', 'slippery')
    window = tag('svg', id='window', role='img', **{'aria-label': 'Map round the robot'})
    unknown = key(f'rgba{(*UNKNOWN_COLOUR, SEEN_OPACITY)}', 'seen, but unknown')
    yield tag(
        'div',
        figure(camera, 'Camera.', tag('span', id='taken'), ' ', *tints, f'Hatched ground is unknown. {how}'),
        tag('div', id='answer', **{'aria-live': 'polite'}),
        figure(tag('div', id='cues'), 'Cues.', 'A dot has the colour of its label, or is grey. Thresholds are dashed.'),
        figure(window, 'Map.', 'As published then. The ring marks the chosen patch. ', unknown),
        css='stage-set',
    )
    yield tag('script', _data(summary, logs, colours), id='data', type='application/json')


def _data(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> str:
    """The films are JSON already, and are put in as they are."""
    shots = [shot for log in logs for shot in log.film.shots.frames]
    used = dict.fromkeys(swatch for shot in shots for swatch in shot.swatches if swatch)
    numbers: dict[Swatch | None, int] = {swatch: index for index, swatch in enumerate(used)}
    best = max(range(len(logs)), key=lambda index: (_most_borrowed(logs[index])[0], bool(logs[index].first_slip)))
    rest = {
        'colours': [f'#{bytes(colour).hex()}' for colour in slip_colours(np.arange(101) / 100)],
        'reasons': {int(reason): sentence for reason, sentence in REASONS.items()},
        'swatches': [_swatch(swatch) for swatch in used],
        'robots': [_robot(log, summary['robots'][log.name], colours[log.name], numbers) for log in logs],
        'first': best,
    }
    films = ([','.join(shot.json for shot in log.film.shots.frames), ','.join(log.film.maps.frames)] for log in logs)
    objects = ','.join(f'{{"shots":[{shots}],"maps":[{maps}]}}' for shots, maps in films)
    return f'[{to_json(rest)},[{objects}]]'


def _robot(log: RobotLog, robot: Summary, colour: str, numbers: Mapping[Swatch | None, int]) -> dict[str, Any]:
    return {
        'name': log.name,
        'colour': colour,
        'thresholds': robot['thresholds'],
        'moments': list(_moments(log)),
        'swatches': [[numbers.get(swatch) for swatch in shot.swatches] for shot in log.film.shots.frames],
        'route': [_rounded(each.seconds, *each.pose) for each in log.route.items()],
        'resets': log.resets,
        'contacts': [
            [
                int(one.slip) if one.cue else None,
                *_rounded(at, one.expected_yaw_rate, one.measured_yaw_rate, one.effort, one.wheelspin),
            ]
            for at, one in log.contacts.items()
        ],
    }


def _moments(log: RobotLog) -> Iterator[tuple[str, float]]:
    """Those worth a look, the best first."""
    borrowed, seconds = _most_borrowed(log)
    if any(borrowed):
        yield "Knows a teammate's ground", seconds
    border = max(log.film.shots.frames, key=lambda shot: min(shot.known), default=None)
    if border and min(border.known) >= MIN_PATCHES:
        yield 'Sees a border', border.seconds
    if log.first_slip is not None:
        yield 'First slip', log.first_slip
    if log.surprise:
        yield 'Least expected slip', log.surprise[1]


def _most_borrowed(log: RobotLog) -> tuple[tuple[int, ...], float]:
    """Slippery ground counts before firm."""
    ranked = (
        (tuple(count * (count >= MIN_PATCHES) for count in shot.borrowed), shot.seconds)
        for shot in log.film.shots.frames
    )
    return max(ranked, default=((0, 0), 0.0))


def _swatch(swatch: Swatch) -> dict[str, Any]:
    patches = swatch.patches.items()[:SHOWN_PATCHES]
    traction = round(100 * swatch.traction_sum / swatch.n_tractions) if swatch.n_tractions else None
    picture = data_url(np.hstack(patches), 'png')
    return {'picture': picture, 'count': len(patches), 'first': round(swatch.first), 'traction': traction}


def _rounded(*values: float) -> list[float | None]:
    return [round(value, 3) if math.isfinite(value) else None for value in values]
