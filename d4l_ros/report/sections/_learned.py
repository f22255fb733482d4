"""What did the team learn? Its map and routes, and each kind of ground."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from d4l_ros.mapping.export import Export
from d4l_ros.report.atlas import joined
from d4l_ros.report.grounds import MIN_LABELS, Grounds, Kind
from d4l_ros.report.maps import SEEN_OPACITY, map_picture
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR
from d4l_ros.report.page import Content, data_url, figure, key, table, tag
from d4l_ros.report.robot_log import RobotLog
from d4l_ros.sensing.geodesy import is_utm
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import KNOWN, Array

MAX_KINDS = 12
SHOWN_PATCHES, JUDGED_PATCHES = 6, 40  # of a kind

Placed = dict[str, tuple[Export, Pose, Array]]  # by robot: its map, that map's pose, and its route (n, 2) in the map


def learned(logs: Sequence[RobotLog], grounds: Grounds, colours: Mapping[str, str]) -> Iterator[Element]:
    tints = {
        'gripped': f'rgb{GRIP_COLOUR}',
        'slipped': f'rgb{SLIP_COLOUR}',
        'looked firm': f'rgba{(*GRIP_COLOUR, SEEN_OPACITY)}',
        'looked slippery': f'rgba{(*SLIP_COLOUR, SEEN_OPACITY)}',
    }
    yield tag('p', *(key(colour, text) for text, colour in tints.items()), 'Blank ground is unknown.')
    yield tag('div', *_maps(logs, colours), css='row maps')
    yield tag('h3', 'The kinds of ground')
    if not (kinds := grounds.kinds()):
        yield tag('p', f'No ground was taught by {MIN_LABELS} labels or more. ', tag('a', 'See why.', href='#losses'))
        return
    rarer = f' {len(kinds) - MAX_KINDS} rarer kinds are left out.' if len(kinds) > MAX_KINDS else ''
    yield tag(
        'p',
        'These patches taught the team, and are grouped by how they look and how they behaved. '
        'Under each kind is what every robot calls it at the end, '
        f'and for what share of the patches, each judged alone.{rarer}',
    )
    shown = sorted(kinds[:MAX_KINDS], key=lambda kind: not kind.slip)
    yield tag('div', *(_card(kind, logs, colours) for kind in shown), css='row kinds')


def _maps(logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    """One of the robots that share the commonest frame, or else start poses; and one of each other robot."""
    if frames := Counter(log.site.slip.frame for log in logs if log.site):
        ((frame, _),) = frames.most_common(1)
        shared = {
            log.name: (log.site, Pose(), _points([each.on_site for each in log.route.items() if each.on_site]))
            for log in logs
            if log.site and log.site.slip.frame == frame
        }
        how = f'Placed by positions in {frame}, with {"north" if is_utm(frame) else "y"} up.'
    else:
        shared = {log.name: (log.run, Pose(*log.start_pose), _route(log)) for log in logs if log.run and log.start_pose}
        how = 'Placed by the start poses and the odometry, which drifts.'
    if shared:
        yield _map(shared, colours, 'The site.', how)
    for log in logs:
        if log.run and log.name not in shared:
            how = 'Placed by its odometry, which drifts.'
            yield _map({log.name: (log.run, Pose(), _route(log))}, colours, f'The map of {log.name}.', how)


def _map(placed: Placed, colours: Mapping[str, str], title: str, how: str) -> Element:
    slip = joined([(export.slip, pose) for export, pose, _ in placed.values()], '')
    felt = joined([(export.felt, pose) for export, pose, _ in placed.values()], '', like=slip)
    routes = {colours[name]: pose.to_world(route) for name, (_, pose, route) in placed.items()}
    drawing, step = map_picture(slip, felt, routes, title)
    names = (key(colours[name], name) for name in placed if len(placed) > 1 or name not in title)
    how += '' if (slip.cells >= 0).any() else ' No ground is known.'
    return figure(drawing, title, *names, f'{how} A dot ends each route, and the squares are {step:g} m wide.')


def _route(log: RobotLog) -> Array:
    """Since the odometry was last reset, as its map is."""
    return _points([each.pose for each in log.route.items() if each.seconds >= max(log.resets, default=0)])


def _points(poses: Sequence[Pose]) -> Array:
    return np.reshape(poses, (-1, 3))[:, :2]


def _card(kind: Kind, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Element:
    title = 'Slippery' if kind.slip else 'Firm' if kind.proved else 'Gripped, but not proved firm'
    traction = f', traction {kind.traction:.0%}' if math.isfinite(kind.traction) else ''
    strip = data_url(np.hstack(list(kind.patches(SHOWN_PATCHES))), 'png')
    patches = kind.patches(JUDGED_PATCHES)
    rows = ([key(colours[log.name], log.name), _when(kind, log.name), _verdict(log, patches)] for log in logs)
    return tag(
        'article',
        tag('h4', title + traction, tag('small', f' from {kind.n_labels:,} labels')),
        tag('img', css='patches', src=strip, alt='Patches of this ground'),
        table(['Robot', 'Felt it', 'Calls it'], rows, numeric=False),
        css='slip' if kind.slip else 'grip',
    )


def _when(kind: Kind, robot: str) -> Content:
    if not (own := kind.felt_by(robot)):
        return tag('b', 'never')
    first, last = min(swatch.first for swatch in own), max(swatch.last for swatch in own)
    return f'{first:,.0f} to {last:,.0f} s'


def _verdict(log: RobotLog, patches: Array) -> str:
    """The commonest of its answers, with its share of the patches."""
    if log.model is None:
        return '–'
    probability, confidence = log.model.predict(patches)
    answers = np.where(confidence < KNOWN, 'unknown', np.where(probability > 0.5, 'slippery', 'firm'))
    ((answer, count),) = Counter(answers.tolist()).most_common(1)
    return f'{answer} ({count / len(patches):.0%})'
