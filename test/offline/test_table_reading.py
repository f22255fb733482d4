import tracemalloc

import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.offline.track.table import read_table

CLEAN = 'time,a,b\n0,1.5,-2\n1,,1200.25\n2,3,4\n'
VALUES = [[1.5, -2], [np.nan, 1200.25], [3, 4]]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding='utf-8', **options):
        (tmp_path / 'table.csv').write_bytes(text.encode(encoding))
        return read_table(tmp_path / 'table.csv', **options)

    return read


@pytest.mark.parametrize(
    'text',
    [
        CLEAN,
        '\ufeff' + CLEAN.replace('\n', '\r\n'),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(',', '\t'),
        CLEAN.replace(',', ' , '),
        CLEAN.replace('\n', ',,\n\n,,,,\n'),
        'sep=;\ntime;a;b\n0;1,5;-2\n1;#N/A;1.200,25\n2;3;4',
        'Run 3,,\nrobot,7\n# a remark, with a comma\n' + CLEAN + 'Total,4.5,1202.25\n',
        '"time","a","b"\n"s","m","m"\n"0","1.5","−2"\n"1","NaN","1,200.25"\ntime,a,b\n"2","+3","4e0"\n',
        'time    a    b\n0     1.5   -2\n1     NA    1200.25\n2     3     4\n',
        '# time,a,b\n0,1.5,-2\n1,,1200.25\n2,3,4\n',
        ',a,b\n0,1.5,-2\n1,,1200.25\n2,3,4\n',
        'robot,7,\nDate,a,b\n1 March 2024,1.5,-2\n2 March 2024,#WERT!,1200.25\n3 March 2024,3,4\nSumme,4.5,1\n',
        '# time a b\n0 1.5 -2\n1 nan 1200.25\n2 3 4\n',
        'time,a,b\n0,1.5,-2,ok\n1,,1200.25,ok\n2,3,4,ok\n',
        'Date,a,b\n2024-03-03,3,4\n2024-03-02,,1200.25\n2024-03-01,1.5,-2\n',
    ],
)
def test_a_table_is_read_however_it_was_saved(read, text):
    table = read(text)
    assert table.names == ['a', 'b']
    np.testing.assert_array_equal(table.values, VALUES)


def test_a_clean_table_gets_no_warning(read):
    assert read('time,a,b\n0,1.005,980\n1,995,3\n').warnings == []


@pytest.mark.parametrize(
    'text', ['1.5\n2.25\n3\n', 'level\n1,5\n2,25\n3\n', 'water level\n1.5\n2.25\n3\n', 'Run 3\nlevel\n1,5\n2,25\n3\n']
)
def test_one_column_needs_no_delimiter(read, text):
    assert read(text).values.tolist() == [[1.5], [2.25], [3]]


def test_a_table_without_a_heading_loses_no_row(read):
    assert read('0,1\n5,2\n3,4\n').values.tolist() == [[0, 1], [5, 2], [3, 4]]


