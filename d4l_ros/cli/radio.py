"""`d4l radio`: examine an XBee and reach the teammates through it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from d4l_ros.errors import InputError
from d4l_ros.files.team_file import load_team
from d4l_ros.links.xbee_settings import FAST_BAUD_RATE, Settings, how_to_meet, misfits, unjoined
from d4l_ros.values import Roster

_MODES = {0: 'transparent', 1: 'API', 2: 'API with escapes'}
_TYPICAL_TEAM = Roster.complete(['first', 'second', 'third'])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('port', metavar='PORT', help="the XBee's serial port, which no bridge may be using")
    parser.add_argument(
        '--team', type=Path, metavar='FILE', help='call the robots of this team file, rather than list whoever answers'
    )


def run(arguments: argparse.Namespace) -> int:
    from d4l_ros.links import xbee_module, xbee_survey  # these need an optional library, and say so

    team = _xbee_team(arguments.team) if arguments.team else None
    print(f'Looking for an XBee at {arguments.port}; each wrong baud rate takes 3 s.', flush=True)
    settings = xbee_survey.examine(arguments.port)
    print(_description(settings))
    changes = _changes(settings, team)
    print('\n'.join(['To change:', *(f'  {change}' for change in changes)]) if changes else 'Nothing to change.')
    if not settings.in_api_mode:
        raise InputError(
            'The XBee is not in API mode; change the settings above, then run this again to call the team.'
        )
    with xbee_module.open_port(arguments.port, settings.baud_rate) as port:
        module = xbee_survey.connect(port)
        if team is None:
            found = xbee_survey.discover(module)
            print('Modules that answer:', ', '.join(found) or 'none')
            reached = bool(found)
        else:
            reached = True
            for member in team.members:
                verdict = 'is this module'
                if member.address != settings.address:
                    answers = xbee_survey.answers(module, member.address)
                    verdict, reached = 'answers' if answers else 'does not answer', reached and answers
                print(f'{member.name} ({member.address}) {verdict}', flush=True)
    if not reached:
        print(how_to_meet(settings.firmware), file=sys.stderr)
    return 0


def _xbee_team(path: Path) -> Roster:
    team = load_team(path)
    if team.link != 'xbee':
        raise InputError(f'{path} describes a {team.link} team; write `link: xbee` and the addresses of the modules.')
    return team


def _description(settings: Settings) -> str:
    payload = f'{settings.payload_bytes} bytes' if settings.payload_bytes else 'not reported'
    return (
        f'Address        {settings.address}\n'
        f'Firmware       {settings.firmware.value}\n'
        f'Mode           {_MODES.get(settings.mode, "other")} (AP={settings.mode})\n'
        f'Baud rate      {settings.baud_rate}\n'
        f'Payload limit  {payload}'
    )


def _changes(settings: Settings, team: Roster | None) -> list[str]:
    changes = []
    if not settings.in_api_mode:
        changes.append("Set AP=1 for API mode, with Digi's XCTU or a terminal, and save it with WR.")
    if settings.baud_rate != FAST_BAUD_RATE:
        changes.append(f'Set BD=7 for {FAST_BAUD_RATE} baud, which is the default of radio.baud_rate.')
    if sentence := unjoined(settings.firmware, settings.association):
        changes.append(sentence)
    if team and all(member.address != settings.address for member in team.members):
        changes.append(f'No robot in the team file has the address {settings.address}; give it to this one.')
    return changes + misfits(settings, team or _TYPICAL_TEAM)
