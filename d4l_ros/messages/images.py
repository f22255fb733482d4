"""Decodes `sensor_msgs/Image` and `CompressedImage` into (height, width, 3) uint8 RGB, or into metres of depth."""

from __future__ import annotations

import io
import re
import struct
import warnings
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from d4l_ros.errors import InputError
from d4l_ros.messages.topics import VIDEO_CURE
from d4l_ros.values import Array

MAX_PIXELS = 25_000_000
MAX_SIDE = 8192
DEPTH_SIDE = 320  # larger depth images are thinned at once, as placing patches needs far fewer pixels
_DEPTH_TYPES = {'16uc1': 'u2', 'mono16': 'u2', '32fc1': 'f4'}  # by REP 118, millimetres and metres
_DEPTH_HEADER = struct.Struct('<4xff')  # of compressedDepth: an enumeration, then the constants of inverse depth


class DepthImageError(InputError):
    """The stream holds distances, whatever its name suggests."""


class _Layout(NamedTuple):
    channels: int
    bytes_per_channel: int
    to_rgb: int | None  # OpenCV's conversion


_EIGHT_OR_SIXTEEN_BITS = {
    'rgb': (3, None),
    'bgr': (3, cv2.COLOR_BGR2RGB),
    'rgba': (4, cv2.COLOR_RGBA2RGB),
    'bgra': (4, cv2.COLOR_BGRA2RGB),
    'mono': (1, cv2.COLOR_GRAY2RGB),
    # ROS names a mosaic by its first two rows, OpenCV by the second and third pixel of its second row.
    'bayer_rggb': (1, cv2.COLOR_BayerBG2RGB),
    'bayer_bggr': (1, cv2.COLOR_BayerRG2RGB),
    'bayer_gbrg': (1, cv2.COLOR_BayerGR2RGB),
    'bayer_grbg': (1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    **{
        f'{name}{8 * size}': _Layout(channels, size, to_rgb)
        for name, (channels, to_rgb) in _EIGHT_OR_SIXTEEN_BITS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(('yuv422', 'uyvy'), _Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(('yuv422_yuy2', 'yuyv'), _Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    # What cv_bridge calls an OpenCV matrix when it is not told the encoding.
    '8uc1': _Layout(1, 1, cv2.COLOR_GRAY2RGB),
    '8uc3': _Layout(3, 1, cv2.COLOR_BGR2RGB),
    '8uc4': _Layout(4, 1, cv2.COLOR_BGRA2RGB),
}


def decode_raw(message: Any) -> Array:
    encoding = message.encoding.lower()
    _refuse_depth(encoding)
    if encoding not in _LAYOUTS:
        raise InputError(f'The image encoding {message.encoding!r} is not supported; have the driver publish rgb8.')
    channels, size, to_rgb = _LAYOUTS[encoding]
    rows = _rows(message, channels * size, in_pairs=channels == 2)
    if size == 2:
        rows = rows[:, 0 if message.is_bigendian else 1 :: 2]  # the more significant bytes
    pixels = np.ascontiguousarray(rows).reshape(len(rows), -1, channels)
    return pixels if to_rgb is None else cv2.cvtColor(pixels, to_rgb)


def decode_compressed(message: Any) -> Array:
    """Decode by content: `format` is free text, whose first word is at best the encoding before compression."""
    original = message.format.partition(';')[0].strip().lower()
    _refuse_depth(original)
    _refuse_video(message.format, bytes(message.data[:4]))
    pixels = _unpacked(bytes(message.data))
    if pixels.dtype == np.uint16:
        pixels = (pixels // 256).astype(np.uint8)
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)  # this drops an alpha channel too
    mosaic = _LAYOUTS[original].to_rgb if original.startswith('bayer') and original in _LAYOUTS else None
    return cv2.cvtColor(pixels, mosaic or cv2.COLOR_GRAY2RGB)


def decode_raw_depth(message: Any) -> Array:
    """(height, width) float32 metres with NaN for no return, at most DEPTH_SIDE either way."""
    if not (code := _DEPTH_TYPES.get(message.encoding.lower())):
        raise InputError(f'Depth cannot be {message.encoding!r}; set topics.depth to 16UC1 or 32FC1 images, or none.')
    kind = np.dtype(code)
    pixels = _thinned(np.ascontiguousarray(_rows(message, kind.itemsize)).view(kind))
    return _metres(pixels.byteswap() if message.is_bigendian else pixels)


def decode_compressed_depth(message: Any) -> Array:
    """As `decode_raw_depth`, for the PNG form of image_transport's compressedDepth."""
    data, form = bytes(message.data), message.format.lower()
    if not data.startswith(b'\x89PNG', _DEPTH_HEADER.size):
        raise InputError(f'Depth compressed as {message.format!r} cannot be read; use compressedDepth png, or raw.')
    pixels = _unpacked(data[_DEPTH_HEADER.size :])
    if pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise _damaged()
    pixels = _thinned(pixels)
    if not form.startswith('32fc1'):
        return _metres(pixels)
    scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all='ignore'):
        return _metres((pixels > 0) * (scale / (pixels.astype(np.float32) - offset)))


def _thinned(pixels: Array) -> Array:
    """Pixels are picked, since a mean across an edge would lie in mid-air."""
    stride = -(-max(pixels.shape) // DEPTH_SIDE)
    for axis, side in enumerate(pixels.shape):  # which pixel cv2.resize takes for the middle depends on its version
        size = max(1, side // stride)
        pixels = pixels.take((2 * np.arange(size) + 1) * side // (2 * size), axis)
    return pixels


def _metres(pixels: Array) -> Array:
    if pixels.dtype == np.uint16:  # whose largest value some drivers give for out of range
        return np.where((pixels > 0) & (pixels < 2**16 - 1), pixels / np.float32(1000), np.float32(np.nan))
    return np.where((pixels > 0) & (pixels < np.inf), pixels, np.float32(np.nan))


def _rows(message: Any, pixel_bytes: int, *, in_pairs: bool = False) -> Array:
    """The bytes of each row, without its padding."""
    height, width, step = int(message.height), int(message.width), int(message.step)
    _check_size(width, height)
    data = np.frombuffer(message.data, np.uint8)
    if step < width * pixel_bytes or len(data) != height * step or (in_pairs and width % 2):
        raise InputError(
            f'A {width}x{height} {message.encoding.lower()} image cannot have {len(data)} bytes in rows of {step}; '
            "check the camera's driver."
        )
    return data.reshape(height, step)[:, : width * pixel_bytes]


def _unpacked(data: bytes) -> Array:
    _check_header(data)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise _damaged()
    return pixels


def _check_header(data: bytes) -> None:
    """Learn the size before decoding, which OpenCV cannot do: a small file may unpack to gigabytes."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')  # Pillow's own opinion on large images
            picture = PIL.Image.open(io.BytesIO(data))
    except PIL.Image.DecompressionBombError:
        raise _too_large('The image') from None
    except (OSError, ValueError):
        raise _damaged() from None
    _check_size(*picture.size)
    # Some versions of OpenCV would fill the rest of an unfinished JPEG with grey.
    if picture.format == 'JPEG' and data.rfind(b'\xff\xd9') < data.rfind(b'\xff\xda'):
        raise _damaged()


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"An image of {width}x{height} pixels is empty; check the camera's driver.")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise _too_large(f'An image of {width}x{height} pixels')


def _refuse_depth(encoding: str) -> None:
    if encoding in ('16uc1', '16sc1', '32fc1', '64fc1'):
        raise DepthImageError(f'The images hold depth ({encoding.upper()}); set topics.image to a colour or grey one.')


def _refuse_video(form: str, start: bytes) -> None:
    named = re.search(r'h\.?26[456]|hevc|\bavc|\bav1|\bvp[89]|theora', form, re.I)
    if named or start.startswith((b'\0\0\1', b'\0\0\0\1')):  # how each unit of H.264 or H.265 begins
        raise InputError(
            f'The images are {named[0] if named else "H.264"} video, which cannot be decoded; {VIDEO_CURE}.'
        )


def _too_large(subject: str) -> InputError:
    limit = f'{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side'
    return InputError(f"{subject} is past the limit of {limit}; lower the camera's resolution.")


def _damaged() -> InputError:
    return InputError("A compressed image is not a whole JPEG, PNG or TIFF file; check the camera's driver and cable.")
