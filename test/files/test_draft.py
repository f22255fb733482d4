import errno
import itertools
import os
import signal
from pathlib import Path

import pytest

from d4l_ros.errors import InputError
from d4l_ros.files.draft import drafting
from d4l_ros.files.storage import PARTIAL_PREFIX

BEFORE = {'a/model': 'old', 'b/model': 'old', 'notes': 'mine', 'plot': 'mine', 'table': 'old'}
NEW = {'a/model': 'new', 'c/model': 'new', 'plot': 'new', 'table': 'new'}
AFTER = {**NEW, 'notes': 'mine', 'earlier.1/a/model': 'old', 'earlier.1/b/model': 'old', 'earlier.1/plot': 'mine'}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    """Empty folders show too."""
    leaves = [path for path in folder.rglob('*') if path.is_file() or not any(path.iterdir())]
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in leaves}


def rerun(folder):
    with drafting(folder, earlier=[folder / 'a/model', folder / 'b/model'], expendable=[folder / 'table']) as draft:
        fill(draft, NEW)


def test_only_the_expendable_is_lost_and_the_same_run_again_adds_nothing(tmp_path):
    fill(tmp_path, BEFORE)
    for _ in range(2):
        rerun(tmp_path)
        assert read(tmp_path) == AFTER


@pytest.mark.parametrize('step', [(Path, 'rename'), (Path, 'write_text'), (os, 'fsync')])
@pytest.mark.parametrize('fault', ['full disk', 'Ctrl-C'])
def test_a_fault_at_any_step_leaves_all_of_one_run(tmp_path, monkeypatch, step, fault):
    real = getattr(*step)
    for at in itertools.count():
        fill(folder := tmp_path / str(at), BEFORE)
        calls = itertools.count()

        def faulty(*arguments, calls=calls, at=at):
            if next(calls) == at:
                if fault == 'full disk':
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                signal.raise_signal(signal.SIGINT)
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(*step, faulty)
            try:
                rerun(folder)
                break
            except InputError as error:
                assert f'Cannot write to {folder} (No space' in str(error)
                assert read(folder) == BEFORE
            except KeyboardInterrupt:
                assert read(folder) in (BEFORE, AFTER)
    assert at >= len(NEW)


def test_the_draft_of_a_killed_run_is_removed_and_that_of_a_running_one_is_not(tmp_path):
    fill(tmp_path, {f'{PARTIAL_PREFIX}killed/new/half': ''})
    with drafting(tmp_path / 'one') as first:
        fill(first, {'file': '1'})
        with drafting(tmp_path / 'two') as second:
            fill(second, {'file': '2'})
    assert read(tmp_path) == {'one/file': '1', 'two/file': '2'}


def test_a_folder_in_the_place_of_a_file_stops_it(tmp_path):
    fill(tmp_path, {'table/mine': 'mine'})
    with pytest.raises(InputError, match='in the way'):
        rerun(tmp_path)
    assert read(tmp_path) == {'table/mine': 'mine'}
