"""A sound robot's readings as they would have been with one input wrong, and the finding that names it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.values import SECOND, Calibration, Command, Image, Imu, Odometry, Transform


def each(kind, change):
    return lambda readings: [change(reading) if isinstance(reading, kind) else reading for reading in readings]


def both(first, second):
    return lambda readings: second(first(readings))


def scaled(kind, **factors):
    return each(kind, lambda one: replace(one, **{name: k * getattr(one, name) for name, k in factors.items()}))


def gyro(factor):
    return each(Imu, lambda imu: replace(imu, rates=tuple(factor * rate for rate in imu.rates)))


def images(change):
    return each(Image, lambda image: replace(image, pixels=np.ascontiguousarray(change(image.pixels))))


def mount(*, pitch=0.0, yaw=0.0, raised=0.0):
    """The transform from the base to the camera says so many degrees more, and so many metres higher."""

    def change(transform):
        if not (transform.parent == 'base_link' and ('cam' in transform.child or 'optical' in transform.child)):
            return transform
        rotation = Rotation.from_euler('yz', (pitch, yaw), degrees=True) * Rotation.from_quat(transform.rotation)
        x, y, z = transform.translation
        return replace(transform, translation=(x, y, z + raised), rotation=tuple(rotation.as_quat().tolist()))

    return each(Transform, change)


def lens_cap(level, noise):
    rng = np.random.default_rng(0)
    return images(lambda pixels: (level + noise * rng.standard_normal(pixels.shape, 'f')).clip(0, 255).astype('u1'))


def jumps(metres):
    return each(Odometry, lambda one: replace(one, x=one.x + metres * (one.stamp_ns // SECOND % 2)))


def _turned(calibration):
    c = calibration
    return replace(c, width=c.height, height=c.width, fx=c.fy, fy=c.fx, cx=c.cy, cy=c.width - 1 - c.cx)


MIRRORED_ODOMETRY = scaled(Odometry, y=-1, yaw=-1, yaw_rate=-1)
FAULTS = {
    'images upside down': ('camera_mount_wrong', images(lambda pixels: pixels[::-1, ::-1])),
    'images on their side': ('camera_mount_wrong', both(images(np.rot90), each(Calibration, _turned))),
    'images mirrored': ('image_mirrored', images(np.fliplr)),
    'images flipped': ('image_mirrored', images(np.flipud)),
    'pitch 12° too steep': ('camera_mount_wrong', mount(pitch=12)),
    'pitch 12° too flat': ('camera_mount_wrong', mount(pitch=-12)),
    'pitch 6° too steep': ('camera_pitch_off', mount(pitch=6)),
    'camera said to face left': ('camera_mount_wrong', mount(yaw=90)),
    'camera said to face back': ('camera_mount_wrong', mount(yaw=180)),
    'camera 0.4 m too high': ('camera_contradicts_wheels', mount(raised=0.4)),
    'camera 0.3 m too low': ('camera_contradicts_wheels', mount(raised=-0.3)),
    'focal length times 1.6': ('calibration_contradicted', scaled(Calibration, fx=1.6, fy=1.6)),
    'focal length times 0.5': ('calibration_contradicted', scaled(Calibration, fx=0.5, fy=0.5)),
    'lens cap': ('blank_images', lens_cap(40, 6)),
    'odometry speed times 1.5': ('odometry_contradicted', scaled(Odometry, x=1.5, y=1.5, speed=1.5)),
    'odometry speed times 0.5': ('odometry_contradicted', scaled(Odometry, x=0.5, y=0.5, speed=0.5)),
    'odometry speed reversed': ('odometry_contradicted', scaled(Odometry, x=-1, y=-1, speed=-1)),
    'odometry turn times 2': ('odometry_contradicted', scaled(Odometry, yaw_rate=2)),
    'odometry turn reversed': ('odometry_contradicted', MIRRORED_ODOMETRY),
    'odometry stands still': ('odometry_contradicted', scaled(Odometry, x=0, y=0, yaw=0, speed=0, yaw_rate=0)),
    'odometry pose times 3': ('odometry_inconsistent', scaled(Odometry, x=3, y=3)),
    'odometry jumps 2 m': ('odometry_jumps', jumps(2)),
    'command turn reversed': ('command_reversed', scaled(Command, yaw_rate=-1)),
    'command speed times 0.4': ('command_not_followed', scaled(Command, speed=0.4)),
    'gyro times 2': ('gyro_scaled', gyro(2)),
    'gyro times 0.5': ('gyro_scaled', gyro(0.5)),
    'gyro reversed': ('gyro_reversed', gyro(-1)),
    'wheels swapped': (
        'wheels_swapped',
        both(scaled(Command, yaw_rate=-1), MIRRORED_ODOMETRY),
    ),
}
