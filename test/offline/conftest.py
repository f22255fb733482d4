import contextlib
import io
import json
import logging
from types import SimpleNamespace

import pytest

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main
from d4l_ros.sim.scenario import Scenario


@pytest.fixture(scope='session')
def d4l():
    """Runs the command in this process, and returns its exit code and all that it printed."""

    def run(*arguments):
        printed = io.StringIO()
        handler = logging.StreamHandler(printed)
        logging.getLogger().addHandler(handler)
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                code = main([str(argument) for argument in arguments])
        finally:
            logging.getLogger().removeHandler(handler)
        return code, printed.getvalue()

    return run


@pytest.fixture(scope='session')
def replayed(d4l, tmp_path_factory):
    """Runs `d4l replay`, once for any given arguments."""
    runs = {}

    def run(*arguments):
        if arguments not in runs:
            out = tmp_path_factory.mktemp('replay') / 'out'
            code, printed = d4l('replay', *arguments, '--out', out)
            assert code == 0, printed
            summary = json.loads((out / 'summary.json').read_text(), parse_constant=pytest.fail)
            runs[arguments] = SimpleNamespace(out=out, printed=printed, summary=summary)
        return runs[arguments]

    return run


@pytest.fixture(scope='session')
def drives():
    """The readings of two simulated robots, by name. Only the first ever slips."""
    scenario = Scenario(2)
    return {name: list(scenario.robot(name).run(26)) for name in scenario.names}


@pytest.fixture(scope='session')
def bags(drives, tmp_path_factory):
    folder = tmp_path_factory.mktemp('bags')
    for name, readings in drives.items():
        write_bag(folder / name, name, readings)
    return [folder / name for name in drives]
