"""What the command, the node and the launch files agree on. Cheap to import."""

from __future__ import annotations

from d4l_ros.parameters import Definition
from d4l_ros.values import MAX_TEAM_SIZE

MAX_SECONDS = 86_400
MAX_SEED = 2**32 - 1
SETTINGS = {
    'robots': Definition(3, 'Size of the team.', limits=(1, MAX_TEAM_SIZE)),
    'seed': Definition(0, 'Picks the fields, the routes and the noise.', limits=(0, MAX_SEED)),
    'textures': Definition('', "A folder of top-down photographs of ground, instead of scikit-image's."),
    'speed': Definition(0.0, 'Publish /clock, this many times faster than real time; 0 uses none.', limits=(0, 10)),
    'duration': Definition(0.0, 'Exit after this much driving; 0 drives for ever.', unit='s', limits=(0, MAX_SECONDS)),
    'commands': Definition(
        'none',
        "Obey this type of message on each robot's cmd_vel, on the mission's site.",
        choices=('none', 'Twist', 'TwistStamped'),
    ),
    'wait_for_learners': Definition(False, "Start driving only once every robot's camera has a subscriber."),
}


def robot_names(n_robots: int) -> list[str]:
    return [f'a200_{number:04d}' for number in range(1, n_robots + 1)]
