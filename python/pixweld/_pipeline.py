"""Compiled functions."""

from __future__ import annotations

import functools
import inspect
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar, overload

from pixweld import _core, _pickling, _saving
from pixweld._devices import DeviceChoice, DeviceShare, Precision, as_saved, compile_options
from pixweld._errors import InputError
from pixweld._explain import explain_options
from pixweld._model import Model
from pixweld._profile import Profile, call_count, profile_of
from pixweld._tensor import Tensor, TensorLike, integer, operand, operand_for
from pixweld._trees import Convert, Tree, flatten, rebuild
from pixweld._tuning import Progress, tune_arguments
from pixweld._values import Path, encode_path

Result = TypeVar("Result")

_new = object.__new__
# How many sets of constant arguments a pipeline remembers.
_MAX_VARIANTS = 64


class _Type(NamedTuple):
    dtype: str
    shape: Sequence[int]


_Typed = _core.Tensor | _core.FileResult | _Type


def _types_of(tensors: Sequence[_Typed]) -> tuple[object, ...]:
    return tuple((tensor.dtype, *tensor.shape) for tensor in tensors)


def _flatten(
    value: object, role: str, convert: Convert = operand
) -> tuple[Tree, list[_core.Tensor]]:
    leaves: list[_core.Tensor] = []
    try:
        return flatten(value, leaves, convert), leaves
    except InputError as error:
        raise InputError(
            f"a compiled function's {role} are tensors, arrays, numbers, strings and None, "
            f"alone or in tuples, lists and dicts: {error}"
        ) from None


class _Variant:
    """The function with one set of constant arguments, as a function of tensors alone."""

    def __init__(self, function: Callable[..., object], arguments: Tree) -> None:
        self._function = function
        self._arguments = arguments
        self._first_result: Tree | None = None
        self.gives_one_tensor = False
        # What a function returns may depend on the shapes in and out, though it seldom does.
        self._results: dict[object, Tree] = {}
        self._results_vary = False

    def trace(self, inputs: list[_core.Tensor]) -> list[_core.Tensor]:
        args, kwargs = rebuild(self._arguments, iter(inputs))
        result, outputs = _flatten(self._function(*args, **kwargs), "results")
        if self._results.setdefault((_types_of(inputs), _types_of(outputs)), result) != result:
            raise InputError(
                "what a compiled function returns besides tensors must follow from the shapes of "
                "its arguments and results; return the tensor, and take its size afterwards"
            )
        if self._first_result is None:
            self._first_result = result
            self.gives_one_tensor = result.kind is Tensor
        elif result != self._first_result:
            self.gives_one_tensor = False
            self._results_vary = True
        return outputs

    def result(self, inputs: Sequence[_Typed], outputs: list[_core.Tensor]) -> Any:
        tree = self._first_result
        if self._results_vary:
            tree = self._results[_types_of(inputs), _types_of(outputs)]
        assert tree is not None
        return rebuild(tree, iter(outputs))


