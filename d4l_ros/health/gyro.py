"""Compares the gyro with the turns that the wheels make, to learn whether it works and which way is up."""

from __future__ import annotations

from collections import deque

import numpy as np

from d4l_ros.parameters import ImuParameters
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Array, Finding, Imu, Severity

TURNING = 0.15  # rad/s; in gentler turns a bias could pass for an answer
PERIOD_NS = SECOND // 10
ENOUGH = 30  # periods of turning
CLEAR = 0.3  # of the wheels' yaw rate; on snow a sound gyro reads less, and tells nothing


class GyroHealth:
    def __init__(self, parameters: ImuParameters, rig: Rig) -> None:
        """The caller feeds `rig`."""
        self._parameters = parameters
        self._rig = rig
        self._imu: Imu | None = None
        self._turns: deque[tuple[float, float, float, float]] = deque(maxlen=1200)  # the wheels' rate, then the gyro's
        self._slot = 0

    def receive(self, imu: Imu, wheel_yaw_rate: float) -> None:
        self._imu = imu
        slot = imu.received_ns // PERIOD_NS
        if abs(wheel_yaw_rate) > TURNING and slot != self._slot:
            self._slot = slot
            self._turns.append((wheel_yaw_rate, *imu.rates))

    def findings(self) -> list[Finding]:
        if self._imu is None:
            return []
        finding = self._deafness() or self._misdirection(self._imu) or self._missing_mount(self._imu)
        return [finding] if finding else []

    def better_axis(self) -> str | None:
        """The value that the findings propose for `imu.up_axis`."""
        if self._imu is None or self._deafness():
            return None
        if self._misdirection(self._imu):
            return _axis_name(self._answer())
        guessed = _axis_name(self._rig.up_axis(self._imu))
        return guessed if guessed != 'z' and self._missing_mount(self._imu) else None

    def _answer(self) -> Array:
        """The gyro's rates (3,) for each rad/s of the wheels; zero until the robot has turned enough."""
        if len(self._turns) < ENOUGH:
            return np.zeros(3)
        turns = np.array(self._turns)
        return turns[:, 0] @ turns[:, 1:] / (turns[:, 0] @ turns[:, 0])

    def _deafness(self) -> Finding | None:
        if len(self._turns) < ENOUGH:
            return None
        # A steady turn can give a steady reading; only a dead gyro keeps it when the turn changes, or at zero.
        recent = np.array(self._turns)[-2 * ENOUGH :]
        frozen = not np.ptp(recent[:, 1:], axis=0).any() and (np.ptp(recent[:, 0]) > TURNING or not recent[0, 1:].any())
        if frozen:
            sentence = "The gyro is dead: its reading stays the same while the robot turns; check the IMU's driver."
            return Finding('gyro_dead', Severity.ERROR, sentence)
        if len(self._turns) >= 4 * ENOUGH and np.linalg.norm(self._answer()) < CLEAR / 5:
            sentence = (
                'The gyro seems dead: it shows only noise while the wheels turn; '
                "unless the robot is stuck or on blocks, check the IMU's driver and topics.imu."
            )
            return Finding('gyro_dead', Severity.WARNING, sentence)
        return None

    def _misdirection(self, imu: Imu) -> Finding | None:
        answer = self._answer()
        size = np.linalg.norm(answer)
        if size < CLEAR:
            return None
        cosine = answer @ self._rig.up_axis(imu) / size
        cure = f"correct the IMU's transform, or set imu.up_axis to '{_axis_name(answer)}'"
        if cosine < -0.7:
            sentence = f'The gyro is reversed: it shows a right turn when the wheels turn left; {cure}.'
            return Finding('gyro_reversed', Severity.ERROR, sentence)
        if cosine < 0.7:
            sentence = f'The IMU is on its side: the robot turns about its {_axis_name(answer)} axis; {cure}.'
            return Finding('gyro_sideways', Severity.ERROR, sentence)
        return None

    def _missing_mount(self, imu: Imu) -> Finding | None:
        """Without a transform the rig goes by gravity, which serves, but only to the nearest axis."""
        if self._parameters.up_axis != 'tf' or self._rig.rotation(imu.frame) is not None:
            return None
        axis = _axis_name(self._rig.up_axis(imu))
        cure = f"publish the IMU's static transform, or set imu.up_axis to '{axis}'"
        if axis[-1] != 'z':
            sentence = f'The IMU is on its side: its {axis} axis points up, though no transform says so; {cure}.'
            return Finding('gyro_sideways', Severity.WARNING, sentence)
        if not imu.frame:
            sentence = f'The IMU has no frame_id, so its {axis} axis is taken for up; set one and {cure}.'
            return Finding('no_imu_frame_id', Severity.WARNING, sentence)
        sentence = f'No transform joins {self._rig.base_frame} to {imu.frame}, so its {axis} axis is taken for up'
        return Finding('no_imu_transform', Severity.WARNING, f'{sentence}; {cure}.')


def _axis_name(direction: Array) -> str:
    nearest = int(np.argmax(np.abs(direction)))
    return ('-' if direction[nearest] < 0 else '') + 'xyz'[nearest]
