"""What a launch does as its processes speak and end: play the bag, start one again, stop, and say how it went."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from d4l_ros.errors import InputError

if TYPE_CHECKING:
    from d4l_ros.launching.plan import NodePlan, Plan

FINAL = 'Stopping after'  # how the last line of a learner's log begins

RESTART_DELAY = 2.0  # s; as in Nav2, whose lifecycle manager waits 10 s for a server to return
MAX_SHORT_LIVES = 5  # in a row; then it will never run, and each start takes seconds from the robot's other work
SHORT_LIFE = 60.0  # s; the default time between checkpoints, so a node that lives longer makes progress
REFUSED = 1  # the exit code of a node that cannot use its settings or find its libraries

_TAIL = 4000  # characters of each process's output are kept, which hold its last lines and the end of a traceback
_INTERRUPTED = (-2, 130)  # exit codes after Ctrl-C, of a process that was still starting


class Response(Enum):
    GO_ON = auto()  # and a node that has `respawn` is started again
    PLAY = auto()  # all learners are ready for the bag
    GIVE_UP = auto()  # on this node alone
    STOP = auto()


@dataclass
class Process:
    name: str
    node: NodePlan | None = None  # None for the player and the wait before it
    running: bool = False
    started_at: float = 0.0
    short_lives: int = 0
    output: str = ''

    @property
    def learns(self) -> bool:
        return bool(self.node and self.node.learns)

    def said(self, pattern: str) -> str:
        """The group of the pattern's last match in its latest output."""
        return next(reversed(re.findall(pattern, self.output)), '')


class Supervisor:
    """Times are seconds on a steady clock."""

    def __init__(self, plan: Plan) -> None:
        self.nodes = [Process(f'{node.namespace}/{node.name}'.lstrip('/'), node) for node in plan.nodes]
        self.player = Process('`ros2 bag play`')
        self.waiter = Process('The wait for the nodes')
        self._plan = plan
        self._learners = [process for process in self.nodes if process.learns]
        self._failure = ''
        self._finished = False  # the data ran to its end

    @property
    def running(self) -> bool:
        return any(process.running for process in (*self.nodes, self.waiter, self.player))

    @property
    def wait_command(self) -> list[str]:
        """It ends once every learner has published its status."""
        namespaces = [f'/{node.namespace}' for node in self._plan.nodes if node.learns]
        return [sys.executable, '-m', 'd4l_ros.nodes.readiness', *namespaces]

    def started(self, process: Process, now: float) -> None:
        process.running, process.started_at, process.output = True, now, ''

    def heard(self, process: Process, text: str) -> None:
        process.output = (process.output + text)[-_TAIL:]

    def ended(self, process: Process, code: int, now: float, *, stopping: bool) -> tuple[Response, str]:
        """Return what to do, and an error to log."""
        process.running = False
        if stopping:
            if process.learns and code and code not in _INTERRUPTED:
                self._fail(f'{process.name} may not have saved what it learned: {_cause(process, code)}')
            return Response.GO_ON, ''
        if process is self.waiter and not code:
            return Response.PLAY, ''
        node = process.node
        if node and node.respawn:
            return self._lost(process, node, code, now)
        # Jazzy's player exits with 0 when it cannot read on.
        if code or process.learns or process.said('(Failed to play)'):
            self._fail(f'{process.name} failed: {_cause(process, code)}')
        self._finished = process is self.player
        return Response.STOP, ''

    def verdict(self) -> list[str]:
        """Once nothing is running, the lines to log. Raises `InputError` if the launch has failed."""
        counts = {learner.name: learner.said(f'{FINAL} (.*)') for learner in self._learners}
        if self._finished and (blind := [name for name, line in counts.items() if line.startswith('0 images')]):
            self._fail(f'The bag was played, but {" and ".join(blind)} could use no image; run `d4l check` on it.')
        if self._failure:
            caveat = ' Any model that was saved is incomplete.' if self._plan.farewell else ''
            raise InputError(f'{self._failure.removesuffix(".")}.{caveat}')
        if not self._plan.farewell or not all(counts.values()):  # they were stopped while they started
            return []
        early = ['The bag was stopped before its end.'] if self._plan.player and not self._finished else []
        return [*(f'{name}: {line}' for name, line in counts.items()), *early, self._plan.farewell]

    def _lost(self, process: Process, node: NodePlan, code: int, now: float) -> tuple[Response, str]:
        process.short_lives = process.short_lives + 1 if now - process.started_at < SHORT_LIFE else 0
        if code != REFUSED and process.short_lives < MAX_SHORT_LIVES:
            return (
                Response.GO_ON,
                f'{process.name} ended with exit code {code}, and starts again in {RESTART_DELAY:g} s.',
            )
        what = 'cannot run' if code == REFUSED else f'has died {MAX_SHORT_LIVES} times in a row'
        if node.essential:
            self._fail(f'{process.name} {what}: {_cause(process, code)}')
            return Response.STOP, ''
        return Response.GIVE_UP, f'{process.name} {what}, so the other nodes go on without it: {_cause(process, code)}'

    def _fail(self, sentence: str) -> None:
        self._failure = self._failure or sentence


def _cause(process: Process, code: int) -> str:
    sentence = process.said(r'(?:\[FATAL\].*?\]: |Failed to play: |(?m:^)(?=\w+Error: ))(.+)')
    return sentence or f'its exit code is {code}; see its output above.'
