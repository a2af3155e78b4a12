"""Softmax, layer norm and attention give ONNX Runtime's results, in few launches on a GPU."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import load, make_model, noise, one_node, run_onnx_runtime
from support import assert_clean_under_oclgrind, relative_error, use_tensor_cores

import pixweld as pw

TOKENS, HEADS, WIDTH = 101, 2, 128


def node(op: str, inputs: str, outputs: str, **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(op, inputs.split(), outputs.split(), **attributes)


def written_layer_norm(x: Any) -> onnx.ModelProto:
    nodes = [
        node("ReduceMean", "x", "mean", axes=[-1]),
        node("Sub", "x mean", "centred"),
        node("Pow", "centred two", "squares"),
        node("ReduceMean", "squares", "variance", axes=[-1]),
        node("Add", "variance epsilon", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", "centred deviation", "standard"),
        node("Mul", "standard gain", "y"),
    ]
    weights = {"two": np.float32(2), "epsilon": np.float32(1e-5), "gain": noise(x.shape[-1])}
    return make_model(nodes, {"x": x}, {k: np.asarray(v) for k, v in weights.items()}, opset=13)


def written_softmax(x: Any) -> onnx.ModelProto:
    nodes = [
        node("ReduceMax", "x", "top", axes=[-1]),
        node("Sub", "x top", "lowered"),
        node("Exp", "lowered", "odds"),
        node("ReduceSum", "odds", "total", axes=[-1]),
        node("Div", "odds total", "y"),
    ]
    return make_model(nodes, {"x": x}, opset=11)


ROW_MODELS = {
    "softmax": lambda x: one_node("Softmax", x),
    "layer_norm": lambda x: one_node("LayerNormalization", x, *noise(2, x.shape[-1])),
    "written_softmax": written_softmax,
    "written_layer_norm": written_layer_norm,
}


@pytest.fixture
def gpu(opencl_device: str, monkeypatch: pytest.MonkeyPatch) -> None:
    use_tensor_cores(opencl_device, monkeypatch)


@pytest.mark.parametrize("shape", [(2, 3, 197), (5, 49), (1, 1000)], ids=str)
@pytest.mark.parametrize("name", ROW_MODELS)
def test_rows_are_one_kernel(name: str, shape: Any, gpu: None, tmp_path: Path) -> None:
    x = noise(*shape) * 3 + 10
    model = ROW_MODELS[name](x)
    pipeline = pw.compile(load(model, tmp_path))
    assert len(pipeline.explain(x).kernels) == 1
    assert relative_error(pipeline(x).numpy(), run_onnx_runtime(model, {"x": x})[0]) <= 1e-5


def test_rows_are_clean_under_oclgrind(tmp_path: Path) -> None:
    assert_clean_under_oclgrind([__file__, "-k", "one_kernel and 197 and not written"], tmp_path)


def test_a_global_pool_keeps_its_own_threads(gpu: None, tmp_path: Path) -> None:
    x = noise(1, 32, 56, 56)
    nodes = [node("GlobalAveragePool", "x", "pooled"), node("Conv", "pooled weights", "y")]
    model = load(make_model(nodes, {"x": x}, {"weights": noise(8, 32, 1, 1)}), tmp_path)
    assert len(pw.compile(model).explain(x).kernels) == 2


def encoder_block(x: Any) -> onnx.ModelProto:
    nodes = [
        node("LayerNormalization", "x gain", "normal"),
        node("MatMul", "normal to_heads", "joined"),
        node("Reshape", "joined heads", "stacked"),
        node("Transpose", "stacked", "parts", perm=[2, 0, 3, 1, 4]),
        *(node("Gather", f"parts {i}", name) for i, name in enumerate("qkv")),
        node("Transpose", "k", "columns", perm=[0, 1, 3, 2]),
        node("Mul", "q scale", "queries"),
        node("Mul", "columns scale", "keys"),
        node("MatMul", "queries keys", "scores"),
        node("Softmax", "scores", "odds"),
        node("MatMul", "odds v", "mixed"),
        node("Transpose", "mixed", "by_token", perm=[0, 2, 1, 3]),
        node("Reshape", "by_token tokens", "merged"),
        node("MatMul", "merged from_heads", "attended"),
        node("Add", "x attended", "middle"),
        node("LayerNormalization", "middle gain", "again"),
        node("MatMul", "again widen", "wide"),
        node("Gelu", "wide", "active"),
        node("MatMul", "active narrow", "change"),
        node("Add", "middle change", "y"),
    ]
    weights = {
        "gain": 1 + noise(WIDTH) / 8,
        "to_heads": noise(WIDTH, 3 * WIDTH) / 8,
        "from_heads": noise(WIDTH, WIDTH) / 8,
        "widen": noise(WIDTH, 2 * WIDTH) / 8,
        "narrow": noise(2 * WIDTH, WIDTH) / 8,
        "heads": np.array([1, TOKENS, 3, HEADS, -1]),
        "tokens": np.array(x.shape),
        "scale": np.array((WIDTH / HEADS) ** -0.25, np.float32),
        **{str(i): np.array(i) for i in range(3)},
    }
    return make_model(nodes, {"x": x}, weights, opset=20)


def check_block(folder: Path, precision: Any, tolerance: float) -> int:
    """Gives the number of kernels."""
    x = noise(1, TOKENS, WIDTH)
    model = encoder_block(x)
    pipeline = pw.compile(load(model, folder), precision=precision)
    assert relative_error(pipeline(x).numpy(), run_onnx_runtime(model, {"x": x})[0]) <= tolerance
    return len(pipeline.explain(x).kernels)


def test_an_encoder_block_matches(device: str, tmp_path: Path) -> None:
    check_block(tmp_path, "fp32", 1e-4)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 1e-2)])
def test_an_encoder_block_is_nine_launches(
    precision: str, tolerance: float, gpu: None, tmp_path: Path
) -> None:
    # Six products, two layer norms and a softmax.
    assert check_block(tmp_path, precision, tolerance) == 9
