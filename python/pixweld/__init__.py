"""Compiles image operators and ONNX networks, together, into a few fused OpenCL kernels."""

from pixweld import _core, _operators
from pixweld._core import Explanation, TuneProgress, TuneReport, optimizations
from pixweld._detect import Detection, Detections, detect, draw_detections
from pixweld._devices import DeviceInfo, DeviceShare, Stats, devices, stats
from pixweld._errors import Cancelled, DeviceError, Error, InputError, InternalError
from pixweld._files import read_image, write_image
from pixweld._host_arrays import empty
from pixweld._kernel import Kernel, Output
from pixweld._model import Model, ModelPort
from pixweld._operators import *  # noqa: F403
from pixweld._pipeline import Pipeline, compile, eval, load
from pixweld._profile import KernelProfile, Profile, Profiler
from pixweld._rows import Rows
from pixweld._shared_memory import SharedMemory
from pixweld._stencil import Neighbors, stencil
from pixweld._stream import Stream
from pixweld._tasks import Classification, ClassScore, classify
from pixweld._tensor import Tensor, asarray
from pixweld._video import VideoFrame, VideoReader, VideoWriter, read_video, write_video

__version__ = _core.VERSION
__all__ = [
    "Cancelled",
    "ClassScore",
    "Classification",
    "Detection",
    "Detections",
    "DeviceError",
    "DeviceInfo",
    "DeviceShare",
    "Error",
    "Explanation",
    "InputError",
    "InternalError",
    "Kernel",
    "KernelProfile",
    "Model",
    "ModelPort",
    "Neighbors",
    "Output",
    "Pipeline",
    "Profile",
    "Profiler",
    "Rows",
    "SharedMemory",
    "Stats",
    "Stream",
    "Tensor",
    "TuneProgress",
    "TuneReport",
    "VideoFrame",
    "VideoReader",
    "VideoWriter",
    "asarray",
    "classify",
    "compile",
    "detect",
    "devices",
    "draw_detections",
    "empty",
    "eval",
    "load",
    "optimizations",
    "read_image",
    "read_video",
    "stats",
    "stencil",
    "write_image",
    "write_video",
]
__all__ += [name for name in _operators.__all__ if name not in __all__]
