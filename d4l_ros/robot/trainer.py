"""Learns a model from labelled patches and the team's evidence, in agreement with the neighbours."""

from __future__ import annotations

import dataclasses
import math
import zlib
from collections.abc import Mapping

import numpy as np

from d4l_ros.consensus.agent import Agent
from d4l_ros.errors import InputError
from d4l_ros.learning import provenance
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.conversion import converted, fits
from d4l_ros.learning.dictionary import project
from d4l_ros.learning.evidence.sampler import PrototypeSampler
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.learning.examples import Examples
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.memory import Memory
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.learning.provenance import Provenance
from d4l_ros.parameters import Parameters
from d4l_ros.values import SECOND, Array, Block, Kind, Roster
from d4l_ros.values.arrays import nested, under

MAX_STEPS_AT_ONCE = 10  # a robot that falls behind skips steps; it builds no backlog
REMEMBERED_FOR = 300.0  # s; by then, newer ground is crowding a patch out of the memory
PATCHES_PER_LABEL = 16  # as a rule


class Trainer:
    def __init__(
        self, name: str, parameters: Parameters, team: Roster, rng: np.random.Generator, *, n_classes: int = 2
    ) -> None:
        """Evidence is of slip and grip, so with more classes there is none."""
        self._name, self._parameters, self._team = name, parameters, team
        self._rng, self._n_classes = rng, n_classes
        self._blank = Classifier.untrained(parameters.model, n_classes)
        self._rehearses = self._blank.weighs_statistics and n_classes == 2
        self._clock_ns: int | None = None
        self.reset()

    def reset(self) -> None:
        shape, learning, team = self._parameters.model, self._parameters.learning, self._team
        # The evidence numbers its authors by the team's names.
        described = (*dataclasses.astuple(shape), self._n_classes, team.block_length, *sorted(team.names))
        self.agent = Agent(
            self._name,
            team,
            zlib.crc32('\n'.join(map(str, described)).encode()),
            (self._blank.dictionary, self._blank.regressor),
            project,
            learning,
            quick_dictionary=self._blank.codes_statistics,
            rehearses=self._rehearses and learning.exchange != 'weights',
        )
        self.store = EvidenceStore(self._name, team)
        self._examples = Examples(learning, self._rng, self._n_classes)
        self._provenance: tuple[Provenance, ...] = ()
        self._inherited_classes = self._classes = self._steps_to_review = 0

    @property
    def memory(self) -> Memory:
        return self._examples.memory

    @property
    def model(self) -> Model:
        return Model(
            self._parameters.model,
            self.agent.smoothed_dictionary,
            self.agent.smoothed_regressor,
            evidence=self.store.evidence,
            classes=self._classes,
            steps=self.agent.steps,
            heritage=self._examples.heritage,
            provenance=self._provenance,
        )

    def add(self, patches: Array, label: int, *, tentative: bool = False) -> None:
        """Take the patches (n, PATCH, PATCH, 3) of one label.

        A `tentative` label is grip on a straight, which proves nothing about ice. It teaches what wheelspin does not
        look like, but gives way to any slip and is no evidence.
        """
        statistics, now = statistics_of(patches), self.store.now
        (self._examples.tentative if tentative else self.memory).add(patches, statistics, label, now)
        if not tentative:
            self._add_prototype(statistics, label, now)

    def record(self, learned: Provenance) -> None:
        self._provenance = provenance.joined([*self._provenance, learned])

    def undo(self, seconds: float = math.inf) -> int:
        """Take back the latest teaching, here and on every teammate. Returns how many patches were forgotten."""
        since, held = self.store.now - seconds, self.memory.held()
        self.store.author.take_back(since, self.store.now, held.statistics, held.classes == SLIP, held.times)
        self.store.notify(undone=True)
        count = sum(each.forget(each.held().times > since) for each in (self.memory, self._examples.tentative))
        self._review()
        return count

    def receive(self, block: Block) -> None:
        if self.agent.receive(block) and block.kind == Kind.SUMMARY:
            self.store.receive(block)
            self.agent.listen_to(self.store.in_step)

    def advance(self, now_ns: int) -> list[Block]:
        """Take the steps that are due, and return the blocks to send."""
        before_ns = now_ns if self._clock_ns is None else self._clock_ns
        self._clock_ns = now_ns
        self.store.now += max(0, now_ns - before_ns) / SECOND
        period_ns = round(SECOND / self._parameters.learning.steps_per_second)
        for _ in range(min(now_ns // period_ns - before_ns // period_ns, MAX_STEPS_AT_ONCE)):
            self.step()
        return self.agent.advance(now_ns, self.store)

    def step(self) -> None:
        self._steps_to_review -= 1
        if self._steps_to_review < 0:
            self._review()
        self._descend()

    def gradient(self, classifier: Classifier) -> tuple[Array, Array]:
        """In dictionary and regressor."""
        if batch := self._examples.batch(classifier):
            return classifier.gradient(batch)
        return np.zeros_like(classifier.dictionary), np.zeros_like(classifier.regressor)

    def start_from(self, model: Model) -> None:
        """Take up a model from any robot and any site. The memory and the evidence stay, and its evidence is added."""
        model = converted(model, self._parameters.model, self.memory.held().patches)
        self.agent.inherit((model.dictionary, model.regressor), model.steps)
        self.store.take_up(model.evidence)
        self._examples.heritage = model.heritage
        self._inherited_classes = model.classes if len(model.heritage.landmarks) else 0
        self._provenance = provenance.joined([*self._provenance, *model.provenance])
        self._consult_evidence()

    def snapshot(self) -> dict[str, Array]:
        now, model = self.store.now, self.model
        parts = {
            'model': dataclasses.replace(model, evidence=dataclasses.replace(model.evidence, now=now)).to_arrays(),
            'memory': self.memory.snapshot(now),
            'tentative': self._examples.tentative.snapshot(now),
            'agreement': self.agent.snapshot(),
        }
        return {name: array for part, arrays in parts.items() for name, array in nested(part, arrays).items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """All or nothing."""
        before = dict(vars(self))
        try:
            self.reset()
            model = Model.from_arrays(under('model', snapshot))
            self.memory.restore(under('memory', snapshot))
            self._examples.tentative.restore(under('tentative', snapshot))
            self.start_from(model)
            if fits(model, self._parameters.model):  # or else its multipliers belong to other weights
                self.agent.restore(under('agreement', snapshot))
        except InputError:
            vars(self).update(before)
            raise
        if not model.evidence.entries:  # as in version 1
            self._add_prototypes_from_memory()
        self._consult_evidence()

    def _descend(self) -> None:
        if not self.agent.catching_up:
            # Until the team has met both classes there is nothing to know, so those steps are no experience.
            counts = self._classes.bit_count() > 1 or self.agent.steps > 0 or self._n_classes > 2
            gradients = self.gradient(Classifier(self._parameters.model, self.agent.dictionary, self.agent.regressor))
            self.agent.descend(gradients, counts=counts, self_reliant=bool(self.memory.met.all()))

    def _review(self) -> None:
        store = self.store
        if len(slots := store.disproved()):
            held = self.memory.held()
            self.memory.forget(np.isin(store.author.slots_of(held.statistics, held.classes == SLIP), slots))
            store.author.retract(slots, store.now)
        if store.review():
            # Nothing would ever correct a false lesson on ground that nobody else has driven.
            self.agent.inherit((self._blank.dictionary, self._blank.regressor), 0)
        self._consult_evidence()

    def _consult_evidence(self) -> None:
        evidence, examples = self.store.evidence, self._examples
        self._steps_to_review = round(self.store.review_period * self._parameters.learning.steps_per_second) - 1
        self.agent.listen_to(self.store.in_step)
        consulted = evidence.consulted
        remembered = (consulted.author == self._name) & (consulted.felt > max(0, self.store.now - REMEMBERED_FOR))
        sampler = PrototypeSampler(evidence, self.model.slip_by_statistics(consulted.statistics), remembered)
        examples.revise(sampler if self._rehearses else None, own_trusted=self._name not in evidence.doubts.distrusted)
        gripped = sampler.met[GRIP] or examples.tentative.met[GRIP] or self.agent.steps > 0
        self._classes = self._inherited_classes | int(gripped) << GRIP | int(sampler.met[SLIP]) << SLIP

    def _add_prototype(self, statistics: Array, label: int, when: float) -> None:
        if len(statistics) and self._n_classes == 2:
            self.store.author.add(statistics, when, slip=label == SLIP)

    def _add_prototypes_from_memory(self) -> None:
        held = self.memory.held()
        for label in (GRIP, SLIP):
            rows = np.flatnonzero(held.classes == label)
            for start in range(0, len(rows), PATCHES_PER_LABEL):
                run = rows[start : start + PATCHES_PER_LABEL]
                self._add_prototype(held.statistics[run], label, held.times[run].max())
        self.store.review()