class Pipeline(Generic[Result]):
    """What `pixweld.compile` makes of a function. Any number of threads may call it."""

    __module__ = "pixweld"

    def __init__(self, function: Callable[..., Result], options: _core.CompileOptions) -> None:
        if not callable(function):
            raise InputError(f"compile takes a function, got {function!r}; give options by name")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._options = options
        self._lock = threading.Lock()
        self._variants: OrderedDict[Tree, tuple[_Variant, _core.Pipeline]] = OrderedDict()
        self._for_one_tensor: tuple[_Variant, _core.Pipeline] | None = None
        self._latest: _core.Pipeline | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Result:
        """Queues the work, and returns its results without waiting for them."""
        # Taking arguments apart costs more than a GPU needs for a small kernel.
        if len(args) == 1 and not kwargs and type(args[0]) is Tensor:
            inputs = [args[0]._handle]
            entry = self._for_one_tensor
            if entry is None:
                entry = self._for_one_tensor = self._variant(_flatten((args, {}), "arguments")[0])
        else:
            arguments, inputs = _flatten((args, kwargs), "arguments", self._operand)
            entry = self._variant(arguments)
        variant, pipeline = entry
        self._latest = pipeline
        outputs = pipeline.call(inputs)
        if variant.gives_one_tensor:
            result: Any = _new(Tensor)
            result._handle = outputs[0]
        else:
            result = variant.result(inputs, outputs)
        return result  # type: ignore[no-any-return]

    def map(self, paths: Iterable[Path], batch: int = 32) -> Iterator[Result | InputError]:
        """Calls the function on each image file, and gives the results in order, as they come.

        For a file that cannot be used it gives the InputError instead, and goes on. Files are
        decoded on other threads, and may be of any sizes. If the function calls a model whose batch
        size is open, that model runs on `batch` images at a time.
        """
        if isinstance(paths, str | bytes | os.PathLike):
            raise InputError(
                "map takes a list of files; for a folder, pass sorted(folder.iterdir())"
            )
        try:
            size = integer(batch)
        except TypeError:
            raise InputError(f"map: batch must be an integer, got {batch!r}") from None
        variant, pipeline = self._variant(_flatten(((0.0,), {}), "arguments")[0])
        files = pipeline.map([encode_path(path) for path in paths], size)
        return (
            InputError(file.error) if file.error else variant.result([file], file.results)
            for file in iter(files.next, None)
        )

    def explain(
        self, /, *args: Any, isa: bool = False, isa_product: str = "", **kwargs: Any
    ) -> _core.Explanation:
        """Plans a call with such arguments, without running it.

        With `isa`, the vendor's compiler gives each kernel's `assembly`. `isa_product` does the
        same for the Intel GPU that ocloc knows by that name, such as "tgllp".
        """
        options = explain_options(isa, isa_product)
        arguments, inputs = _flatten((args, kwargs), "arguments")
        return self._variant(arguments)[1].explain(inputs, options)

    def profile(self, /, *args: Any, calls: int = 0, **kwargs: Any) -> Profile:
        """Warms up, and records calls with these arguments whose results are read on the host.

        It records `calls` of them; by default up to 200, or as many as take half a second.
        """
        arguments, inputs = _flatten((args, kwargs), "arguments")
        pipeline = self._variant(arguments)[1]
        return profile_of(_core.profile_pipeline(pipeline, inputs, call_count(calls)))

    def save(self, path: Path, /, *args: Any, **kwargs: Any) -> None:
        """Writes a call with such arguments as one ONNX file, with its models and its precision.

        `pixweld.load`, C++ and the command line run the file. Tensors and floats stay arguments.
        The function is also traced with other sizes, to find those that the file can leave open.
        """
        _saving.save(self._function, self._options, path, args, kwargs)

    def tune(
        self,
        /,
        *args: Any,
        seconds: float = 60,
        any_size: bool = False,
        export_to: Path | None = None,
        progress: Progress | None = None,
        **kwargs: Any,
    ) -> _core.TuneReport:
        """Looks for faster kernels for a call with such arguments, and saves them for later calls.

        It takes up to `seconds`, and goes on from where the last tuning stopped. `any_size` tunes
        the plan that images of many sizes share. `export_to` is a table that also gets this call's
        winners, to ship. `progress` is called often with a `TuneProgress`, and may return False to
        stop. Ctrl-C loses nothing.
        """
        options = tune_arguments(seconds, any_size, export_to, progress)
        arguments, inputs = _flatten((args, kwargs), "arguments")
        return self._variant(arguments)[1].tune(inputs, *options)

    @property
    def device(self) -> str:
        """The name of the device that it runs on: "host" for the host executor."""
        return self._identity.device()

    def shares(self) -> list[DeviceShare]:
        """Each device's part in the latest call, in the order of a name such as "cpu+gpu".

        Empty before the first call, and for a pipeline on one device.
        """
        parts = [] if self._latest is None else self._latest.shares()
        return [DeviceShare(part.device, part.share, part.ms) for part in parts]

    def upload(self, array: TensorLike) -> Tensor:
        """The values as a tensor on this pipeline's device, so that calls transfer nothing."""
        return Tensor(self._identity.upload(operand(array)))

    def __reduce__(self) -> tuple[Any, ...]:
        """The function and the options. The copy traces and compiles where it is called."""
        is_decorator = _pickling.has_taken_its_name(self, self._function)
        return Pipeline, (self._by_name if is_decorator else self._function, self._options)

    @functools.cached_property
    def _by_name(self) -> Callable[..., Result]:
        return _pickling.as_attribute(self._function, "_by_name")

    @functools.cached_property
    def _identity(self) -> _core.Pipeline:
        return _core.Pipeline(list, self._options)

    def _operand(self, value: Any) -> _core.Tensor:
        return operand_for(self._identity, value)

    def _variant(self, arguments: Tree) -> tuple[_Variant, _core.Pipeline]:
        with self._lock:
            entry = self._variants.get(arguments)
            if entry is None:
                variant = _Variant(self._function, arguments)
                entry = variant, _core.Pipeline(variant.trace, self._options)
                self._variants[arguments] = entry
                if len(self._variants) > _MAX_VARIANTS:
                    self._variants.popitem(last=False)
            else:
                self._variants.move_to_end(arguments)
            return entry

    def __get__(self, instance: object, owner: type | None = None) -> Pipeline[Result]:
        """Gives each object a pipeline of its own for a compiled method."""
        if instance is None or not inspect.isfunction(self._function):
            return self
        # Not the method's own name, where it would hide an override that calls super().
        name = f"_compiled {self._function.__qualname__} {id(self)}"
        method: Pipeline[Result] | None = vars(instance).get(name)
        # A copy of an object has the original's pipelines among its attributes.
        if method is None or getattr(method._function, "__self__", None) is not instance:
            method = Pipeline(self._function.__get__(instance, owner), self._options)
            vars(instance)[name] = method
        return method


