"""Rows that divide one frame between devices. The peers are those devices alone."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench.harness import Job, Peer, Row
from bench.image_rows import FULL_SIZE, picture

Function = Callable[[pw.Tensor], pw.Tensor]
Data = Callable[[], NDArray[Any]]
Way = Callable[[Function, Data, str], Job]

_SMALL_SIZE = 320, 240
# The ratio has settled by then, and a device that doesn't help has been dropped.
_SETTLING_CALLS = 24


def _light() -> NDArray[np.float32]:
    width, height = FULL_SIZE
    light = np.exp2(np.random.default_rng(0).normal(-2, 2.5, (height, width, 4)), dtype=np.float32)
    light[..., 3] = 1
    return light


def _settled(job: Job) -> Job:
    for _ in range(_SETTLING_CALLS):
        job.run()
    return job


def _from_host(function: Function, data: Data, device: str) -> Job:
    pipeline = pw.compile(function, device=device)
    values = data()
    frame = pw.empty(values.shape, values.dtype, device=device)
    frame[...] = values
    return _settled(Job(lambda: pipeline(pw.asarray(frame, copy=False)).numpy()))


def _from_pinned_memory(function: Function, data: Data, device: str) -> Job:
    pipeline = pw.compile(function, device=device)
    values = data()
    result = pipeline(values)
    frame = pw.empty(values.shape, values.dtype, device=device)
    out = pw.empty(result.shape, result.dtype, device=device)
    frame[...] = values
    return _settled(Job(lambda: pipeline(pw.asarray(frame, copy=False)).numpy(out=out)))


def _resident(function: Function, data: Data, device: str) -> Job:
    pipeline = pw.compile(function, device=device)
    frame = pipeline.upload(data()).wait()
    return _settled(Job(lambda: pipeline(frame).wait()))


def _has_cores(device: pw.DeviceInfo) -> bool:
    return device.type == "cpu" and device.compute_units > 1


def _has_cpu_beside(device: pw.DeviceInfo) -> bool:
    return device.type == "gpu" and any(other.type == "cpu" for other in pw.devices())


def _on_cores(method: Any) -> Row:
    def on(units: str) -> Callable[[pw.DeviceInfo], Job]:
        function = functools.partial(pw.tonemap, method=method)
        return lambda device: _from_host(function, _light, units.format(device.index))

    return Row(
        f"two-cores-{method}",
        f"4K float RGBA through tonemap's {method} on two one-core sub-devices, host to host",
        on("{0}:0+{0}:1"),
        [Peer("one core", (), on("{0}:0"), ("cpu",))],
        tolerance=0,
        applies=_has_cores,
    )


def _on_pair(name: str, what: str, function: Function, data: Data, way: Way) -> Row:
    def on(devices: str) -> Callable[[pw.DeviceInfo], Job]:
        return lambda device: way(function, data, devices.format(device.index))

    return Row(
        f"cpu+gpu-{name}",
        f"{what}, on the CPU and the GPU together",
        on("cpu+{}"),
        [Peer("GPU alone", (), on("{}"), ("gpu",)), Peer("CPU alone", (), on("cpu"), ("gpu",))],
        tolerance=0,
        applies=_has_cpu_beside,
    )


_reinhard = functools.partial(pw.tonemap, method="reinhard")
_photograph = functools.partial(picture, "RGB", FULL_SIZE)
_thumbnail = functools.partial(picture, "RGB", _SMALL_SIZE)

SPLIT_ROWS = [
    *map(_on_cores, ["knee", "reinhard", "duan"]),
    _on_pair("knee", "4K float RGBA knee, pinned", pw.tonemap, _light, _from_pinned_memory),
    _on_pair("reinhard", "4K float RGBA reinhard, pinned", _reinhard, _light, _from_pinned_memory),
    _on_pair("unsharp", "4K RGB unsharp, pinned", pw.unsharp, _photograph, _from_pinned_memory),
    _on_pair("small", "320x240 RGB unsharp, pinned", pw.unsharp, _thumbnail, _from_pinned_memory),
    _on_pair("resident", "4K float RGBA knee, on the device", pw.tonemap, _light, _resident),
]
