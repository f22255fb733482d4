"""Learns a model of slip from labelled patches and the team's evidence, in agreement with the neighbours."""

from __future__ import annotations

import dataclasses
import math
import zlib
from collections.abc import Mapping

import numpy as np

from d4l_ros.consensus.agent import Agent
from d4l_ros.consensus.transceiver import Layout
from d4l_ros.labelling.hindsight import Seen
from d4l_ros.learning import provenance
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.conversion import converted, fits
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.sampler import PrototypeSampler
from d4l_ros.learning.examples import Examples
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.memory import Memory
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.learning.provenance import Provenance
from d4l_ros.parameters import Parameters
from d4l_ros.robot.self_check import SelfCheck
from d4l_ros.values import KNOWN, SECOND, Array, Contact, Finding, Roster, Severity
from d4l_ros.values.arrays import nested, under

MAX_STEPS_AT_ONCE = 10  # a robot that falls behind skips steps; it builds no backlog


class SlipLearner:
    """Times called `now` are seconds on the clock of the team's evidence."""

    def __init__(
        self, name: str, parameters: Parameters, roster: Roster, rng: np.random.Generator, *, n_classes: int = 2
    ) -> None:
        """Evidence is of slip and grip, so with more classes there is none."""
        shape, learning = parameters.model, parameters.learning
        self._name, self._parameters, self._n_classes = name, parameters, n_classes
        self._blank = Classifier.untrained(shape, n_classes)
        self._rehearses = self._blank.weighs_statistics and n_classes == 2
        self.agent = Agent(
            name,
            roster,
            (self._blank.dictionary, self._blank.regressor),
            learning,
            quick_dictionary=self._blank.codes_statistics,
            rehearses=self._rehearses and learning.exchange != 'weights',
        )
        # The evidence numbers its authors by the team's names.
        described = (*dataclasses.astuple(shape), n_classes, roster.block_length, *sorted(roster.names))
        self.layout = Layout(zlib.crc32('\n'.join(map(str, described)).encode()), self.agent.sweep_bytes)
        self.check = SelfCheck()
        self._examples = Examples(learning, rng, n_classes)
        self._evidence = Evidence()
        self._provenance: tuple[Provenance, ...] = ()
        self._classes = self._steps_to_review = 0
        self._clock_ns: int | None = None

    @property
    def memory(self) -> Memory:
        return self._examples.memory

    @property
    def model(self) -> Model:
        return Model(
            self._parameters.model,
            self.agent.smoothed_dictionary,
            self.agent.smoothed_regressor,
            evidence=self._evidence,
            classes=self._classes,
            steps=self.agent.steps,
            guessing=self.guessing,
            provenance=self._provenance,
            n_classes=self._n_classes,
        )

    @property
    def guessing(self) -> bool:
        return self.check.detector.guessing

    @property
    def review_due(self) -> bool:
        """Whether it should `consult` the evidence before its next step."""
        return self._steps_to_review <= 0

    def remember(
        self, patches: Array, label: int, now: float, *, traction: float = 1.0, tentative: bool = False
    ) -> Array:
        """Take the patches (n, PATCH, PATCH, 3) of one label, and return their statistics (n, STATISTICS).

        A `tentative` label is grip that proves nothing about ice. It teaches what slip does not look like, but gives
        way to any slip.
        """
        statistics = statistics_of(patches)
        (self._examples.tentative if tentative else self.memory).add(patches, statistics, label, now, traction)
        return statistics

    def score(self, seen: Seen, contact: Contact) -> Seen:
        """Hold what was predicted of a contact's patches against it. Returns those that are fit to learn from."""
        if not len(seen.patches):
            return seen
        model = self.model
        well_exposed = model.post_processor.exposure_validity(seen.patches) >= KNOWN
        fit = Seen(*(column[well_exposed] for column in seen))
        if len(fit.patches) and contact.cue:
            self.check.detector.add(fit.patches, fit.probability, model, slip=contact.slip)
        return fit

    def findings(self) -> list[Finding]:
        sentence = (
            'Only ground like that which was driven is known, as the team has not yet felt both slip and grip; '
            'drive curves on both.'
        )
        one_class = [] if self.model.knows_both_classes else [Finding('one_class', Severity.WARNING, sentence)]
        return self.check.findings() + one_class

    def record(self, learned: Provenance) -> None:
        self._provenance = provenance.joined([*self._provenance, learned])

    def forget(self, since: float, until: float = math.inf) -> int:
        """Returns how many patches lay between these times."""
        self.check = SelfCheck()
        memories = [(each, each.held().times) for each in (self.memory, self._examples.tentative)]
        return sum(each.forget((times > since) & (times <= until)) for each, times in memories)

    def unlearn(self) -> None:
        """Start again from blank weights. Nothing else would correct a false lesson on ground that nobody drives."""
        self.agent.inherit((self._blank.dictionary, self._blank.regressor), 0)

    def consult(self, evidence: Evidence) -> None:
        """Learn from this evidence for the next second."""
        examples = self._examples
        sampler = examples.sampler if examples.sampler and evidence is self._evidence else PrototypeSampler(evidence)
        self._evidence, self._steps_to_review = evidence, round(self._parameters.learning.steps_per_second)
        examples.revise(sampler if self._rehearses else None)
        gripped = sampler.met[GRIP] or examples.tentative.met[GRIP] or self.agent.steps > 0
        self._classes = int(gripped) << GRIP | int(sampler.met[SLIP]) << SLIP

    def steps_due(self, now_ns: int) -> int:
        """Since the last call, by any steady clock."""
        before_ns, self._clock_ns = now_ns if self._clock_ns is None else self._clock_ns, now_ns
        period_ns = round(SECOND / self._parameters.learning.steps_per_second)
        return min(now_ns // period_ns - before_ns // period_ns, MAX_STEPS_AT_ONCE)

    def step(self) -> None:
        self._steps_to_review -= 1
        self._descend()

    def gradient(self, classifier: Classifier) -> tuple[Array, Array]:
        """In dictionary and regressor."""
        if batch := self._examples.batch(classifier):
            return classifier.gradient(batch)
        return np.zeros_like(classifier.dictionary), np.zeros_like(classifier.regressor)

    def start_from(self, model: Model) -> None:
        """Take up the weights of a model from any robot and any site. The memory stays."""
        model = converted(model, self._parameters.model, self.memory.held().patches)
        self.agent.inherit((model.dictionary, model.regressor), model.steps)
        self.check = SelfCheck(guessing=model.guessing)
        self._provenance = provenance.joined([*self._provenance, *model.provenance])

    def snapshot(self, evidence: Evidence) -> dict[str, Array]:
        """With the team's evidence as it is now."""
        now = evidence.now
        parts = {
            'model': dataclasses.replace(self.model, evidence=evidence).to_arrays(),
            'memory': self.memory.snapshot(now),
            'tentative': self._examples.tentative.snapshot(now),
            'agreement': self.agent.snapshot(),
        }
        return {name: array for part, arrays in parts.items() for name, array in nested(part, arrays).items()}

    def restore(self, model: Model, snapshot: Mapping[str, Array]) -> None:
        """`model` is the snapshot's."""
        self.memory.restore(under('memory', snapshot))
        self._examples.tentative.restore(under('tentative', snapshot))
        self.start_from(model)
        if fits(model, self._parameters.model):  # or else its multipliers belong to other weights
            self.agent.restore(under('agreement', snapshot))

    def _descend(self) -> None:
        if not self.agent.catching_up:
            # Until the team has met both classes there is nothing to know, so those steps are no experience.
            counts = self._classes.bit_count() > 1 or self.agent.steps > 0 or self._n_classes > 2
            current = dataclasses.replace(self._blank, dictionary=self.agent.dictionary, regressor=self.agent.regressor)
            self.agent.descend(self.gradient(current), counts=counts, self_reliant=bool(self.memory.met.all()))
