"""What a robot has to say about its teammates."""

from __future__ import annotations

from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.values import Finding, Severity
from d4l_ros.values.team import Trouble

_CHECK = 'tyres, gyro and drive parameters'
_TROUBLES = {
    Trouble.STUCK: 'that it is stuck',
    Trouble.GYRO: 'a faulty gyro',
    Trouble.WHEELS: 'a faulty odometry',
    Trouble.CAMERA: 'that its camera contradicts its wheels',
    Trouble.GROUND_ODOMETRY: 'a faulty visual or lidar odometry',
    Trouble.MOTORS: 'faulty motor currents',
}


def findings_by_robot(store: EvidenceStore) -> dict[str, Finding]:
    """The gravest for each robot that has one."""
    findings = {}
    for name, notice in store.notices.items():
        troubles = [words for trouble, words in _TROUBLES.items() if trouble & notice.trouble]
        if troubles and name != store.name:
            sentence = f'{name} reports {" and ".join(troubles)}; see its own diagnostics for the cure.'
            findings[name] = Finding(f'trouble_{name}', Severity.WARNING, sentence)
    disputing = sorted(store.evidence.doubts.disputing & store.team)
    for name in disputing:
        sentence = (
            f'{" and ".join(disputing)} contradict each other on most ground that they share, and no third robot '
            f'can decide, so that ground is not published as firm; check the {_CHECK} of each.'
        )
        findings[name] = Finding('robots_contradict', Severity.ERROR, sentence)
    for name in store.evidence.doubts.distrusted & store.team:
        who, severity = (f'This robot, {name},', Severity.ERROR) if name == store.name else (name, Severity.WARNING)
        sentence = (
            f'{who} contradicts its teammates on most ground that they share, so its teaching is left out until it '
            f'agrees again; check its {_CHECK}.'
        )
        findings[name] = Finding(f'distrusted_{name}', severity, sentence)
    return dict(sorted(findings.items()))
