"""One robot's bags as one stream of readings."""

from __future__ import annotations

import dataclasses
import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path

from d4l_ros.bags.bag import Bag, open_bags
from d4l_ros.bags.robots import RobotBags, find_team
from d4l_ros.errors import InputError
from d4l_ros.messages.choice import choose_topics
from d4l_ros.messages.convert import Converter, header_stamp, to_readings
from d4l_ros.messages.joints import Joints, tf_topics
from d4l_ros.messages.namespaces import Graph
from d4l_ros.messages.topics import FURTHER_ODOMETRIES, TF_MESSAGE, Choice, Role, Source
from d4l_ros.parameters import Parameters, TopicParameters
from d4l_ros.sensing.frames import refusal
from d4l_ros.values import SECOND, DepthImage, Image, Origin, Reading, Transform

_CALIBRATIONS = (Role.CAMERA_INFO, Role.DEPTH_INFO)
_SENSORS = (Role.IMAGE, Role.DEPTH, Role.ODOMETRY, Role.IMU, *FURTHER_ODOMETRIES)
_OVERLAP_NS = SECOND  # parts of one run may overlap by this much
_PAUSE_NS = 10 * SECOND  # between two runs that are put one after the other
_TF_WINDOW_NS = 3 * SECOND  # ROS 1 repeats its fixed transforms on tf, many times within this
_TRIES = 30  # a topic whose first so many messages are all bad is unusable
_EFFORT_TRIES = 10_000  # a robot may stand for minutes, with no effort, before it drives
_AHEAD_COUNT, _AHEAD_BYTES = 500, 2**21  # the most that is read in one run, which bounds its memory


def open_recordings(paths: Sequence[Path], parameters_of: Callable[[str], Parameters]) -> list[Recording]:
    """Return one recording for each robot in these bags, sorted by name."""
    return recordings_of(find_team(open_bags(paths)), parameters_of)


def recordings_of(robots: Sequence[RobotBags], parameters_of: Callable[[str], Parameters]) -> list[Recording]:
    return [Recording(robot, parameters_of(robot.name).topics) for robot in robots]


