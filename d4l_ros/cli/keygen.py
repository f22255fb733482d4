"""`d4l keygen`: make a team key."""

import argparse
from pathlib import Path

from d4l_ros.files.key_file import DEFAULT_NAME, create_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('file', type=Path, metavar='FILE', help='where to write the key; never overwritten')


def run(arguments: argparse.Namespace) -> int:
    create_key(arguments.file)
    print(f'Wrote {arguments.file}. Keep it secret, and copy it to every robot as {DEFAULT_NAME} beside the team file.')
    return 0
