"""Drives a team through its recordings, with the very objects that stand behind the live nodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from d4l_ros.errors import InputError
from d4l_ros.files.marks_file import listed_marks
from d4l_ros.files.team_file import require_member
from d4l_ros.offline.methods import make_robots
from d4l_ros.offline.radio import SimulatedRadio, default_team
from d4l_ros.offline.timeline import Playable, interleave
from d4l_ros.parameters import Parameters
from d4l_ros.parameters.radio import SimulatedLinkParameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.clocks import SteadyClock
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.values import MAX_TEAM_SIZE, SECOND, Array, Reading, Roster, Transform

RADIOS = ('zigbee', 'ideal', 'none')
TICK_NS = SECOND // 20  # one step of learning at the usual rate
MAP_PERIOD_NS = SECOND // 2
IDEAL_BYTES_PER_SECOND = 4000.0  # for each robot; six times its share of a ZigBee channel in a team of three

Observer = Callable[[str, object], None]  # a robot's name, and an output of its learner or tracker


@dataclass
class ReplayedRobot:
    """What stands behind one robot's nodes."""

    recording: Playable
    parameters: Parameters
    core: Robot
    tracker: Tracker | None
    clock: SteadyClock = field(default_factory=SteadyClock)  # follows this robot's own log times
    mounts: dict[str, Transform] = field(default_factory=dict)  # by child; latched, so heard again after a restart
    map_due_ns: int = 0

    def receive(self, reading: Reading) -> Iterator[object]:
        self.clock.follow(reading.received_ns)
        if isinstance(reading, Transform):
            self.mounts[reading.child] = reading
        yield from self.core.receive(reading)
        if self.tracker is None:
            return
        yield from self.tracker.follow(self.core.frontend, reading)
        if self.clock.elapsed_ns >= self.map_due_ns:
            self.map_due_ns = self.clock.elapsed_ns + MAP_PERIOD_NS
            if maps := self.core.maps():
                yield maps
                yield from self.tracker.receive(maps.slip)


class Replay:
    """A robot whose recording has ended stays on the radio, as if parked. A teammate with no recording is silent."""

    def __init__(
        self,
        recordings: Sequence[Playable],
        parameters_of: Callable[[str], Parameters] = lambda name: Parameters(),
        team: Roster | None = None,
        *,
        radio: str = 'zigbee',
        method: str = 'd4l',
        seed: int = 0,
        shared_clock: bool = False,
        trackers: bool = False,
    ) -> None:
        names = [recording.name for recording in recordings]
        if len(names) > MAX_TEAM_SIZE:
            raise InputError(f'These are {len(names)} robots, past the limit of {MAX_TEAM_SIZE}; replay fewer bags.')
        common = parameters_of(names[0])
        team = team or default_team(names, common)
        for name in names:
            require_member(team, name)
        if radio == 'ideal':
            budget = max(team.bytes_per_second, IDEAL_BYTES_PER_SECOND * len(team.members))
            team = dataclasses.replace(team, bytes_per_second=budget)
            common = dataclasses.replace(
                common, simulated_link=SimulatedLinkParameters(loss=0.0, delay=0.0, jitter=0.0)
            )

        self.team, self.method, self.seed = team, method, seed
        self.elapsed_ns = 0
        on_air = method == 'd4l' and radio != 'none' and len(team.members) > 1
        self.link = radio if on_air else 'none'
        self.radio = SimulatedRadio(team, common, seed=seed) if on_air else None
        self._shared_clock = shared_clock
        cores = make_robots(team, parameters_of, method=method, seed=seed, alone=radio == 'none')
        for name in names:
            cores[name].list_marks(listed_marks(parameters_of(name).map))
        self.robots = {
            name: ReplayedRobot(
                recording,
                parameters_of(name),
                cores[name],
                Tracker(parameters_of(name), seed=seed) if trackers else None,
            )
            for name, recording in zip(names, recordings, strict=True)
        }

    @property
    def cores(self) -> dict[str, Robot]:
        return {name: robot.core for name, robot in self.robots.items()}

    def run(self, observe: Observer = lambda name, output: None) -> Iterator[int]:
        """Play to the end, yielding `elapsed_ns` after each tick. The caller may score, restart or cut meanwhile."""
        recordings = [robot.recording for robot in self.robots.values()]
        for due_ns, name, reading in interleave(recordings, shared_clock=self._shared_clock):
            while self.elapsed_ns + TICK_NS <= due_ns:
                yield self._tick()
            for output in self.robots[name].receive(reading):
                observe(name, output)
        for name, robot in self.robots.items():
            for output in robot.core.finish():
                observe(name, output)

    def restart(self, name: str, snapshot: dict[str, Array] | None = None) -> None:
        """Power-cycle one robot of a team on the radio, with or without a checkpoint."""
        robot = self.robots[name]
        robot.core = Robot(name, robot.parameters, self.team, seed=self.seed + self.elapsed_ns)
        if snapshot is not None:
            robot.core.restore(snapshot)
        for mount in robot.mounts.values():
            robot.core.receive(mount)
        if self.radio is not None:
            self.radio.restart(name)

    def _tick(self) -> int:
        self.elapsed_ns += TICK_NS
        blocks = [block for robot in self.robots.values() for block in robot.core.advance(self.elapsed_ns)]
        if self.radio is not None:
            self.radio.send(blocks, self.elapsed_ns)
            for block in self.radio.advance(self.elapsed_ns):
                if block.recipient in self.robots:
                    self.robots[block.recipient].core.receive(block)
        return self.elapsed_ns
