"""What a row is, and how one is checked and timed."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import pixweld as pw

_ROUNDS = 5


@dataclasses.dataclass(frozen=True)
class Job:
    """One way to do a row's work."""

    run: Callable[[], Any]
    """Does the work, and returns when it is finished. This is what is timed."""
    values: Callable[[Any], Any] = np.asarray
    """Turns what `run` returned into an array."""
    calls: int = 1
    """How many times `run` does the work."""
    peak_bytes: int = 0
    launches: int = 0
    own_timer: Callable[[float], list[float]] | None = None
    """Takes the place of `repeat`, for a job that another process runs."""


@dataclasses.dataclass(frozen=True)
class Peer:
    name: str
    packages: tuple[str, ...]
    """The peer is left out unless these are installed."""
    prepare: Callable[[pw.DeviceInfo], Job]
    timed_on: tuple[str, ...] = ("cpu", "host")
    """The types of device that it is a fair match for. On others it only checks the result."""
    applies: Callable[[pw.DeviceInfo], bool] = lambda _device: True
    likeness: float | None = None
    """For a peer whose arithmetic is its own, and which so checks nothing: the most that it may
    differ from one that does check, and still count as doing the same work."""


@dataclasses.dataclass(frozen=True)
class Work:
    """pixweld's way to do a row's work, as a function that can be compiled with any options."""

    function: Callable[[], Callable[..., Any]]
    data: Callable[[], NDArray[Any]]
    job: Callable[[pw.Pipeline[Any], NDArray[Any]], Job]
    precision: Literal["fp32", "fp16"] = "fp32"
    arguments: Callable[[NDArray[Any]], Sequence[Any]] = lambda data: [data]
    """What the function is called with."""

    def compile(self, device: pw.DeviceInfo, disable: Sequence[str] = ()) -> pw.Pipeline[Any]:
        return pw.compile(self.function(), device=device, precision=self.precision, disable=disable)

    def __call__(self, device: pw.DeviceInfo, disable: Sequence[str] = ()) -> Job:
        return self.job(self.compile(device, disable), self.data())


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    description: str
    prepare: Callable[[pw.DeviceInfo], Job]
    """pixweld's way. Only a `Work` can be tuned, or compiled without an optimisation."""
    peers: Sequence[Peer]
    tolerance: float
    """The most that the result may differ from each peer's: |result - peer| / |peer|."""
    group: str = ""
    """Rows of one group share a geometric mean."""
    once: bool = False
    """Whether the run that is checked is the only one, and is the one that is timed."""
    needs: Path | None = None
    """The row is left out unless this file is there."""
    applies: Callable[[pw.DeviceInfo], bool] = lambda _device: True
    """The row is left out on other devices."""


@dataclasses.dataclass(frozen=True)
class Figures:
    milliseconds: float
    error: float
    """The largest difference from a peer that checks the result."""
    peak_bytes: int
    launches: int


@dataclasses.dataclass(frozen=True)
class Measurement(Figures):
    peer_milliseconds: dict[str, float]
    failed_peers: dict[str, str]
    """Why each is left out."""
    variants: dict[str, Figures]
    """pixweld's other ways."""


class CheckError(Exception):
    """A row's result is wrong, or nothing here can check it."""


def measure(
    row: Row,
    device: pw.DeviceInfo,
    seconds: float,
    variants: Mapping[str, Job] | None = None,
) -> Measurement:
    """Checks the row and its variants against its peers, then times each for about `seconds`."""
    references, timed, failed = _prepare_peers(row.peers, device)
    if not references:
        raise CheckError(f"nothing could check the result: {failed or 'run `scripts/setup test`'}")

    ours = {"pixweld": row.prepare(device), **(variants or {})}
    errors, times = [], []
    for name, job in ours.items():
        start = time.perf_counter()
        result = job.run()
        times.append(1000 * (time.perf_counter() - start))
        values = job.values(result)
        errors.append(max(_check(name, values, *each, row.tolerance) for each in references))
    if not row.once:
        times = medians([*ours.values(), *timed.values()], seconds)

    own, *others = (
        Figures(milliseconds, error, job.peak_bytes, job.launches)
        for milliseconds, error, job in zip(times, errors, ours.values(), strict=False)
    )
    return Measurement(
        **vars(own),
        peer_milliseconds=dict(zip(timed, times[len(ours) :], strict=True)),
        failed_peers=failed,
        variants=dict(zip(variants or {}, others, strict=True)),
    )


def _prepare_peers(
    peers: Sequence[Peer], device: pw.DeviceInfo
) -> tuple[list[tuple[str, Any]], dict[str, Job], dict[str, str]]:
    """The results that check pixweld's, the jobs to time, and why other peers are left out."""
    references: list[tuple[str, Any]] = []
    timed, failed = {}, {}
    for peer in sorted(peers, key=lambda peer: peer.likeness is not None):
        try:
            job = peer.prepare(device)
            values = job.values(job.run())
            if peer.likeness is None:
                references.append((peer.name, values))
            elif references:
                _check("it", values, *references[0], peer.likeness)
        except Exception as error:  # Each library has its own kinds.
            failed[peer.name] = " ".join(str(error).split())
            continue
        if device.type in peer.timed_on:
            timed[peer.name] = job
    return references, timed, failed


def _check(subject: str, result: Any, peer: str, reference: Any, tolerance: float) -> float:
    # OpenCV and NPP each keep a lone channel's axis in places.
    if reference.shape == (*result.shape, 1) or result.shape == (*reference.shape, 1):
        reference = reference.reshape(result.shape)
    if result.shape != reference.shape:
        raise CheckError(f"{subject} gives the shape {result.shape}, not {reference.shape}")
    reference = reference.astype(np.float64)
    error = float(np.linalg.norm(result - reference) / np.linalg.norm(reference))
    if not error <= tolerance:
        raise CheckError(
            f"{subject} differs from {peer} by {error:.2g}; the limit is {tolerance:g}"
        )
    return error


def medians(jobs: Sequence[Job], seconds: float) -> list[float]:
    """In ms a call. The jobs take turns, so that a change in the machine's speed reaches all."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(_ROUNDS):
        for job, times in zip(jobs, samples, strict=True):
            _wait_until_idle()
            repeat(job, seconds / _ROUNDS / 4)  # Wakes threads, and warms caches and clocks.
            times += repeat(job, seconds / _ROUNDS)
    return [1000 * statistics.median(times) for times in samples]


def repeat(job: Job, seconds: float) -> list[float]:
    """Runs the job for that long, and gives the seconds that each call took."""
    if job.own_timer:
        return job.own_timer(seconds)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        job.run()
        times.append((time.perf_counter() - start) / job.calls)
    return times


def _wait_until_idle() -> None:
    """Thread pools spin for a while after their work, on cores that the next job needs.

    Turning the spinning off would slow their owners down, so this waits for it to end.
    """
    pause = 0.02
    for _ in range(250):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return
    raise CheckError("threads are still busy five seconds after their work, and would skew timings")
