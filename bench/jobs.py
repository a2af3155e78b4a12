"""The jobs that rows are made of, for pixweld and for any peer."""

import dataclasses
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import BUILD
from bench.harness import Job

CORES = len(os.sched_getaffinity(0))
TABLE_VARIABLE = "PIXWELD_TUNING_TABLE"

# Four times an H100's L2 cache, so that an input has left it before its turn comes again.
_ROTATED_BYTES = 200_000_000
_MAX_COPIES = 256
# Long enough that the one wait at its end, some 10 microseconds, doesn't count.
_QUEUE_SECONDS = 0.01
# pixweld's, PoCL's, NVIDIA's and Intel's caches, and the folder that holds Mesa's.
_CACHES = (
    "PIXWELD_CACHE_DIR",
    "POCL_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "NEO_CACHE_DIR",
    "XDG_CACHE_HOME",
)

Source = TypeVar("Source")


def copies(copy: Callable[[NDArray[Any]], Source], data: NDArray[Any]) -> list[Source]:
    return [copy(data) for _ in range(min(_ROTATED_BYTES // data.nbytes + 1, _MAX_COPIES))]


def queued(
    call: Callable[[Source], Any],
    sources: Sequence[Source],
    wait: Callable[[Any], object],
    values: Callable[[Any], Any] = np.asarray,
) -> Job:
    """Makes many calls, on the sources in turn, and waits once, for the last result."""
    turns = itertools.cycle(sources)

    def run(count: int) -> Any:
        for source in itertools.islice(turns, count):
            result = call(source)
        wait(result)
        return result

    # The first call compiles, and a driver may move a source to the device only at its first use.
    run(len(sources))
    start = time.perf_counter()
    run(4)
    seconds = (time.perf_counter() - start) / 4
    count = max(1, round(_QUEUE_SECONDS / seconds))
    return Job(lambda: run(count), values, count)


def with_plan(job: Job, pipeline: pw.Pipeline[Any], source: Any) -> Job:
    """Adds what `explain` says of such a call."""
    plan = pipeline.explain(source)
    return dataclasses.replace(job, peak_bytes=plan.peak_bytes, launches=len(plan.kernels))


def joined(outputs: Any) -> NDArray[Any]:
    """Several outputs of a network as one array, and a lone one as it is."""
    if not isinstance(outputs, tuple | list):
        return np.asarray(outputs)
    if len(outputs) == 1:
        return np.asarray(outputs[0])
    return np.concatenate([np.asarray(output).ravel() for output in outputs])


def on_device(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    """A call whose input is on the device already, and whose results stay there."""
    tensor = pipeline.upload(data).wait()

    def run() -> Any:
        result = pipeline(tensor)
        return [each.wait() for each in result] if isinstance(result, tuple) else result.wait()

    return with_plan(Job(run, joined), pipeline, tensor)


def queued_on_device(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    """As `on_device`, for work too short to time alone, and with inputs that no cache holds."""
    sources = copies(lambda array: pipeline.upload(array).wait(), data)
    return with_plan(queued(pipeline, sources, pw.Tensor.wait), pipeline, sources[0])


def end_to_end(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    """A call from one NumPy array to another."""
    return with_plan(Job(lambda: pipeline(pw.asarray(data, copy=False)).numpy()), pipeline, data)


def new_process(
    command: Callable[[Path, Path], Sequence[object]], data: NDArray[Any], cold: bool = False
) -> Job:
    """Starts a process each time. `command` gets the input's file and a folder for output_0.npy.

    If `cold`, each process finds every cache of compiled kernels empty, and no tuning table.
    """
    folder = tempfile.TemporaryDirectory()
    source = Path(folder.name) / "input.npy"
    np.save(source, data)
    words = [str(word) for word in command(source, Path(folder.name))]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), *sys.path])}
    if cold:
        environment.pop(TABLE_VARIABLE, None)

    def run() -> Path:
        result = Path(folder.name) / "output_0.npy"
        result.unlink(missing_ok=True)
        if cold:
            environment.update({name: tempfile.mkdtemp(dir=folder.name) for name in _CACHES})
        subprocess.run(words, check=True, env=environment, stdout=subprocess.DEVNULL)
        return result

    return Job(run, np.load)


def new_python(expression: str, package: str, model: Path, data: NDArray[Any]) -> Job:
    """A script that imports `package` and saves `expression`, which may use `model` and `x`."""
    script = (
        f"import sys, numpy, {package}; model = sys.argv[1]; x = numpy.load(sys.argv[2]); "
        f"numpy.save(sys.argv[3] + '/output_0.npy', {expression})"
    )
    return new_process(lambda *files: [sys.executable, "-c", script, model, *files], data)
