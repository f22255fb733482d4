"""Learns a model from labelled patches, in agreement with the neighbours."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

import numpy as np

from d4l_ros.consensus.agent import Agent
from d4l_ros.errors import InputError
from d4l_ros.learning.classifier import Batch, Classifier
from d4l_ros.learning.conversion import converted, fits
from d4l_ros.learning.daylight import relit
from d4l_ros.learning.dictionary import project
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.heritage import Heritage
from d4l_ros.learning.memory import Memory
from d4l_ros.learning.model import Model
from d4l_ros.learning.novelty import NoveltyModel
from d4l_ros.parameters import Parameters
from d4l_ros.values import SECOND, Array, Block, Kind, Team
from d4l_ros.values.arrays import nested, under

MAX_STEPS_AT_ONCE = 10  # a robot that falls behind skips steps; it builds no backlog
TENTATIVE_NEAR_FELT = 0.05  # what is left of a tentative label's weight on ground that somebody has really felt


class Trainer:
    def __init__(
        self, name: str, parameters: Parameters, team: Team, rng: np.random.Generator, *, n_classes: int = 2
    ) -> None:
        self._name, self._parameters, self._team = name, parameters, team
        self._rng, self._n_classes = rng, n_classes
        self._tick: int | None = None
        self.reset()

    def reset(self) -> None:
        shape = self._parameters.model
        start = Classifier.untrained(shape, self._n_classes)
        described = (shape.site, shape.features, shape.atoms, shape.pooling, self._n_classes, self._team.block_length)
        signature = zlib.crc32('\n'.join(map(str, described)).encode())
        learning = self._parameters.learning
        self.agent = Agent(
            self._name,
            self._team,
            signature,
            (start.dictionary, start.regressor),
            project,
            learning,
            quick_dictionary=start.codes_statistics,
        )
        self.memory = Memory(learning.memory, self._rng, self._n_classes)
        self._tentative = Memory(learning.memory, self._rng, self._n_classes)
        self._novelty = NoveltyModel()
        self._heritage = Heritage()

    @property
    def model(self) -> Model:
        agent = self.agent
        return Model(
            self._parameters.model,
            agent.smoothed_dictionary,
            agent.smoothed_regressor,
            self._novelty,
            agent.steps,
            self._heritage,
        )

    def add(self, patches: Array, label: int, *, tentative: bool = False) -> None:
        """Take the patches (n, PATCH, PATCH, 3) of one label.

        A `tentative` label is grip on a straight, which proves nothing about ice. It teaches what wheelspin does not
        look like, but gives way to any other label and makes no ground known.
        """
        (self._tentative if tentative else self.memory).add(patches, label)
        classes = sum(1 << int(label) for label in np.flatnonzero(self.memory.met | self._tentative.met))
        self._novelty = self._novelty.with_ground(statistics_of(patches[:0] if tentative else patches), classes)

    def receive(self, block: Block) -> None:
        if self.agent.receive(block) and block.kind == Kind.SUMMARY:
            self._novelty = self._novelty.with_part(block.values, self._n_classes)

    def advance(self, now_ns: int) -> list[Block]:
        """Take the steps that are due, and return the blocks to send."""
        tick = now_ns // round(SECOND / self._parameters.learning.steps_per_second)
        due = 0 if self._tick is None else min(tick - self._tick, MAX_STEPS_AT_ONCE)
        self._tick = tick
        for _ in range(due):
            self.step()
        return self.agent.advance(now_ns, lambda: self._novelty.parts(self._team.block_length))

    def step(self) -> None:
        if not self.agent.catching_up:
            # Until the team has met both classes there is nothing to know, so those steps are no experience.
            counts = self._novelty.has_both_classes or self.agent.steps > 0
            gradients = self.gradient(Classifier(self._parameters.model, self.agent.dictionary, self.agent.regressor))
            self.agent.descend(gradients, counts=counts, self_reliant=bool(self.memory.met.all()))

    def gradient(self, classifier: Classifier) -> tuple[Array, Array]:
        """In dictionary and regressor, on remembered patches as they might look in other light."""
        learning = self._parameters.learning
        samples = [self.memory.sample(learning.batch)] if self.memory.sizes.any() else []
        if self._tentative.sizes.any():
            patches, classes, weights = self._tentative.sample(learning.batch // 2)
            felt = NoveltyModel(self._novelty.prototypes, 0b11).confidence(statistics_of(patches))
            samples.append((patches, classes, (weights * np.maximum(1 - felt, TENTATIVE_NEAR_FELT)).astype(np.float32)))
        if not samples:
            return np.zeros_like(classifier.dictionary), np.zeros_like(classifier.regressor)
        patches, classes, weights = map(np.concatenate, zip(*samples, strict=True))
        # A border that is linear in appearance cannot bend round sun and shade, and only gets worse for trying.
        patches = relit(patches, self._rng, learning, sun=classifier.codes_statistics)
        return classifier.gradient(Batch.of(patches, classes, weights))

    def start_from(self, model: Model) -> None:
        """Take up a model from any robot and any site. The memory stays."""
        model = converted(model, self._parameters.model, self.memory.snapshot()['patches'])
        self.agent.inherit((model.dictionary, model.regressor), model.steps)
        self._novelty, self._heritage = model.novelty, model.heritage

    def snapshot(self) -> dict[str, Array]:
        parts = {'model': self.model.to_arrays(), 'memory': self.memory.snapshot(), 'agreement': self.agent.snapshot()}
        return {name: array for part, arrays in parts.items() for name, array in nested(part, arrays).items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """All or nothing."""
        before = self.agent, self.memory, self._novelty, self._heritage
        try:
            self.reset()
            model = Model.from_arrays(under('model', snapshot))
            self.memory.restore(under('memory', snapshot))
            self.start_from(model)
            if fits(model, self._parameters.model):  # or else its multipliers belong to other weights
                self.agent.restore(under('agreement', snapshot))
            if not len(model.novelty.prototypes):  # version 1 had none
                self._novelty = self._novelty.with_ground(statistics_of(self.memory.snapshot()['patches']), 0)
        except InputError:
            self.agent, self.memory, self._novelty, self._heritage = before
            raise
