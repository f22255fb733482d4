"""Chooses the topics that a robot learns from, live and in bags alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from d4l_ros.errors import InputError
from d4l_ros.messages import names
from d4l_ros.messages.effort import EFFORT_TYPES
from d4l_ros.messages.images import DepthImageError
from d4l_ros.messages.names import Rank
from d4l_ros.messages.namespaces import Graph, absolute
from d4l_ros.messages.positions import NAV_SAT_FIX, POSITION_TYPES
from d4l_ros.messages.topics import (
    DEPTH_ROLES,
    FURTHER_ODOMETRIES,
    ROLE_OF_TYPE,
    VIDEO_CURE,
    VIDEO_TYPES,
    Choice,
    Role,
    Source,
    input_topics,
    listing,
)
from d4l_ros.parameters import TopicParameters
from d4l_ros.values import Finding, Origin, Severity

_MISSING = {
    Role.IMAGE: (Severity.ERROR, 'camera image topic (Image or CompressedImage, not depth)'),
    Role.COMMAND: (Severity.ERROR, 'velocity command topic (Twist or TwistStamped, such as cmd_vel)'),
    Role.ODOMETRY: (Severity.WARNING, 'Odometry topic, which places the labels and the maps'),
    Role.IMU: (Severity.OK, 'IMU topic, so the camera must measure the turns'),
}


def choose_topics(
    available: Mapping[str, str] | Graph,
    namespace: str,
    parameters: TopicParameters,
    has_effort: Callable[[Source], bool] = lambda _: False,
    undecodable: Mapping[str, InputError] | None = None,
) -> Choice:
    """Choose one topic for each role, and every `tf_static`, from absolute topic names and their types.

    Only its messages tell whether a topic carries efforts, so `has_effort` is asked of each, the best first.
    An image topic that is known to be `undecodable` is chosen only if there is no other, so that its error is seen.
    """
    graph = available if isinstance(available, Graph) else Graph(input_topics(available))
    return _Chooser(graph, absolute(namespace), parameters, has_effort, undecodable or {}).choose()


class _Chooser:
    def __init__(
        self,
        graph: Graph,
        namespace: str,
        parameters: TopicParameters,
        has_effort: Callable[[Source], bool],
        undecodable: Mapping[str, InputError],
    ) -> None:
        self._has_effort, self._undecodable = has_effort, undecodable
        self._graph, self._inputs = graph, graph.inputs
        self._namespace = namespace
        self._parameters = parameters
        self._own = sorted(graph.topics_of(namespace))
        self._findings: list[Finding] = []

    def choose(self) -> Choice:
        topics: dict[Role, str | None] = {}
        for role in (Role.IMAGE, Role.CAMERA_INFO, Role.COMMAND, Role.ODOMETRY, Role.IMU, Role.EMERGENCY_STOP):
            if name := getattr(self._parameters, role.value).strip():
                topics[role] = self._named(role, name)
            elif role is Role.CAMERA_INFO:
                topics[role] = self._calibration(image) if (image := topics[Role.IMAGE]) else None
            else:
                topics[role] = self._best(role)
        if (image := topics[Role.IMAGE] or '') in self._undecodable:
            sentence = f'No image on {image} can be used: {self._undecodable[image]}'
            self._findings.append(Finding('no_image', Severity.ERROR, sentence))
        topics[Role.POSITION] = self._position(topics[Role.ODOMETRY])
        origins = self._add_odometries(topics)
        topics[Role.EFFORT] = self._effort()
        self._add_depth(topics)
        images = {Role.CAMERA_INFO: topics[Role.IMAGE], Role.DEPTH_INFO: topics[Role.DEPTH]}
        sources = [
            Source(
                role,
                topic,
                self._inputs[topic],
                limited=role is Role.COMMAND and names.is_limited(topic),
                rectified=names.is_rectified(self._relative(images.get(role) or '')),
                origin=origins.get(role, Origin.UNSTATED),
            )
            for role in Role
            if (topic := topics.get(role))
        ]
        static = self._with_role(Role.TF_STATIC, sorted({'/tf_static', f'{self._namespace}/tf_static'}, key=len))
        sources += [Source(Role.TF_STATIC, topic, self._inputs[topic]) for topic in static]
        return Choice(tuple(sources), tuple(self._findings))

    def _add_odometries(self, topics: dict[Role, str | None]) -> dict[Role, Origin]:
        """Add the further odometries to `topics`, and return the origin of each odometry."""
        placing = topics[Role.ODOMETRY]
        given = {role: name for role in FURTHER_ODOMETRIES if (name := getattr(self._parameters, role.value).strip())}
        named = {role: topic for role, name in given.items() if (topic := self._named(role, name))}
        if len(set(named.values())) < len(named):
            sentence = f'Parameters topics.wheel_odometry and topics.visual_odometry both name {named.popitem()[1]}'
            self._findings.append(Finding('no_visual_odometry', Severity.ERROR, f'{sentence}; correct one.'))
        stated = {topic: FURTHER_ODOMETRIES[role] for role, topic in named.items()}
        others = {
            topic: names.origin(self._relative(topic))
            for topic in self._with_role(Role.ODOMETRY, self._own)
            if topic not in (placing, topics[Role.POSITION], *stated) and not names.jumps(self._relative(topic))
        }
        origin = stated.get(placing or '') or names.origin(self._relative(placing or ''))
        if placing and origin is Origin.UNSTATED and Role.VISUAL_ODOMETRY not in given:
            # Two other ways of saying that the odometry is visual: to do without the IMU, or to pass over the wheels'.
            passed_over = self._parameters.odometry.strip() and Origin.WHEELS in others.values()
            if passed_over or self._parameters.imu.strip().lower() == 'none':
                origin = Origin.GROUND
        for role, wanted in FURTHER_ODOMETRIES.items():
            if role in given:
                topics[role] = named.get(role) if named.get(role) != placing else None
            elif origin is not wanted:
                ranks = {t: (not names.is_controllers(t),) for t, its in others.items() if its is wanted}
                topics[role] = self._first(role, {**ranks})
        return {Role.ODOMETRY: origin, **FURTHER_ODOMETRIES}

    def _add_depth(self, topics: dict[Role, str | None]) -> None:
        """Add the depth images of the chosen camera, raw for choice, and their calibration if they have their own."""
        image = topics[Role.IMAGE] or ''
        if name := self._parameters.depth.strip():
            depth = self._named(Role.DEPTH, name)
        else:
            ranks = {
                topic: (topic in self._undecodable, -len(camera), 'Compressed' in self._inputs[topic], len(topic))
                for topic in self._with_role(Role.DEPTH, self._own)
                if (camera := names.camera_of_depth(self._relative(topic)))
                and self._relative(image).startswith(camera)
                and topic != image
            }
            depth = min(ranks, key=ranks.__getitem__, default=None)
        topics[Role.DEPTH] = depth
        if depth:
            name = self._parameters.depth_info.strip()
            info = self._named(Role.DEPTH_INFO, name) if name else self._calibration_beside(depth)
            topics[Role.DEPTH_INFO] = info if info != topics[Role.CAMERA_INFO] else None

    def _position(self, odometry: str | None) -> str | None:
        """AMCL's pose, or else a GPS. Other poses must be named, since a SLAM's `map` begins anew with each start."""
        if name := self._parameters.position.strip():
            topic = self._named(Role.POSITION, name)
            if topic is None or topic != odometry:
                return topic
            sentence = f'Parameter topics.position names {topic}, which is the odometry; name a localisation or a GPS.'
            self._findings.append(Finding('no_position', Severity.ERROR, sentence))
            return None
        ranks = {
            topic: rank
            for topic in self._with_role(Role.POSITION, self._own)
            if (rank := names.position_rank(self._relative(topic), is_fix=self._inputs[topic] == NAV_SAT_FIX))
        }
        return self._first(Role.POSITION, ranks)

    def _effort(self) -> str | None:
        """The first topic that really carries efforts. Most robots have one of the right type that does not."""
        if name := self._parameters.effort.strip():
            topics = [topic] if (topic := self._named(Role.EFFORT, name)) else []
        else:
            topics = sorted(
                self._with_role(Role.EFFORT, self._own),
                key=lambda topic: (self._is_outside(topic), EFFORT_TYPES.index(self._inputs[topic])),
            )
        found = next((t for t in topics if self._has_effort(Source(Role.EFFORT, t, self._inputs[t]))), None)
        if name and topics and not found:
            sentence = f'Parameter topics.effort names {topics[0]}, which gives no effort for left and right wheels'
            self._findings.append(Finding('no_effort', Severity.ERROR, f'{sentence}; check its driver, or unset it.'))
        return found

    def _named(self, role: Role, name: str) -> str | None:
        if name.lower() == 'none':
            return None
        topic = absolute(name if name.startswith('/') else f'{self._namespace}/{name}')
        if self._with_role(role, [topic]):
            return topic
        if role is Role.IMAGE and self._report_videos([topic]):
            return None
        others = self._with_role(role, sorted(self._inputs))
        cure = f'choose among {listing(others)}' if others else 'start or record its driver'
        sentence = f'Parameter topics.{role.value} names {topic}, which is absent or of another type; {cure}.'
        self._findings.append(Finding(f'no_{role.value}', Severity.ERROR, sentence))
        return None

    def _best(self, role: Role) -> str | None:
        topics = self._with_role(role, self._own)
        ranks = self._rank_images(topics) if role is Role.IMAGE else self._rank_by_name(role, topics)
        if not ranks:
            self._report_missing(role)
        return self._first(role, ranks)

    def _first(self, role: Role, ranks: dict[str, Rank]) -> str | None:
        if not ranks:
            return None
        ranks = {topic: (topic in self._undecodable, self._is_outside(topic), *rank) for topic, rank in ranks.items()}
        best = min(ranks.values())
        tied = sorted(topic for topic, rank in ranks.items() if rank == best)
        if len(tied) > 1:
            sentence = f'{listing(tied)} fit equally well, and the first is used; set topics.{role.value} to choose.'
            self._findings.append(Finding(f'several_{role.value}', Severity.WARNING, f'The topics {sentence}'))
        return tied[0]

    def _rank_by_name(self, role: Role, topics: list[str]) -> dict[str, Rank]:
        ranks = {topic: rank for topic in topics if (rank := names.rank(role, self._relative(topic)))}
        if ranks or role is not Role.COMMAND:
            return ranks
        # A twist of any other name is as often measured as commanded, so a tie is not broken.
        twists = [topic for topic in topics if names.may_be_command(self._relative(topic))]
        if len(twists) == 1:
            sentence = f'{twists[0]} is taken for the velocity command; if it is not, set topics.command.'
            self._findings.append(Finding('command_guessed', Severity.OK, sentence))
        return {twists[0]: (0,)} if len(twists) == 1 else {}

    def _rank_images(self, topics: list[str]) -> dict[str, Rank]:
        """Rank the cameras, each by its best stream: the raw and compressed forms of one view are no tie."""
        cameras: dict[str, tuple[str, Rank]] = {}
        for topic in sorted(topics, key=lambda topic: ('Compressed' in self._inputs[topic], len(topic))):
            look = names.view_rank(self._relative(topic))
            if look is None or isinstance(self._undecodable.get(topic), DepthImageError):
                continue
            calibration = self._calibration_beside(topic)
            rank = (topic in self._undecodable, calibration is None, *look)
            camera = calibration or re.sub(r'(/image\w*)?(/compressed)?$', '', topic)
            if camera not in cameras or rank < cameras[camera][1]:
                cameras[camera] = topic, rank
        return dict(cameras.values())

    def _calibration(self, image: str) -> str | None:
        """The one beside the image, or else the only one nearby that no other images claim."""
        if beside := self._calibration_beside(image):
            return beside
        claimed = {self._calibration_beside(topic) for topic in self._with_role(Role.IMAGE, self._own)}
        spare = [topic for topic in self._with_role(Role.CAMERA_INFO, self._own) if topic not in claimed]
        fitting = [topic for topic in spare if names.may_calibrate(self._relative(topic), self._relative(image))]
        if len(fitting) == 1:
            return fitting[0]
        if spare:
            sentence = f'No calibration lies beside {image}; set topics.camera_info if it is among {listing(spare)}.'
            self._findings.append(Finding('several_camera_info', Severity.WARNING, sentence))
        return None

    def _calibration_beside(self, image: str) -> str | None:
        """Return the `camera_info` beside an image topic, or one level up as for `image/compressed`."""
        parts = image.split('/')
        nearby = ['/'.join([*parts[:-up], 'camera_info']) for up in (1, 2)]
        return next(iter(self._with_role(Role.CAMERA_INFO, nearby)), None)

    def _report_missing(self, role: Role) -> None:
        if role not in _MISSING or (role is Role.IMAGE and self._report_videos(self._own)):
            return
        severity, what = _MISSING[role]
        robots = self._graph.robots
        # With several robots, nothing says whose a topic outside all their namespaces is.
        passed_over, strays = (self._with_role(role, topics) for topics in (self._own, self._graph.strays))
        if severity > Severity.OK and robots and self._namespace not in robots:
            cure = f"; start its driver, or give the robot's namespace (there is {listing([r or '/' for r in robots])})"
        elif others := sorted({*passed_over, *strays}):
            where = '' if passed_over else f', outside {self._namespace}'
            cure = f'; start or record one, or set topics.{role.value} if it is among {listing(others)}{where}'
        else:
            cure = '; start or record one' if severity > Severity.OK else ''
        self._findings.append(Finding(f'no_{role.value}', severity, f'There is no {what}{cure}.'))

    def _report_videos(self, topics: list[str]) -> bool:
        if videos := [topic for topic in topics if self._inputs.get(topic) in VIDEO_TYPES]:
            sentence = f'The camera sends only video ({listing(videos)}), which cannot be decoded; {VIDEO_CURE}.'
            self._findings.append(Finding('no_image', Severity.ERROR, sentence))
        return bool(videos)

    def _with_role(self, role: Role, topics: list[str]) -> list[str]:
        if role is Role.POSITION:
            return [topic for topic in topics if self._inputs.get(topic) in POSITION_TYPES]
        role = Role.ODOMETRY if role in FURTHER_ODOMETRIES else DEPTH_ROLES.get(role, role)
        return [topic for topic in topics if topic in self._inputs and ROLE_OF_TYPE.get(self._inputs[topic]) is role]

    def _is_outside(self, topic: str) -> bool:
        return not topic.startswith(f'{self._namespace}/')

    def _relative(self, topic: str) -> str:
        return topic.removeprefix(self._namespace) if topic.startswith(f'{self._namespace}/') else topic
