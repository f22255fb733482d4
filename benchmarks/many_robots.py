"""The processor time that reading every robot of one bag takes, by their number."""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / 'test' / 'bags'))
from bag_making import drive, opened, write


def main() -> None:
    print('| Robots | Seconds | ms a robot |')
    for n_robots in map(int, sys.argv[1:] or (3, 10, 40, 160)):
        messages = [message for number in range(n_robots) for message in drive(f'/r{number}', steps=50)]
        with tempfile.TemporaryDirectory() as folder:
            bag = write(Path(folder) / 'team', sorted(messages, key=lambda message: message[0]))
            start = time.process_time()
            n_readings = sum(1 for recording in opened(bag) for _ in recording.readings())
            seconds = time.process_time() - start
        assert n_readings >= len(messages)
        print(f'| {n_robots} | {seconds:.2f} | {1000 * seconds / n_robots:.0f} |')


if __name__ == '__main__':
    main()
