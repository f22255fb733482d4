"""What the learner takes for slip, how it learns, and what it tells the planner."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class LabelParameters:
    """What counts as slip."""

    gamma: float = parameter(0.12, 'A larger yaw-rate error is slip.', unit='rad/s', limits=(0.005, 5))
    min_yaw_rate: float = parameter(0.2, 'Gentler turns give no label.', unit='rad/s', limits=(0.01, 5))
    rule: str = parameter(
        'hindsight',
        'Label the earlier images that showed the spot, or the current image as the slides do.',
        choices=('hindsight', 'instant'),
    )


@dataclass(frozen=True)
class ModelParameters:
    """The model's shape. Robots learn together only if these are equal."""

    site: str = parameter('default', "Names the place, and the checkpoint's folder.")


@dataclass(frozen=True)
class MapParameters:
    """The published grids."""

    resolution: float = parameter(0.2, 'Side of a cell.', unit='m', limits=(0.05, 2))
    size: float = parameter(30.0, 'Side of the window around the robot.', unit='m', limits=(4, 100))
    lifetime: float = parameter(120.0, 'A cell unseen for this long is unknown again.', unit='s', limits=(1, 86400))
