"""Compares the gyro with the turns that the wheels make, to learn whether it works and which way is up."""

from __future__ import annotations

import numpy as np

from d4l_ros.parameters import ImuParameters
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Array, Finding, Imu, Sensor, Severity

TURNING = 0.15  # rad/s; in gentler turns a bias could pass for an answer
PERIOD_NS = SECOND // 10  # readings are taken in slots, so that the rules hold at any IMU's rate
ENOUGH = 25  # periods of turning; fewer than a label is held back for
MEMORY = 1200  # periods of turning
CLEAR = 0.3  # of the wheels' yaw rate; on snow a sound gyro reads less, and tells nothing
PINNED = 8  # periods at one greatest reading; noise would not repeat it


class GyroHealth:
    def __init__(self, parameters: ImuParameters, rig: Rig) -> None:
        """The caller feeds `rig`."""
        self._parameters = parameters
        self._rig = rig
        self._imu: Imu | None = None
        self._rows = np.zeros((MEMORY, 5))  # the wheels' rate, the gyro's three, and 1 if the camera saw the turn too
        self._count = self._slot = 0

    @property
    def vetted(self) -> bool:
        """Whether the robot has turned enough for a fault to show."""
        return self._count >= ENOUGH

    def receive(self, imu: Imu, wheel_yaw_rate: float, seen_yaw_rate: float | None) -> None:
        """`seen_yaw_rate` is the camera's, where it is sure of one."""
        self._imu = imu
        slot = imu.received_ns // PERIOD_NS
        if abs(wheel_yaw_rate) <= TURNING or slot == self._slot:
            return
        if seen_yaw_rate is not None and abs(seen_yaw_rate) < CLEAR * abs(wheel_yaw_rate) > 2 * np.hypot.reduce(
            imu.rates
        ):
            return  # the robot is stuck, which is no fault of the gyro's
        self._slot = slot
        self._rows[self._count % MEMORY] = wheel_yaw_rate, *imu.rates, seen_yaw_rate is not None
        self._count += 1

    def findings(self) -> list[Finding]:
        if self._imu is None:
            return []
        finding = (
            self._deafness() or self._misdirection(self._imu) or self._saturation() or self._missing_mount(self._imu)
        )
        return [finding] if finding else []

    def better_axis(self) -> str | None:
        """The value that the findings propose for `imu.up_axis`."""
        if self._imu is None or self._deafness():
            return None
        if self._misdirection(self._imu):
            return _axis_name(self._clearest_answer())
        guessed = _axis_name(self._rig.up_axis(self._imu))
        return guessed if guessed != 'z' and self._missing_mount(self._imu) else None

    def _latest(self, count: int) -> Array:
        return self._rows[np.arange(max(0, self._count - count), self._count) % MEMORY]

    def _clearest_answer(self) -> Array:
        """That of the last turns if they show the whole turn, since a mount can come loose; or else that of all."""
        rows = self._latest(ENOUGH)
        recent = _answer(rows)
        # A robot that rocks in a rut shows less than the turn, and one that spins on across ice does not follow it.
        follows = np.linalg.norm(rows[:, 1:4] @ recent - rows[:, 0] * (recent @ recent)) < CLEAR * np.linalg.norm(
            rows[:, 0]
        )
        return recent if follows and 0.7 < np.linalg.norm(recent) < 1.3 else _answer(self._rows[: self._count])

    def _deafness(self) -> Finding | None:
        if not self.vetted:
            return None
        # A steady turn can give a steady reading; only a dead gyro keeps it when the turn changes, or at zero.
        recent = self._latest(2 * ENOUGH)
        wheels, rates = recent[:, 0], recent[:, 1:4]
        if not np.ptp(rates, axis=0).any() and (np.ptp(wheels) > TURNING or not rates[0].any()):
            sentence = "The gyro is dead: its reading stays the same while the robot turns; check the IMU's driver."
            return Finding('gyro_dead', Severity.ERROR, sentence, Sensor.GYRO)
        seen = recent[recent[:, 4] > 0][-ENOUGH:]
        if len(seen) > ENOUGH / 2 and np.linalg.norm(_answer(seen)) < CLEAR / 5:
            sentence = "The gyro is dead: it shows only noise in turns that the camera sees; check the IMU's driver."
            return Finding('gyro_dead', Severity.ERROR, sentence, Sensor.GYRO)
        if self._count >= 5 * ENOUGH and np.linalg.norm(_answer(self._rows[: self._count])) < CLEAR / 5:
            sentence = (
                'The gyro seems dead: it shows only noise while the wheels turn; '
                "unless the robot is stuck or on blocks, check the IMU's driver and topics.imu."
            )
            return Finding('gyro_dead', Severity.WARNING, sentence, Sensor.GYRO)
        return None

    def _misdirection(self, imu: Imu) -> Finding | None:
        answer = self._clearest_answer() if self.vetted else np.zeros(3)
        size = np.linalg.norm(answer)
        if size < CLEAR:
            return None
        cosine = answer @ self._rig.up_axis(imu) / size
        cure = f"correct the IMU's transform, or set imu.up_axis to '{_axis_name(answer)}'"
        if cosine < -0.7:
            sentence = f'The gyro is reversed: it shows a right turn when the wheels turn left; {cure}.'
            return Finding('gyro_reversed', Severity.ERROR, sentence, Sensor.GYRO)
        if cosine < 0.7:
            sentence = f'The IMU is on its side: the robot turns about its {_axis_name(answer)} axis; {cure}.'
            return Finding('gyro_sideways', Severity.ERROR, sentence, Sensor.GYRO)
        return None

    def _saturation(self) -> Finding | None:
        """Its greatest reading recurs exactly, in turns of different rates, and more often than those just below."""
        rows = np.abs(self._rows[: self._count])
        if len(rows) < PINNED:
            return None
        rates = rows[:, 1 + rows[:, 1:4].sum(axis=0).argmax()]
        limit = rates.max()
        pinned = rates == limit
        if limit < TURNING / 2 or pinned.sum() < max(PINNED, np.sum(rates > 0.95 * limit) / 2):
            return None
        if np.ptp(rows[pinned, 0]) < TURNING / 3 or limit > 2 * rows[pinned, 0].max():  # the latter is a glitch
            return None
        sentence = (
            f"The gyro saturates: it never shows more than {limit:.2f} rad/s; widen its range in the IMU's driver."
        )
        return Finding('gyro_saturated', Severity.ERROR, sentence, Sensor.GYRO)

    def _missing_mount(self, imu: Imu) -> Finding | None:
        """Without a transform the rig goes by gravity, which serves, but only to the nearest axis."""
        if self._parameters.up_axis != 'tf' or self._rig.axes_in(imu) is not None:
            return None
        axis = _axis_name(self._rig.up_axis(imu))
        cure = f"publish the IMU's static transform, or set imu.up_axis to '{axis}'"
        if axis[-1] != 'z':
            sentence = f'The IMU is on its side: its {axis} axis points up, though no transform says so; {cure}.'
            return Finding('gyro_sideways', Severity.WARNING, sentence)
        if not imu.frame:
            sentence = f'The IMU has no frame_id, so its {axis} axis is taken for up; set one and {cure}.'
            return Finding('no_imu_frame_id', Severity.WARNING, sentence)
        sentence = f'{self._rig.gap(imu.frame)}, so its {axis} axis is taken for up'
        return Finding('no_imu_transform', Severity.WARNING, f'{sentence}; {cure}.')


def _axis_name(direction: Array) -> str:
    nearest = int(np.argmax(np.abs(direction)))
    return ('-' if direction[nearest] < 0 else '') + 'xyz'[nearest]


def _answer(rows: Array) -> Array:
    """The gyro's rates (3,) for each rad/s of the wheels."""
    return rows[:, 0] @ rows[:, 1:4] / (rows[:, 0] @ rows[:, 0])
