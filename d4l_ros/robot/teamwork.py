"""What a robot tells of itself as a teacher, and what it has to say about its teammates."""

from __future__ import annotations

import dataclasses

from d4l_ros.learning.provenance import Provenance
from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.trainer import Trainer
from d4l_ros.values import Agreement, Contact, Finding, Severity
from d4l_ros.values.team import Trouble

STUCK_WHEELSPIN = 0.85  # of the wheels' speed is lost
STUCK_CONTACTS = 25  # five seconds' worth

_CHECK = 'tyres, gyro and drive parameters'
_TROUBLES = {
    Trouble.STUCK: 'that it is stuck',
    Trouble.GYRO: 'a faulty gyro',
    Trouble.WHEELS: 'a faulty odometry',
    Trouble.CAMERA: 'that its camera contradicts its wheels',
    Trouble.GROUND_ODOMETRY: 'a faulty visual or lidar odometry',
    Trouble.MOTORS: 'faulty motor currents',
}


class Teamwork:
    def __init__(self, name: str, parameters: Parameters, trainer: Trainer) -> None:
        self._name, self._parameters, self._trainer = name, parameters, trainer
        self._spinning = 0

    @property
    def distrusted(self) -> frozenset[str]:
        store = self._trainer.store
        return store.evidence.doubts.distrusted & store.team

    def note(self, contact: Contact, frontend: Frontend) -> None:
        """Tell the team of any trouble, and the model how its labels come about."""
        if contact.wheelspin > STUCK_WHEELSPIN:
            self._spinning += 1
        elif contact.wheelspin <= STUCK_WHEELSPIN:  # NaN, as when the driver stops trying, changes nothing
            self._spinning = 0
        faulty = {sensor.name for sensor in frontend.health.faulty}
        trouble = sum(each for each in Trouble if each.name in faulty)
        self._trainer.store.notify(trouble=trouble | Trouble.STUCK * (self._spinning >= STUCK_CONTACTS))

        groups = {
            'labels': vars(frontend.labeller.parameters) | {'firm_effort': frontend.labeller.firm_effort},
            'drive': vars(self._parameters.drive),
        }
        settings = ' '.join(f'{group}.{key}={value}' for group, each in groups.items() for key, value in each.items())
        stamp_ns = max(0, contact.stamp_ns)
        self._trainer.record(Provenance(self._name, self._parameters.model.site, settings, stamp_ns, stamp_ns))

    def findings(self) -> list[Finding]:
        mismatches = [
            Finding(f'mismatch_{name}', Severity.WARNING, other.problem)
            for name, other in self._trainer.agent.agreement().items()
            if other.problem
        ]
        return list(dict.fromkeys([*self._findings_by_robot().values(), *mismatches]))

    def agreement(self) -> dict[str, Agreement]:
        """A neighbour's problem is the gravest of its own, or else that it doubts this robot."""
        sentences = {name: finding.sentence for name, finding in self._findings_by_robot().items()}
        ours = sentences.get(self._name, '')
        return {
            name: dataclasses.replace(other, problem=other.problem or sentences.get(name, ours))
            for name, other in self._trainer.agent.agreement().items()
        }

    def _findings_by_robot(self) -> dict[str, Finding]:
        """The gravest for each robot that has one."""
        store, findings = self._trainer.store, {}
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
        for name in self.distrusted:
            who, severity = (f'This robot, {name},', Severity.ERROR) if name == self._name else (name, Severity.WARNING)
            sentence = (
                f'{who} contradicts its teammates on most ground that they share, so its teaching is left out until it '
                f'agrees again; check its {_CHECK}.'
            )
            findings[name] = Finding(f'distrusted_{name}', severity, sentence)
        return dict(sorted(findings.items()))
