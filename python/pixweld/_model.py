"""ONNX networks."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixweld import _core
from pixweld._devices import DeviceChoice, Precision, compile_options
from pixweld._errors import InputError
from pixweld._tensor import Tensor, TensorLike, operand
from pixweld._tuning import Progress, tune_arguments
from pixweld._values import DTYPES, Path, encode_path


@dataclasses.dataclass(frozen=True)
class ModelPort:
    """One of a model's inputs or outputs, as its file declares it."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]
    """A size that the file leaves open is its name there, such as "batch", or None."""


def _port(port: _core.ModelPort) -> ModelPort:
    names = port.axis_names
    shape = (size if size >= 0 else names[axis] or None for axis, size in enumerate(port.shape))
    return ModelPort(port.name, DTYPES[port.dtype], tuple(shape))


class Model:
    """An ONNX network. Calling it is an operator like any other, and fuses with its neighbours.

    `device`, `precision` and `tuning_table` apply where the model runs outside a compiled function.
    """

    __module__ = "pixweld"

    def __init__(
        self,
        path: Path,
        device: DeviceChoice = None,
        precision: Precision = "fp32",
        tuning_table: Path | None = None,
    ) -> None:
        self._options = compile_options(device, precision, tuning_table=tuning_table)
        self._handle = _core.Model(encode_path(path), self._options)
        self._path = os.fsdecode(path)
        self._inputs = tuple(map(_port, self._handle.inputs))
        self._outputs = tuple(map(_port, self._handle.outputs))

    @property
    def inputs(self) -> tuple[ModelPort, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[ModelPort, ...]:
        return self._outputs

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._handle.metadata)

    def __repr__(self) -> str:
        return f"pixweld.Model({self._path!r})"

    def __call__(self, *inputs: TensorLike) -> Any:
        """A tensor, or a tuple of them in graph order if the model has several outputs."""
        outputs = tuple(map(Tensor, self._handle.call([operand(each) for each in inputs])))
        return outputs[0] if len(outputs) == 1 else outputs

    def tune(
        self,
        *inputs: TensorLike,
        seconds: float = 60,
        export_to: Path | None = None,
        progress: Progress | None = None,
    ) -> _core.TuneReport:
        """Looks for faster kernels for such inputs, and saves them, as `Pipeline.tune` does."""
        options = tune_arguments(seconds, False, export_to, progress)
        return _core.tune_model(self._handle, [operand(each) for each in inputs], *options)

    def run(
        self, names: Sequence[str] | None, feeds: Mapping[str, TensorLike]
    ) -> list[NDArray[Any]]:
        """The outputs called `names`, or all of them, from inputs by name, as in ONNX Runtime."""
        inputs = [port.name for port in self._inputs]
        outputs = [port.name for port in self._outputs]
        wanted = [names] if isinstance(names, str) else names or outputs
        for kind, given, known in (("input", feeds, inputs), ("output", wanted, outputs)):
            if unknown := [name for name in given if name not in known]:
                raise InputError(f"{self._path}: no {kind} is called {unknown[0]!r}; use {known}")
        if missing := [name for name in inputs if name not in feeds]:
            raise InputError(f"{self._path}: feeds has no value for {missing}")
        results = self._handle.call([operand(feeds[name]) for name in inputs])
        chosen = [results[outputs.index(name)] for name in wanted]
        _core.eval(chosen, self._options)
        return [Tensor(result).numpy() for result in chosen]
