import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from bag_making import START, drive, opened, storage_file, write

from d4l_ros.bags import salvage, storage
from d4l_ros.bags.sqlite_pages import message_rows
from d4l_ros.bags.storage import BagFile
from d4l_ros.errors import InputError
from d4l_ros.messages.topics import Role
from d4l_ros.values import SECOND, Command, Image

CONTAINERS = ['mcap', 'mcap-storage', 'mcap-file', 'sqlite3', 'sqlite3-file', 'ros1', 'ros1-bz2', 'ros1-lz4']


def content(recording):
    return [(r.received_ns, r.pixels.tobytes()) if isinstance(r, Image) else r for r in recording.readings()]


@pytest.fixture(scope='module')
def messages():
    return drive('/husky', steps=60, side=64)


@pytest.fixture(scope='module')
def whole(messages, tmp_path_factory):
    (recording,) = opened(write(tmp_path_factory.mktemp('whole') / 'run', messages))
    assert [r.yaw_rate for r in recording.readings([Role.COMMAND])] == [step / 100 for step in range(60)]
    return content(recording)


@pytest.mark.parametrize('container', [*CONTAINERS, 'mcap-message', 'sqlite3-message'])
def test_every_container_gives_the_same_readings_as_a_folder_and_as_a_bare_file(container, messages, whole, tmp_path):
    bag = write(tmp_path / 'run', messages, container)
    for path in {bag, storage_file(bag)}:
        (recording,) = opened(path)
        assert content(recording) == whole
        assert recording.warnings == []
        assert (recording.start_ns, recording.end_ns) == (START, messages[-1][0])


@pytest.mark.parametrize('container', CONTAINERS)
def test_a_bag_cut_short_is_read_as_far_as_it_goes(container, messages, whole, tmp_path):
    bag = write(tmp_path / 'run', messages, container)
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    (recording,) = opened(bag)
    read = content(recording)
    assert 0.5 * len(whole) < len(read) < 0.8 * len(whole)
    assert read == whole[: len(read)]
    (warning,) = recording.warnings
    assert 'cut short' in warning


def test_a_ros1_bag_whose_last_chunk_is_still_open_is_read(tmp_path):
    bag = write(tmp_path / 'run', drive(steps=3), 'ros1')
    expected = content(*opened(bag))
    data = bytearray(bag.read_bytes())
    index = data.index(b'index_pos=') + 10
    data[index : index + 8] = bytes(8)
    chunk = 4096 + len(salvage.ROS1_MAGIC)
    length = chunk + 4 + int.from_bytes(data[chunk : chunk + 4], 'little')
    end = length + 4 + int.from_bytes(data[length : length + 4], 'little')
    data[length : length + 4] = bytes(4)
    active = tmp_path / 'run.bag.active'
    active.write_bytes(data[:end])
    (recording,) = opened(active)
    assert (recording.name, content(recording)) == ('run', expected)