@pytest.mark.parametrize(
    ('text', 'values', 'words'),
    [
        ('a\n1\n#DIV/0!\n#N/A\n2\n', [1, np.nan, np.nan, 2], '2, on line(s) 3, 4'),
        ('time,a\n0,1\n1\n2,2\n', [1, np.nan, 2], 'line(s) 3'),
        ('a\n1\n#7\n2\n', [1, 2], "3 ('#7')"),
        (
            'Pump\ntime,a\ns,m\n0,1\ntime,a\n1,2\nthe end\n',
            [1, 2],
            "1 ('Pump'), 3 ('s,m'), 5 ('time,a'), 7 ('the end')",
        ),
        ('day,a\nMon,1\nTue,2\nTotal,3\nAverage,1.5\n', [1, 2], "4 ('Total,3'), 5 ('Average,1.5')"),
        ('day,a\nTotal,3\nd1,1\nSubtotal,1\nd2,2\nd3,3\nd4,4\nMoyenne,2\n', [1, 2, 3, 4], "4 ('Subtotal,1'), 8 ("),
        ('time,mode,a\n0,max,1\n1,min,2\n2,max,3\n', [1, 2, 3], 'numbers: mode;'),
        ('time,a,b,c\n0,1,5 kg,\n1,2,6 kg,\n', [1, 2], 'numbers: b, c;'),
        ('T,a\n0,1\n1,2\n', [1, 2], 'numbers: T;'),
        ('a,note\n1,"x\n2,y\n3,z"\n4,w\n', [1, 4], 'one row: 2 to 4'),
        ('time,450\n0,1\n1,2\n', [1, 2], 'Line 1 was taken as the heading'),
        ('site,2024\nx1,1\nx2,2\n', [1, 2], 'Line 1 was taken as the heading'),
        ('1\n2\n', [1, 2], 'No heading'),
        ('time;a\n0;1.125\n1;2.250\n', [1.125, 2.25], '1.125 on line 2 may have decimals or thousands'),
        ('time,a\n23:58,1\n23:59,2\n00:00,3\n00:01,4\n', [1, 2, 3, 4], 'steps back on line(s) 4'),
        ('date,a\nQ2,1\nQ1,2\n', [1, 2], 'cannot be read as times'),
        ('time,a\n0,1\n1,#####\n#####\n2,2\n', [1, np.nan, 2], '1, on line(s) 3.'),
        ('a,time\n1,0\n#####,1\n#ERROR,2\n', [1, np.nan, np.nan], '2, on line(s) 3, 4'),
        ('time,a\n9:00,#NUM!\n9:01,1\n9:02,2\n9:03,NA\n', [np.nan, 1, 2, np.nan], '2, on line(s) 2, 5'),
        ('a\n1\n\n2\n\n', [1, 2], 'Empty lines were left out: 3;'),
        ('day,a\nMon,1\nTue,2\nWeek 1 total,3\nMon,3\nTue,4\nGesamt,10\n', [1, 2, 3, 4], "total,3'), 7 ('Gesamt"),
        ('time,a\n0,1\n1,2\n2,3\n95th percentile,3\n', [1, 2, 3], "5 ('95th"),
        ('time,a\n0,1\n1,2\n,3\n', [1, 2, 3], 'no time on line(s) 4'),
        (',450\n0,1.5\n1,2.5\n', [1.5, 2.5], 'Line 1 was taken as the heading'),
        ('site,Datum,Uhr,a\nx,1.3.25,10:01,2\nx,1.3.25,10:00,1\n', [1, 2], 'Uhr runs backwards'),
    ],
)
def test_what_is_left_out_or_assumed_is_named(read, text, values, words):
    table = read(text)
    np.testing.assert_array_equal(table.values, np.transpose([values]))
    assert words in ' '.join(table.warnings)


@pytest.mark.parametrize('name', ['T', 't', 'response time', 'sample', 'frame', 'Time on task (s)', ''])
def test_a_measurement_named_like_a_time_is_tracked(read, name):
    assert read(f'time,{name},b\n0,20,1\n1,22,1\n2,21,1\n').values.tolist() == [[20, 1], [22, 1], [21, 1]]


@pytest.mark.parametrize(('name', 'is_time'), [('T', False), ('T (°C)', False), ('T [s]', True), ('t', True)])
def test_a_temperature_that_falls_steadily_is_no_time(read, name, is_time):
    assert read(f'{name},a\n90,1\n80,2\n70,3\n').values[0].tolist() == ([3] if is_time else [90, 1])


@pytest.mark.parametrize('pattern', ['20{}', '2024-W{}', '{}. März 2024'])
def test_a_first_column_that_may_be_a_falling_time_is_pointed_out(read, pattern):
    rows = [f'{pattern.format(n)};{n % 3}' for n in range(10, 20)]
    assert read('\n'.join(['when;a', *rows])).warnings == []
    assert '--order newest-first' in read('\n'.join(['when;a', *rows[::-1]])).warnings[0]


@pytest.mark.parametrize('name', ['time', 'Datum'])
@pytest.mark.parametrize(
    'times',
    [
        ('9:59:00', '10:00:00', '10:01:00'),
        ('11:59 AM', '12:00 PM', '1:00 PM'),
        ('28.02.2025', '01.03.2025', '02.03.2025'),
        ('12/31/24', '1/1/25', '1/2/25'),
        ('30 Jan 2025', '2 Feb 2025', '1 Apr 2025'),
        ('2025/01/12', '2025/02/01', '2025/02/02'),
        ('2025-10-26T02:50:00.5+02:00', '2025-10-26T02:10:00.5+01:00', '2025-10-26T02:20:00.5+01:00'),
    ],
)
def test_rows_come_oldest_first_however_the_times_are_written(read, name, times):
    rows = [f'{time};{value}' for value, time in enumerate(times)]
    forwards, backwards = (read('\n'.join([f'{name};a', *each])) for each in (rows, rows[::-1]))
    assert forwards.values.tolist() == backwards.values.tolist() == [[0], [1], [2]]
    assert forwards.labels == backwards.labels == list(times)
    assert forwards.warnings == [] and 'runs backwards' in backwards.warnings[0]