class Recording:
    """Times are the bags' own, pauses included. Only a bag that repeats another's times is moved, to follow it."""

    def __init__(self, robot: RobotBags, parameters: TopicParameters) -> None:
        self.name = robot.name  # safe as a folder's name
        self.namespace = robot.namespace
        self.every_image = parameters.every_image  # or else only those that the robot needs are decoded
        self._bags = robot.bags
        self._complaints: dict[str, str] = {}
        self.choice = self._choose(robot.graph, parameters)
        self._starts = {bag: self._first_time(bag) for bag in self._bags}
        self._shifts = self._arrange()
        self._known_mounts: dict[Bag, list[Transform]] = {}
        self._until_ns = math.inf
        self.start_ns = min(self._starts[bag] + shift for bag, shift in self._shifts.items())
        self.end_ns = max(bag.end_ns + shift for bag, shift in self._shifts.items())

    @property
    def warnings(self) -> list[str]:
        """What is wrong with the files, and with the messages read so far. Those on topics are in `choice`."""
        moved = [
            f'{bag.path} covers the same time as another bag of {self.name}, and is played after it; '
            'if these are two robots, give each its own namespace.'
            for bag, shift in self._shifts.items()
            if shift
        ]
        return [*(warning for bag in self._bags for warning in bag.warnings), *moved, *self._complaints.values()]

    def require(self, *roles: Role) -> None:
        """Raise `InputError` unless each of these roles has a topic with messages that can be read."""
        where = f'{self._bags[0].path}, robot {self.name}' if self.namespace else self._bags[0].path
        findings = {finding.name: finding.sentence for finding in self.choice.findings}
        missing = [role.value for role in roles if not self.choice.source(role)]
        if missing:
            sentence = findings.get(f'no_{missing[0]}', f'There is no {missing[0]} topic; record one.')
            also = f', and no {" or ".join(missing[1:])} topic either;' if missing[1:] else ';'
            raise InputError(f'{where}: {sentence.replace(";", also, 1)}')
        for source in self.choice.sources:
            if source.role in roles and (error := self._unusable(source)):
                raise InputError(f'{where}, topic {source.topic}: {error}')

    def trim(self, start: float, end: float) -> None:
        """Keep only the part between these seconds after the recording begins."""
        length = (self.end_ns - self.start_ns) / SECOND
        if start and start >= length:
            raise InputError(f'The recording of {self.name} lasts only {length:.1f} s; choose an earlier start.')
        if end < length:
            self._until_ns = self.end_ns = self.start_ns + round(end * SECOND)
        self.start_ns += round(start * SECOND)

    def readings(self, roles: Collection[Role] | None = None) -> Iterator[Reading]:
        """Stream the readings of these roles, or of all, by `received_ns`. Bad messages go into `warnings`."""
        sources = {source.topic: source for source in self.choice.sources if roles is None or source.role in roles}
        skipped: Counter[str] = Counter()
        mounts = roles is None or Role.TF_STATIC in roles
        if mounts and self._needs_joints():
            tf = (Source(Role.TF_STATIC, topic, TF_MESSAGE, follows_joints=True) for topic in tf_topics(self.namespace))
            sources |= {source.topic: source for source in tf}
        streams = [self._stream(bag, sources, skipped, mounts) for bag in self._shifts]
        return _read_ahead(heapq.merge(*streams, key=lambda reading: reading.received_ns))

    def _stream(self, bag: Bag, sources: dict[str, Source], skipped: Counter[str], mounts: bool) -> Iterator[Reading]:
        shift = self._shifts[bag]
        start_ns, until_ns = max(self._starts[bag], self.start_ns - shift), self._until_ns - shift
        if start_ns > min(until_ns, bag.end_ns):
            return
        # What describes the robot comes first, wherever the recorder put it, so that the first image is usable.
        early: list[Reading] = [*self._mounts(bag)] if mounts else []
        for source in sources.values():
            if source.role in _CALIBRATIONS:
                early += islice(self._read(bag, {source.topic: source}), 1)
            elif source.role is Role.POSITION and start_ns == self._starts[bag]:  # AMCL latches its last pose
                early += (one for one in self._read(bag, {source.topic: source}, limit=1) if one.received_ns < start_ns)
        for reading in early:
            yield dataclasses.replace(reading, stamp_ns=start_ns + shift, received_ns=start_ns + shift)
        for reading in self._read(bag, sources, skipped, since_ns=start_ns if start_ns > self._starts[bag] else 0):
            if reading.received_ns > until_ns:
                return
            if reading.received_ns < start_ns:
                continue  # latched before the run began, and given above
            if shift:
                times = {'stamp_ns': reading.stamp_ns + shift, 'received_ns': reading.received_ns + shift}
                reading = dataclasses.replace(reading, **times)
            yield reading

    def _read(
        self,
        bag: Bag,
        sources: dict[str, Source],
        skipped: Counter[str] | None = None,
        limit: int | None = None,
        since_ns: int = 0,
    ) -> Iterator[Reading]:
        needs_mounts = any(source.origin is Origin.GROUND or source.follows_joints for source in sources.values())
        mounts = (mount for part in self._bags if needs_mounts for mount in self._mounts(part))
        converter = Converter(mounts, every_image=self.every_image)
        for file, record in islice(bag.records(sources), limit):
            source = sources[record.topic]
            if record.type != source.type or record.time_ns < since_ns:
                continue
            try:
                message = file.deserialise(record)
                yield from converter.convert(source, message, record.time_ns)
            except InputError as error:
                if skipped is not None:
                    skipped[source.topic] += 1
                    count = skipped[source.topic]
                    self._complaints[source.topic] = f'Skipped {count} of the messages on {source.topic}: {error}'
                continue
            if source.role in _SENSORS and not header_stamp(message):
                self._complaints.setdefault(
                    source.topic,
                    f'Messages on {source.topic} have no stamp, so their log time is used; fix the driver.',
                )

    def _needs_joints(self) -> bool:
        bags, joints = self._bags, Joints()
        if not any(topic in bag.topics for bag in bags for topic in tf_topics(self.namespace)):
            return False
        first = (source for source in self.choice.sources if source.role in (Role.IMAGE, Role.ODOMETRY))
        samples = (
            one for source in first for bag in bags for one in islice(self._read(bag, {source.topic: source}), 1)
        )
        for reading in chain(samples, *map(self._mounts, bags)):
            joints.note(reading)
        return joints.needed

    def _mounts(self, bag: Bag) -> list[Transform]:
        if bag not in self._known_mounts:
            self._known_mounts[bag] = self._find_mounts(bag)
        return self._known_mounts[bag]

    def _find_mounts(self, bag: Bag) -> list[Transform]:
        """Return the first sound static transform to each frame, or else a faulty one, which explains the gap."""

        def transforms(topics: list[str]) -> Iterator[Transform]:
            sources = {topic: Source(Role.TF_STATIC, topic, TF_MESSAGE) for topic in topics}
            return (reading for reading in self._read(bag, sources) if isinstance(reading, Transform))

        mounts: dict[str, Transform] = {}
        # Before tf_static was common, ROS 1 repeated fixed transforms on tf. Odometry frames only look fixed at rest.
        if bag.files[0].is_ros1:
            until_ns = self._starts[bag] + _TF_WINDOW_NS
            seen: dict[str, list[Transform]] = {}
            for transform in takewhile(lambda t: t.received_ns < until_ns, transforms(tf_topics(self.namespace))):
                if not refusal(transform):
                    seen.setdefault(transform.child, []).append(transform)
            for child, (first, *later) in seen.items():
                fixed = all((t.translation, t.rotation) == (first.translation, first.rotation) for t in later)
                if fixed and not re.search(r'odom|map$|world$', first.parent):
                    mounts[child] = first
        for source in self.choice.sources:
            if source.role is Role.TF_STATIC:
                found: set[str] = set()
                for transform in transforms([source.topic]):
                    if refusal(transform):
                        mounts.setdefault(transform.child, transform)
                    elif transform.child not in found:
                        found.add(transform.child)
                        mounts[transform.child] = transform
        return list(mounts.values())

    def _choose(self, graph: Graph, parameters: TopicParameters) -> Choice:
        undecodable: dict[str, InputError] = {}
        while True:
            choice = choose_topics(graph, self.namespace, parameters, self._has_effort, undecodable)
            untried = [s for s in choice.sources if s.role in (Role.IMAGE, Role.DEPTH) and s.topic not in undecodable]
            if not (errors := {source.topic: error for source in untried if (error := self._unusable(source))}):
                return choice
            undecodable |= errors

    def _has_effort(self, source: Source) -> bool:
        skipped: Counter[str] = Counter()
        for bag in self._bags:
            if any(self._read(bag, {source.topic: source}, skipped, _EFFORT_TRIES)):
                self._complaints.pop(source.topic, None)  # bad messages are counted when they are read in earnest
                return True
        return False

    def _unusable(self, source: Source) -> InputError | None:
        error = None
        for file, record in islice((entry for bag in self._bags for entry in bag.records([source.topic])), _TRIES):
            try:
                to_readings(source, file.deserialise(record), record.time_ns)
            except InputError as latest:
                error = latest
            else:
                return None
        return error

    def _running_topics(self, bag: Bag) -> set[str]:
        """Return the bag's chosen topics, but for those that may be latched and logged long before the rest."""
        latched = (Role.TF_STATIC, Role.POSITION, *_CALIBRATIONS)
        return {source.topic for source in self.choice.sources if source.role not in latched} & bag.topics.keys()

    def _first_time(self, bag: Bag) -> int:
        return next((record.time_ns for _, record in bag.records(self._running_topics(bag))), bag.start_ns)

    def _arrange(self) -> dict[Bag, int]:
        """Order the bags, and return what to add to the times of each. Bags of different topics run side by side."""
        shifts: dict[Bag, int] = {}
        ends: dict[str, int] = {}
        for bag in sorted(self._bags, key=self._starts.__getitem__):
            topics, start_ns = self._running_topics(bag), self._starts[bag]
            busy_ns = max((ends[topic] for topic in topics if topic in ends), default=start_ns)
            shifts[bag] = busy_ns + _PAUSE_NS - start_ns if start_ns < busy_ns - _OVERLAP_NS else 0
            ends |= dict.fromkeys(topics, bag.end_ns + shifts[bag])
        return shifts


def _read_ahead(readings: Iterator[Reading]) -> Iterator[Reading]:
    """Read in runs. One message at a time takes twice as long, as other work empties the processor's caches.

    The runs grow from one message, so that a look at the first costs no more than that.
    """
    run, size, count = [], 0, 1
    for reading in readings:
        run.append(reading)
        size += reading.pixels.nbytes if isinstance(reading, Image) else 0
        size += reading.metres.nbytes if isinstance(reading, DepthImage) else 0
        if len(run) == count or size > _AHEAD_BYTES:
            yield from run
            run, size, count = [], 0, min(2 * count, _AHEAD_COUNT)
    yield from run
