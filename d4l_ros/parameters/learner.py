"""The shape of the model, and how it learns."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class ModelParameters:
    """The model's shape. Robots learn together only if these are equal."""

    site: str = parameter('default', "Names the place, and the checkpoint's folder.")
    features: str = parameter(
        'statistics',
        'Sparse codes of colour and contrast, beside those themselves; or else codes of grey pixels with colour and '
        'contrast (all), without them (codes), or no codes (appearance).',
        choices=('statistics', 'all', 'codes', 'appearance'),
    )
    atoms: int = parameter(32, 'Size of the dictionary.', limits=(4, 128))
    pooling: str = parameter(
        'absolute',
        "How a patch's nine codes of pixels are averaged; the slides use signed.",
        choices=('absolute', 'signed'),
    )


@dataclass(frozen=True)
class LearningParameters:
    """How the model learns. On a slow radio the steps shrink by themselves."""

    steps_per_second: float = parameter(20.0, 'Gradient steps.', unit='Hz', limits=(1, 200))
    batch: int = parameter(16, 'Remembered patches in a step, beside as many prototypes.', limits=(2, 512))
    regressor_step: float = parameter(0.25, 'First step size of the regressor.', limits=(0.0001, 2))
    dictionary_step: float = parameter(0.05, 'First step size of the dictionary; 0 freezes it.', limits=(0, 2))
    exchange: str = parameter(
        'both',
        "What goes to the neighbours: D4L's weights and multipliers, the evidence, or both. The others are for study.",
        choices=('both', 'weights', 'evidence'),
    )
    memory: int = parameter(2000, 'Patches remembered for each class.', limits=(16, 20000))
    brightness_jitter: float = parameter(
        0.2, "Deviation of a training patch's random log gain, for changing exposure.", limits=(0, 1)
    )
    colour_jitter: float = parameter(0.05, 'The same for each channel, for cameras that disagree.', limits=(0, 1))
    daylight: float = parameter(
        0.5,
        'Share of training patches that are put in sun or shade, if model.features is statistics.',
        limits=(0, 1),
    )
