"""Why did it not learn more? Each robot's driving, stage by stage."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from d4l_ros.report.page import Summary, key, tag

MAX_OPEN = 4  # in a larger team, each robot's part starts folded

_STAGES = {
    'driven': 'Driven',
    'turning': 'Turning or slipping',
    'labelled': 'Labelled',
    'matched': 'Matched to images',
    'taught': 'Taught',
    'proved': 'Proved slippery or firm',
}


def losses(summary: Summary, colours: Mapping[str, str]) -> Iterator[Element]:
    yield tag('p', 'Driving must pass each stage to reach the next. A turn on the spot takes seconds, but no metres.')
    robots = summary['robots']
    unfolded = {'open': ''} if len(robots) <= MAX_OPEN else {}
    parts = (
        tag('details', tag('summary', key(colours[name], name)), *_account(robot['driving'], colours[name]), **unfolded)
        for name, robot in robots.items()
    )
    yield tag('div', *parts, css='row')


def _account(driving: Summary, colour: str) -> Iterator[Element]:
    yield tag('p', driving['sentence'], css='verdict')
    driven = driving['stages']['driven']
    unit = 'metres' if driven['metres'] else 'seconds'
    for stage, reached in driving['stages'].items() if driven['seconds'] else ():
        for loss in driving['losses'].values():
            if loss['stage'] == stage:
                cause = f' {loss["cause"]}. '
                cure = tag('i', f'{loss["cure"][0].upper()}{loss["cure"][1:]}.')
                yield tag('p', tag('b', f'Lost {_amount(loss)}:'), cause, cure, css='lost')
        bar = tag('span', css='bar', style=f'width: {reached[unit] / driven[unit]:.1%}; background: {colour}')
        yield tag('p', tag('b', _STAGES[stage]), tag('span', _amount(reached)), bar, css='stage')


def _amount(amount: Summary) -> str:
    return f'{amount["metres"]:,.1f} m in {amount["seconds"]:,.1f} s'
