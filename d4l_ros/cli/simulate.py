"""`d4l simulate`: write a simulated team's bags."""

from __future__ import annotations

import argparse
from pathlib import Path

from d4l_ros.errors import UsageError
from d4l_ros.offline.simulate import SURVEY, TRUTH, record, survey_seconds
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.grounds import SLIPPERY_WORDS, SLIPS, Ground, drawn, load_grounds, sample_grounds, with_slips
from d4l_ros.sim.robot import Ammeter, Gyro, Husky
from d4l_ros.sim.routes import ROUTES
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.settings import MAX_SECONDS, MAX_SEED
from d4l_ros.values import MAX_TEAM_SIZE

LIMITS = {'robots': (1, MAX_TEAM_SIZE), 'seconds': (1, MAX_SECONDS), 'seed': (0, MAX_SEED), 'hills': (0, 10)}
HILLS = 3.0  # degrees
PHYSICS_CAMERA = Camera(rate=5.0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='where to write the bags')
    parser.add_argument('--robots', type=int, default=3, metavar='N', help='size of the team (default: 3)')
    parser.add_argument('--seconds', type=float, default=120.0, metavar='S', help='length of each drive (default: 120)')
    parser.add_argument('--seed', type=int, default=0, metavar='N', help='picks the fields and routes (default: 0)')
    parser.add_argument(
        '--textures', type=Path, metavar='DIR', help="top-down photographs of ground, instead of scikit-image's"
    )
    parser.add_argument(
        '--slippery',
        nargs='+',
        default=(),
        metavar='NAME',
        help=f'the slippery photographs (default: those whose names have one of the words {", ".join(SLIPPERY_WORDS)})',
    )
    parser.add_argument('--grounds', type=int, metavar='N', help='use only so many photographs, drawn by the seed')
    parser.add_argument(
        '--slip', nargs='+', choices=SLIPS, help='how the slippery grounds behave, in turn (default: by their names)'
    )
    parser.add_argument('--route', choices=ROUTES, default='weave', help='how the robots drive (default: weave)')
    parser.add_argument(
        '--without', nargs='+', choices=('imu', 'currents', 'depth'), default=(), help='sensors to leave out'
    )
    parser.add_argument('--gps', action='store_true', help='add a GPS, with 0.5 m of noise')
    physics = parser.add_argument_group('physics')
    physics.add_argument('--physics', action='store_true', help='drive rigid bodies in MuJoCo, and record depth too')
    physics.add_argument(
        '--hills', type=float, metavar='DEGREES', help=f'how steep the land is; 0 is level (default: {HILLS:g})'
    )
    physics.add_argument('--trees', action='store_true', help='add trees, rocks, and a low sun that casts shadows')


def run(arguments: argparse.Namespace) -> int:
    for name, (low, high) in LIMITS.items():
        if (value := getattr(arguments, name)) is not None and not low <= value <= high:
            raise UsageError(f'--{name} is {value}; keep it between {low} and {high}.')
    if arguments.slippery and not arguments.textures:
        raise UsageError('--slippery picks among your own photographs; name their folder with --textures.')
    if not arguments.physics and (arguments.trees or arguments.hills is not None):
        raise UsageError(f'{"--trees" if arguments.trees else "--hills"} needs rigid bodies; add --physics.')
    scenario = _scenario(arguments)
    record(scenario, arguments.seconds, arguments.out)
    for name in scenario.names:
        print(f'{arguments.out / name}: {scenario.describe(name)}')
    print(f'{arguments.out / SURVEY}: all of them, for testing; the true ground is in {arguments.out / TRUTH}')
    return 0


def _scenario(arguments: argparse.Namespace) -> Scenario:
    grounds = _grounds(arguments)
    husky = Husky(
        camera=PHYSICS_CAMERA if arguments.physics else Camera(),
        gyro=None if 'imu' in arguments.without else Gyro(),
        ammeter=None if 'currents' in arguments.without else Ammeter(),
        gps=Gps() if arguments.gps else None,
        depth=arguments.physics and 'depth' not in arguments.without,
    )
    options = {'seed': arguments.seed, 'grounds': grounds, 'husky': husky, 'route': ROUTES[arguments.route]}
    if not arguments.physics:
        return Scenario(arguments.robots, **options)
    from d4l_ros.sim.physics.scenario import PhysicalScenario  # MuJoCo is an extra

    hills = HILLS if arguments.hills is None else arguments.hills
    wooded_seconds = max(arguments.seconds, survey_seconds(len(grounds))) if arguments.trees else 0.0
    return PhysicalScenario(arguments.robots, hills=hills, wooded_seconds=wooded_seconds, **options)


def _grounds(arguments: argparse.Namespace) -> tuple[Ground, ...]:
    grounds = load_grounds(arguments.textures, arguments.slippery) if arguments.textures else sample_grounds()
    if arguments.grounds is not None:
        grounds = drawn(grounds, arguments.grounds, arguments.seed)
    return with_slips(grounds, arguments.slip) if arguments.slip else grounds
