"""The `d4l` node's checkpoints, and the services that save, load, reset and pause."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from std_srvs.srv import SetBool, Trigger

from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import CheckpointFolder, load_model
from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.diagnostics import StatusRow
from d4l_ros.robot.learner import Learner
from d4l_ros.values import Array, Finding, Severity


class Persistence:
    def __init__(self, node: RobotNode, learner: Learner) -> None:
        settings = node.parameters.node
        self._log = node.get_logger()
        self._learner = learner
        self._folder = CheckpointFolder(settings.checkpoint_root(os.environ), node.parameters.model.site, node.robot)
        self._writer = ThreadPoolExecutor(1)  # so that a slow disk holds up no image
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self._problem = ''

        self._log.info(self._folder.resume(learner.restore, learner.start_from))
        if settings.model_file:
            self._log.info(self._seed(Path(settings.model_file).expanduser()))
        node.every(settings.checkpoint_period, self._save_unless_busy)
        for name, action in (('save', self._save), ('load', self._load), ('reset', self._reset)):
            node.create_service(Trigger, f'd4l/{name}', functools.partial(self._answer, action))
        node.create_service(SetBool, 'd4l/pause', self._pause)

    def report(self) -> StatusRow:
        if self._writing.done():
            self._problem = str(self._writing.exception() or '')
        findings = [Finding('checkpoint_failed', Severity.ERROR, self._problem)] if self._problem else []
        return StatusRow('checkpoints', f'Kept in {self._folder.path}.', findings)

    def close(self) -> None:
        self._log.info(self._save())

    def _seed(self, path: Path) -> str:
        if self._learner.model.steps:
            return f'The checkpoint is used instead of {path}; to start from that, name a new site.'
        self._learner.start_from(load_model(path))
        return f'Started from {path}.'

    def _begin_saving(self) -> None:
        # A copy, because learning goes on while it is written.
        state = copy.deepcopy((self._learner.snapshot(), self._learner.model))
        self._writing = self._writer.submit(self._folder.save, *state)

    def _save_unless_busy(self) -> None:
        if self._writing.done():
            self.report()  # takes note of how the last one ended
            self._begin_saving()

    def _save(self) -> str:
        self._begin_saving()
        self._writing.result()
        return f'Saved checkpoint.npz and model.npz in {self._folder.path}.'

    def _load(self) -> str:
        restored = False

        def restore(snapshot: dict[str, Array]) -> None:
            nonlocal restored
            self._learner.restore(snapshot)
            restored = True

        with contextlib.suppress(InputError):
            self._writing.result()
        sentence = self._folder.resume(restore)
        if not restored:
            raise InputError(sentence)
        return sentence

    def _reset(self) -> str:
        self._save()  # if this fails there is no reset, and nothing is lost
        self._folder.keep_previous()
        self._learner.reset()
        return f'Started afresh; what was learned is kept as *.before-reset-*.npz in {self._folder.path}.'

    def _answer(self, action: Callable[[], str], _: Any, response: Any) -> Any:
        try:
            response.message, response.success = action(), True
        except InputError as error:
            response.message = str(error)
        self._log.info(response.message)
        return response

    def _pause(self, request: Any, response: Any) -> Any:
        self._learner.paused = request.data
        sentence = 'Learning is paused; predictions go on.' if request.data else 'Learning goes on.'
        return self._answer(lambda: sentence, request, response)
