"""The curves of learning, the radio and the trackers, and what each robot read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from d4l_ros.report.charts import BLACK, GREY, Line, chart
from d4l_ros.report.labels import Thresholds
from d4l_ros.report.overlay import draw_dictionary
from d4l_ros.report.page import Summary, data_url, figure, key, number, table, tag
from d4l_ros.report.robot_log import Reliability, RobotLog


def details(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    yield tag('p', *(key(colour, name) for name, colour in colours.items()))
    yield from _learning(summary, logs, colours)
    yield from _radio(summary, logs, colours)
    for log in logs:
        robot = summary['robots'][log.name]
        topics = ([role, ', '.join(names)] for role, names in robot['topics'].items())
        yield tag(
            'details',
            tag('summary', key(colours[log.name], log.name), 'Trackers, dictionary and inputs'),
            tag('div', *_trackers(log, robot['tracker'], colours[log.name]), *_dictionary(log), css='row'),
            tag('p', Thresholds(**robot['thresholds']).sentence()),
            table(['Role', 'Topic'], topics, numeric=False),
        )


def _curves(logs: Sequence[RobotLog], colours: Mapping[str, str], column: str) -> list[Line]:
    return [Line(log.curve('seconds'), log.curve(column), colours[log.name]) for log in logs]


def _learning(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    figures = []
    if any(robot['accuracy'] is not None for robot in summary['robots'].values()):
        caption = "Running and balanced, on each robot's own labels. Every patch is scored before it is learned from."
        figures.append(chart(_curves(logs, colours, 'accuracy'), 'Accuracy.', caption, top=1))
        figures.append(chart(_curves(logs, colours, 'loss'), 'Loss.', 'Log loss of the same; guessing gives 0.69.'))
    else:
        yield tag('p', 'No robot labelled patches of both slip and grip, so there is no accuracy to show.')
    if (error := summary['calibration_error']) is not None:
        reliability = sum((log.reliability for log in logs), Reliability())
        lines = [
            Line(np.arange(2), np.arange(2), GREY, dashed=True),
            Line(*reliability.curve(balanced=False)[:2], GREY, 'as driven'),
            Line(*reliability.curve(balanced=True)[:2], BLACK, 'classes weighted equally'),
        ]
        caption = f'The share that then slipped. True odds lie on the diagonal; the mean gap is {error:.3f}.'
        figures.append(chart(lines, 'Calibration.', caption, x_label='predicted probability of slip'))
    if (test := summary['test']) and test['slip_patches'] and test['grip_patches']:
        caption = f'Balanced, on the labels of {test["bag"]}.'
        figures.append(chart(_curves(logs, colours, 'test_accuracy'), 'Test accuracy.', caption, top=1))
    yield tag('div', *figures, css='row')


def _radio(summary: Summary, logs: Sequence[RobotLog], colours: Mapping[str, str]) -> Iterator[Element]:
    radio = summary['radio']
    if radio['link'] == 'none':
        how = 'Each robot learned alone' if summary['method'] == 'd4l' else 'The robots shared their learning directly'
        yield tag('p', f'{how}, so no packet was sent.')
        return
    sent = _curves(logs, colours, 'sent_bytes_per_second')
    seconds = sent[0].x
    total = Line(seconds, np.sum([line.y for line in sent], axis=0), GREY, 'the team')
    budget = Line(seconds, np.full(len(seconds), radio['budget_bytes_per_second']), BLACK, dashed=True)
    yield tag(
        'div',
        chart(
            _curves(logs, colours, 'disagreement'),
            'Disagreement.',
            "Relative distance between a robot's weights and those of the neighbour that differs most.",
        ),
        chart(
            [*sent, total, budget],
            'Radio use.',
            f'Bytes sent a second, under the dashed budget; {radio["bytes_sent"]:,} bytes in all.',
        ),
        chart(
            _curves(logs, colours, 'received_bytes_per_second'),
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
                number(link['loss'], '.0%'),
                number(link['sent_bytes_per_second']),
                number(link['received_bytes_per_second']),
                number(link['refused']),
                number(link['disagreement'], '.3f'),
            ]
            for name, robot in summary['robots'].items()
            for neighbour, link in robot['links'].items()
        ),
    )


def _trackers(log: RobotLog, tracker: Summary, colour: str) -> Iterator[Element]:
    if traction := tracker.get('traction'):
        seconds, command, forecast, measured = log.tracker.busy_stretch()
        rates = (command, GREY, 'command'), (measured, BLACK, 'measured'), (forecast, colour, 'forecast')
        forecast_error, command_error = (number(traction[name], '.3f') for name in ('forecast_error', 'command_error'))
        caption = (
            f'In rad/s, in a busy stretch. Over the run the forecast is off by {forecast_error} RMS, '
            f'and the command by {command_error}.'
        )
        yield chart([Line(seconds, *rate) for rate in rates], 'Yaw rate.', caption)
        seconds, gain = log.tracker.gains()
        yield chart([Line(seconds, gain, colour)], 'Turning gain.', 'The share of a commanded turn that is made.')
    if scene := tracker.get('scene'):
        seconds, moved, still = log.tracker.scene_errors()
        lines = [Line(seconds, still, GREY, 'without motion'), Line(seconds, moved, colour, "with the robot's motion")]
        yield chart(lines, 'Scene.', f'Error of the predicted image, in grey levels. Anomalies: {scene["anomalies"]}.')


def _dictionary(log: RobotLog) -> Iterator[Element]:
    if log.model and len(atoms := log.model.dictionary):
        picture = tag('img', src=data_url(draw_dictionary(atoms), 'png'), alt='Dictionary.')
        yield figure(picture, 'Dictionary.', f'{len(atoms)} atoms, at the end.')
