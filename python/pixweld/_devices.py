"""Devices, the options that choose one, and the process's counters."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, cast

from pixweld import _core
from pixweld._errors import InputError
from pixweld._values import Path, encode_path

Precision = Literal["fp32", "fp16"]


@dataclasses.dataclass(frozen=True)
class DeviceInfo:
    """An OpenCL device, or the host executor. It, or its index, can be given as `device=`."""

    index: int
    name: str
    type: str
    """"gpu", "cpu", "accelerator" or "host"."""
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int


DeviceChoice = DeviceInfo | str | int | None


def devices() -> list[DeviceInfo]:
    """Every OpenCL device, then the host executor, which is always there."""
    names = [field.name for field in dataclasses.fields(DeviceInfo)]
    return [DeviceInfo(*(getattr(info, name) for name in names)) for info in _core.devices()]


@dataclasses.dataclass(frozen=True)
class DeviceShare:
    """One device's part in a call that several devices share."""

    device: str
    share: float
    """Its part of the work, from 0 to 1. A device that was left out of the call has 0."""
    ms: float
    """How long it worked on that part, transfers included. 0 where the call didn't wait for it."""


@dataclasses.dataclass(frozen=True)
class Stats(Mapping[str, int]):
    """Counters for the whole process, as attributes or by name."""

    kernels_compiled: int
    """OpenCL programs made ready to run, whether from source or from the binary cache."""
    launches: int
    """Kernel launches, and steps of the host executor."""
    bytes_copied: int
    """Bytes moved between the host and devices."""

    def __getitem__(self, name: str) -> int:
        return int(vars(self)[name])

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


def stats() -> Stats:
    """The counters' values now. They only rise."""
    counters = _core.stats()
    return Stats(counters.kernels_compiled, counters.launches, counters.bytes_copied)


def device_text(device: DeviceChoice) -> str:
    if device is None:
        return ""
    return str(device.index if isinstance(device, DeviceInfo) else device)


class _Options(_core.CompileOptions):
    """The same, but it pickles."""

    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        self._fields = fields

    def __reduce__(self) -> tuple[Any, ...]:
        return _Options, self._fields


def as_saved(options: _core.CompileOptions, metadata: Mapping[str, str]) -> _core.CompileOptions:
    """The options, in fp16 if the metadata are those of a pipeline that was saved so."""
    if metadata.get("pixweld.precision") != "fp16":
        return options
    device, _, *rest = cast(_Options, options)._fields
    return _Options(device, _core.Precision.fp16, *rest)


def compile_options(
    device: DeviceChoice,
    precision: Precision,
    disable: Iterable[str] = (),
    tuning_table: Path | None = None,
    shared_borders: bool = False,
    limits: Path | None = None,
) -> _core.CompileOptions:
    known = _core.Precision.__members__
    if precision not in known:
        raise InputError(f"precision must be {' or '.join(known)}, got {precision!r}")
    passes = [disable] if isinstance(disable, str) else list(disable)
    table, within = (b"" if path is None else encode_path(path) for path in (tuning_table, limits))
    return _Options(
        device_text(device), known[precision], passes, table, bool(shared_borders), within
    )
