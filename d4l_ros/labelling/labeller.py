"""Three cues, one label: any cue can prove slip, and grip takes a turn that no cue doubts."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection
from dataclasses import dataclass

from d4l_ros.labelling.effort import TurningEffort, by_effort, firm_effort, least_grip
from d4l_ros.labelling.plausibility import Plausibility
from d4l_ros.labelling.roughness import Roughness
from d4l_ros.labelling.wheelspin import Wheelspin, by_ground_motion
from d4l_ros.labelling.yaw import Turn, gyro_rate, judge_gentle_turn, judge_turn
from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.history import PERIOD_NS
from d4l_ros.sensing.motion import Motion
from d4l_ros.values import SECOND, Contact, Cue, Origin, Sensor

WINDOW = 8  # samples averaged, since a skid-steer robot shakes as it turns
HOP = 4  # samples between contacts
# A moment is judged this long after it passed. By then its images and currents have arrived, and a sensor that began
# to fail in it has been found out, so that nothing false has to be taken back from the team.
HOLD_NS = 3 * SECOND

_CUE_OF = {Sensor.GYRO: 'gyro', Sensor.MOTORS: 'effort', Sensor.CAMERA: 'camera', Sensor.GROUND_ODOMETRY: 'odometry'}


@dataclass(frozen=True, slots=True)
class Cues:
    """What each cue made of one window, whether or not its sensor is to be trusted."""

    stamp_ns: int  # the middle of the window
    turning: bool  # by the command, throughout
    straight: bool  # likewise
    gyro: Turn | None
    effort: TurningEffort | None
    camera: Wheelspin | None
    odometry: Wheelspin | None
    rough: bool = False  # the gyro shook as it does not on ice; measured only where no effort can tell

    @property
    def ground(self) -> Wheelspin | None:
        return self.odometry or self.camera

    @property
    def turn(self) -> Turn | None:
        """The camera's yaw rate is noisier than any gyro's, so it only stands in for one."""
        return self.gyro or (self.ground.turn if self.ground else None)


class Labeller:
    def __init__(self, parameters: LabelParameters, motion: Motion) -> None:
        """The caller feeds `motion`."""
        self.parameters = parameters  # may be replaced by others with new thresholds
        self._motion = motion
        self._history = motion.history
        self._end_ns: int | None = None  # of the next window
        self._roughness = Roughness()
        self.plausibility = Plausibility()

    @property
    def firm_effort(self) -> float:
        """The one in effect, or 0 while the effort cue is off."""
        return firm_effort(self.parameters, a200=self._motion.has_a200_effort) if self._motion.has_effort else 0.0

    def due(self, *, finished: bool = False) -> list[Cues]:
        """The windows whose time has come; with `finished`, all that are left."""
        found = []
        if self._history is not self._motion.history:  # time has jumped
            found = self._windows(0)
            self._history, self._end_ns = self._motion.history, None
        return found + self._windows(0 if finished else HOLD_NS)

    def judge(self, cues: Cues, faulty: Collection[Sensor] = ()) -> Contact:
        """Join the cues that rest on none of the faulty sensors."""

        silenced = {cue: None for sensor, cue in _CUE_OF.items() if sensor in faulty or Sensor.WHEELS in faulty}
        cues = dataclasses.replace(cues, **silenced)  # type: ignore[arg-type]
        turn, effort, ground = cues.turn, cues.effort, cues.ground
        turn_cue, traction = Cue.YAW if cues.gyro else Cue.WHEELSPIN, self._traction(cues)
        contact = Contact(
            cues.stamp_ns,
            *(turn[:2] if turn else (math.nan, math.nan)),
            effort=effort.effort if effort else math.nan,
            wheelspin=ground.lost if ground else math.nan,
        )
        for cue, said in ((turn_cue, turn), (Cue.EFFORT, effort), (Cue.WHEELSPIN, ground)):
            if said and said.slip:
                return dataclasses.replace(contact, cue=cue, slip=True, traction=traction)
        if turn and self._kept_up(turn):
            # Ice turns a robot as well as asphalt does. Effort tells them apart, but never alone, as mud takes plenty.
            felt = effort is not None and effort.slip is False
            proves_firm = felt or not self.parameters.ice_possible or (cues.rough and cues.gyro is not None)
            if proves_firm or not self.firm_effort:
                return dataclasses.replace(contact, cue=turn_cue, traction=traction, proves_firm=proves_firm)
        return dataclasses.replace(contact, rolling=cues.straight and ground is not None and ground.slip is False)

    def _kept_up(self, turn: Turn) -> bool:
        # Off its command, the odometry may be that of a saturated motor, or one that feels the mud too.
        return turn.slip is False and not (turn.off_command and self._motion.wheels_origin is Origin.UNSTATED)

    def _traction(self, cues: Cues) -> float:
        """The least share that any cue found: of the turn, of the firm effort, and of the speed."""
        turn, effort, ground = cues.turn, cues.effort, cues.ground
        shares = [1.0]
        if turn and turn.slip is not None:
            shares.append(turn.traction)
        if effort and effort.tight and effort.slip is not None and self.firm_effort:
            shares.append(effort.effort / self.firm_effort)
        if ground and not math.isnan(ground.lost):
            shares.append(1 - ground.lost)
        return max(min(shares), 0.0)

    def _windows(self, hold_ns: int) -> list[Cues]:
        latest, found = self._history.latest, []
        if latest is None:
            return []
        if self._end_ns is None:
            self._end_ns = latest.stamp_ns + WINDOW * PERIOD_NS
        while self._end_ns + hold_ns <= latest.stamp_ns:
            found.append(self._cues(self._end_ns - WINDOW * PERIOD_NS, self._end_ns))
            self._end_ns += HOP * PERIOD_NS
        return found

    def _cues(self, start_ns: int, end_ns: int) -> Cues:
        history, parameters, middle_ns = self._history, self.parameters, (start_ns + end_ns) // 2
        samples, firm = history.between(start_ns, end_ns), self.firm_effort
        self.plausibility.follow(history, firm, least_grip(firm, parameters), a200=self._motion.has_a200_effort)
        effort = by_effort(history, middle_ns, firm, parameters, self.plausibility)
        gyro, numb = None, not firm or bool(effort and effort.doubt)
        if self._motion.has_gyro:
            self._roughness.follow(samples)
            rate = gyro_rate(history, start_ns, end_ns)
            gyro = judge_turn(history, start_ns, end_ns, rate, parameters)
            gentle = all(abs(sample.driven[1]) < 1.5 * parameters.min_yaw_rate for sample in samples)
            if not gyro and gentle and effort and effort.tight and effort.slip is False:
                gyro = judge_gentle_turn(history, start_ns, end_ns, rate)
        return Cues(
            middle_ns,
            turning=all(max(sample.low, -sample.high) >= parameters.min_yaw_rate for sample in samples),
            straight=all(max(-sample.low, sample.high) < parameters.min_yaw_rate for sample in samples),
            gyro=gyro,
            effort=effort,
            camera=by_ground_motion(history, history.by_camera, start_ns, end_ns, parameters),
            odometry=by_ground_motion(history, history.by_odometry, start_ns, end_ns, parameters),
            rough=gyro is not None and numb and self._roughness.is_rough(history, middle_ns),
        )
