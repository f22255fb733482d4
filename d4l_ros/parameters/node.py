"""What only the live nodes need."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class NodeParameters:
    """Files and rates of the live nodes."""

    robot: str = parameter('', "This robot's name in the team file; its namespace if empty.")
    team_file: str = parameter('', 'The team file. Without one the robot learns alone.')
    model_file: str = parameter('', 'A `model.npz` to start from when the site has no checkpoint yet.')
    checkpoint_folder: str = parameter('', 'Holds a folder for each site and robot; `~/.ros/d4l` if empty.')
    checkpoint_period: float = parameter(60.0, 'Time between checkpoints.', unit='s', limits=(0.1, 86400))
    map_rate: float = parameter(2.0, 'Of `slip/map` and `slip/confidence`.', unit='Hz', limits=(0.01, 10))
    mask_rate: float = parameter(
        0.5, "Of Nav2's masks, at most; Nav2 logs a warning for each.", unit='Hz', limits=(0.01, 10)
    )
    compressed_overlay_rate: float = parameter(2.0, 'Of the overlay meant for Wi-Fi.', unit='Hz', limits=(0.01, 60))
    log_period: float = parameter(10.0, 'Time between status lines in the log.', unit='s', limits=(1, 86400))
    recording_folder: str = parameter('~/d4l-bags', 'Where `record:=true` makes a bag at each start.')
    recorded_image_rate: float = parameter(10.0, 'Of the images that `record:=true` keeps.', unit='Hz', limits=(1, 120))

    def robot_name(self, namespace: str) -> str:
        return self.robot or namespace.strip('/') or 'robot'

    def checkpoint_root(self, environment: Mapping[str, str]) -> Path:
        return Path(self.checkpoint_folder or Path(environment.get('ROS_HOME') or '~/.ros', 'd4l')).expanduser()
