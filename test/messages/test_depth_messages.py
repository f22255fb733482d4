import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.messages.choice import choose_topics
from d4l_ros.messages.images import DEPTH_SIDE, decode_compressed_depth, decode_raw_depth
from d4l_ros.messages.topics import Role
from d4l_ros.parameters import TopicParameters

METRES = np.array([[0.5, 1.25, np.nan], [np.nan, 4.0, 9.0]], np.float32)
MILLIMETRES = np.nan_to_num(1000 * METRES).astype(np.uint16)


def raw(encoding, values, padding=0):
    rows = np.pad(np.frombuffer(values.tobytes(), np.uint8).reshape(len(values), -1), [(0, 0), (0, padding)])
    layout = dict(zip(('height', 'width'), values.shape, strict=True), step=rows.shape[1])
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), is_bigendian=values.dtype.byteorder == '>', **layout)


def compressed(form, pixels, scale=0.0, offset=0.0):
    return SimpleNamespace(
        format=form, data=struct.pack('<iff', 0, scale, offset) + cv2.imencode('.png', pixels)[1].tobytes()
    )


@pytest.mark.parametrize(
    'message',
    [
        raw('16UC1', MILLIMETRES),
        raw('mono16', MILLIMETRES.astype('>u2'), padding=3),
        raw('16UC1', np.where(MILLIMETRES, MILLIMETRES, 65535).astype(np.uint16)),
        raw('32FC1', METRES),
        raw('32FC1', np.nan_to_num(METRES).astype('>f4')),
        raw('32FC1', np.array([[0.5, 1.25, np.inf], [-np.inf, 4, 9]], np.float32)),
    ],
)
def test_raw_depth_becomes_metres_with_nan_for_no_return(message):
    np.testing.assert_array_equal(decode_raw_depth(message), METRES)


def test_compressed_depth_is_millimetres_or_inverse_depth():
    np.testing.assert_array_equal(decode_compressed_depth(compressed('16UC1; compressedDepth', MILLIMETRES)), METRES)
    scale, offset = 10100.0, -1009.0  # the transport's defaults
    inverse = np.nan_to_num(scale / METRES + offset).astype(np.uint16)
    decoded = decode_compressed_depth(compressed('32FC1; compressedDepth png', inverse, scale, offset))
    np.testing.assert_allclose(decoded, METRES, rtol=1e-3)


def test_large_depth_is_thinned_without_blending_or_shifting():
    columns = np.tile(np.arange(1, 1281, dtype=np.uint16), (720, 1))
    thinned = 1000 * decode_raw_depth(raw('16UC1', columns))
    assert thinned.shape == (180, DEPTH_SIDE)
    np.testing.assert_allclose(thinned[0], 4 * np.arange(DEPTH_SIDE) + 3, atol=1e-3)


def test_what_is_no_depth_is_refused():
    with pytest.raises(InputError, match='16UC1 or 32FC1'):
        decode_raw_depth(raw('rgb8', MILLIMETRES))
    with pytest.raises(InputError, match='cannot have 12 bytes'):
        decode_raw_depth(raw('32FC1', MILLIMETRES))
    with pytest.raises(InputError, match='rvl'):
        decode_compressed_depth(SimpleNamespace(format='16UC1; compressedDepth rvl', data=bytes(40)))
    with pytest.raises(InputError, match='not a whole'):
        decode_compressed_depth(compressed('16UC1; compressedDepth', np.zeros((2, 2), np.uint8)))


def depth_topics(names, **parameters):
    def kind(name):
        return 'CameraInfo' if 'info' in name else 'CompressedImage' if 'compressed' in name else 'Image'

    available = {f'/husky/{name}': f'sensor_msgs/msg/{kind(name)}' for name in names.split()}
    choice = choose_topics(available, '/husky', TopicParameters(**parameters))
    sources = choice.source(Role.DEPTH), choice.source(Role.DEPTH_INFO)
    return [source.topic.removeprefix('/husky/') for source in sources if source]


@pytest.mark.parametrize(
    ('others', 'wanted'),
    [
        (
            'camera_0/color/image camera_0/color/camera_info camera_1/depth/image camera_0/depth/compressedDepth',
            'camera_0/depth/image camera_0/depth/camera_info',
        ),
        (
            'zed/rgb/image_rect_color zed/confidence/confidence_map',
            'zed/depth/depth_registered zed/depth/camera_info',
        ),
        ('camera/image camera/camera_info', 'camera/depth_image'),
        ('camera/color/image_raw', 'camera/aligned_depth_to_color/image_raw/compressedDepth'),
        ('camera_0/color/image camera_1/depth/image camera_0/color/image/compressedDepth', ''),
        ('depth_cam/color/image depth_cam/depth/image/compressed', ''),
    ],
)
def test_the_chosen_cameras_own_depth_is_found(others, wanted):
    assert depth_topics(f'{others} {wanted}') == wanted.split()


def test_depth_can_be_named_or_turned_off():
    names = 'oak/rgb/image oak/depth/image oak/stereo/image oak/stereo/camera_info'
    assert depth_topics(names, image='oak/rgb/image', depth='oak/stereo/image') == names.split()[2:]
    assert depth_topics(names, image='oak/rgb/image', depth='none') == []
