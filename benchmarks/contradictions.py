"""Which finding each wrong input gives on recordings, how soon, and how many labels teach grip before it.

`python benchmarks/contradictions.py BAG… [--seconds 40] [--only WORD]`
"""

from __future__ import annotations

import argparse
import sys
from itertools import takewhile
from pathlib import Path

from d4l_ros.bags.recording import open_recordings
from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.values import SECOND, Imu, Reading, Severity

sys.path.insert(0, str(Path(__file__).parents[1] / 'test'))
from contradicted import FAULTS


def outcome(readings: list[Reading], expected: str) -> str:
    frontend, start_ns = Frontend(Parameters()), readings[0].received_ns
    named_s, n_firm, second = None, 0, 0
    for reading in readings:
        n_firm += sum(bool(one.cue) and one.teaches and not one.slip for one in frontend.receive(reading)[1])
        if named_s is None and second < (second := (reading.received_ns - start_ns) // SECOND):
            named = any(finding.name == expected for finding in frontend.findings(reading.received_ns))
            named_s = second if named else None
    frontend.finish()
    summary = [one.name for one in frontend.findings() if one.severity > Severity.OK]
    others = [name for name in summary if name != expected]
    named = [] if not expected else [f'{named_s} s' if named_s else 'at the end' if expected in summary else 'missed']
    return ', '.join([*named, f'{n_firm} firm', *others])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('bags', nargs='+', type=Path)
    parser.add_argument('--seconds', type=float, default=40)
    parser.add_argument('--only', default='')
    arguments = parser.parse_args()
    drives = []
    for bag in arguments.bags:
        recording = open_recordings([bag], lambda name: Parameters())[0]
        end_ns = recording.start_ns + arguments.seconds * SECOND
        drives.append(list(takewhile(lambda one, end_ns=end_ns: one.received_ns < end_ns, recording.readings())))
    print('| Fault |', ' | '.join(f'{bag.parent.name}/{bag.name}' for bag in arguments.bags), '|')
    for name, (expected, fault) in {'none': ('', list), **FAULTS}.items():
        if any(word in name for word in arguments.only.split(',')):
            needs_gyro = 'gyro' in name or expected == 'wheels_swapped'
            cells = [
                '' if needs_gyro and not any(isinstance(one, Imu) for one in drive) else outcome(fault(drive), expected)
                for drive in drives
            ]
            print(f'| {name} |', ' | '.join(cells), '|', flush=True)


if __name__ == '__main__':
    main()
