"""The arguments of each launch file."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class HuskyArguments:
    """The nodes of one robot."""

    namespace: str = parameter('', "The robot's namespace, such as a200_0001.")
    params_file: str = parameter('', 'A parameter file; see config/d4l.yaml.')
    team_file: str = parameter('', 'The team file; see config/team.yaml. Without one the robot learns alone.')
    site: str = parameter('', 'Names the place. Each site has its own checkpoints, and robots learn only within one.')
    model: str = parameter('', 'A model.npz to start from when the site has no checkpoint yet.')
    record: bool = parameter(False, 'Record all that `d4l replay` needs.')
    nav2: bool = parameter(False, "Start Nav2's filter info servers for the masks.")
    use_sim_time: bool = parameter(False, 'Follow /clock.')


@dataclass(frozen=True)
class SandboxArguments:
    """What simulations and replays share."""

    params_file: str = parameter('', 'A parameter file; see config/d4l.yaml.')
    model: str = parameter('', 'A model.npz to start from.')
    out: str = parameter('', 'A new or empty folder for the models; a temporary one by default.')
    speed: float = parameter(1.0, 'Times real time.', limits=(0.01, 100))
    rviz: bool = parameter(False, 'Watch in rviz.')
    domain: int = parameter(77, 'The private ROS domain; the next one if this is yours.', limits=(1, 100))


@dataclass(frozen=True)
class SimArguments(SandboxArguments):
    """A simulated team."""

    robots: int = parameter(3, 'How many.', limits=(1, 10))
    duration: float = parameter(0.0, 'Simulated seconds; 0 runs until Ctrl-C.', limits=(0, 86400))
    seed: int = parameter(0, 'Of the world and the routes.', limits=(0, 2**31))
    textures: str = parameter('', 'A folder of ground photographs, as for `d4l simulate`.')


@dataclass(frozen=True)
class ReplayArguments(SandboxArguments):
    """`ros2 bag play` into the nodes."""

    bag: str = parameter('', 'A ROS 2 bag of one robot or several. Required.')


@dataclass(frozen=True)
class MonitorArguments:
    """rviz on one robot or a team."""

    namespace: str = parameter('', "A robot's namespace, or several with commas between them.")
    team_file: str = parameter('', 'Watch the robots in this file, placed by its start poses.')
    rviz: bool = parameter(True, 'With false, only publish the team view under /monitor, for another viewer.')