def test_rows_are_found_even_when_the_cut_took_the_pages_that_lead_to_them(tmp_path):
    file = storage_file(write(tmp_path / 'run', drive(steps=200, side=24), 'sqlite3'))
    expected = content(*opened(file))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript('PRAGMA page_size = 512; VACUUM')  # a deep tree from a small bag
        rows = database.execute('SELECT id, topic_id, timestamp, data FROM messages').fetchall()
    assert list(message_rows(file)) == rows
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 20])
    with pytest.raises(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as database:
        database.executescript('PRAGMA writable_schema = ON; SELECT * FROM messages LIMIT 1')
    read = content(*opened(file))
    assert len(read) > 10
    assert read == expected[: len(read)]


def test_messages_still_in_the_write_ahead_log_are_read(tmp_path):
    file = storage_file(write(tmp_path / 'run', drive(), 'sqlite3'))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute('PRAGMA journal_mode = WAL')
        columns = 'topic_id, timestamp, data'
        database.execute(
            f'INSERT INTO messages ({columns}) SELECT topic_id, timestamp + {2 * SECOND}, data FROM messages'
        )
        shutil.copytree(file.parent, tmp_path / 'flat battery')
    (recording,) = opened(tmp_path / 'flat battery')
    assert len(list(recording.readings([Role.COMMAND]))) == 40


def test_an_mcap_without_an_index_may_be_slightly_out_of_order(tmp_path):
    messages = drive(steps=6)
    messages[13], messages[17] = messages[17], messages[13]  # two commands
    file = storage_file(write(tmp_path / 'run', messages))
    data = bytearray(file.read_bytes())
    data[-28:-20] = bytes(8)  # the footer's pointer to the summary
    file.write_bytes(data)
    (recording,) = opened(file)
    assert sorted(r.yaw_rate for r in recording.readings([Role.COMMAND])) == [step / 100 for step in range(6)]
    assert recording.warnings == []


@pytest.mark.parametrize('container', ['mcap', 'mcap-storage', 'sqlite3', 'ros1', 'ros1-lz4'])
def test_any_damage_gives_readings_or_a_sentence(container, tmp_path):
    file = storage_file(write(tmp_path / 'run', drive(steps=5), container))
    original, rng, n_read = np.fromfile(file, np.uint8), np.random.default_rng(0), 0
    for trial in range(30):
        data = original[: rng.integers(1, len(original))] if trial % 2 else original.copy()
        data = data.copy()
        data[rng.integers(len(data), size=4)] = rng.integers(256, size=4)
        data.tofile(file)
        try:
            n_read += sum(len(content(recording)) for recording in opened(file))
        except InputError as error:
            assert str(file) in str(error)
    assert n_read > 0


@pytest.mark.parametrize('metadata', [None, '', 'rosbag2_bagfile_information: {version: 99}', '[\t'])
def test_metadata_is_not_needed(metadata, messages, whole, tmp_path):
    bag = write(tmp_path / 'run', messages)
    (bag / 'metadata.yaml').unlink() if metadata is None else (bag / 'metadata.yaml').write_text(metadata)
    (bag / '._run.mcap').write_bytes(b'left by macOS')
    (recording,) = opened(bag)
    assert (content(recording), recording.warnings) == (whole, [])


@pytest.mark.parametrize(('container', 'name'), [('sqlite3', '50% #1?.db3'), ('mcap', 'download')])
def test_a_file_of_any_name_is_known_by_its_content(container, name, messages, whole, tmp_path):
    path = storage_file(write(tmp_path / 'run', messages, container)).rename(tmp_path / name)
    (recording,) = opened(path)
    assert (content(recording), recording.warnings) == (whole, [])


def test_a_split_bag_plays_by_time_and_tells_of_its_lost_parts(tmp_path):
    folder = tmp_path / 'run'
    folder.mkdir()
    for part in range(12):  # part 10 sorts before part 2
        bag = write(tmp_path / f'part{part}', drive(start=START + part * SECOND // 5, steps=2))
        storage_file(bag).rename(folder / f'run_{part}.mcap')
    (folder / 'run_12.mcap').touch()
    (folder / 'metadata.yaml').write_text(f'rosbag2_bagfile_information: {{relative_file_paths: {list(range(14))}}}')
    (recording,) = opened(folder / 'metadata.yaml')
    times = [reading.received_ns for reading in recording.readings() if isinstance(reading, Command)]
    assert times == [START + step * SECOND // 10 for step in range(24)]
    assert 'only 13 of its 14 files' in recording.warnings[0]
    assert 'run_12.mcap is empty' in recording.warnings[1]


def test_what_is_no_bag_gets_a_sentence(tmp_path):
    (tmp_path / 'day').mkdir()
    write(tmp_path / 'day' / 'morning', drive(steps=1))
    (tmp_path / 'notes.bag').write_text('not a bag')
    write(tmp_path / 'silent', [])
    causes = {
        'nowhere': 'does not exist',
        'day': r'inside it \(morning\)',
        'notes.bag': 'not an mcap',
        'silent': 'no mes',
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            opened(tmp_path / name)


def test_unpacking_has_a_limit(messages, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, 'MAX_UNPACKED_BYTES', 1000)
    with pytest.raises(InputError, match='past the limit'):
        opened(write(tmp_path / 'run', messages, 'mcap-file'))


def test_scanning_agrees_with_rosbags_on_other_peoples_bags(data):
    scanners = {'.mcap': salvage.scan_mcap, '.db3': salvage.scan_sqlite, '.bag': salvage.scan_ros1}
    paths = [path for path in (data / 'ros-bags').rglob('*') if path.suffix in scanners]
    assert len(paths) > 15
    for path in paths:
        file = BagFile(path)
        scanned = [(record.time_ns, record.data) for record in scanners[path.suffix](path)]
        assert sorted(scanned) == sorted((record.time_ns, record.data) for record in file.records(file.topics)) != []
