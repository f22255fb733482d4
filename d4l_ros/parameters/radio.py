"""This robot's end of the radio, and the link that replays simulate."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter

MIN_BYTES_PER_SECOND = 10


def _outage_flaw(numbers: tuple[float, ...]) -> str:
    outages = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    if any(not robot.is_integer() or end <= start for robot, start, end in outages):
        return "write a robot's number, a start and a later end for each outage"
    return ''


@dataclass(frozen=True)
class RadioParameters:
    """This robot's end of the radio. What the whole team shares is in the team file."""

    port: str = parameter('', "The XBee's serial port, best named under `/dev/serial/by-id`.")
    baud_rate: int = parameter(115200, "The XBee's `BD` setting.", unit='baud', limits=(1200, 921600))
    key_file: str = parameter('', 'The key from `d4l keygen`; if empty, `team.key` beside the team file.')
    unauthenticated: bool = parameter(False, 'Run without a key, so that anyone in range can alter the model.')


@dataclass(frozen=True)
class SimulatedLinkParameters:
    """The link of `d4l replay --radio zigbee`."""

    bytes_per_second: float = parameter(
        0.0,
        "What the channel carries, and the team's budget if there is no team file; "
        '0 carries the whole budget, by default 2,000.',
        unit='B/s',
        limits=(0, 1e7),
        flaw=lambda rate: f'write 0, or at least {MIN_BYTES_PER_SECOND}' if 0 < rate < MIN_BYTES_PER_SECOND else '',
    )
    loss: float = parameter(0.2, 'Share of packets that are lost.', limits=(0, 1))
    burst: float = parameter(
        1.0,
        'Mean length of a run of losses between two robots; 1 loses packets independently.',
        unit='packets',
        limits=(1, 10000),
    )
    delay: float = parameter(0.03, 'Shortest time in flight.', unit='s', limits=(0, 60))
    jitter: float = parameter(0.04, 'Longest extra time in flight, which reorders packets.', unit='s', limits=(0, 60))
    duplicates: float = parameter(0.0, 'Share of delivered packets that arrive twice.', limits=(0, 1))
    outages: tuple[float, ...] = parameter(
        (),
        'Who is cut off, and when: the robot (1 is the first by name, 0 is everyone), start, end.',
        unit='s since the start',
        limits=(0, 1e7),
        group_of=3,
        max_length=96,
        flaw=_outage_flaw,
    )