@overload
def compile(
    function: Callable[..., Result],
    *,
    device: DeviceChoice = None,
    precision: Precision = "fp32",
    disable: Iterable[str] = (),
    tuning_table: Path | None = None,
    shared_borders: bool = False,
    limits: Path | None = None,
) -> Pipeline[Result]: ...


@overload
def compile(
    *,
    device: DeviceChoice = None,
    precision: Precision = "fp32",
    disable: Iterable[str] = (),
    tuning_table: Path | None = None,
    shared_borders: bool = False,
    limits: Path | None = None,
) -> Callable[[Callable[..., Result]], Pipeline[Result]]: ...


def compile(
    function: Callable[..., Result] | None = None,
    *,
    device: DeviceChoice = None,
    precision: Precision = "fp32",
    disable: Iterable[str] = (),
    tuning_table: Path | None = None,
    shared_borders: bool = False,
    limits: Path | None = None,
) -> Pipeline[Result] | Callable[[Callable[..., Result]], Pipeline[Result]]:
    """Compiles a function of tensors as one graph. It is also a decorator, with or without options.

    The function is traced once for each set of input shapes. Tensors, arrays and floats among its
    arguments are run-time values, and reach it as tensors. Ints, bools, strings and None are
    constants: another value is another trace. Whatever else it uses is frozen when it is traced.
    Arguments and results may be nested in tuples, lists and dicts.

    `device` is "auto", "gpu", "cpu", "host", an index or part of a name, and defaults to
    PIXWELD_DEVICE; "cpu+gpu" or "0+1" splits the work. `disable` names optimisation passes to leave
    out. `tuning_table` is a file of tuning results, and defaults to PIXWELD_TUNING_TABLE, or else
    to the user's own table.
    With `shared_borders` the device computes only each stencil's interior, and the host its border
    at the same time; that needs fine-grained shared virtual memory.
    `limits` compiles as for another device: "gc2000", "gen9", or a file that `pixweld devices
    --json` wrote. It defaults to PIXWELD_LIMITS.
    """
    options = compile_options(device, precision, disable, tuning_table, shared_borders, limits)
    if function is None:
        return lambda decorated: Pipeline(decorated, options)
    return Pipeline(function, options)


def load(
    path: Path | bytearray | memoryview | BinaryIO,
    *,
    device: DeviceChoice = None,
    precision: Precision | None = None,
    disable: Iterable[str] = (),
    tuning_table: Path | None = None,
    shared_borders: bool = False,
    limits: Path | None = None,
) -> Pipeline[Any]:
    """The pipeline that `Pipeline.save` wrote, from the file's path or its contents.

    `precision` defaults to the one that it was saved with. The other options are `compile`'s.
    Loading runs no code from the file, and reads no other file.
    """
    model = Model(path)
    options = compile_options(
        device, precision or "fp32", disable, tuning_table, shared_borders, limits
    )
    if precision is None:
        options = as_saved(options, model.metadata)
    return Pipeline(_saving.Loaded(model), options)


def eval(*tensors: object, device: DeviceChoice = None, precision: Precision = "fp32") -> None:
    """Queues the work for several tensors as one graph, so that what they share is done once.

    The tensors may be nested in tuples, lists and dicts.
    """
    leaves: list[_core.Tensor] = []
    flatten(tensors, leaves)
    _core.eval(leaves, compile_options(device, precision))
