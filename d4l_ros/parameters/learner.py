"""What the learner takes for slip, how it learns, and what it tells the planner."""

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


@dataclass(frozen=True)
class ModelParameters:
    """The model's shape. Robots learn together only if these are equal."""

    site: str = parameter('default', "Names the place, and the checkpoint's folder.")
    features: str = parameter(
        'all',
        'Sparse codes of grey texture, colour and contrast, or both.',
        choices=('all', 'codes', 'appearance'),
    )
    atoms: int = parameter(32, 'Size of the dictionary.', limits=(4, 128))
    pooling: str = parameter(
        'absolute', "How a patch's nine codes are averaged; the slides use signed.", choices=('absolute', 'signed')
    )


@dataclass(frozen=True)
class LearningParameters:
    """How the model learns. On a slow radio the steps shrink by themselves."""

    steps_per_second: float = parameter(20.0, 'Gradient steps.', unit='Hz', limits=(1, 200))
    batch: int = parameter(16, 'Patches in a step.', limits=(2, 512))
    regressor_step: float = parameter(0.25, 'First step size of the regressor.', limits=(0.0001, 2))
    dictionary_step: float = parameter(0.05, 'First step size of the dictionary; 0 freezes it.', limits=(0, 2))
    memory: int = parameter(2000, 'Patches remembered for each class.', limits=(16, 20000))
    brightness_jitter: float = parameter(
        0.2, "Deviation of a training patch's random log gain, for changing exposure.", limits=(0, 1)
    )
    colour_jitter: float = parameter(0.05, 'The same for each channel, for cameras that disagree.', limits=(0, 1))


@dataclass(frozen=True)
class MapParameters:
    """The published grids."""

    resolution: float = parameter(0.2, 'Side of a cell.', unit='m', limits=(0.05, 2))
    size: float = parameter(30.0, 'Side of the window around the robot.', unit='m', limits=(4, 100))
    lifetime: float = parameter(120.0, 'A cell unseen for this long is unknown again.', unit='s', limits=(1, 86400))
    slip_cost: int = parameter(90, 'Cost mask on ground that is sure to slip; 100 is lethal.', limits=(0, 100))
    unfamiliar_cost: int = parameter(50, 'Cost mask on ground that is seen but unknown.', limits=(0, 100))
    slip_speed: int = parameter(30, 'Speed limit on ground that is sure to slip.', unit='%', limits=(1, 100))
    unfamiliar_speed: int = parameter(50, 'Speed limit on ground that is seen but unknown.', unit='%', limits=(1, 100))
    speed_margin: float = parameter(
        0.6, 'A speed limit starts this far ahead of its ground, to brake in time.', unit='m', limits=(0, 5)
    )
