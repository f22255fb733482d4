"""What a robot has to say about its teammates."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.log import PAGE, Subject
from d4l_ros.learning.evidence.own_prototypes import SPAN
from d4l_ros.learning.evidence.verdict import RECENT
from d4l_ros.values import Finding, Severity
from d4l_ros.values.team import Trouble

_TROUBLES = {
    Trouble.STUCK: 'that it is stuck',
    Trouble.GYRO: 'a faulty gyro',
    Trouble.WHEELS: 'a faulty odometry',
    Trouble.CAMERA: 'that its camera contradicts its wheels',
    Trouble.GROUND_ODOMETRY: 'a faulty visual or lidar odometry',
    Trouble.MOTORS: 'faulty motor currents',
    Trouble.GUESSING: 'that its model cannot predict its labels, which are left out of learning',
}


def findings_by_robot(evidence: Evidence, team: Collection[str], distrusted: Collection[str]) -> dict[str, Finding]:
    """For each robot that has one, the finding that explains most."""
    findings = {}
    for name in distrusted:
        witnesses = evidence.verdict.witnesses.get(name)
        if witnesses and not evidence.troubles.get(name):
            who = f'This robot, {name},' if name == evidence.holder else name
            others = ' and '.join(witnesses[:6]) + (' grips' if len(witnesses) == 1 else ' grip')
            sentence = (
                f'{who} slips where {others}, or on ground like it. '
                'Its slips stay on the map, but are left out of learning. Look for frost or mud where it drives; if '
                'there is none, check its tyres, gyro and drive parameters.'
            )
            findings[name] = Finding(f'distrusted_{name}', Severity.WARNING, sentence)
    for name, trouble in evidence.troubles.items():
        troubles = [words for each, words in _TROUBLES.items() if each & trouble]
        if troubles and name in team and name != evidence.holder:
            sentence = f'{name} reports {" and ".join(troubles)}; see its own diagnostics for the cure.'
            findings[name] = Finding(f'trouble_{name}', Severity.WARNING, sentence)
    for name in _twins(evidence):
        sentence = f'Two robots are driving as {name}; give each its own namespace and its own line in the team file.'
        findings[name] = Finding(f'twins_{name}', Severity.ERROR, sentence)
    return dict(sorted(findings.items()))


def _twins(evidence: Evidence) -> list[str]:
    """The authors that have lately written on two pages at once, which one run never does."""
    everyone, names = evidence.prototypes, []
    recent = everyone[
        (everyone.idle == 0) & (everyone.felt > evidence.now - RECENT) & (everyone.subject != Subject.MARKED)
    ]
    for name in np.unique(recent.author).tolist():
        own = recent[recent.author == name]
        times = [own.felt[own.number // PAGE == page] for page in np.unique(own.number // PAGE)]
        if len(times) > 1 and min(map(max, times)) - max(map(min, times)) > 2 * SPAN:
            names.append(name)
    return names
