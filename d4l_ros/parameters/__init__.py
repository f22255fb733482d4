"""Every parameter, defined once. ROS declarations, checks and the reference page come from here."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import Definition, override, walk
from d4l_ros.parameters.inputs import TopicParameters
from d4l_ros.parameters.labels import LabelParameters
from d4l_ros.parameters.learner import LearningParameters, ModelParameters
from d4l_ros.parameters.map import MapParameters
from d4l_ros.parameters.node import NodeParameters
from d4l_ros.parameters.radio import RadioParameters, SimulatedLinkParameters
from d4l_ros.parameters.robot import CameraParameters, DriveParameters, ImuParameters
from d4l_ros.parameters.tracker import SceneParameters, TractionParameters

__all__ = ['Definition', 'Parameters', 'override', 'walk']


@dataclass(frozen=True)
class Parameters:
    topics: TopicParameters = TopicParameters()
    drive: DriveParameters = DriveParameters()
    camera: CameraParameters = CameraParameters()
    imu: ImuParameters = ImuParameters()
    labels: LabelParameters = LabelParameters()
    model: ModelParameters = ModelParameters()
    learning: LearningParameters = LearningParameters()
    map: MapParameters = MapParameters()
    traction: TractionParameters = TractionParameters()
    scene: SceneParameters = SceneParameters()
    radio: RadioParameters = RadioParameters()
    simulated_link: SimulatedLinkParameters = SimulatedLinkParameters()
    node: NodeParameters = NodeParameters()
