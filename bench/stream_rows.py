"""The rows that stream frames from host memory to host memory."""

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import driver, jobs
from bench.harness import Job, Peer, Row, Work

_BUFFERS = 3
# A stream's first upload and last download overlap nothing, and are timed too.
_GPU_FRAMES, _CPU_FRAMES = 64, 8


def _frame_count(name: str) -> int:
    is_gpu = any((device.name, device.type) == (name, "gpu") for device in pw.devices())
    return _GPU_FRAMES if is_gpu else _CPU_FRAMES


def _frames(pipeline: pw.Pipeline[Any], data: NDArray[Any], pinned: bool) -> Iterator[Any]:
    if not pinned:
        return itertools.cycle([data.copy() for _ in range(_BUFFERS)])
    buffers = [pw.empty(data.shape, data.dtype, device=pipeline.device) for _ in range(_BUFFERS)]
    for buffer in buffers:
        buffer[...] = data
    return (pw.asarray(buffer, copy=False) for buffer in itertools.cycle(buffers))


def _streamed(pipeline: pw.Pipeline[Any], data: NDArray[Any], pinned: bool) -> Job:
    frames, count = _frames(pipeline, data, pinned), _frame_count(pipeline.device)

    def run() -> Any:
        results = pw.Stream(pipeline).map(itertools.islice(frames, count))
        return collections.deque((each.numpy(copy=not pinned) for each in results), 1).pop()

    return jobs.with_plan(Job(run, calls=count), pipeline, data)


def _synchronous(work: Work, pinned: bool, tolerance: float) -> Peer:
    """The same calls one at a time, each frame borrowed."""

    def prepare(device: pw.DeviceInfo) -> Job:
        pipeline = work.compile(device)
        frames = _frames(pipeline, work.data(), pinned)
        return Job(lambda: pipeline(pw.asarray(next(frames), copy=False)).numpy(copy=not pinned))

    return Peer("synchronous", ("cv2",), prepare, ("cpu", "gpu", "host"), likeness=tolerance)


def _transfers(work: Work, device: pw.DeviceInfo) -> Job:
    """The driver alone moves the frames up and as many results down, at once, and runs nothing."""
    data, context = work.data(), driver.Context(device)
    result = work.function()(pw.asarray(data, copy=False))
    sizes = {
        "clEnqueueWriteBuffer": data.nbytes,
        "clEnqueueReadBuffer": result.size * result.dtype.itemsize,
    }
    directions = [
        (command, context.queue(), context.buffer(size), driver.Length(size), context.pinned(size))
        for command, size in sizes.items()
    ]

    def run() -> None:
        for command, queue, buffer, size, host in directions * _GPU_FRAMES:
            driver.call(command, queue, buffer, False, driver.Length(0), size, host, 0, None, None)
            driver.call("clFlush", queue)
        for _, queue, *_ in directions:
            driver.call("clFinish", queue)

    return Job(run, lambda _: np.zeros(result.shape), _GPU_FRAMES)


def stream_row(name: str, resident: Row, pinned: bool = True) -> Row:
    """Streams the work of a row whose frames are on the device, and has the same peers check it."""
    assert isinstance(resident.prepare, Work)
    job: Callable[..., Job] = functools.partial(_streamed, pinned=pinned)
    work = dataclasses.replace(resident.prepare, job=job)
    checks = [peer for peer in resident.peers if peer.likeness is None]
    limit = functools.partial(_transfers, work)
    peers = [
        *(dataclasses.replace(peer, timed_on=()) for peer in checks),
        _synchronous(work, pinned, resident.tolerance),
        Peer("transfer limit", ("cv2",), limit, ("gpu",), likeness=math.inf),
    ]
    memory = "pinned memory" if pinned else "ordinary arrays"
    description = f"{resident.description.partition(', against')[0]}, streamed in {memory}"
    return Row(name, description, work, peers, resident.tolerance)
