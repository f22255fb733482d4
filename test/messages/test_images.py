import array
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.messages.images import decode_compressed, decode_raw

# Smooth, so that subsampled colour survives, and with no symmetry among the channels or the axes.
ROWS, COLUMNS = np.mgrid[:12, :16]
RGB = np.stack([180 + 2 * COLUMNS, 100 + 2 * ROWS, 40 + ROWS + COLUMNS], axis=-1).astype(np.uint8)
GREY = RGB[..., 1:2]


def mosaic(pattern):
    channel = np.array(['rgb'.index(letter) for letter in pattern]).reshape(2, 2)[ROWS % 2, COLUMNS % 2]
    return RGB[ROWS, COLUMNS, channel]


def yuv(luma_first):
    """By ITU-R BT.601, with U and V in alternate columns."""
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
    y, u, v = np.moveaxis(RGB @ matrix.T + (16, 128, 128), -1, 0)
    chroma = np.where(COLUMNS % 2, v, u)
    return np.stack([y, chroma] if luma_first else [chroma, y], axis=-1).round().astype(np.uint8)


def raw(encoding, values, padding=0, **changes):
    rows = np.pad(
        np.frombuffer(values.tobytes(), np.uint8).reshape(12, -1), [(0, 0), (0, padding)], constant_values=255
    )
    fields = {'height': 12, 'width': 16, 'step': rows.shape[1], 'is_bigendian': values.dtype.byteorder == '>'}
    return SimpleNamespace(**{'encoding': encoding, 'data': array.array('B', rows.tobytes()), **fields, **changes})


def compressed(pixels, extension='.png', format=''):
    return SimpleNamespace(format=format, data=cv2.imencode(extension, pixels)[1].ravel())


ENCODINGS = [
    ('rgb8', RGB, RGB),
    ('bgr8', RGB[..., ::-1], RGB),
    ('8UC3', RGB[..., ::-1], RGB),
    ('rgba8', np.dstack([RGB, GREY]), RGB),
    ('bgra8', np.dstack([RGB[..., ::-1], GREY]), RGB),
    ('rgb16', RGB.astype('<u2') * 256, RGB),
    ('mono8', GREY, GREY),
    ('mono16', GREY.astype('<u2') * 256, GREY),
    ('mono16', (GREY.astype('<u2') * 256).astype('>u2'), GREY),
    *((f'bayer_{pattern}8', mosaic(pattern), RGB) for pattern in ('rggb', 'bggr', 'gbrg', 'grbg')),
    *((name, yuv(luma_first=False), RGB) for name in ('yuv422', 'uyvy')),
    *((name, yuv(luma_first=True), RGB) for name in ('yuv422_yuy2', 'yuyv')),
]


@pytest.mark.parametrize('padding', [0, 5])
@pytest.mark.parametrize(('encoding', 'values', 'expected'), ENCODINGS, ids=[entry[0] for entry in ENCODINGS])
def test_every_raw_encoding_gives_the_same_picture(encoding, values, expected, padding):
    pixels = decode_raw(raw(encoding, values, padding))
    assert (pixels.shape, pixels.dtype) == ((12, 16, 3), np.uint8)
    assert np.abs(pixels.astype(int) - expected).max() <= 3


@pytest.mark.parametrize(
    ('message', 'expected'),
    [
        (compressed(RGB[..., ::-1], '.jpg', 'rgb8; jpeg compressed bgr8'), RGB),
        (compressed(RGB[..., ::-1], '.tiff', 'anything at all'), RGB),
        (compressed(np.dstack([RGB[..., ::-1], GREY]), '.png', 'jpeg'), RGB),
        (compressed(GREY, '.jpg', 'mono8; jpeg compressed '), GREY),
        (compressed(GREY.astype(np.uint16) * 256, '.png', 'mono16; png compressed '), GREY),
        (compressed(mosaic('rggb'), '.png', 'bayer_rggb8; png compressed '), RGB),
    ],
)
def test_compressed_images_are_decoded_by_content(message, expected):
    pixels = decode_compressed(message)
    assert pixels.shape == (12, 16, 3)
    assert np.abs(pixels.astype(int) - expected).max() <= 5


@pytest.mark.parametrize(
    ('changes', 'cause'),
    [
        ({'step': 0}, 'rows of 0'),
        ({'height': 13}, 'cannot have 576 bytes'),
        ({'width': 0}, 'empty'),
        ({'width': 6000, 'height': 5000}, 'past the limit'),
        ({'encoding': '32FC1'}, 'depth'),
        ({'encoding': 'h264'}, "'h264' is not supported"),
        ({'encoding': 'yuv422', 'width': 15}, 'cannot have'),
    ],
)
def test_a_bad_raw_image_says_why(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_raw(SimpleNamespace(**{**vars(raw('rgb8', RGB)), **changes}))


@pytest.mark.parametrize('extension', ['.jpg', '.png'])
@pytest.mark.parametrize('kept', [0, 0.1, 0.8])
def test_an_unfinished_image_is_refused(extension, kept):
    message = compressed(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), extension)
    message.data = message.data[: int(kept * len(message.data))]
    with pytest.raises(InputError, match='not a whole'):
        decode_compressed(message)


@pytest.mark.parametrize('side', [6000, 10_000, 60_000])
def test_a_huge_image_is_refused_by_its_header(side):
    png = bytearray(compressed(RGB).data)
    png[16:24] = struct.pack('>II', side, side)
    png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match='past the limit'):
        decode_compressed(SimpleNamespace(format='png', data=png))
