"""NVIDIA's NPP as a peer, through ctypes. The declarations follow CUDA 12's and 13's headers."""

import ctypes
import functools
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import pixweld as pw
from bench import jobs
from bench.harness import CheckError, Job, Peer

_MASK_3X3, _MASK_5X5 = 200, 201
_BORDER_REPLICATE = 2
_INTER_LINEAR = 2
_NORM_L2 = 2
_TO_DEVICE, _TO_HOST = 1, 2
# Fields of the stream context, and the cudaDeviceAttr of each.
_ATTRIBUTES = {
    "processors": 16,
    "processor_threads": 39,
    "block_threads": 1,
    "block_memory": 8,
    "major": 75,
    "minor": 76,
}


class _Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _Rect(ctypes.Structure):
    _fields_ = (("corner", _Pair), ("size", _Pair))


class _Context(ctypes.Structure):
    """NppStreamContext. It is always the last argument, so spare zeros at its end do no harm."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("processors", ctypes.c_int),
        ("processor_threads", ctypes.c_int),
        ("block_threads", ctypes.c_int),
        ("block_memory", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_uint * 3),
    )


@functools.cache
def _library(name: str) -> ctypes.CDLL:
    """From the CUDA toolkit, NVIDIA's Python packages, or the loader's own path."""
    folders = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"]
    folders += [folder for root in sys.path for folder in Path(root).glob("nvidia/*/lib")]
    files = [f"lib{name}.so.{version}" for version in (13, 12)]
    for path in [*(str(folder / file) for folder in folders for file in files), *files]:
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    raise CheckError(f"cannot load {' or '.join(files)}; set CUDA_HOME")


def _cuda(function: str, *arguments: object) -> None:
    if status := getattr(_library("cudart"), function)(*arguments):
        raise CheckError(f"{function} failed with error {status}")


@functools.cache
def _context() -> _Context:
    """For the default stream of CUDA's first device."""
    context, value = _Context(), ctypes.c_int()
    for field, attribute in _ATTRIBUTES.items():
        _cuda("cudaDeviceGetAttribute", ctypes.byref(value), attribute, 0)
        setattr(context, field, value.value)
    return context


class Image:
    """Pixels in CUDA's memory."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.uint8) -> None:
        self._array = np.empty(shape, dtype)
        self._bytes = ctypes.c_size_t(self._array.nbytes)
        self._pointer = ctypes.c_void_p()
        _cuda("cudaMalloc", ctypes.byref(self._pointer), self._bytes)
        weakref.finalize(self, _library("cudart").cudaFree, self._pointer)
        self.shape = shape
        self.rows = self._pointer, self._array.strides[0]
        self.size = _Pair(shape[1], shape[0])
        self.whole = _Rect(_Pair(), self.size)

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Image":
        image = cls(array.shape, array.dtype)
        source = ctypes.c_void_p(array.ctypes.data)
        _cuda("cudaMemcpy", image._pointer, source, image._bytes, _TO_DEVICE)
        return image

    def numpy(self) -> NDArray[Any]:
        destination = ctypes.c_void_p(self._array.ctypes.data)
        _cuda("cudaMemcpy", destination, self._pointer, self._bytes, _TO_HOST)
        return self._array


Call = Callable[[], int]
NewImage = Callable[..., Image]
"""Takes a name, a shape and a type. Calls for different sources get the same image for a name."""
Steps = Callable[[Image, NewImage], tuple[list[Call], Image]]
"""Gives the calls for one source, with their arguments bound, and where their result will be."""


def _bind(library: str, function: str, *arguments: object) -> Call:
    _library("nppc")  # The others need it, and the loader may not find it by itself.
    return functools.partial(getattr(_library(library), f"{function}_Ctx"), *arguments, _context())


def gray(source: Image, new: NewImage) -> tuple[list[Call], Image]:
    out = new("gray", source.shape[:2])
    return [_bind("nppicc", "nppiRGBToGray_8u_C3C1R", *source.rows, *out.rows, out.size)], out


def gaussian(source: Image, new: NewImage) -> tuple[list[Call], Image]:
    out = new("smooth", source.shape)
    function = f"nppiFilterGaussBorder_8u_C{3 if len(source.shape) == 3 else 1}R"
    arguments = *source.rows, source.size, _Pair(), *out.rows, out.size
    return [_bind("nppif", function, *arguments, _MASK_5X5, _BORDER_REPLICATE)], out


def resize(source: Image, new: NewImage, width: int, height: int) -> tuple[list[Call], Image]:
    out = new("resized", (height, width, 3))
    arguments = *source.rows, source.size, source.whole, *out.rows, out.size, out.whole
    return [_bind("nppig", "nppiResize_8u_C3R", *arguments, _INTER_LINEAR)], out


def edges(source: Image, new: NewImage) -> tuple[list[Call], Image]:
    to_gray, grays = gray(source, new)
    blur, smooth = gaussian(grays, new)
    magnitude, out = new("magnitude", grays.shape, np.int16), new("edges", grays.shape)
    unwanted = None, 0
    gradient = _bind(
        "nppif",
        "nppiGradientVectorSobelBorder_8u16s_C1R",
        *(*smooth.rows, smooth.size, _Pair(), *unwanted, *unwanted, *magnitude.rows, *unwanted),
        *(out.size, _MASK_3X3, _NORM_L2, _BORDER_REPLICATE),
    )
    narrow = _bind("nppidei", "nppiConvert_16s8u_C1R", *magnitude.rows, *out.rows, out.size)
    return [*to_gray, *blur, gradient, narrow], out


def peer(steps: Steps, data: Callable[[], NDArray[Any]], tolerance: float) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        new = functools.cache(lambda _name, *layout: Image(*layout))
        sources = jobs.copies(Image.of, data())

        def run(bound: tuple[object, list[Call], Image]) -> Image:
            _memory, calls, result = bound
            for call in calls:
                if (status := call()) < 0:
                    raise CheckError(f"a call failed with status {status}")
            return result

        # The calls hold only addresses, so this keeps the images between the steps alive.
        work = [((source, new), *steps(source, new)) for source in sources]
        return jobs.queued(run, work, lambda _: _cuda("cudaDeviceSynchronize"), Image.numpy)

    def applies(device: pw.DeviceInfo) -> bool:
        return device.type == "gpu" and "NVIDIA" in device.platform

    return Peer("NPP", (), prepare, ("gpu",), applies, tolerance)
