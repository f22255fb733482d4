"""`report.html`: what a team learned in a replay, why it says what it does, and why it did not learn more."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from d4l_ros.report import sections
from d4l_ros.report.charts import robot_colours
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.page import Summary, document, key, number, table, tag
from d4l_ros.report.robot_log import RobotLog


def render_report(summary: Summary, logs: Sequence[RobotLog], grounds: Grounds) -> str:
    colours = dict(zip((log.name for log in logs), robot_colours(len(logs)), strict=True))
    parts = {
        'learned': ('What did the team learn?', sections.learned(logs, grounds, colours)),
        'why': ('Why does it say that here?', sections.scrubber(summary, logs, colours)),
        'losses': ('Why did it not learn more?', sections.losses(summary, colours)),
        'details': ('Learning, radio and trackers', sections.details(summary, logs, colours)),
    }
    return document(
        'Slip learning report',
        *_overview(summary, colours),
        tag('nav', *(tag('a', title, href=f'#{name}') for name, (title, _) in parts.items())),
        *(tag('section', tag('h2', title), *content, id=name) for name, (title, content) in parts.items()),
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
        'Images': [number(robot['images']) for robot in robots.values()],
        'Slip labels': [number(robot['labels']['slip']) for robot in robots.values()],
        'Grip labels': [number(robot['labels']['grip']) for robot in robots.values()],
        'Has met slip and grip': ['yes' if robot['knows_both_classes'] else 'no' for robot in robots.values()],
        'Running accuracy': [number(robot['accuracy'], '.3f') for robot in robots.values()],
    }
    if summary['test']:
        columns['Test accuracy'] = [number(robot['test']['balanced_accuracy'], '.3f') for robot in robots.values()]
    yield table(list(columns), zip(*columns.values(), strict=True))
    warnings = [tag('li', sentence) for sentence in summary['warnings']]
    warnings += [tag('li', tag('b', names), f': {sentence}') for names, sentence in robots_warnings(summary)]
    yield tag('ul', *warnings, css='warnings') if warnings else tag('p', 'No warnings.')
