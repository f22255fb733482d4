"""Names the one input that the others contradict."""

from __future__ import annotations

import dataclasses
import math
from statistics import fmean

from d4l_ros.health.camera import CameraHealth
from d4l_ros.health.wheels import RUN_UP_NS, WheelHealth
from d4l_ros.health.witnesses import SUSPICION_NS, Verdict, Witnesses
from d4l_ros.parameters import DriveParameters
from d4l_ros.sensing.motion import Motion
from d4l_ros.values import SECOND, Finding, Sensor, Severity

STRETCH_NS = SECOND


class Contradictions:
    """`now_ns` is on a clock that never jumps."""

    def __init__(self, drive: DriveParameters, motion: Motion, camera: CameraHealth) -> None:
        self._drive, self._motion, self._camera = drive, motion, camera
        self._wheels = WheelHealth(drive)
        self._stretch_ns = 0
        self._suspected_ns: dict[tuple[str, int], int] = {}  # by finding and count
        self.finding: Finding | None = None  # one at a time, since a single fault makes several comparisons fail
        self._latest: Finding | None = None  # even if it has passed
        self._unsettled: Finding | None = None  # a suspicion that nothing has confirmed or refuted
        self.suspects: set[Sensor] = set()  # by comparisons that are too few for a finding

    @property
    def doubts_grip(self) -> bool:
        """Whether the wheels have spun all along, or else the patches are misplaced."""
        return self._wheels.falls_short

    def summary(self) -> Finding | None:
        """The one for all that was received."""
        if self._latest:
            return self._latest
        if doubt := self._unsettled:
            sentence = f'{doubt.sentence} This rests on few comparisons; drive more curves to be sure.'
            return dataclasses.replace(doubt, severity=Severity.WARNING, sentence=sentence)
        return self._wheels.shortfall(height) if (height := self._camera.height) else None

    def pitch(self) -> str:
        """A sentence with the camera's estimated pitch, or none."""
        return self._camera.mount.estimate() if self._camera.mount else ''

    def review(self, now_ns: int) -> None:
        if now_ns - self._stretch_ns >= STRETCH_NS:
            self._stretch_ns = now_ns
            self._compare_wheels()
        found = self._verdicts()
        self._suspected_ns = {key: self._suspected_ns.get(key, now_ns) for key in map(_key, found)}
        sure = (verdict.finding for verdict in found if verdict.sure)
        self.finding = max(sure, key=lambda finding: finding.severity, default=None)
        self._latest = self.finding or self._latest
        self._unsettled = next((one.finding for one in found if one.finding.faulty), None)
        self.suspects = {one.finding.faulty for one in found if one.finding.faulty and self._stands(one, now_ns)}

    def _verdicts(self) -> list[Verdict]:
        camera, wheels = self._camera, self._wheels
        if verdict := camera.motion.overriding:
            return [verdict]
        mount = camera.mount.verdict if camera.mount else None
        found = [verdict for verdict in (mount, wheels.speed.verdict(), wheels.turn.verdict()) if verdict]
        # A camera that moves shows no one mount, and no one scale of the gyro. A wrong focal length bends its motion.
        miscalibrated = mount and mount.finding.name == 'calibration_contradicted'
        if (
            (moves := camera.moves)
            and not miscalibrated
            and not any(one.finding.faulty is Sensor.WHEELS for one in found)
        ):
            found = [moves] if moves.sure else [*found, moves]
        # Any other fault spoils the speed over the ground too, and is the better explanation.
        if camera.height and not any(verdict.finding.faulty for verdict in found):
            found += filter(None, [wheels.ground_verdict(camera.height)])
        return found

    def _stands(self, verdict: Verdict, now_ns: int) -> bool:
        """A suspicion that nothing has followed up lapses."""
        return verdict.sure or now_ns - self._suspected_ns[_key(verdict)] < SUSPICION_NS

    def _compare_wheels(self) -> None:
        history, (measured, sighted) = self._motion.history, self._camera.take_stretch()
        if history.latest is None:
            return
        end_ns = measured[-1].end_ns if measured else history.latest.stamp_ns
        start_ns = measured[0].start_ns if measured else end_ns - STRETCH_NS
        samples = [one for ground in measured for one in history.between(ground.start_ns, ground.end_ns)]
        if not (samples := samples or history.between(start_ns, end_ns)):
            return
        rates, speed, turn = Witnesses.of(samples, self._drive, has_gyro=self._motion.has_gyro), math.nan, math.nan
        if measured:
            speed, turn = fmean(one.speed for one in measured), fmean(one.yaw_rate for one in measured)
        elif sighted:
            rates, speed, turn = sighted
            start_ns -= STRETCH_NS  # that pair may have ended as long ago
        self._wheels.add(history.between(start_ns - RUN_UP_NS, end_ns), rates, speed, turn)


def _key(verdict: Verdict) -> tuple[str, int]:
    return verdict.finding.name, verdict.count
