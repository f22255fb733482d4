"""Every parameter, defined once. ROS declarations, checks and the reference page come from here."""

from dataclasses import dataclass

from d4l_ros.errors import InputError
from d4l_ros.parameters.definition import Definition, override, walk
from d4l_ros.parameters.inputs import TopicParameters
from d4l_ros.parameters.labels import LabelParameters
from d4l_ros.parameters.learner import LearningParameters, ModelParameters
from d4l_ros.parameters.map import MapParameters
from d4l_ros.parameters.node import NodeParameters
from d4l_ros.parameters.radio import RadioParameters, SimulatedLinkParameters
from d4l_ros.parameters.robot import CameraParameters, DriveParameters, GpsParameters, ImuParameters
from d4l_ros.parameters.tracker import SceneParameters, TractionParameters

__all__ = ['Definition', 'Parameters', 'override', 'walk']


@dataclass(frozen=True)
class Parameters:
    topics: TopicParameters = TopicParameters()
    drive: DriveParameters = DriveParameters()
    camera: CameraParameters = CameraParameters()
    imu: ImuParameters = ImuParameters()
    gps: GpsParameters = GpsParameters()
    labels: LabelParameters = LabelParameters()
    model: ModelParameters = ModelParameters()
    learning: LearningParameters = LearningParameters()
    map: MapParameters = MapParameters()
    traction: TractionParameters = TractionParameters()
    scene: SceneParameters = SceneParameters()
    radio: RadioParameters = RadioParameters()
    simulated_link: SimulatedLinkParameters = SimulatedLinkParameters()
    node: NodeParameters = NodeParameters()

    def __post_init__(self) -> None:
        if self.learning.exchange == 'evidence' and self.model.features == 'codes':
            raise InputError(
                'Evidence cannot teach a model whose model.features is codes; set learning.exchange to both or weights.'
            )

    def cautions(self) -> list[str]:
        """A sentence for each combination that turns something off, which may or may not be meant."""
        labels, costs, sentences = self.labels, self.map, []
        if labels.min_yaw_rate > self.drive.max_yaw_rate:
            sentences.append('labels.min_yaw_rate is above drive.max_yaw_rate, so no turn gives a label; lower it.')
        if labels.gamma >= self.drive.max_yaw_rate * self.drive.turning_gain:
            sentences.append('labels.gamma is above the fastest turn, so a robot that cannot turn grips; lower it.')
        if costs.slip_cost < costs.unfamiliar_cost:
            sentences.append('map.slip_cost is below map.unfamiliar_cost, so slippery ground is preferred; raise it.')
        if costs.slip_speed > costs.unfamiliar_speed:
            sentences.append('map.slip_speed is above map.unfamiliar_speed, so slip is driven faster; lower it.')
        return sentences
