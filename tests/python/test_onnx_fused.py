"""ONNX Runtime's own operators, and the models that its optimiser saves."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.helper import make_node, make_opsetid
from onnx_graphs import assert_matches, load, make_model, noise, one_node

import pixweld as pw

LEVELS = onnxruntime.GraphOptimizationLevel


def chain(x: Any, *steps: Any) -> onnx.ModelProto:
    """Each step is (operator, inputs, attributes). Its result is named by its number, from 1."""
    nodes, weights = [], {}
    for number, (op, inputs, attributes) in enumerate(steps, 1):
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"w{len(weights)}")
            if not isinstance(value, str):
                weights[names[-1]] = np.asarray(value, getattr(value, "dtype", np.float32))
        nodes.append(make_node(op, names, [str(number)], **attributes))
    return make_model(nodes, {"x": x}, weights, opset=17)


def optimised(model: onnx.ModelProto, level: Any, folder: Path) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(folder / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return onnx.load(folder / "optimised.onnx")


IMAGE, ROWS, TOKENS = noise(1, 16, 5, 5), noise(3, 8), noise(2, 3, 8)
CONV = ("Conv", ["x", noise(16, 16, 3, 3) / 8, noise(16)], {"pads": [1] * 4})
GEMM = ("Gemm", ["x", noise(5, 8), noise(5)], {"transB": 1})


def gelu(source: str, first: int) -> list[Any]:
    return [
        ("Div", [source, 2**0.5], {}),
        ("Erf", [str(first)], {}),
        ("Add", [str(first + 1), 1], {}),
        ("Mul", [source, str(first + 2)], {}),
        ("Mul", [str(first + 3), 0.5], {}),
    ]


@pytest.mark.parametrize(
    ("fused", "x", "steps"),
    [
        ("FusedConv", IMAGE, [CONV, ("Relu", ["1"], {})]),
        ("FusedConv", IMAGE, [CONV, ("Clip", ["1", -0.5, 1], {})]),
        ("FusedConv", IMAGE, [CONV, ("LeakyRelu", ["1"], {"alpha": 0.3})]),
        ("FusedConv", IMAGE, [CONV, ("HardSigmoid", ["1"], {"alpha": 0.3, "beta": 0.4})]),
        ("FusedGemm", ROWS, [GEMM, ("Tanh", ["1"], {})]),
        ("FusedGemm", ROWS, [GEMM, ("Selu", ["1"], {"alpha": 0.3, "gamma": 2.0})]),
        ("FusedGemm", ROWS, [GEMM, ("HardSigmoid", ["1"], {"alpha": 0.3, "beta": 0.4})]),
        (
            "FusedMatMul",
            TOKENS,
            [
                ("Transpose", ["x"], {"perm": [0, 2, 1]}),
                ("MatMul", ["x", "1"], {}),
                ("Div", ["2", 8], {}),
            ],
        ),
        ("Gelu", TOKENS, gelu("x", 1)),
        ("BiasGelu", TOKENS, [("Add", ["x", noise(8)], {}), *gelu("1", 2)]),
        ("QuickGelu", TOKENS, [("Sigmoid", ["x"], {}), ("Mul", ["x", "1"], {})]),
        (
            "SkipLayerNormalization",
            TOKENS,
            [
                ("Tanh", ["x"], {}),
                ("Add", ["x", "1"], {}),
                ("LayerNormalization", ["2", noise(8), noise(8) + 1], {}),
            ],
        ),
        (
            "SimplifiedLayerNormalization",
            TOKENS,
            [
                ("Pow", ["x", 2], {}),
                ("ReduceMean", ["1"], {"axes": [-1]}),
                ("Add", ["2", 1e-5], {}),
                ("Sqrt", ["3"], {}),
                ("Div", ["x", "4"], {}),
                ("Mul", ["5", noise(8)], {}),
            ],
        ),
    ],
)
def test_saved_models(fused: str, x: Any, steps: Any, tmp_path: Path, host: str) -> None:
    model = optimised(chain(x, *steps), LEVELS.ORT_ENABLE_EXTENDED, tmp_path)
    assert fused in [node.op_type for node in model.graph.node]
    assert_matches(model, tmp_path, x=x)


def test_a_processors_own_layout_is_refused_with_advice(tmp_path: Path) -> None:
    model = optimised(chain(IMAGE, CONV), LEVELS.ORT_ENABLE_ALL, tmp_path)
    if all(node.domain != "com.microsoft.nchwc" for node in model.graph.node):
        pytest.skip("ONNX Runtime has no blocked layout for this processor")
    with pytest.raises(pw.InputError, match="NCHWc.*ORT_ENABLE_EXTENDED"):
        load(model, tmp_path)


def microsoft(op: str, x: Any, constants: Any, outputs: str, attributes: Any) -> onnx.ModelProto:
    model = one_node(op, x, *constants, opset=17, domain="com.microsoft", **attributes)
    model.opset_import.append(make_opsetid("com.microsoft", 1))
    names = outputs.split(",")
    model.graph.node[0].output[:] = names
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name)
    return model


GAMMA, BETA, BIAS = noise(3, 8)
PROJECTION = [noise(8, 24) / 3, noise(24)]
KEYS = [noise(2, 5, 8), noise(2, 5, 12)]
HEADS = {"num_heads": 2}
IDS = np.int32([[1, 4, 0], [2, 2, 3]])
MASK = np.int32([[1, 1, 0], [1, 0, 0]])


@pytest.mark.parametrize(
    ("op", "x", "constants", "outputs", "attributes"),
    [
        ("FusedMatMul", noise(4, 2, 3), [noise(4, 2, 5)], "y", {"transA": 1, "alpha": 0.5}),
        (
            "FusedMatMul",
            noise(3, 2, 4, 6),
            [noise(5, 2, 4, 6)],
            "y",
            {"transBatchA": 1, "transBatchB": 1, "transB": 1},
        ),
        ("FastGelu", TOKENS, [BIAS], "y", {}),
        ("QuickGelu", TOKENS, [], "y", {}),
        ("SkipLayerNormalization", TOKENS, [TOKENS[:1], GAMMA, BETA, BIAS], "y,,,sum", {}),
        ("SkipSimplifiedLayerNormalization", TOKENS, [TOKENS, GAMMA, BIAS], "y,,,sum", {}),
        (
            "EmbedLayerNormalization",
            IDS,
            [IDS % 2, noise(5, 8), noise(4, 8), noise(2, 8), GAMMA, BETA, MASK],
            "y,lengths,sum",
            {},
        ),
        ("Attention", TOKENS, PROJECTION, "y", HEADS),
        ("Attention", TOKENS, [*PROJECTION, MASK], "y", HEADS | {"scale": 0.3}),
        ("Attention", TOKENS, [*PROJECTION, np.int32([2, 3])], "y", HEADS),
        ("Attention", TOKENS, [*PROJECTION, np.int32([2, 3, 0, 1])], "y", HEADS),
        ("Attention", TOKENS, [*PROJECTION, np.int32(noise(2, 3, 3) > -1)], "y", HEADS),
        ("Attention", TOKENS, [*PROJECTION, None, None, noise(1, 2, 3, 3)], "y", HEADS),
        ("Attention", TOKENS, PROJECTION, "y", HEADS | {"qkv_hidden_sizes": [6, 6, 12]}),
        (
            "Attention",
            TOKENS,
            [*PROJECTION, None, noise(2, 2, 2, 5, 4)],
            "y,present",
            HEADS | {"unidirectional": 1},
        ),
        ("MultiHeadAttention", TOKENS, [*KEYS, noise(28), np.int32([4, 2])], "y", HEADS),
        ("MultiHeadAttention", TOKENS, [*KEYS, None, None, noise(2, 1, 3, 5)], "y", HEADS),
        ("MultiHeadAttention", TOKENS, [noise(2, 2, 5, 4), noise(2, 2, 5, 4) + 1], "y", HEADS),
        (
            "MultiHeadAttention",
            TOKENS,
            [TOKENS + 1, -TOKENS, None, None, None, *noise(2, 2, 2, 5, 4)],
            "y,keys,values",
            HEADS | {"unidirectional": 1},
        ),
    ],
)
def test_operators(
    op: str, x: Any, constants: Any, outputs: str, attributes: Any, tmp_path: Path, host: str
) -> None:
    assert_matches(microsoft(op, x, constants, outputs, attributes), tmp_path, x=x)


def test_fused_conv_adds_its_shortcut_before_the_activation(tmp_path: Path, host: str) -> None:
    constants = [noise(4, 16, 1, 1), noise(4), noise(1, 4, 5, 5)]
    model = microsoft("FusedConv", IMAGE, constants, "y", {"activation": "Relu"})
    # ONNX Runtime's own optimiser drops the shortcut when it moves this node to a blocked layout.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = LEVELS.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    expected = session.run(None, {"x": IMAGE})[0]
    np.testing.assert_allclose(load(model, tmp_path)(IMAGE).numpy(), expected, atol=1e-5)


def test_a_variant_that_is_missing_is_refused(tmp_path: Path) -> None:
    model = microsoft("Attention", TOKENS, PROJECTION, "y", HEADS | {"do_rotary": 1})
    with pytest.raises(pw.InputError, match="attribute 'do_rotary' is not supported"):
        load(model, tmp_path)(TOKENS)
