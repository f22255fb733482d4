"""Parses the command line, runs one subcommand, and turns the user's mistakes into one sentence."""

from __future__ import annotations

import argparse
import functools
import gc
import importlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from d4l_ros import __version__
from d4l_ros.errors import InputError, UsageError

# Each is a module with `add_arguments(parser)` and `run(arguments) -> int`. Only the chosen one is imported.
COMMANDS = {
    'replay': 'learn from recordings as a team',
    'predict': 'apply a model to a recording, or to a folder of pictures',
    'export': "write images with masks of the robots' own labels, for training other models",
    'label': 'label a drive without learning, and show why',
    'model': 'show where a model comes from, or merge models',
    'check': 'tell whether the inputs are fit to learn from',
    'simulate': "write a simulated team's bags",
    'keygen': 'make a team key',
    'radio': 'examine an XBee and reach the teammates through it',
    'track': 'run a tracker on a bag, a video or a CSV file',
    'experiment': 'rerun an experiment',
}


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small: a second thread only spins. This must precede the libraries' import.
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')
    argv = sys.argv[1:] if argv is None else argv
    parser = _Parser(prog='d4l', description='Learn which ground is slippery, as a team.')
    parser.add_argument('--version', action='version', version=__version__)
    subparsers = parser.add_subparsers(title='commands', metavar='COMMAND', required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f'{summary[0].upper()}{summary[1:]}.')
        if argv and argv[0] == name:
            command = _load(name)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    logging.basicConfig(format='%(message)s')
    logging.getLogger('d4l_ros').setLevel(logging.INFO)
    try:
        arguments = parser.parse_args(argv)
        with _stopping_tidily():
            code = int(arguments.run(arguments))
            sys.stdout.flush()
            return code
    except InputError as error:
        print(f'd4l: {error}', file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        target = error.filename or 'a file'
        print(f'd4l: Cannot use {target} ({error.strerror or error}); check the path and the disk.', file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)


class _Once(argparse.Action):
    """Stores an option's value. argparse's own action would silently keep the last of several."""

    given = False

    def __call__(self, _: Any, arguments: argparse.Namespace, values: Any, option: str | None = None) -> None:
        if self.given:
            cure = 'list all its values after one' if self.nargs == '+' else 'keep one'
            raise UsageError(f'{option} is given more than once; {cure}.')
        self.given = True
        setattr(arguments, self.dest, values)


class _Parser(argparse.ArgumentParser):
    """Subcommands get parsers of this class too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register('action', None, _Once)


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Take `kill` and a closed terminal as Ctrl-C, so that drafts are removed. `nohup` still holds."""

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    fatal = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        fatal = []
    for number in fatal:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@functools.cache
def _load(command: str) -> ModuleType:
    """What is imported lives to the end, so the garbage collector is spared from walking it again and again."""
    gc.disable()
    try:
        return importlib.import_module(f'd4l_ros.cli.{command}')
    finally:
        gc.freeze()
        gc.enable()
