"""What only the live nodes need."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class NodeParameters:
    """Files and rates of the live nodes."""

    team_file: str = parameter('', 'The team file. Without one the robot learns alone.')
