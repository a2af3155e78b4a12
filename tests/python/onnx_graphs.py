"""Builds small ONNX files, and compares them with ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

import pixweld as pw

Arrays = Mapping[str, NDArray[Any]]


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def make_model(
    nodes: Sequence[onnx.NodeProto], inputs: Arrays, weights: Arrays | None = None, opset: int = 19
) -> onnx.ModelProto:
    """A model whose outputs are those of its last node."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in nodes[-1].output],
        [numpy_helper.from_array(value, name) for name, value in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def one_node(
    op: str, x: NDArray[Any], *constants: Any, opset: int = 19, **attributes: Any
) -> onnx.ModelProto:
    """A node of the input "x" and then of constants, where None leaves an input out."""
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    weights = {
        name: np.asarray(value) for name, value in zip(names, constants, strict=True) if name
    }
    node = helper.make_node(op, ["x", *names], ["y"], "n1", **attributes)
    return make_model([node], {"x": x}, weights, opset)


def load(model: onnx.ModelProto, folder: Path) -> pw.Model:
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return pw.Model(path)


def open_session(source: bytes | Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_onnx_runtime(model: onnx.ModelProto | Path, inputs: Arrays) -> list[NDArray[Any]]:
    source = model if isinstance(model, Path) else model.SerializeToString()
    return list(open_session(source).run(None, inputs))


def assert_matches(model: onnx.ModelProto, folder: Path, **inputs: NDArray[Any]) -> None:
    results = load(model, folder).run(None, inputs)
    for result, reference in zip(results, run_onnx_runtime(model, inputs), strict=True):
        np.testing.assert_allclose(result, reference, rtol=1e-5, atol=1e-5, strict=True)


def parse(text: str, **weights: Any) -> onnx.ModelProto:
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 19]>' + text)
    for name, value in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def assert_close(results: Any, references: list[NDArray[Any]]) -> None:
    for result, reference in zip(results, references, strict=True):
        np.testing.assert_allclose(np.asarray(result), reference, 1e-4, 1e-5, strict=True)


def check(model: onnx.ModelProto, *feeds: dict[str, NDArray[Any]]) -> None:
    """One loaded model gives ONNX Runtime's results for each feed in turn."""
    loaded = pw.Model(model.SerializeToString())
    for feed in feeds:
        assert_close(loaded.run(None, feed), run_onnx_runtime(model, feed))
