"""What the learner tells the planner."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class MapParameters:
    """The published grids, and the map that is kept."""

    resolution: float = parameter(0.2, 'Side of a cell.', unit='m', limits=(0.05, 2))
    size: float = parameter(30.0, 'Side of the window around the robot.', unit='m', limits=(4, 100))
    lifetime: float = parameter(120.0, 'A cell unseen for this long is unknown again.', unit='s', limits=(1, 86400))
    slip_lifetime: float = parameter(
        28800.0,
        'Ground where a robot slipped is slippery for this much running time, and then unknown.',
        unit='s',
        limits=(1, 2_592_000),
    )
    grip_lifetime: float = parameter(
        3600.0, 'Ground where this robot turned and gripped stays firm for this long.', unit='s', limits=(1, 2_592_000)
    )
    memory: float = parameter(32.0, 'Limit of a kept map, past which its oldest parts go.', unit='MB', limits=(1, 128))
    marks_file: str = parameter('', 'GeoJSON polygons of ground that is to count as slippery, read at each start.')
    slip_cost: int = parameter(
        90, 'Cost mask on ground that is sure to slip; 100 is lethal.', limits=(0, 100), live=True
    )
    unfamiliar_cost: int = parameter(
        0,
        'Cost mask on ground that is seen but unknown. Above 0 a new robot turns from what it sees, and DWB may stall.',
        limits=(0, 100),
        live=True,
    )
    slip_speed: int = parameter(30, 'Speed limit on ground that is sure to slip.', unit='%', limits=(1, 100), live=True)
    unfamiliar_speed: int = parameter(
        50, 'Speed limit on ground that is seen but unknown.', unit='%', limits=(1, 100), live=True
    )
    speed_margin: float = parameter(
        1.4,
        'A speed limit starts this far ahead of its ground; the default lets an A200 brake from 1 m/s.',
        unit='m',
        limits=(0, 5),
        live=True,
    )
