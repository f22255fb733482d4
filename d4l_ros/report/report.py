"""`report.html`: one page that tells what a team learned in a replay, top to bottom."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from d4l_ros.report import charts
from d4l_ros.report.atlas import joined
from d4l_ros.report.labels import Thresholds, draw_labels
from d4l_ros.report.overlay import EVEN_COLOUR, GRIP_COLOUR, SLIP_COLOUR, draw_dictionary, draw_overlay
from d4l_ros.report.page import chart, document, key, picture, table, tag
from d4l_ros.report.robot_log import Reliability, RobotLog
from d4l_ros.sensing.geodesy import is_utm
from d4l_ros.sensing.pose import Pose

Summary = Mapping[str, Any]  # the content of summary.json, or one robot's part of it

MAX_OPEN = 4  # in a larger team, each robot's section starts folded


def render_report(summary: Summary, logs: Sequence[RobotLog]) -> str:
    colours = dict(zip((log.name for log in logs), charts.robot_colours(len(logs)), strict=True))
    return document(
        'Slip learning report',
        *_overview(summary, colours),
        *_team_map(logs, colours),
        *_learning(summary, logs),
        *_radio(summary, logs, colours),
        *(_robot(log, summary['robots'][log.name], colours, is_open=len(logs) <= MAX_OPEN) for log in logs),
    )


def robots_warnings(summary: Summary) -> list[tuple[str, str]]:
    """Each warning and note once, after the names of the robots that gave it."""
    whose: dict[str, list[str]] = {}
    for name, robot in summary['robots'].items():
        for sentence in (*robot['warnings'], *robot['notes']):
            whose.setdefault(sentence, []).append(name)
    return [(', '.join(names), sentence) for sentence, names in whose.items()]


def _overview(summary: Summary, colours: Mapping[str, str]) -> Iterator[Element]:
    robots = summary['robots']
    who = 'One robot' if len(robots) == 1 else f'{len(robots)} robots'
    yield tag(
        'p',
        f'{who}, {summary["recorded_seconds"]:,.0f} s of recording, method {summary["method"]}, '
        f'radio {summary["radio"]["link"]}, seed {summary["seed"]}, d4l_ros {summary["d4l_ros"]}.',
    )
    columns = {
        'Robot': [key(colours[name], name) for name in robots],
        'Images': [_number(robot['images']) for robot in robots.values()],
        'Slip labels': [_number(robot['labels']['slip']) for robot in robots.values()],
        'Grip labels': [_number(robot['labels']['grip']) for robot in robots.values()],
        'Learning steps': [_number(robot['steps']) for robot in robots.values()],
        'Knows both classes': ['yes' if robot['knows_both_classes'] else 'no' for robot in robots.values()],
        'Running accuracy': [_number(robot['accuracy'], '.3f') for robot in robots.values()],
        'Running loss': [_number(robot['loss'], '.3f') for robot in robots.values()],
    }
    if summary['test']:
        columns['Test accuracy'] = [_number(robot['test']['balanced_accuracy'], '.3f') for robot in robots.values()]
    yield table(list(columns), zip(*columns.values(), strict=True))
    warnings = [tag('li', sentence) for sentence in summary['warnings']]
    warnings += [tag('li', tag('b', names), f': {sentence}') for names, sentence in robots_warnings(summary)]
    yield tag('ul', *warnings, css='warnings') if warnings else tag('p', 'No warnings.')


def _team_map(logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    """Of the robots in the commonest shared frame, or else of those that have start poses."""
    frames = Counter(log.site.slip.frame for log in logs if log.site)
    if frames:
        frame = max(frames, key=frames.__getitem__)
        placed = {log.name: (log.site, Pose()) for log in logs if log.site and log.site.slip.frame == frame}
        odometry = {log.name: log.odometry_on_site for log in logs if log.name in placed}
        how, axes = f'their positions in {frame}', 'east and north' if is_utm(frame) else 'x and y on the site'
    else:
        placed = {log.name: (log.run, Pose(*log.start_pose)) for log in logs if log.run and log.start_pose}
        odometry = {name: pose for name, (_, pose) in placed.items()}
        how, axes = 'their start poses and their odometry, which drifts', 'x and y of the start poses'
    if not placed:
        return
    seen = joined([(export.slip, pose) for export, pose in placed.values()], '')
    felt = joined([(export.felt, pose) for export, pose in placed.values()], '')
    ends = {
        colours[log.name]: pose.to_world(np.array([label.x, label.y]))
        for log in logs
        for label in log.trail.items()[-1:]
        if (pose := odometry.get(log.name))
    }
    tints = {
        'felt grip': f'rgb{GRIP_COLOUR}',
        'felt slip': f'rgb{SLIP_COLOUR}',
        'looked firm': f'rgba{(*GRIP_COLOUR, charts.SEEN_OPACITY)}',
        'even odds': f'rgba{(*EVEN_COLOUR, charts.SEEN_OPACITY)}',
        'looked slippery': f'rgba{(*SLIP_COLOUR, charts.SEEN_OPACITY)}',
    }
    left_out = ', '.join(log.name for log in logs if log.name not in placed)
    caption = f'The robots are placed by {how}. A diamond in its colour marks the last label of each.'
    caption += f' Left out for want of a place: {left_out}.' if left_out else ''
    yield tag('h2', "The team's map")
    yield tag('p', *(key(colour, text) for text, colour in tints.items()), 'Blank ground is unknown.')
    yield tag('div', chart(charts.team_map(seen, felt, ends, axes), 'The site.', caption), css='row wide')


def _learning(summary: Summary, logs: Sequence[RobotLog]) -> Iterator[Element]:
    yield tag('h2', 'Learning')
    figures = []
    if any(robot['accuracy'] is not None for robot in summary['robots'].values()):
        caption = "Running and balanced, on each robot's own labels. Every patch is scored before it is learned from."
        figures.append(chart(charts.curves(logs, 'accuracy', top=1), 'Accuracy.', caption))
        figures.append(chart(charts.curves(logs, 'loss'), 'Loss.', 'Log loss of those patches; guessing gives 0.69.'))
    else:
        yield tag('p', 'No robot labelled patches of both slip and grip, so there is no accuracy to show.')
    if (error := summary['calibration_error']) is not None:
        reliability = sum((log.reliability for log in logs), Reliability())
        caption = f'Since the team knew both classes. True odds lie on the diagonal; the mean gap is {error:.3f}.'
        figures.append(chart(charts.calibration(reliability), 'Calibration.', caption))
    if (test := summary['test']) and test['slip_patches'] and test['grip_patches']:
        caption = f'Balanced, on the labels of {test["bag"]}.'
        figures.append(chart(charts.curves(logs, 'test_accuracy', top=1), 'Test accuracy.', caption))
    yield tag('div', *figures, css='row')


def _radio(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    yield tag('h2', 'Agreement and radio')
    radio = summary['radio']
    if radio['link'] == 'none':
        how = 'Each robot learned alone' if summary['method'] == 'd4l' else 'The robots shared their learning directly'
        yield tag('p', f'{how}, so no packet was sent.')
        return
    yield tag(
        'div',
        chart(
            charts.curves(logs, 'disagreement'),
            'Disagreement.',
            "Relative distance between a robot's regressor and that of the neighbour that differs most.",
        ),
        chart(
            charts.radio_use(logs, radio['budget_bytes_per_second']),
            'Radio use.',
            f'Bytes a second, stacked, under the dashed budget; {radio["bytes_sent"]:,} bytes in all.',
        ),
        chart(
            charts.curves(logs, 'received_bytes_per_second'),
            'Reception.',
            'Bytes a second that reached each robot; an outage shows as a dip.',
        ),
        css='row',
    )
    yield tag('h3', 'Link health at the end')
    yield table(
        ['Robot', 'Neighbour', 'Last heard', 'Loss', 'Sent, B/s', 'Received, B/s', 'Refused', 'Disagreement'],
        (
            [
                key(colours[name], name),
                neighbour,
                'never' if link['silent_s'] is None else f'{link["silent_s"]:,.1f} s ago',
                _number(link['loss'], '.0%'),
                _number(link['sent_bytes_per_second']),
                _number(link['received_bytes_per_second']),
                _number(link['refused']),
                _number(link['disagreement'], '.3f'),
            ]
            for name, robot in summary['robots'].items()
            for neighbour, link in robot['links'].items()
        ),
    )


def _robot(log: RobotLog, robot: Summary, colours: Mapping[str, str], *, is_open: bool) -> Element:
    tints = {'grip': GRIP_COLOUR, 'even odds': EVEN_COLOUR, 'slip': SLIP_COLOUR}
    topics = ([role, ', '.join(names)] for role, names in robot['topics'].items())
    section = tag(
        'details',
        tag('summary', key(colours[log.name], log.name)),
        tag('p', *(key(f'rgb{colour}', text) for text, colour in tints.items()), 'Unknown ground is hatched or grey.'),
        tag('div', *_knowledge(log), css='row'),
        *_judged_images(log),
        *_labels(log, Thresholds(**robot['thresholds'])),
        *_tracker(log),
        tag('h3', 'Inputs'),
        table(['Role', 'Topic'], topics, numeric=False),
    )
    if is_open:
        section.set('open', '')
    return section


def _knowledge(log: RobotLog) -> Iterator[Element]:
    if log.atlas is not None:
        caption = 'The whole run, as placed by the odometry. Dark dots are what the robot felt.'
        yield chart(charts.slip_map(log.atlas, log.trail.items()), 'Map.', caption)
    if latest := log.gallery.latest:
        yield picture(draw_overlay(latest.prediction), 'Last image.', f'At {latest.seconds:,.0f} s.')
    if len(log.dictionary):
        caption = f'{len(log.dictionary)} atoms, at the end.'
        yield picture(draw_dictionary(log.dictionary), 'Dictionary.', caption, lossless=True)


def _judged_images(log: RobotLog) -> Iterator[Element]:
    figures = []
    for rank, example, hindcast in log.gallery.winners():
        noun, verb = ('slip', 'slipped') if hindcast.slip else ('grip', 'gripped')
        caption = f'At {example.seconds:,.0f} s: {hindcast.probability:.0%} chance of slip where it then {verb}.'
        figures.append(picture(draw_overlay(example.prediction), f'{rank} {noun}.', caption))
    if figures:
        yield tag('h3', 'Best and worst images')
        yield tag('div', *figures, css='row small')


def _labels(log: RobotLog, thresholds: Thresholds) -> Iterator[Element]:
    yield tag('h3', 'Labels')
    if contacts := log.contacts.items():
        yield chart(draw_labels(contacts, thresholds), 'The cues.', thresholds.sentence())
    else:
        yield tag('p', 'This robot labelled nothing.')


def _tracker(log: RobotLog) -> Iterator[Element]:
    figures = []
    for caption, figure in log.tracker.figures():
        title, stop, rest = caption.partition('. ')
        figures.append(chart(figure, title + stop.strip(), rest))
    if figures:
        yield tag('h3', 'Tracker')
        yield tag('div', *figures, css='row wide')


def _number(value: float | None, form: str = ',.0f') -> str:
    return '–' if value is None else format(value, form)
