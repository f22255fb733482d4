"""The tracker's two jobs."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class TractionParameters:
    """How the robot's answer to commands is tracked."""

    horizon: float = parameter(1.0, 'How far ahead the yaw rate is forecast.', unit='s', limits=(0.1, 5))
    use_map: bool = parameter(True, 'Expect a change of ground where the slip map shows one.')


@dataclass(frozen=True)
class SceneParameters:
    """How the ground ahead is tracked."""

    enabled: bool = parameter(True, 'Track the ground in view. Without it the tracker takes no images.')
    resolution: float = parameter(0.05, 'Side of a cell of the top-down view.', unit='m', limits=(0.01, 0.5))
    fraction: float = parameter(1.0, 'Share of the cells, drawn anew, that each image shows.', limits=(0.01, 1))
    min_contrast: float = parameter(
        30.0,
        'The weakest anomaly. The threshold rises above this where the view is hard to predict.',
        unit='grey levels',
        limits=(1, 255),
    )
