"""The rows for tone mapping."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import driver, jobs
from bench.harness import Job, Peer, Row, Work
from bench.image_rows import Size, picture

Light = NDArray[np.float32]

# A relative 2-norm. One level in every pixel of a mid-grey image comes to 1 / 128.
_TOLERANCE = 1 / 512
# OpenCV has Reinhard's later operator, which adapts to each pixel and stretches its result.
_SAME_SCENE = 0.5
_STOPS = 14
# The f that takes 2^5 to 2^3.5.
_KNEE_STRENGTH = 0.184874


@functools.cache
def scene(channels: int, size: Size) -> Light:
    """The photograph, spread over many stops. A fourth channel is alpha, from 0.5 to 1."""
    light = np.exp2((picture("RGB", size) / np.float32(255) - 0.6) * _STOPS, dtype=np.float32)
    if channels == 3:
        return np.asarray(light)
    alpha = 0.5 + picture("grey", size)[..., None] / np.float32(512)
    return np.concatenate([light * alpha, alpha], axis=-1, dtype=np.float32)


def _knee(image: Light) -> NDArray[np.float64]:
    alpha = image[..., 3:].astype(np.float64)
    x = image[..., :3] / alpha * 2**2.47393
    x = np.minimum(x, 1) + np.log1p(np.maximum(x - 1, 0) * _KNEE_STRENGTH) / _KNEE_STRENGTH
    return np.concatenate([(x * 2**-3.5) ** (1 / 2.2), alpha], axis=-1)


def _reinhard(image: Light) -> NDArray[np.float64]:
    luminance = (image @ np.array([0.2126, 0.7152, 0.0722]))[..., None]
    scale = 0.18 / np.exp(np.log(luminance).mean())
    return np.asarray((image * scale / (1 + luminance * scale)) ** (1 / 2.2))


def _formula(curve: Callable[[Light], NDArray[np.float64]], data: Callable[[], Light]) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        return Job(lambda: np.rint(255 * curve(data()).clip(0, 1)))

    return Peer("NumPy", ("cv2",), prepare, timed_on=())


def _opencv(data: Callable[[], Light]) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        import cv2

        cv2.setNumThreads(jobs.CORES)
        mapper = cv2.createTonemapReinhard(gamma=2.2, light_adapt=0)
        image = data()
        result = np.empty_like(image)
        # Its result stays float32: the conversion to bytes isn't timed.
        return Job(lambda: mapper.process(image, result), lambda out: 255 * np.nan_to_num(out))

    return Peer("OpenCV", ("cv2",), prepare, likeness=_SAME_SCENE)


def _driver_copy(device: pw.DeviceInfo, size: int, shape: tuple[int, ...]) -> Job:
    """clEnqueueCopyBuffer on that many bytes, from sources that no cache holds."""
    context = driver.Context(device)
    queue, target = context.queue(), context.buffer(size)
    noise = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    span = driver.Length(0), driver.Length(0), driver.Length(size)
    return jobs.queued(
        lambda source: driver.call(
            "clEnqueueCopyBuffer", queue, source, target, *span, 0, None, None
        ),
        jobs.copies(lambda array: context.buffer(size, array.ctypes.data), noise),
        lambda _: driver.call("clFinish", queue),
        lambda _: np.zeros(shape),
    )


def _copies(data: Callable[[], Light]) -> list[Peer]:
    """They read and write as many bytes as the row does, and make no picture."""

    def half_of_traffic() -> int:
        return (data().nbytes + data().size) // 2

    def by_driver(device: pw.DeviceInfo) -> Job:
        return _driver_copy(device, half_of_traffic(), data().shape)

    def by_kernel(device: pw.DeviceInfo) -> Job:
        values = data().ravel()[: half_of_traffic() // data().itemsize]
        job = jobs.queued_on_device(pw.compile(pw.negative, device=device), values)
        return Job(job.run, lambda _: np.zeros(data().shape), job.calls)

    return [
        Peer(name, ("cv2",), prepare, ("cpu", "gpu"), likeness=math.inf)
        for name, prepare in (("driver's copy", by_driver), ("kernel's copy", by_kernel))
    ]


def tonemap_rows(size: Size) -> list[Row]:
    rgb, rgba = (functools.partial(scene, channels, size) for channels in (3, 4))
    reinhard = functools.partial(pw.tonemap, method="reinhard")
    return [
        Row(
            "tonemap-knee",
            f"{size[0]}x{size[1]} float32 RGBA: knee, against copying as many bytes",
            Work(lambda: pw.tonemap, rgba, jobs.queued_on_device),
            [_formula(_knee, rgba), *_copies(rgba)],
            _TOLERANCE,
        ),
        Row(
            "tonemap-reinhard",
            f"{size[0]}x{size[1]} float32 RGB: reinhard",
            Work(lambda: reinhard, rgb, jobs.queued_on_device),
            [_formula(_reinhard, rgb), _opencv(rgb)],
            _TOLERANCE,
        ),
    ]
