"""OpenCL itself, through ctypes, for what a device can do with no pixweld in the way."""

import ctypes
import functools
from typing import Any

import pixweld as pw
from bench.harness import CheckError

Handle = ctypes.c_void_p
Length = ctypes.c_size_t
Flags = ctypes.c_uint64

_ANY_TYPE = 0xFFFFFFFF
_DEVICE_NAME = 0x102B
_READ_WRITE, _ALLOCATE_ON_HOST, _COPY_FROM_HOST = 1 << 0, 1 << 4, 1 << 5
_MAP_READ_WRITE = 3


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libOpenCL.so.1")


def call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise CheckError(f"{name} failed with the status {status}")


def _create(name: str, *arguments: Any) -> Handle:
    function, status = getattr(_library(), name), ctypes.c_int()
    function.restype = Handle
    created = Handle(function(*arguments, ctypes.byref(status)))
    if status.value:
        raise CheckError(f"{name} failed with the status {status.value}")
    return created


def _listed(name: str, *arguments: Any) -> list[Handle]:
    found, count = (Handle * 64)(), ctypes.c_uint()
    getattr(_library(), name)(*arguments, len(found), found, ctypes.byref(count))
    return [Handle(each) for each in found[: count.value]]


def _name_of(device: Handle) -> str:
    text = ctypes.create_string_buffer(1024)
    call("clGetDeviceInfo", device, _DEVICE_NAME, Length(len(text)), text, None)
    return text.value.decode().strip()


class Context:
    """It and what it makes last as long as the process."""

    def __init__(self, device: pw.DeviceInfo) -> None:
        self._device = next(
            each
            for platform in _listed("clGetPlatformIDs")
            for each in _listed("clGetDeviceIDs", platform, Flags(_ANY_TYPE))
            if _name_of(each) == device.name
        )
        self._handle = _create("clCreateContext", None, 1, ctypes.byref(self._device), None, None)

    def queue(self) -> Handle:
        return _create("clCreateCommandQueue", self._handle, self._device, Flags(0))

    def buffer(self, size: int, source: int | None = None) -> Handle:
        """`source` is the address of its first contents."""
        flags = Flags(_READ_WRITE if source is None else _COPY_FROM_HOST)
        return _create("clCreateBuffer", self._handle, flags, Length(size), Handle(source))

    def pinned(self, size: int) -> Handle:
        """The address of pinned host memory."""
        flags = Flags(_READ_WRITE | _ALLOCATE_ON_HOST)
        buffer = _create("clCreateBuffer", self._handle, flags, Length(size), None)
        span = Flags(_MAP_READ_WRITE), Length(0), Length(size)
        return _create("clEnqueueMapBuffer", self.queue(), buffer, True, *span, 0, None, None)
