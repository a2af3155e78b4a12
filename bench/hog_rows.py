"""The rows for HOG detection. They need OpenCV 4, which has the detector and its weights."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, models, opencv
from bench.harness import Job, Peer, Row, Work

_PHOTO = models.DATA / "photos" / "pedestrians.jpg"
_WIDTH, _HEIGHT = 1920, 1080
# UMat has its own arithmetic, so it may gain or lose a faint detection.
_SAME_PEOPLE = 0.5


def _has_detector(_device: pw.DeviceInfo) -> bool:
    return models.is_installed("cv2") and hasattr(opencv.Calls().cv2, "HOGDescriptor")


def _is_gpu(device: pw.DeviceInfo) -> bool:
    return device.type == "gpu"


@functools.cache
def _street(form: str) -> NDArray[Any]:
    import cv2

    photo = cv2.resize(pw.read_image(_PHOTO).numpy(), (_WIDTH, _HEIGHT))
    return np.asarray(photo if form == "RGB" else cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY))


def _coverage(corners: NDArray[Any]) -> NDArray[np.float32]:
    """How many boxes each pixel is in, which doesn't depend on their order."""
    counts = np.zeros((_HEIGHT, _WIDTH), np.float32)
    for x1, y1, x2, y2 in corners.astype(int):
        counts[y1:y2, x1:x2] += 1
    return counts


def _detector() -> Callable[[pw.Tensor], pw.Tensor]:
    weights = opencv.Calls().cv2.HOGDescriptor.getDefaultPeopleDetector()
    return lambda image: pw.hog_detect(image, weights).boxes


def _boxes_on_host(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    """From an image on the device to its boxes on the host, as with a UMat."""
    image = pipeline.upload(data).wait()
    return jobs.with_plan(Job(lambda: pipeline(image).numpy(), _coverage), pipeline, image)


def _opencv_detection(form: str, on_umat: bool, device: pw.DeviceInfo) -> Job:
    cv2 = (opencv.calls_on(device) if on_umat else opencv.Calls()).cv2
    # Setting the weights makes a UMat, which would open OpenCL on a device of OpenCV's choice.
    cv2.ocl.setUseOpenCL(on_umat)
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(detector.getDefaultPeopleDetector())
    image = cv2.UMat(_street(form)) if on_umat else _street(form)

    def coverage(found: Any) -> NDArray[np.float32]:
        boxes = np.reshape(found[0], (-1, 4))
        return _coverage(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))

    return Job(lambda: detector.detectMultiScale(image), coverage)


def _detection_row(name: str, form: str) -> Row:
    peers = [Peer("OpenCV", ("cv2",), functools.partial(_opencv_detection, form, False))]
    # Given a UMat in colour, OpenCV runs its CPU code.
    if form == "grey":
        on_umat = functools.partial(_opencv_detection, form, True)
        peers.append(Peer("OpenCV UMat", ("cv2",), on_umat, ("gpu",), _is_gpu, _SAME_PEOPLE))
    return Row(
        name,
        f"people in {_WIDTH}x{_HEIGHT} {form}, at 44 scales, with grouping",
        Work(_detector, functools.partial(_street, form), _boxes_on_host),
        peers,
        tolerance=0,
        needs=_PHOTO,
        applies=_has_detector,
    )


HOG_ROWS = [_detection_row("hog-detect", "grey"), _detection_row("hog-detect-rgb", "RGB")]
