"""Reads the numeric columns of a CSV file, and names all that it leaves out or turns round."""

from d4l_ros.offline.track.table.body import some
from d4l_ros.offline.track.table.reader import Table, read_table
from d4l_ros.offline.track.table.times import ORDERS

__all__ = ['ORDERS', 'Table', 'read_table', 'some']