@pytest.mark.parametrize('text', ['date,time,a\n1.3.25,10:01,2\n1.3.25,10:00,1', ',stamp,a\n0,9.5,2\n1,9,1'])
def test_the_clock_decides_beside_one_date_or_a_count_of_rows(read, text):
    assert read(text).values.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ('text', 'flag', 'answer', 'values'),
    [
        ('a;b\n1,250;1\n2,500;2\n', 'decimal', ',', [[1.25, 1], [2.5, 2]]),
        ('a;b\n1,250;1\n2,500;2\n', 'decimal', '.', [[1250, 1], [2500, 2]]),
        ('a\n980\n1.005\n', 'decimal', ',', [[980], [1005]]),
        ('date,a\n01/02/2025,1\n02/01/2025,2\n', 'order', 'oldest-first', [[1], [2]]),
        ('time,a\n00:01,4\n00:00,3\n23:59,2\n23:58,1\n', 'order', 'newest-first', [[1], [2], [3], [4]]),
        ('a b\n1 5 6\n2 7 8\n', 'columns', ['b', 'column 3'], [[5, 6], [7, 8]]),
        ('1,2\na,b\n3,4\n5,6\n', 'heading', 2, [[3, 4], [5, 6]]),
    ],
)
def test_an_ambiguous_table_asks_for_the_option_that_settles_it(read, text, flag, answer, values):
    with pytest.raises(InputError, match=f'--{flag}'):
        read(text)
    assert read(text, **{flag: answer}).values.tolist() == values


def test_options_overrule_what_would_be_assumed(read):
    assert read('time,a\n1,5\n0,6\n', columns=['a', 'time'], order='oldest-first').values.tolist() == [[5, 1], [6, 0]]
    assert read('1,5\n2,25\n', delimiter=';').values.tolist() == [[1.5], [2.25]]
    assert read('450,550\n1,2\n', heading=1).names == ['450', '550']
    assert read('start,1\nrun1,2\nrun2,3\n', heading=0).values.tolist() == [[1], [2], [3]]


def test_a_table_takes_a_few_times_its_size_in_memory(read):
    text = 'a,b,c,d,e\n' + '20.5,21.5,22.5,23.5,24.5\n' * 4000
    tracemalloc.start()
    try:
        read(text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_100_000 + 8 * len(text)  # the first megabyte is looked at whole


@pytest.mark.parametrize(
    ('text', 'options', 'words'),
    [
        ('', {}, 'no rows of numbers'),
        ('time,name\n1,x\n2,y\n', {}, 'no column of numbers'),
        (CLEAN, {'encoding': 'utf-16'}, 'UTF-8'),
        (CLEAN, {'columns': ['c']}, "no column 'c'"),
        (CLEAN + '3,five,1\n', {}, "line 5, has 'five' in column a"),
        (CLEAN + '3,1,5,1\n', {}, 'line 5, has 4 cells'),
        (CLEAN + '3,1e200,1\n', {}, 'line 5'),
        (CLEAN + '3,1,5,1\n', {'columns': ['a']}, 'line 5, has 4 cells'),
        (CLEAN + 'time,c,d\n3,1,5\n', {}, "line 5, has 'c'"),
        (CLEAN, {'heading': 9}, 'nothing on line 9'),
        pytest.param('1,' * 10_001, {}, 'limit of 10000 columns', id='wide'),
    ],
)
def test_doubt_is_named(read, text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)


@pytest.mark.parametrize(('start', 'rate'), [(1_750_000_000.12, 50), (1_750_000_000.12, 0.7), (3.0, 20), (0.0, 1)])
@pytest.mark.parametrize('heading', ['', 'header.stamp.sec,header.stamp.nanosec,frame,ticks,x\n', 'secs,nsecs,f,n,x\n'])
def test_the_halves_of_a_ros_stamp_are_not_data(read, start, rate, heading):
    stamps = [divmod(round((start + row / rate) * 1e9), 10**9) for row in range(60)]
    rows = [f'{sec},{nanosec},imu_link,{row * 7 % 5},0.5\n' for row, (sec, nanosec) in enumerate(stamps)]
    assert read(heading + ''.join(rows)).values[:3].tolist() == [[0, 0.5], [2, 0.5], [4, 0.5]]


def test_a_count_beside_large_measurements_is_no_stamp(read):
    assert read(''.join(f'{row},{40_000_000 + row * 7 % 5}\n' for row in range(60))).values[1, -1] == 40_000_002
