"""A healthy robot's readings, as they would have been with a fault."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from d4l_ros.values import Command, Image, Imu, Odometry, Reading

Fault = Callable[[Iterable[Reading]], Iterator[Reading]]


def steering(needed: Callable[[float, float], float]) -> Fault:
    """The robot drives the same path, but its wheels need another yaw rate for it, from its speed and yaw rate."""

    def fault(readings: Iterable[Reading]) -> Iterator[Reading]:
        for reading in readings:
            if isinstance(reading, Command | Odometry):
                yield dataclasses.replace(reading, yaw_rate=needed(reading.speed, reading.yaw_rate))
            else:
                yield reading

    return fault


def _clipped(reading: Reading, limit: float) -> Reading:
    if not isinstance(reading, Imu):
        return reading
    x, y, z = np.clip(reading.rates, -limit, limit).tolist()
    return dataclasses.replace(reading, rates=(x, y, z))


def saturated(readings: Iterable[Reading]) -> Iterator[Reading]:
    return (_clipped(reading, 0.2) for reading in readings)


def stuck(readings: Iterable[Reading]) -> Iterator[Reading]:
    """The wheels turn and the body does not: the gyro feels only noise, and the camera keeps its first view."""
    rng, view = np.random.default_rng(0), None
    for reading in readings:
        if isinstance(reading, Image):
            view = reading.pixels if view is None else view
            noisy = view + rng.integers(-2, 3, view.shape, np.int16)
            yield dataclasses.replace(reading, pixels=noisy.clip(0, 255).astype(np.uint8))
        elif isinstance(reading, Imu):
            x, y, z = rng.normal(0, 0.01, 3).tolist()
            yield dataclasses.replace(reading, rates=(x, y, z))
        else:
            yield reading


FAULTS: dict[str, Fault] = {
    'turning gain 0.55': steering(lambda speed, yaw_rate: yaw_rate / 0.55),
    'turning gain 0.7': steering(lambda speed, yaw_rate: yaw_rate / 0.7),
    'turning gain 0.6, pulling': steering(lambda speed, yaw_rate: yaw_rate / 0.6 - 0.15 * speed),
    'flat tyre': steering(lambda speed, yaw_rate: yaw_rate - 0.25 * speed),  # it veers by 0.25 rad/m
    'saturated gyro': saturated,
    'stuck': stuck,
}
