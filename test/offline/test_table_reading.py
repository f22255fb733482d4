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
        'Date,a,b\n2024-03-03,3,4\n2024-03-02,,1200.25\n2024-03-01,1.5,-2\n',
    ],
)
def test_a_table_is_read_however_it_was_saved(read, text):
    table = read(text)
    assert table.names == ['a', 'b']
    np.testing.assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize('text', ['1.5\n2.25\n3\n', 'level\n1,5\n2,25\n3\n', 'water level\n1.5\n2.25\n3\n'])
def test_one_column_needs_no_delimiter(read, text):
    assert read(text).values.tolist() == [[1.5], [2.25], [3]]


def test_a_table_without_a_heading_loses_no_row(read):
    assert read('0,1\n5,2\n3,4\n').values.tolist() == [[0, 1], [5, 2], [3, 4]]


def test_options_choose_the_columns_and_settle_the_decimal_mark(read):
    text = 'time;a;b\n0;1,250;1\n1;2,500;2\n'
    assert read(text, columns=['a'], decimal=',').values.tolist() == [[1.25], [2.5]]
    assert read(text, columns=['a', 'time'], decimal='.').values.tolist() == [[1250, 0], [2500, 1]]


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
        ('a;b\n1,250;1\n2,500;2\n', {}, 'decimals or thousands'),
    ],
)
def test_doubt_is_named(read, text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)
