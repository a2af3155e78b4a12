"""Peers that take long to prepare. Each gets a process, so that all prepare at once."""

import contextlib
import dataclasses
import fcntl
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import pixweld as pw
from bench import jobs
from bench.harness import Job, Peer, Row, Work, repeat


@dataclasses.dataclass(frozen=True)
class Seat:
    """What a peer is given while it prepares."""

    device_name: str
    wait_for_turn: Callable[[], None]
    """Returns once no other peer is past this call and still preparing. A peer calls it before it
    chooses kernels by timing them, since company on the device would make it choose badly."""


@dataclasses.dataclass(frozen=True)
class Apart:
    """A `Peer.prepare` that `prepared` moves to another process."""

    build: Callable[[Seat], Job]
    """Is pickled."""
    finish: Callable[[Any], Any] = lambda values: values
    """What this process then makes of the job's values."""

    def __call__(self, device: pw.DeviceInfo) -> Job:
        job = self.build(Seat(device.name, lambda: None))
        return dataclasses.replace(job, values=lambda result: self.finish(job.values(result)))


_job: Job
"""A worker's only one."""


def _build(build: Callable[[Seat], Job], device_name: str, lock_path: Path) -> None:
    global _job
    # A file's lock is released even if its holder crashes.
    with lock_path.open("rb") as lock:
        try:
            _job = build(Seat(device_name, lambda: fcntl.flock(lock, fcntl.LOCK_EX)))
        except Exception as error:
            # A library's own exception may not survive pickling.
            raise RuntimeError(f"{type(error).__name__}: {error}") from None
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)


def _values() -> Any:
    return _job.values(_job.run())


def _repeat(seconds: float) -> list[float]:
    return repeat(_job, seconds)


class _Worker:
    def __init__(self, apart: Apart, device: pw.DeviceInfo, lock_path: Path) -> None:
        self._finish = apart.finish
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.built = self._process.submit(_build, apart.build, device.name, lock_path)

    def job(self, _device: pw.DeviceInfo) -> Job:
        self.built.result()
        return Job(
            lambda: self._process.submit(_values).result(),
            self._finish,
            own_timer=lambda seconds: self._process.submit(_repeat, seconds).result(),
        )

    def close(self) -> None:
        self._process.shutdown(wait=False)


def _fill_kernel_cache(works: Sequence[Work], device: pw.DeviceInfo) -> None:
    # A failure is reported when it recurs, with its row.
    with ThreadPoolExecutor(jobs.CORES) as threads:
        for work in works:
            with contextlib.suppress(pw.Error):
                threads.submit(work.compile(device), work.data())


@contextlib.contextmanager
def prepared(rows: Sequence[Row], device: pw.DeviceInfo) -> Iterator[list[Row]]:
    """Gives the rows once their `Apart` peers are ready, and idle, in processes of their own."""
    workers: list[_Worker] = []
    with tempfile.NamedTemporaryFile() as lock, contextlib.ExitStack() as stack:

        def start(peer: Peer) -> Peer:
            if not isinstance(peer.prepare, Apart):
                return peer
            workers.append(_Worker(peer.prepare, device, Path(lock.name)))
            stack.callback(workers[-1].close)
            return dataclasses.replace(peer, prepare=workers[-1].job)

        ready = [dataclasses.replace(row, peers=[*map(start, row.peers)]) for row in rows]
        if workers:
            _fill_kernel_cache([r.prepare for r in rows if isinstance(r.prepare, Work)], device)
            wait([worker.built for worker in workers])
        yield ready
