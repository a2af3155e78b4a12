"""The rows of the table."""

import fnmatch
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs
from bench.frame_row import FRAME_ROW
from bench.harness import Job, Peer, Row, Work
from bench.hog_rows import HOG_ROWS
from bench.image_rows import CALL_ROW, FULL_SIZE, image_rows
from bench.network_rows import NETWORK_ROWS, START_ROWS
from bench.networks import MEAN, STD
from bench.sampler_rows import sampler_rows
from bench.split_rows import SPLIT_ROWS
from bench.stream_rows import stream_row
from bench.surf_rows import SURF_ROWS
from bench.tonemap_rows import tonemap_rows
from bench.tracking_rows import TRACKING_ROWS

_IMAGE_TOLERANCE = 1e-5
_SIDE = 224


def _frame() -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)


def _opencv_preprocessing(_device: pw.DeviceInfo) -> Job:
    import cv2

    cv2.setNumThreads(jobs.CORES)
    frame = _frame()
    steps = cv2.dnn.Image2BlobParams()
    steps.mean, steps.scalefactor = MEAN.tolist(), (1 / STD).tolist()
    return Job(lambda: cv2.dnn.blobFromImageWithParams(cv2.resize(frame, (_SIDE, _SIDE)), steps))


def _pillow_preprocessing(_device: pw.DeviceInfo) -> Job:
    from PIL import Image

    image = Image.fromarray(_frame())

    def run() -> NDArray[Any]:
        small = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
        planes = np.ascontiguousarray(small.transpose(2, 0, 1)[None], np.float32)
        planes -= MEAN[:, None, None]
        planes /= STD[:, None, None]
        return planes

    return Job(run)


def _preprocessing(name: str, antialias: bool, job: Callable[..., Job] = jobs.on_device) -> Row:
    def prepare(frame: pw.Tensor) -> pw.Tensor:
        small = pw.resize(frame, width=_SIDE, height=_SIDE, antialias=antialias)
        return pw.to_nchw(pw.normalize(small, mean=MEAN, std=STD))

    everywhere = ("cpu", "gpu", "host")
    pillow = Peer("Pillow", ("PIL",), _pillow_preprocessing, everywhere)
    opencv = Peer("OpenCV", ("cv2",), _opencv_preprocessing, everywhere)
    return Row(
        name,
        f"1920x1080 through {'antialiased' if antialias else 'linear'} resize, normalize and "
        f"to_nchw{', NumPy to NumPy' if job is jobs.end_to_end else ''}",
        Work(lambda: prepare, _frame, job),
        [pillow if antialias else opencv],
        _IMAGE_TOLERANCE,
    )


ROWS = [
    *NETWORK_ROWS,
    FRAME_ROW,
    _preprocessing("preprocess", antialias=False),
    _preprocessing("preprocess-antialias", antialias=True),
    _preprocessing("preprocess-end-to-end", antialias=False, job=jobs.end_to_end),
    *START_ROWS,
    *image_rows(FULL_SIZE),
    *sampler_rows(FULL_SIZE),
    *tonemap_rows(FULL_SIZE),
    *SURF_ROWS,
    CALL_ROW,
    *TRACKING_ROWS,
    *SPLIT_ROWS,
    *HOG_ROWS,
]
_BY_NAME = {row.name: row for row in ROWS}
ROWS += [
    stream_row("stream-unsharp", _BY_NAME["unsharp"]),
    stream_row("stream-unsharp-arrays", _BY_NAME["unsharp"], pinned=False),
    stream_row("stream-knee", _BY_NAME["tonemap-knee"]),
]


def find_rows(patterns: Sequence[str]) -> list[Row]:
    def matches(row: Row, pattern: str) -> bool:
        return pattern == row.group or fnmatch.fnmatch(row.name, pattern)

    for pattern in patterns:
        if not any(matches(row, pattern) for row in ROWS):
            raise pw.InputError(f"no row matches {pattern!r}; --help lists them")
    return [row for row in ROWS if any(matches(row, each) for each in patterns)]
