"""Tracks a video's picture, which either stands still or goes on drifting as it last did."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from d4l_ros.errors import InputError
from d4l_ros.offline.track.results import Results
from d4l_ros.parameters import SceneParameters
from d4l_ros.report.curves import Curves, finish, rounded
from d4l_ros.tracker.picture import STILL, PictureTracker, TrackedPicture
from d4l_ros.values import Array

MAX_CELLS = 160  # along the longer side


class Video:
    """A video file as grey pictures of at most MAX_CELLS across."""

    def __init__(self, path: Path) -> None:
        os.environ.setdefault('OPENCV_FFMPEG_LOGLEVEL', '-8')  # we say in one sentence what FFmpeg says in many
        self._capture = cv2.VideoCapture(str(path.resolve()))
        self._images = _bitmaps(self._capture, path) if _holds_bitmaps(self._capture, path) else _decoded(self._capture)
        if (first := next(self._images, None)) is None:
            raise InputError(f'{path} is damaged, or its codec is not installed; convert it to MP4 or AVI.')
        self._images = chain([first], self._images)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.period = 1 / rate if 0 < rate < 1e4 else 1 / 30
        self.n_listed = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        size = np.array(first.shape[:2])
        self.shape = tuple(np.ceil(size * min(1, MAX_CELLS / size.max())).astype(int).tolist())
        self.cell = (size / self.shape).tolist()  # height and width, in pixels

    def __iter__(self) -> Iterator[Array]:
        for image in self._images:
            grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            yield cv2.resize(grey, self.shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)


def _decoded(capture: cv2.VideoCapture) -> Iterator[Array]:
    while (image := capture.read()[1]) is not None:
        yield image


def _holds_bitmaps(capture: cv2.VideoCapture, path: Path) -> bool:
    uncompressed = capture.isOpened() and capture.get(cv2.CAP_PROP_FOURCC) == 0 and path.suffix.lower() == '.avi'
    return uncompressed and capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == int.from_bytes(b'BGR\x18', 'little')


def _bitmaps(capture: cv2.VideoCapture, path: Path) -> Iterator[Array]:
    """The images of an uncompressed AVI. OpenCV 5.1 crashes if it decodes these itself."""
    width, height = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    with path.open('rb') as file:
        stream_format = file.read(65536).partition(b'vids')[2].partition(b'strf')[2]
    bottom_up = int.from_bytes(stream_format[12:16], 'little', signed=True) > 0  # its biHeight
    capture.set(cv2.CAP_PROP_FORMAT, -1)
    for packet in _decoded(capture):
        if (stride := packet.size // height) >= 3 * width:
            rows = packet.ravel()[: height * stride].reshape(height, stride)[:, : 3 * width]
            yield np.ascontiguousarray(rows[:: -1 if bottom_up else 1]).reshape(height, width, 3)


def track(path: Path, parameters: SceneParameters, results: Results, *, seed: int = 0) -> None:
    video = Video(path)
    losses = results.table('losses.csv', ('image', 'seconds', 'loss'))
    anomalies = results.table('anomalies.csv', ('image', 'seconds', 'u', 'v', 'width', 'contrast'))
    curves, n_anomalies, example = Curves(4), 0, None
    views = _views(video, parameters, seed)
    for index, view in enumerate(tqdm(views, 'Tracking', video.n_listed, leave=False, unit=' images', disable=None)):
        seconds = index * video.period
        if math.isfinite(view.error):
            losses(index, seconds, view.error**2)
        height, width = video.cell
        for spot in view.spots:
            u, v = (spot.column + 0.5) * width - 0.5, (spot.row + 0.5) * height - 0.5
            anomalies(index, seconds, u, v, math.sqrt(spot.n_cells * width * height), spot.contrast)
        n_anomalies += len(view.spots)
        curves.add((seconds, view.error**2, view.contrast, view.threshold))
        if example is None or view.contrast >= example[1].contrast:
            example = seconds, view
    assert example is not None
    if curves.n_rows < 0.9 * video.n_listed:
        results.warnings.append(f'Only {curves.n_rows} of {video.n_listed} images could be read; copy {path} again.')
    results.plot([_figure(curves, *example)])
    error = rounded(math.sqrt(curves.means()[1]))
    results.summarise(
        {'input': 'video', 'seed': seed, 'images': curves.n_rows, 'prediction_error': error, 'anomalies': n_anomalies}
    )


def _views(video: Video, parameters: SceneParameters, seed: int) -> Iterator[TrackedPicture]:
    tracker = PictureTracker(np.ones(video.shape, bool), np.ones(video.shape, int), 2, parameters, seed)
    drift, last = STILL, None
    for picture in video:
        yield tracker.step(picture, [STILL, drift], video.period)
        if last is not None and min(video.shape) > 1:
            window = cv2.createHanningWindow(video.shape[::-1], cv2.CV_32F)
            shift, _ = cv2.phaseCorrelate(picture * window, last * window)
            drift = np.column_stack([np.eye(2), np.nan_to_num(shift)])
        last = picture


def _figure(curves: Curves, when: float, view: TrackedPicture) -> Figure:
    figure = Figure(figsize=(9, 7), layout='constrained')
    axes = figure.subplot_mosaic('ER;LL;CC', gridspec_kw={'height_ratios': (2, 1, 1)})
    axes['E'].imshow(view.estimate, cmap='gray', vmin=0, vmax=255)
    axes['R'].imshow(view.residual, cmap='RdBu_r', vmin=-64, vmax=64)
    for spot in view.spots:
        axes['R'].plot(spot.column, spot.row, 'o', color='black', fillstyle='none', markersize=18)
    axes['E'].set(title=f'estimate at {when:.1f} s', xticks=[], yticks=[])
    axes['R'].set(title='residual: red is brighter than predicted', xticks=[], yticks=[])
    seconds, loss, _, threshold = curves.columns()
    axes['L'].plot(seconds, np.sqrt(loss))
    finish(axes['L'], y_label='error (grey levels)')
    axes['C'].plot(seconds, curves.peaks()[2], label='unexplained')
    axes['C'].plot(seconds, threshold, color='C3', label='anomaly threshold')
    finish(axes['C'], y_label='contrast (grey levels)')
    return figure
