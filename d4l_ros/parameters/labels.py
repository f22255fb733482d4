"""What the robot takes for slip."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class LabelParameters:
    """What counts as slip."""

    gamma: float = parameter(0.12, 'A larger yaw-rate error is slip.', unit='rad/s', limits=(0.005, 5))
    min_yaw_rate: float = parameter(0.15, 'Gentler turns give no label.', unit='rad/s', limits=(0.01, 5))
    rule: str = parameter(
        'hindsight',
        'Label the earlier images that showed the spot, or the current image as the slides do.',
        choices=('hindsight', 'instant'),
    )
