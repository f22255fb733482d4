"""Chooses the topics that a robot learns from, live and in bags alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from d4l_ros.messages.effort import EFFORT_TYPES
from d4l_ros.messages.namespaces import absolute, find_robots, topics_of, words
from d4l_ros.messages.origins import CONTROLLER, origin_by_name
from d4l_ros.messages.positions import NAV_SAT_FIX, POSE_TYPES, POSITION_TYPES
from d4l_ros.parameters import TopicParameters
from d4l_ros.values import Finding, Origin, Severity


class Role(Enum):
    """What a topic is used for. Each value but the last names the parameter that overrides the choice."""

    IMAGE = 'image'
    CAMERA_INFO = 'camera_info'
    DEPTH = 'depth'
    DEPTH_INFO = 'depth_info'
    COMMAND = 'command'
    ODOMETRY = 'odometry'
    WHEEL_ODOMETRY = 'wheel_odometry'
    VISUAL_ODOMETRY = 'visual_odometry'
    POSITION = 'position'
    IMU = 'imu'
    EFFORT = 'effort'
    EMERGENCY_STOP = 'emergency_stop'
    TF_STATIC = 'tf_static'


ROLE_OF_TYPE = {
    'sensor_msgs/msg/Image': Role.IMAGE,
    'sensor_msgs/msg/CompressedImage': Role.IMAGE,
    'sensor_msgs/msg/CameraInfo': Role.CAMERA_INFO,
    'geometry_msgs/msg/Twist': Role.COMMAND,
    'geometry_msgs/msg/TwistStamped': Role.COMMAND,
    'nav_msgs/msg/Odometry': Role.ODOMETRY,
    'sensor_msgs/msg/Imu': Role.IMU,
    'std_msgs/msg/Bool': Role.EMERGENCY_STOP,
    'tf2_msgs/msg/TFMessage': Role.TF_STATIC,
    **dict.fromkeys((NAV_SAT_FIX, *POSE_TYPES), Role.POSITION),
    **dict.fromkeys(EFFORT_TYPES, Role.EFFORT),
}
# The odometries that may run beside the one that places the robot.
FURTHER_ODOMETRIES = {Role.WHEEL_ODOMETRY: Origin.WHEELS, Role.VISUAL_ODOMETRY: Origin.GROUND}
DEPTH_ROLES = {Role.DEPTH: Role.IMAGE, Role.DEPTH_INFO: Role.CAMERA_INFO}  # with the roles whose types they share


@dataclass(frozen=True)
class Source:
    role: Role
    topic: str
    type: str  # such as 'sensor_msgs/msg/Image'
    limited: bool = False  # commands taken after the controller's limiter
    rectified: bool = False  # the calibration of a rectified image stream
    origin: Origin = Origin.UNSTATED  # of an odometry


@dataclass(frozen=True)
class Choice:
    sources: tuple[Source, ...]
    findings: tuple[Finding, ...]  # `no_<role>` for what is missing, `several_<role>` for ties

    def source(self, role: Role) -> Source | None:
        return next((source for source in self.sources if source.role is role), None)


# Patterns for a topic's name within its namespace, best first. A topic that matches none is never chosen unasked.
_LIMITED = r'(platform|_controller)/cmd_vel_out$'
_PREFERENCES = {
    Role.COMMAND: (
        _LIMITED,
        r'(platform|_controller)/cmd_vel(_unstamped)?$',  # the mux's output, which includes the joystick
        r'/cmd_vel_out$',  # the same under twist_mux's own name for it
        r'^/cmd_vel$',
        r'^/cmd_vel_(un)?stamped$',
        r'cmd|command',
    ),
    Role.ODOMETRY: (
        r'/odom(etry)?/filtered$',
        r'/odometry/(filtered[/_])?local$',
        r'(^|platform|_controller)/odom$',
        r'^(?!.*(gps|gnss|global|map))',  # those jump, and are not in the odometry frame
    ),
    Role.IMU: (
        r'^(/sensors)?/imu(_\d+)?/data$',
        r'^/imu$',
        r'^(?!.*(cam|zed|realsense|oak|lidar|ouster|accel))',
        r'^(?!.*accel)',
    ),
    Role.EMERGENCY_STOP: (r'/platform/emergency_stop$', r'/(emergency_stop|e_?stop)$'),
}
_NOT_A_VIEW = re.compile(r'depth(?!ai|_?cam)|disparity|confidence|thermal|(range|signal|reflec|nearir)_image', re.I)
# The camera's own name comes first. The `compressed` transport is advertised for depth too, but cannot carry it.
_DEPTH = re.compile(r'(.*?/)[^/]*depth(?!ai|_?cam)(?!.*(/compressed$|confidence|colou?ri[sz]ed))', re.I)
_OUR_OUTPUT = re.compile(r'/(slip|scene|debug)/')
_GREY = re.compile(r'mono|gr[ae]y|infra|/ir\d?/', re.I)
_JUMPING = {'gps', 'gnss', 'global', 'map'}
_NOT_ON_BOARD = {'base', 'station', 'datum', 'origin', 'home', 'goal', 'waypoint'}  # words for other points' fixes
_COLOUR = re.compile(r'colou?r|rgb', re.I)

_MISSING = {
    Role.IMAGE: (Severity.ERROR, 'camera image topic (Image or CompressedImage, not depth)'),
    Role.COMMAND: (Severity.ERROR, 'velocity command topic (Twist or TwistStamped, such as cmd_vel)'),
    Role.ODOMETRY: (Severity.WARNING, 'Odometry topic, which places the labels and the maps'),
    Role.IMU: (Severity.OK, 'IMU topic, so the camera must measure the turns'),
}

# Lower is better, and two topics with the same rank are a tie.
_Rank = tuple[int, ...]


def input_topics(available: Mapping[str, str]) -> dict[str, str]:
    """Keep the topics whose type has a role."""
    return {topic: kind for topic, kind in available.items() if kind in ROLE_OF_TYPE}


def choose_topics(
    available: Mapping[str, str],
    namespace: str,
    parameters: TopicParameters,
    has_effort: Callable[[Source], bool] = lambda _: False,
) -> Choice:
    """Choose one topic for each role, and every `tf_static`, from absolute topic names and their types.

    Only its messages tell whether a topic carries efforts, so `has_effort` is asked of each, the best first.
    """
    return _Chooser(input_topics(available), absolute(namespace), parameters, has_effort).choose()


def listing(names: Sequence[str], limit: int = 6) -> str:
    """Join names for a sentence, which stays short however many there are."""
    rest = f' and {len(names) - limit} more' if len(names) > limit else ''
    return ', '.join(names[:limit]) + rest


class _Chooser:
    def __init__(
        self,
        inputs: Mapping[str, str],
        namespace: str,
        parameters: TopicParameters,
        has_effort: Callable[[Source], bool],
    ) -> None:
        self._has_effort = has_effort
        self._inputs = inputs
        self._namespace = namespace
        self._parameters = parameters
        self._own = sorted(
            topic for topic in topics_of(namespace, inputs) if not _OUR_OUTPUT.match(self._relative(topic))
        )
        self._findings: list[Finding] = []

    def choose(self) -> Choice:
        topics: dict[Role, str | None] = {}
        for role in (Role.IMAGE, Role.CAMERA_INFO, Role.COMMAND, Role.ODOMETRY, Role.IMU, Role.EMERGENCY_STOP):
            if name := getattr(self._parameters, role.value).strip():
                topics[role] = self._named(role, name)
            elif role is Role.CAMERA_INFO:
                topics[role] = self._calibration_of(topics[Role.IMAGE] or '')
            else:
                topics[role] = self._best(role)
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
                limited=role is Role.COMMAND and re.search(_LIMITED, topic) is not None,
                rectified=re.search(r'(?<![a-z])rect', self._relative(images.get(role) or '')) is not None,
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
            topic: origin_by_name(self._relative(topic))
            for topic in self._with_role(Role.ODOMETRY, self._own)
            if topic not in (placing, topics[Role.POSITION], *stated)
            and _JUMPING.isdisjoint(words(self._relative(topic)))
        }
        origin = stated.get(placing or '') or origin_by_name(self._relative(placing or ''))
        if placing and origin is Origin.UNSTATED and Role.VISUAL_ODOMETRY not in given:
            # Two other ways of saying that the odometry is visual: to do without the IMU, or to pass over the wheels'.
            passed_over = self._parameters.odometry.strip() and Origin.WHEELS in others.values()
            if passed_over or self._parameters.imu.strip().lower() == 'none':
                origin = Origin.GROUND
        for role, wanted in FURTHER_ODOMETRIES.items():
            if role in given:
                topics[role] = named.get(role) if named.get(role) != placing else None
            elif origin is not wanted:
                ranks = {t: (re.search(CONTROLLER, t) is None,) for t, its in others.items() if its is wanted}
                topics[role] = self._first(role, {**ranks})
        return {Role.ODOMETRY: origin, **FURTHER_ODOMETRIES}

    def _add_depth(self, topics: dict[Role, str | None]) -> None:
        """Add the depth images of the chosen camera, raw for choice, and their calibration if they have their own."""
        image = topics[Role.IMAGE] or ''
        if name := self._parameters.depth.strip():
            depth = self._named(Role.DEPTH, name)
        else:
            ranks = {
                topic: (-len(camera), 'Compressed' in self._inputs[topic], len(topic))
                for topic in self._with_role(Role.DEPTH, self._own)
                if (match := _DEPTH.match(self._relative(topic).removesuffix('/compressedDepth')))
                and self._relative(image).startswith(camera := match[1])
                and topic != image
            }
            depth = min(ranks, key=ranks.__getitem__, default=None)
        topics[Role.DEPTH] = depth
        if depth:
            name = self._parameters.depth_info.strip()
            info = self._named(Role.DEPTH_INFO, name) if name else self._calibration_of(depth)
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
        ranks: dict[str, _Rank] = {}
        for topic in self._with_role(Role.POSITION, self._own):
            its_words = words(self._relative(topic))
            if topic.endswith('/amcl_pose'):
                ranks[topic] = (0,)
            elif self._inputs[topic] == NAV_SAT_FIX and _NOT_ON_BOARD.isdisjoint(its_words):
                ranks[topic] = (1, 'fix' not in its_words)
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

    def _first(self, role: Role, ranks: dict[str, _Rank]) -> str | None:
        if not ranks:
            return None
        ranks = {topic: (self._is_outside(topic), *rank) for topic, rank in ranks.items()}
        best = min(ranks.values())
        tied = sorted(topic for topic, rank in ranks.items() if rank == best)
        if len(tied) > 1:
            sentence = f'{listing(tied)} fit equally well, and the first is used; set topics.{role.value} to choose.'
            self._findings.append(Finding(f'several_{role.value}', Severity.WARNING, f'The topics {sentence}'))
        return tied[0]

    def _rank_by_name(self, role: Role, topics: list[str]) -> dict[str, _Rank]:
        ranks: dict[str, _Rank] = {}
        for topic in topics:
            places = [i for i, pattern in enumerate(_PREFERENCES[role]) if re.search(pattern, self._relative(topic))]
            if places:
                ranks[topic] = (places[0],)
        return ranks

    def _rank_images(self, topics: list[str]) -> dict[str, _Rank]:
        """Rank the cameras, each by its best stream: the raw and compressed forms of one view are no tie."""
        cameras: dict[str, tuple[str, _Rank]] = {}
        for topic in sorted(topics, key=lambda topic: ('Compressed' in self._inputs[topic], len(topic))):
            name = self._relative(topic)
            if _NOT_A_VIEW.search(name):
                continue
            calibration = self._calibration_of(topic)
            rank = (calibration is None, _GREY.search(name) is not None, _COLOUR.search(name) is None)
            camera = calibration or re.sub(r'(/image\w*)?(/compressed)?$', '', topic)
            if camera not in cameras or rank < cameras[camera][1]:
                cameras[camera] = topic, rank
        return dict(cameras.values())

    def _calibration_of(self, image: str) -> str | None:
        """Return the `camera_info` beside an image topic, or one level up as for `image/compressed`."""
        parts = image.split('/')
        nearby = ['/'.join([*parts[:-up], 'camera_info']) for up in (1, 2)]
        return next(iter(self._with_role(Role.CAMERA_INFO, nearby)), None)

    def _report_missing(self, role: Role) -> None:
        if role not in _MISSING:
            return
        severity, what = _MISSING[role]
        if severity is Severity.OK:
            self._findings.append(Finding(f'no_{role.value}', severity, f'There is no {what}.'))
            return
        robots = find_robots(self._inputs)
        if robots and self._namespace not in robots:
            cure = f"start its driver, or give the robot's namespace (there is {listing([r or '/' for r in robots])})"
        elif others := self._with_role(role, self._own):
            cure = f'start or record one, or set topics.{role.value} if it is among {listing(others)}'
        else:
            cure = 'start or record one'
        self._findings.append(Finding(f'no_{role.value}', severity, f'There is no {what}; {cure}.'))

    def _with_role(self, role: Role, topics: list[str]) -> list[str]:
        if role is Role.POSITION:
            return [topic for topic in topics if self._inputs.get(topic) in POSITION_TYPES]
        role = Role.ODOMETRY if role in FURTHER_ODOMETRIES else DEPTH_ROLES.get(role, role)
        return [topic for topic in topics if topic in self._inputs and ROLE_OF_TYPE[self._inputs[topic]] is role]

    def _is_outside(self, topic: str) -> bool:
        return not topic.startswith(f'{self._namespace}/')

    def _relative(self, topic: str) -> str:
        return topic.removeprefix(self._namespace) if topic.startswith(f'{self._namespace}/') else topic
