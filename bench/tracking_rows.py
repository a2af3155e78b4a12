"""The row for point tracking."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import opencv
from bench.harness import Job, Peer, Row, Work
from bench.image_rows import picture

_SIZE = (1920, 1080)
_POINTS = 5000
_QUALITY = 0.001
_DISTANCE = 5.0
# Of the motions, in the 2-norm. A few windows at the image's edge make nearly all of it.
_SAME_MOTION = 0.02


@functools.cache
def _scene() -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Two frames of a camera that turns and zooms, and the first one's corners."""
    import cv2

    first = picture("grey", _SIZE)
    motion = cv2.getRotationMatrix2D((700, 400), 0.5, 1.005)
    second = cv2.warpAffine(first, motion, _SIZE, borderMode=cv2.BORDER_REFLECT_101)
    inner = np.pad(np.ones((_SIZE[1] - 64, _SIZE[0] - 64), np.uint8), 32)
    points = cv2.goodFeaturesToTrack(first, _POINTS, _QUALITY, _DISTANCE, mask=inner)
    return first, second, points[:, 0]


def _motions(moved: Any) -> NDArray[Any]:
    array = np.asarray(moved.get() if hasattr(moved, "get") else moved)
    return np.asarray(array.reshape(-1, 2) - _scene()[2])


def _frames() -> NDArray[Any]:
    return np.stack(_scene()[:2])


def _with_points(frames: NDArray[Any]) -> list[NDArray[Any]]:
    return [*frames, _scene()[2]]


def _tracking(follow: pw.Pipeline[tuple[pw.Tensor, ...]], frames: NDArray[Any]) -> Job:
    given = [follow.upload(array).wait() for array in _with_points(frames)]
    plan = follow.explain(*given)

    def run() -> pw.Tensor:
        moved, _, _ = (result.wait() for result in follow(*given))
        return moved

    return Job(run, _motions, peak_bytes=plan.peak_bytes, launches=len(plan.kernels))


def _opencv_tracking(on_umat: bool) -> Callable[[pw.DeviceInfo], Job]:
    def prepare(device: pw.DeviceInfo) -> Job:
        cv2 = (opencv.calls_on(device) if on_umat else opencv.Calls()).cv2
        first, second, points = _scene()
        # OpenCV's OpenCL code takes its points as one row.
        given = first, second, points[None]
        arguments = [*map(cv2.UMat, given)] if on_umat else given

        def run() -> Any:
            moved, _, _ = cv2.calcOpticalFlowPyrLK(*arguments, None)
            if on_umat:
                cv2.ocl.finish()
            return moved

        return Job(run, _motions)

    return prepare


TRACKING_ROWS = [
    Row(
        "track-points",
        f"{_POINTS} points between two 1920x1080 frames, with both pyramids",
        Work(lambda: pw.track_points, _frames, _tracking, arguments=_with_points),
        [
            Peer("OpenCV", ("cv2",), _opencv_tracking(on_umat=False)),
            # On PoCL it takes over a minute.
            Peer(
                "OpenCV UMat",
                ("cv2",),
                _opencv_tracking(on_umat=True),
                timed_on=("gpu",),
                applies=lambda device: device.type == "gpu",
                likeness=10 * _SAME_MOTION,
            ),
        ],
        _SAME_MOTION,
    ),
]
