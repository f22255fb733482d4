"""The team's key: 64 hexadecimal digits in a file that only its owner can read."""

from __future__ import annotations

import os
import re
import secrets
from pathlib import Path

from d4l_ros.errors import InputError
from d4l_ros.files.draft import drafting
from d4l_ros.parameters.radio import RadioParameters

KEY_BYTES = 32
DEFAULT_NAME = 'team.key'
_MAX_CHARACTERS = 1024


def create_key(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f'{path} exists and may be a key in use; delete it first, or choose another name.')
    with drafting(path.parent) as draft:
        (draft / path.name).touch(0o600)
        (draft / path.name).write_text(f'{secrets.token_hex(KEY_BYTES)}\n', encoding='ascii')


def load_key(path: Path) -> bytes:
    try:
        with path.open(encoding='utf-8-sig', errors='replace') as file:
            text = file.read(_MAX_CHARACTERS).strip()
    except OSError as error:
        raise InputError(
            f'Cannot read the team key {path} ({error.strerror}); make one with `d4l keygen` and copy it to every '
            'robot, or set radio.unauthenticated to true.'
        ) from None
    if not re.fullmatch(f'[0-9a-fA-F]{{{2 * KEY_BYTES}}}', text):
        raise InputError(f'{path} is not a team key; copy it again, or make a new one with `d4l keygen`.')
    return bytes.fromhex(text)


def team_key(parameters: RadioParameters, team_file: Path) -> bytes:
    """The key for a real link. It is empty only if the user said so."""
    if not parameters.unauthenticated:
        return load_key(
            Path(parameters.key_file).expanduser() if parameters.key_file else team_file.parent / DEFAULT_NAME
        )
    if parameters.key_file:
        raise InputError('Both radio.key_file and radio.unauthenticated are set; remove one of them.')
    return b''
