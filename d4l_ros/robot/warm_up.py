"""Loads or compiles the numba kernels before the first image needs them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numba.core import event

from d4l_ros.learning.model import GRIP
from d4l_ros.mapping.patches import gaussian_blend
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import PATCH


def compile_kernels(announce: Callable[[], None]) -> None:
    """Make the first image as quick as the rest. `announce` is called if that takes compiling, not only loading."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener('numba:compile', Listener()):
        robot = Robot('', Parameters())
        patches = np.full((2, PATCH, PATCH, 3), 100, np.uint8)
        for _ in range(20):  # enough for evidence, so that it is rehearsed and consulted
            robot.teach(patches, GRIP)
        robot.step()
        robot.model.predict(patches, gaussian_blend(np.eye(2)))
