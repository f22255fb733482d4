import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from d4l_ros.errors import InputError
from d4l_ros.messages.convert import to_readings
from d4l_ros.messages.topics import Role, Source
from d4l_ros.nodes.conversions import block_message, grid_message, image_message, jpeg_message, msg, to_block, to_grid
from d4l_ros.values import MAX_STEP, Block, Grid, Kind

STAMP_NS = 1_750_000_000_123_456_789


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize('kind', Kind)
def test_a_block_survives_the_wire(kind):
    block = Block(2**32 - 1, 'a', 'b', kind, 255, MAX_STEP, float(np.float16(0.01)), np.int8([-128, 0, 127]))
    heard = to_block(over_the_wire(block_message(block)))
    for name in Block.__slots__:
        np.testing.assert_array_equal(getattr(heard, name), getattr(block, name))
    assert getattr(msg.Block, kind.name) == kind


def test_a_block_of_a_later_release_is_refused():
    with pytest.raises(InputError, match='unknown kind'):
        to_block(msg.Block(kind=99))


def test_a_grid_is_row_major_with_x_fastest():
    grid = Grid(STAMP_NS, 'odom', (-1.5, 2.0), 0.25, np.int8([[-1, 1, 2], [3, 4, 100]]))
    message = over_the_wire(grid_message(grid))
    assert (message.info.width, message.info.height, list(message.data)) == (3, 2, [-1, 1, 2, 3, 4, 100])
    assert message.info.origin.orientation.w == 1
    heard = to_grid(message)
    for name in Grid.__slots__:
        np.testing.assert_array_equal(getattr(heard, name), getattr(grid, name))


@pytest.mark.parametrize('convert', [image_message, jpeg_message])
def test_a_published_picture_keeps_its_colours(convert):
    pixels = np.full((16, 24, 3), (200, 90, 10), np.uint8)
    message = over_the_wire(convert(pixels, STAMP_NS, 'optical'))
    (image,) = to_readings(Source(Role.IMAGE, '/picture', f'sensor_msgs/msg/{type(message).__name__}'), message, 1)
    assert (image.stamp_ns, image.frame) == (STAMP_NS, 'optical')
    np.testing.assert_allclose(image.pixels, pixels, atol=3)
