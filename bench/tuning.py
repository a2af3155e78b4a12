"""Tunes rows, so that they can be timed with and without what the tuner found."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pixweld as pw
from bench.harness import Job, Row, Work
from bench.jobs import TABLE_VARIABLE

UNTUNED = "untuned"
_NO_TABLE = ["tuning_table"]


@contextlib.contextmanager
def _own_table() -> Iterator[None]:
    """A new table, unless the user has named one."""
    if os.environ.get(TABLE_VARIABLE):
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ[TABLE_VARIABLE] = str(Path(folder) / "tuning.json")
        try:
            yield
        finally:
            del os.environ[TABLE_VARIABLE]


def _tune(name: str, work: Work, device: pw.DeviceInfo, seconds: float) -> None:
    # So that building the default kernels takes none of the budget.
    work(device, _NO_TABLE).run()
    report = work.compile(device).tune(*work.arguments(work.data()), seconds=seconds)
    rest = "all that were promising" if report.complete else "with more to try"
    summary = f"Tuned {name}: {report.candidates} candidates in {report.seconds:.0f} s, {rest}"
    print(summary, *report.notes, sep="\n  ", flush=True)


@contextlib.contextmanager
def tuned(
    rows: Sequence[Row],
    device: pw.DeviceInfo,
    seconds: float,
    fail: Callable[[Row, Exception], None],
) -> Iterator[set[str]]:
    """Gives each row that long, if it can be tuned. Yields the names of those that were."""
    done: set[str] = set()
    if not seconds or device.type == "host":
        yield done
        return
    with _own_table():
        for row in rows:
            if isinstance(row.prepare, Work):
                try:
                    _tune(row.name, row.prepare, device, seconds)
                    done.add(row.name)
                except pw.Error as error:
                    fail(row, error)
        yield done


def untuned(row: Row, device: pw.DeviceInfo) -> dict[str, Job]:
    """The row's variant that ignores the table."""
    assert isinstance(row.prepare, Work)
    return {UNTUNED: row.prepare(device, _NO_TABLE)}
