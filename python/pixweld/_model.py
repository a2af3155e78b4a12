"""ONNX networks."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pixweld import _core
from pixweld._devices import DeviceChoice, Precision, as_saved, compile_options
from pixweld._errors import InputError
from pixweld._explain import explain_options
from pixweld._pickling import ModelFile
from pixweld._profile import Profile, call_count, profile_of
from pixweld._tensor import Tensor, TensorLike, operand, operand_for
from pixweld._tuning import Progress, tune_arguments
from pixweld._values import DTYPES, Path, encode_name, encode_path


@dataclasses.dataclass(frozen=True)
class ModelPort:
    """One of a model's inputs or outputs, as its file declares it."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]
    """A size that the file leaves open is its name there, such as "batch", or None."""


@dataclasses.dataclass(frozen=True)
class NodeArg:
    """A ModelPort in ONNX Runtime's spelling."""

    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]


def _node_arg(port: ModelPort) -> NodeArg:
    element = {"float32": "float", "float64": "double"}.get(port.dtype.name, port.dtype.name)
    return NodeArg(port.name, f"tensor({element})", list(port.shape))


def _is_path(source: object) -> bool:
    """A path may be bytes too, but then it names a file; a model's own bytes never do."""
    longest_path = 4096
    if not isinstance(source, bytes) or len(source) >= longest_path or b"\0" in source:
        return False
    return os.access(source, os.F_OK)


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise InputError(f"run: inputs and outputs go by their names, got {name!r}")
    return encode_name(name)


def _port(port: _core.ModelPort) -> ModelPort:
    names = port.axis_names
    shape = (size if size >= 0 else names[axis] or None for axis, size in enumerate(port.shape))
    return ModelPort(port.name, DTYPES[port.dtype], tuple(shape))


class Model:
    """An ONNX network. Calling it is an operator like any other, and fuses with its neighbours.

    `path` is a file's path, its contents as bytes, or an open binary file. Contents are kept, for
    pickling, so a path takes less memory.
    The other arguments are `compile`'s, and apply where the model runs outside a compiled function.
    """

    __module__ = "pixweld"

    def __init__(
        self,
        path: Path | bytearray | memoryview | BinaryIO,
        *,
        device: DeviceChoice = None,
        precision: Precision = "fp32",
        tuning_table: Path | None = None,
        limits: Path | None = None,
    ) -> None:
        options = compile_options(device, precision, tuning_table=tuning_table, limits=limits)
        source = path.read() if hasattr(path, "read") else path
        if isinstance(source, bytes | bytearray | memoryview) and not _is_path(path):
            self._load(bytes(source), "<bytes>", options)
        else:
            name = encode_path(path)  # type: ignore[arg-type]
            self._load(None, os.fsdecode(name), options)

    def _load(self, contents: bytes | None, path: str, options: _core.CompileOptions) -> None:
        if contents is None:
            self._handle = _core.Model(os.fsencode(path), options)
            self._source: bytes | ModelFile = ModelFile(path)
        else:
            self._handle = _core.Model.from_bytes(contents, options)
            self._source = contents
        self._path = path
        self._options = as_saved(options, self.metadata)
        self._identity = _core.Pipeline(list, self._options)
        self._optional_inputs = tuple(map(_port, self._handle.optional_inputs))
        self._inputs = tuple(map(_port, self._handle.inputs))
        self._outputs = tuple(map(_port, self._handle.outputs))

    def __getstate__(self) -> tuple[bytes | None, str, _core.CompileOptions]:
        if isinstance(self._source, bytes):
            return self._source, self._path, self._options
        return self._source.whole_model(), str(self._source.path), self._options

    def __setstate__(self, state: tuple[bytes | None, str, _core.CompileOptions]) -> None:
        self._load(*state)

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

    def explain(
        self, *inputs: TensorLike, isa: bool = False, isa_product: str = ""
    ) -> _core.Explanation:
        """Plans a call with such inputs, as `Pipeline.explain` does."""
        options = explain_options(isa, isa_product)
        return _core.explain_model(self._handle, [operand(each) for each in inputs], options)

    def profile(self, *inputs: TensorLike, calls: int = 0) -> Profile:
        """Records calls with these inputs, as `Pipeline.profile` does."""
        tensors = [operand(each) for each in inputs]
        return profile_of(_core.profile_model(self._handle, tensors, call_count(calls)))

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
        self,
        names: Sequence[str] | None = None,
        feeds: Mapping[str, TensorLike] | None = None,
        *,
        output_names: Sequence[str] | None = None,
        input_feed: Mapping[str, TensorLike] | None = None,
    ) -> list[NDArray[Any]]:
        """The outputs called `names`, or all of them, from inputs by name, as in ONNX Runtime.

        `output_names` and `input_feed` are its names for the same two arguments. A weight that the
        file also lists as an input may be given another value.
        """
        wanted = names or output_names or []
        wanted = [wanted] if isinstance(wanted, str) else wanted
        values = (feeds or input_feed or {}).items()
        given = [
            (_encode(name), operand_for(self._identity, self._typed(name, value)))
            for name, value in values
        ]
        results = self._handle.run([_encode(name) for name in wanted], given)
        _core.eval(results, self._options)
        return [Tensor(result).numpy() for result in results]

    def get_inputs(self) -> list[NodeArg]:
        """`inputs`, as ONNX Runtime's sessions give them."""
        return [_node_arg(port) for port in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        """`outputs`, as ONNX Runtime's sessions give them."""
        return [_node_arg(port) for port in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The weights that the file also lists as inputs."""
        return [_node_arg(port) for port in self._optional_inputs]

    def get_modelmeta(self) -> ModelMetadata:
        """`metadata`, as ONNX Runtime's sessions give it."""
        return ModelMetadata(self.metadata)

    def _typed(self, name: str, value: TensorLike) -> TensorLike:
        """A list has no type of its own, and takes its input's."""
        if isinstance(value, list | tuple):
            for port in (*self._inputs, *self._optional_inputs):
                if port.name == name:
                    return np.asarray(value, port.dtype)
        return value
