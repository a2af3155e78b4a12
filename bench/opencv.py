"""OpenCV as a peer for image operators: its CPU code, and UMat on pixweld's device."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, models
from bench.harness import CheckError, Job, Peer


class Calls:
    """Calls cv2's functions so that each writes into what it returned the first time."""

    def __init__(self) -> None:
        import cv2

        cv2.setNumThreads(jobs.CORES)
        self.cv2 = cv2
        self._outputs: dict[str, Any] = {}

    def __call__(self, name: str, *arguments: Any, into: str = "dst", **options: Any) -> Any:
        """What follows a space in `name` tells two calls of one function apart."""
        options[into] = self._outputs.get(name)
        result = self._outputs[name] = getattr(self.cv2, name.split()[0])(*arguments, **options)
        return result


Steps = Callable[[Calls, Any], Any]


def is_reference_version() -> bool:
    """Whether this is the OpenCV whose bytes pixweld gives. Others round differently in places."""
    if not models.is_installed("cv2"):
        return False
    import cv2

    return bool(cv2.__version__.startswith("4.13."))


def _array(result: Any) -> NDArray[Any]:
    """A list is the planes of a network's input."""
    if isinstance(result, list):
        return np.stack([_array(plane) for plane in result])
    return result if isinstance(result, np.ndarray) else np.asarray(result.get())


def on_cpu(steps: Steps, data: Callable[[], NDArray[Any]]) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        calls = Calls()
        sources = jobs.copies(np.copy, data())
        return jobs.queued(lambda source: steps(calls, source), sources, lambda _: None, _array)

    return Peer("OpenCV", ("cv2",), prepare)


def calls_on(device: pw.DeviceInfo) -> Calls:
    """Calls for which a UMat is on that device."""
    # OpenCV reads this once, when it first uses OpenCL.
    os.environ["OPENCV_OPENCL_DEVICE"] = f":{device.type.upper()}:{device.name.split(':')[0]}"
    # By itself it may open another loader than pixweld's, which lists other drivers.
    os.environ.setdefault("OPENCV_OPENCL_RUNTIME", "libOpenCL.so.1")
    calls = Calls()
    ocl = calls.cv2.ocl
    ocl.setUseOpenCL(True)
    if not ocl.useOpenCL():
        raise CheckError("OpenCV cannot use OpenCL on this device")
    if (name := ocl.Device.getDefault().name()).strip() != device.name:
        raise CheckError(f"OpenCV keeps to {name} in this process; give --devices one device")
    return calls


def on_umat(steps: Steps, data: Callable[[], NDArray[Any]], tolerance: float) -> Peer:
    def prepare(device: pw.DeviceInfo) -> Job:
        calls = calls_on(device)
        ocl = calls.cv2.ocl
        sources = jobs.copies(calls.cv2.UMat, data())
        return jobs.queued(lambda each: steps(calls, each), sources, lambda _: ocl.finish(), _array)

    return Peer(
        "OpenCV UMat", ("cv2",), prepare, ("cpu", "gpu"), lambda on: on.type != "host", tolerance
    )
