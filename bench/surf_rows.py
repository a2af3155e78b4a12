"""The rows for SURF and for matching descriptors."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, surf_reference
from bench.harness import Job, Peer, Row, Work
from bench.image_rows import picture

_KEYPOINTS = 2000
_THRESHOLD = 100.0
_frame = functools.partial(picture, "grey", (1920, 1080))


def _summary(keypoints: NDArray[Any], descriptors: NDArray[Any]) -> NDArray[Any]:
    """Places and descriptors, weighted alike. Rounding may swap two of nearly equal strength."""
    rows = np.hstack([keypoints[:, :3] / 1000, descriptors])
    return np.asarray(rows[np.argsort(keypoints[:, 0] + np.pi * keypoints[:, 1])])


def _surf_job(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    frame = pipeline.upload(data).wait()

    def values(result: Any) -> NDArray[Any]:
        return _summary(result.keypoints.numpy(), result.descriptors.numpy())

    def run() -> Any:
        result = pipeline(frame)
        for rows in result:
            rows.wait()
        return result

    return jobs.with_plan(Job(run, values), pipeline, frame)


def _numpy_surf(_device: pw.DeviceInfo) -> Job:
    def run() -> NDArray[Any]:
        image = _frame()
        peaks = surf_reference.peaks(image, _THRESHOLD)[:_KEYPOINTS, :3]
        assert len(peaks) == _KEYPOINTS
        angles = [surf_reference.orientation(image, *peak) for peak in peaks]
        rows = np.column_stack([peaks, angles])
        return _summary(rows, np.array([surf_reference.descriptor(image, row) for row in rows]))

    return Job(run)


def _descriptor_sets() -> NDArray[np.float32]:
    """Two sets, in which half of the rows have a partner."""
    generator = np.random.default_rng(0)
    a, b = generator.standard_normal((2, _KEYPOINTS, 64), np.float32)
    b[::2] = a[::2] + 0.3 * b[::2]
    return np.stack([a, generator.permutation(b)])


def _match_job(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    a, b = (pipeline.upload(each).wait() for each in data)
    return Job(lambda: pipeline(a, b).wait(), launches=len(pipeline.explain(a, b).kernels))


def _opencv_match(_device: pw.DeviceInfo) -> Job:
    import cv2

    cv2.setNumThreads(jobs.CORES)
    a, b = _descriptor_sets()
    return Job(lambda: surf_reference.pairs(a, b))


def _surf(image: pw.Tensor) -> Any:
    return pw.surf(image, _THRESHOLD, max_keypoints=_KEYPOINTS)


SURF_ROWS = [
    Row(
        "surf",
        f"{_KEYPOINTS} oriented and described keypoints of a grey 1920x1080 image",
        Work(lambda: _surf, _frame, _surf_job),
        [Peer("NumPy", ("cv2",), _numpy_surf, timed_on=())],
        # A sample that rounds to the next pixel changes a few descriptors.
        tolerance=0.01,
        applies=lambda _device: hasattr(pw, "surf"),
    ),
    Row(
        "match",
        f"{_KEYPOINTS} descriptors of 64 values against as many, with the ratio test",
        Work(lambda: pw.match, _descriptor_sets, _match_job, arguments=list),
        [Peer("OpenCV", ("cv2",), _opencv_match, ("cpu", "gpu", "host"))],
        tolerance=0,
    ),
]
