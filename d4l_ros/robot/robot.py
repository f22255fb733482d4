"""What the `d4l` node does: predict, label, look back, learn and agree."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from d4l_ros.health.position import position_findings
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.learning.provenance import Provenance
from d4l_ros.mapping.export import Export
from d4l_ros.mapping.marks import Area
from d4l_ros.parameters import Parameters
from d4l_ros.robot.account import Account
from d4l_ros.robot.camera import View
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.learner import SlipLearner
from d4l_ros.robot.look_back import LookBack
from d4l_ros.robot.marks import Marks
from d4l_ros.robot.team import USUAL_TRACTION, Team
from d4l_ros.robot.terrain_map import TerrainMap
from d4l_ros.robot.unknown_ground import UnknownGround
from d4l_ros.robot.whereabouts import Whereabouts
from d4l_ros.values import (
    Array,
    Block,
    Contact,
    Finding,
    LabelledPatches,
    LearnerStatus,
    Maps,
    Prediction,
    Reading,
    Roster,
    Severity,
    merge_findings,
)
from d4l_ros.values.arrays import checked, nested, under

Output = Prediction | Contact | LabelledPatches


class Robot:
    """Wires four parts, none of which holds another: `frontend`, `learner`, `team` and `map`."""

    def __init__(self, name: str, parameters: Parameters, roster: Roster | None = None, *, seed: int = 0) -> None:
        self.name = name
        self._parameters, self._roster, self._seed = parameters, roster or Roster.complete([name]), seed
        self._rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.frontend = Frontend(parameters)
        self.learner, self.team = self._blank_parts()
        self.map = TerrainMap(parameters, self.frontend.motion, self.frontend.rig)
        self._marks = Marks(name, parameters.model.site)
        self.account = Account(self.frontend)
        self._look_back = LookBack(parameters, self.frontend.motion, self.frontend.camera, self._rng)
        self._unknown = UnknownGround(name)
        self._images = 0
        self._labels: Counter[int] = Counter()

    def receive(self, value: Reading | Block) -> list[Output]:
        if isinstance(value, Block):
            self._hear(value)
            return []
        views, contacts = self.frontend.receive(value)
        self.team.date(value.received_ns)
        self.map.receive(value)
        if self._look_back.jumped:
            contacts = []
        elif self._look_back.misplaced:
            self.map.doubt()
        self._look_back.follow()
        if self.paused:
            self._withhold()
        return self._process(views, contacts)

    def finish(self) -> list[Output]:
        """Take the image and the labels that are still held back when a recording ends."""
        outputs = self._process(*self.frontend.finish())
        self._review()
        return outputs

    def play(self, readings: Iterable[Reading]) -> Iterator[Output]:
        """Receive a whole recording, and finish."""
        for reading in readings:
            yield from self.receive(reading)
        yield from self.finish()

    def advance(self, now_ns: int) -> list[Block]:
        """Learn for the time that has passed on any steady clock, and return the blocks to send."""
        self.team.tick(now_ns)
        if self.paused:
            return []
        for _ in range(self.learner.steps_due(now_ns)):
            self.step()
        self.learner.agent.advance(self.team.elapsed_ns)
        return self.team.send(self.learner.agent.parcel)

    def step(self) -> None:
        """One step of learning."""
        if self.learner.review_due or self.team.overdue:
            self._review()
        self.learner.step()

    def teach(
        self,
        patches: Array,
        label: int,
        *,
        pooled: Array | None = None,
        traction: float = math.nan,
        tentative: bool = False,
    ) -> None:
        """Learn from the patches (n, PATCH, PATCH, 3) of one label. `tentative` grip is no evidence for the team.

        Prototypes are made of their statistics as `pooled` in their images, since that is what predictions compare.
        """
        traction = USUAL_TRACTION[label == SLIP] if math.isnan(traction) else traction
        statistics = self.learner.remember(patches, label, self.team.now, traction=traction, tentative=tentative)
        if not tentative:
            self.team.add_prototype(statistics if pooled is None else pooled, slip=label == SLIP, traction=traction)

    @property
    def model(self) -> Model:
        return self.learner.model

    @property
    def paused(self) -> bool:
        """While it is, nothing is learned or mapped by feel, and the radio is silent."""
        return self.team.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self.team.paused = paused

    @property
    def signature(self) -> int:
        """That of its blocks."""
        return self.learner.layout.signature

    @property
    def distrusts(self) -> list[str]:
        """The teammates whose teaching is left out."""
        return sorted(self.team.distrusted - {self.name})

    @property
    def firm_effort(self) -> float:
        """The one in effect, or 0 while the effort cue is off."""
        return self.frontend.labeller.firm_effort

    def whereabouts(self) -> Whereabouts | None:
        """None until a gyro or an odometry has been heard."""
        if not (now := self.frontend.motion.history.latest):
            return None
        frames, pose = (
            (self.frontend.motion.frame, self.frontend.rig.base_frame),
            self.frontend.motion.odometry_at(now.stamp_ns),
        )
        return Whereabouts(now.stamp_ns, *frames, pose, self.map.frame, self.map.odometry_on_site())

    def maps(self) -> Maps | None:
        """None until the odometry has placed an image or a label."""
        learns = self._parameters.labels.enabled and not self.paused
        return self.map.window(self.team.reports(self.map.frame), advise=learns)

    def export_run(self) -> Export:
        """The map of this run, in the odometry's frame."""
        return self.map.export_run(self.team.reports(self.map.frame))

    def export_site(self) -> Export | None:
        """The map of the site, if the robot has had a position."""
        return self.map.export_site(self.team.reports(self.map.frame))

    def status(self) -> LearnerStatus:
        model, sizes, score = self.model, self.learner.memory.sizes.tolist(), self.learner.check.detector.score
        return LearnerStatus(
            images=self._images,
            slip_labels=self._labels[SLIP],
            grip_labels=self._labels[GRIP],
            slip_patches=sizes[SLIP],
            grip_patches=sizes[GRIP],
            steps=model.steps,
            accuracy=score.accuracy,
            loss=score.loss,
            knows_both_classes=model.knows_both_classes,
            paused=self.paused,
            bytes_sent=self.team.transceiver.bytes_sent,
            neighbours=self.team.with_problems(self.learner.agent.agreement()),
        )

    def findings(self, now_ns: int | None = None) -> list[Finding]:
        """What is wrong at a time on the clock of `received_ns`, the worst first; or else in all that was received."""
        return merge_findings([*self.input_findings(now_ns), *self.learning_findings()])

    def input_findings(self, now_ns: int | None = None) -> list[Finding]:
        """Those that `d4l check` gives too."""
        return [*self.frontend.findings(now_ns), *position_findings(self.map.locator, ever=now_ns is None)]

    def learning_findings(self) -> list[Finding]:
        findings = [*self.learner.findings(), *self._unknown.findings(), *self._look_back.findings()]
        if self.paused:
            findings.append(
                Finding('paused', Severity.WARNING, 'Learning is paused; call d4l/pause with false to resume.')
            )
        return findings + self.team.findings(self.map.locator.frame) + self.map.findings() + self._marks.findings()

    def undo(self, seconds: float = math.inf) -> int:
        """Take back the latest teaching, for the whole team. Returns how many patches were forgotten."""
        self._withhold()
        self.map.undo(seconds)
        self.team.undo(seconds)
        count = self.learner.forget(self.team.now - seconds)
        self._review()
        return count

    def mark(self, area: Area) -> None:
        """Declare it slippery, for the whole team."""
        self._marks.add(area, self.team, self.whereabouts())
        self._review()

    def unmark(self, area: Area) -> int:
        """Take back the marks that touch it, and return their number."""
        count = self._marks.remove(area, self.team, self.whereabouts())
        self._review()
        return count

    def list_marks(self, areas: Sequence[Area] | None) -> None:
        """Take those of a marks file, in place of what an earlier one held."""
        if areas is not None:
            self._marks.follow_file(self.team, areas)
            self._review()

    def tune(self, parameters: Parameters) -> None:
        """Take parameters that differ from the present ones only where their definitions are `live`."""
        self._parameters = parameters
        self.frontend.labeller.parameters, self.map.parameters = parameters.labels, parameters.map

    def start_from(self, model: Model) -> None:
        """Take up a model from any robot and any site. The memory and the evidence stay, and its evidence is added."""
        self.learner.start_from(model)
        self.team.take_up(model.evidence)
        self._review()

    def reset(self) -> None:
        self._replace(*self._blank_parts())
        self.map.reset()
        self._labels.clear()
        self._look_back.forget()

    def snapshot(self) -> dict[str, Array]:
        labels = {'labels': np.array([self._labels[GRIP], self._labels[SLIP]])}
        return self.learner.snapshot(self.team.snapshot()) | labels | nested('map', self.map.snapshot())

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """All or nothing."""
        labels = checked(snapshot, 'labels', (2,), np.int64, limits=(0, 2**62))
        restore_map = self.map.restorer(under('map', snapshot))
        model, (learner, team) = Model.from_arrays(under('model', snapshot)), self._blank_parts()
        learner.restore(model, snapshot)
        team.take_up(model.evidence)
        self._replace(learner, team)
        restore_map()
        self._review()
        self._labels = Counter(dict(enumerate(labels.tolist())))

    def _process(self, views: list[View], contacts: list[Contact]) -> list[Output]:
        outputs: list[Output] = [self._see(view) for view in views]
        for contact in map(self._look_back.narrowed, contacts):
            labelled = list(self._feel(contact))
            self.account.add(contact, *labelled, withheld=not self.team.may_teach(contact))
            outputs += contact, *labelled
        self.team.report(self.map.take_placed())
        return outputs

    def _see(self, view: View) -> Prediction:
        if self.team.overdue:  # as in a pause, or once the calendar is known
            self._review()
        prediction = view.placement.predict(self.model, view.image, view.patches)
        self._unknown.see(prediction)
        self._images += 1
        self._look_back.keep(view, prediction)
        if not self.paused and (on_site := self.map.sure_pose_on_site(view)):
            self._marks.teach(self.team, prediction, view.ground_patches, on_site)
        self.map.add_view(view, prediction)
        return prediction

    def _feel(self, contact: Contact) -> Iterator[LabelledPatches]:
        self.team.note(contact, self.frontend.faults, guessing=self.learner.guessing)
        stamp_ns = max(0, contact.stamp_ns)
        self.learner.record(Provenance(self.name, self._parameters.model.site, self.frontend.settings, *[stamp_ns] * 2))
        if not self._look_back.has_place(contact):
            return
        is_evidence, may_teach = contact.slip or contact.proves_firm, self.team.may_teach(contact)
        label, seen = self._look_back.label(contact), self._look_back.under(contact)
        if label and is_evidence and may_teach:
            self.map.add_contact(self._look_back.felt_ns(contact), slip=contact.slip)
        patches, _, pooled, _ = self.learner.score(seen, contact)
        if label and len(patches) and self.learner.guessing:
            self.map.doubt()
        if taught := len(patches) > 0 and may_teach:
            self.teach(patches, int(contact.slip), pooled=pooled, traction=contact.traction, tentative=not is_evidence)
        if label:
            self._labels[int(label.slip)] += 1
            yield LabelledPatches(label, seen.patches, seen.probability, seen.stamps_ns, taught)

    def _hear(self, block: Block) -> None:
        if self.team.receive(block):
            self.learner.agent.hear(block)
            self.learner.agent.listen_to(self.team.in_step)

    def _review(self) -> None:
        false_since, undone, changed = self.team.review()
        if undone:
            self.learner.forget(*undone)
            self.map.undo_resumed(*undone)
        if false_since is not None:
            self.learner.unlearn()
            self.map.forget_sightings(self.team.now - false_since)
        if changed:
            self.map.doubt(only_firm=True)
        self.map.marks = self._marks.place(self.team, self.map.frame)
        self.learner.agent.listen_to(self.team.in_step)
        self.learner.consult(self.team.evidence)

    def _withhold(self) -> None:
        if now := self.frontend.motion.history.latest:
            self.team.withhold(now.stamp_ns)

    def _blank_parts(self) -> tuple[SlipLearner, Team]:
        learner = SlipLearner(self.name, self._parameters, self._roster, self._rng)
        salt = f'{self._seed} {self.frontend.settings}'
        return learner, Team(self.name, self._parameters.model.site, self._roster, learner.layout, salt)

    def _replace(self, learner: SlipLearner, team: Team) -> None:
        team.honour(self.team.requests())
        self.learner, self.team = learner, team
        self._marks.follow_file(team)
