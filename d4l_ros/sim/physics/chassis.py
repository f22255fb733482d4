"""A Husky A200 as a rigid body in MuJoCo, on four tyres with Coulomb friction.

Each tyre rolls on a plane of its own, which is kept tangent to the relief under it and has that ground's friction.
So the land has no edge, and a step costs four contacts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.chassis import GRAVITY, HALF_TRACK, WHEELS, Chassis, Drivetrain, current
from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.physics.landscape import Landscape
from d4l_ros.sim.physics.relief import surface
from d4l_ros.values import Array

try:
    import mujoco
except ImportError:
    raise InputError('Rigid-body physics needs MuJoCo; install it with `pip install mujoco`.') from None

RADIUS = 0.1651  # m, at which a wheel rolls
SAG = 0.01  # m that a loaded tyre gives; MuJoCo puts the contact halfway
BODY_MASS, WHEEL_MASS = 46.0, 2.6  # kg
MAX_STEP = 0.004  # s
SETTLING_TIME = 1.5  # s before the drive, for the body to come to rest on its tyres
AMPERES_PER_TORQUE = 0.29  # per N·m of one side, so that turns on ice and on firm ground draw what a real A200's do
# MuJoCo's ground is hard. Ground that leaves no grip at all is given this much resistance, and other ground its share.
PLOUGHING_TORQUE = 70.0  # N·m against turning
PLOUGHING_FORCE = 130.0  # N against rolling

SIDES = np.sign(WHEELS[1])  # 1 for the wheels on the left
YAW = 5  # among the degrees of freedom, of which the body has the first six and the wheels the rest


class RigidChassis(Chassis):
    """`origin` (3,) is the point under the body's middle, level with the tyres' bottoms; `axes` (3, 3) its columns."""

    def __init__(self, drive: Drivetrain, pose: Pose, rng: np.random.Generator, land: Landscape) -> None:
        super().__init__(drive, pose, rng)
        self._model = mujoco.MjModel.from_xml_string(_description())
        self._data = data = mujoco.MjData(self._model)
        self._heights = land.heights
        highest = max(surface(land.heights, x, y)[0] for x, y in zip(*pose.place(*WHEELS), strict=True))
        data.qpos[:7] = pose.x, pose.y, highest, math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2)
        mujoco.mj_kinematics(self._model, data)
        self.origin, self.axes = data.xpos[1], data.xmat[1].reshape(3, 3)  # views, which MuJoCo keeps current
        for _ in range(round(SETTLING_TIME / 0.02)):
            self._move(0.02, land.grounds_at(*pose.place(*WHEELS)), 0.0, 0.0)

    def _move(self, dt: float, grounds: Sequence[Ground], speed: float, yaw_rate: float) -> None:
        model, data = self._model, self._data
        self._lay_ground(grounds)
        data.ctrl[:] = np.tile((speed - SIDES * HALF_TRACK * yaw_rate) / RADIUS, 2)
        steps = math.ceil(dt / MAX_STEP)
        model.opt.timestep = dt / steps
        before = data.qvel[:3].copy()
        mujoco.mj_step(model, data, steps)
        mujoco.mj_kinematics(model, data)

        axes, velocity = self.axes, data.qvel[:3]
        self.pose = Pose(float(self.origin[0]), float(self.origin[1]), math.atan2(axes[1, 0], axes[0, 0]))
        self.speed, self.yaw_rate = float(velocity @ axes[:, 0]), float(data.qvel[YAW])
        self.rates = tuple(data.qvel[3:6].tolist())
        self.specific_force = tuple((((velocity - before) / dt + (0, 0, GRAVITY)) @ axes).tolist())

        left, right = _by_side(data.qvel[6:] * (RADIUS / 2))
        self.wheel_speed, self.wheel_yaw_rate = (left + right) / 2, (right - left) / (2 * HALF_TRACK)
        left_load, right_load = _by_side(data.qfrc_actuator[6:] * AMPERES_PER_TORQUE)
        self.currents = current(left, left_load), current(right, right_load)

    def _lay_ground(self, grounds: Sequence[Ground]) -> None:
        model, data = self._model, self._data
        hubs = data.xpos[2:6]
        for wheel, (x, y, _) in enumerate(hubs.tolist()):
            height, slope_x, slope_y = surface(self._heights, x, y)
            data.mocap_pos[wheel] = x, y, height
            # The shortest rotation from straight up to the normal. MuJoCo normalises it.
            data.mocap_quat[wheel] = 1 + math.hypot(1, slope_x, slope_y), slope_y, -slope_x, 0
        model.pair_friction[:, :2] = [[ground.friction] for ground in grounds]
        softness = 1 - sum(ground.grip for ground in grounds) / 4
        model.dof_frictionloss[YAW] = softness * PLOUGHING_TORQUE
        data.xfrc_applied[1, :3] = -softness * PLOUGHING_FORCE * math.tanh(self.speed / 0.1) * self.axes[:, 0]


def _by_side(of_wheels: Array) -> tuple[float, float]:
    """The sums of the left and of the right."""
    front_left, front_right, rear_left, rear_right = of_wheels.tolist()
    return front_left + rear_left, front_right + rear_right


def _description() -> str:
    """In MJCF. Each wheel has a PI controller of its speed, so the two of a side turn together as if belted."""

    def for_each_wheel(element: str) -> str:
        return ''.join(element.format(n=n, x=x, y=y) for n, (x, y) in enumerate(zip(*WHEELS, strict=True)))

    wheels = for_each_wheel(
        f'<body pos="{{x}} {{y}} {RADIUS - SAG / 2}"><joint name="axle{{n}}" axis="0 1 0" armature="0.2"/>'
        f'<geom name="tyre{{n}}" size="{RADIUS + SAG / 2}" mass="{WHEEL_MASS}"/></body>'
    )
    planes = for_each_wheel('<body mocap="true"><geom name="ground{n}" type="plane" size="1 1 1"/></body>')
    # As soft as air-filled tyres. With MuJoCo's default contact, a sliding wheel hops.
    contacts = for_each_wheel('<pair geom1="ground{n}" geom2="tyre{n}" solref=".03 1" solimp="0 .95 .02"/>')
    proportional = for_each_wheel('<velocity joint="axle{n}" kv="50"/>')
    integral = for_each_wheel('<intvelocity joint="axle{n}" kp="500" actrange="-1e9 1e9"/>')
    return f"""
        <mujoco>
          <option cone="elliptic" impratio="2.5" integrator="implicitfast" gravity="0 0 -{GRAVITY}"/>
          <default><geom contype="0" conaffinity="0"/></default>
          <worldbody>
            <body><freejoint/><geom type="box" size=".45 .25 .12" pos="0 0 .25" mass="{BODY_MASS}"/>{wheels}</body>
            {planes}
          </worldbody>
          <contact>{contacts}</contact>
          <actuator>{proportional}{integral}</actuator>
        </mujoco>"""
