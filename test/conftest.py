import os
import signal
from pathlib import Path

import pytest

os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if 'data' in getattr(item, 'fixturenames', ()):
            item.add_marker('data')


def pytest_configure():
    # A shell's background jobs and their children ignore Ctrl-C, which several tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope='session')
def data():
    """The folder of data sets; `docs/data.md` says where each comes from."""
    folder = Path(os.environ.get('D4L_DATA', Path(__file__).resolve().parents[2] / 'shared' / 'data'))
    if not folder.is_dir():
        pytest.skip(f'no data sets in {folder}; set D4L_DATA')
    return folder
