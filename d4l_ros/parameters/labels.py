"""What the robot takes for slip."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class LabelParameters:
    """What counts as slip. `d4l label` shows each threshold against a drive."""

    enabled: bool = parameter(True, 'With false the robot labels nothing, and learns only from its team.')
    gamma: float = parameter(0.12, 'A larger yaw-rate error is slip.', unit='rad/s', limits=(0.005, 5), live=True)
    min_yaw_rate: float = parameter(
        0.15, 'Gentler turns show no yaw error; the effort needs half of it.', unit='rad/s', limits=(0.01, 5), live=True
    )
    firm_effort: float = parameter(
        0.0,
        "The busier side's effort in a steady turn on firm ground, as `d4l check` measures it. "
        'With 0, an A200 is taken to draw 9.3 A and other robots feel no ice.',
        unit='A, or as the joints report',
        limits=(0, 1e6),
        live=True,
    )
    min_effort: float = parameter(
        0.56, 'A steady turn on a smaller share of that is slip; grip takes a fifth more.', limits=(0.2, 0.8), live=True
    )
    max_wheelspin: float = parameter(
        0.3, "Losing a larger share of the wheels' speed is slip.", limits=(0.05, 1), live=True
    )
    ice_possible: bool = parameter(
        True,
        'With false, for a site without ice, any turn without slip proves firm ground.',
        live=True,
    )
    use_camera: bool = parameter(True, "Measure the robot's motion in its images.")
    rule: str = parameter(
        'hindsight',
        'Label the earlier images that showed the spot, or the current image as the slides do.',
        choices=('hindsight', 'instant'),
    )
