"""Quantised operators and models: exact sums, ONNX Runtime's results, and few kernels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper
from onnx_graphs import load, make_model, noise, one_node, run_onnx_runtime
from onnxruntime import quantization
from support import assert_same, relative_error, use_tensor_cores

import pixweld as pw


def large_bytes(dtype: Any, *shape: int) -> NDArray[Any]:
    """Values near the top of the range, whose sums soon outgrow float32's 24 bits."""
    top = np.iinfo(dtype).max
    return np.random.default_rng(shape).integers(top - 15, top, shape, dtype, endpoint=True)


_KERNEL_FAMILIES = [
    pytest.param(name, marks=pytest.mark.on_driver) for name in ("cpu", "gpu", "tensor cores")
]


@pytest.fixture(params=["host", *_KERNEL_FAMILIES])
def precision(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    """Runs the test on each family of templates."""
    device = "host" if request.param == "host" else request.getfixturevalue("opencl_device")
    monkeypatch.setenv("PIXWELD_DEVICE", device)
    if request.param in ("gpu", "tensor cores"):
        use_tensor_cores(device, monkeypatch)
    return "fp16" if request.param == "tensor cores" else "fp32"


def check_convolution(
    folder: Path, channels: int, taps: int, groups: int, side: int, precision: Any = "fp32"
) -> None:
    x = large_bytes(np.uint8, 2, groups * channels, side, side)
    weights = large_bytes(np.int8, 16 * groups, channels, taps, taps)
    zeros = -np.arange(len(weights), dtype=np.int8) - 90
    model = one_node("ConvInteger", x, weights, np.uint8(3), zeros, group=groups, pads=[1] * 4)
    padded = np.pad(x.astype(np.int64) - 3, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (taps, taps), (2, 3))
    centred = weights.astype(np.int64) - zeros[:, None, None, None]
    parts = zip(np.split(windows, groups, 1), np.split(centred, groups), strict=True)
    expected = np.concatenate([np.einsum("ncyxij,fcij->nfyx", *part) for part in parts], 1)
    assert_same(pw.compile(load(model, folder), precision=precision)(x), np.int32(expected))


@pytest.mark.parametrize("channels", [16, 67])
def test_convolutions_are_exact(channels: int, precision: str, tmp_path: Path) -> None:
    check_convolution(tmp_path, channels, 3, 1, 12, precision)


@pytest.mark.parametrize(("channels", "taps", "groups"), [(600, 1, 2), (20, 7, 2), (2, 19, 1)])
def test_long_sums_are_exact_in_groups_and_wide_windows(
    channels: int, taps: int, groups: int, host: str, tmp_path: Path
) -> None:
    check_convolution(tmp_path, channels, taps, groups, taps + 1)


def check_product(folder: Path, left: Any, right: Any, precision: Any = "fp32") -> None:
    a, b = large_bytes(np.uint8, *left), large_bytes(np.uint8, *right)
    model = load(one_node("MatMulInteger", a, b, np.uint8(1)), folder)
    expected = (a.astype(np.int32) - 1) @ b.astype(np.int32)
    assert np.min(expected) > 2**24
    assert_same(pw.compile(model, precision=precision)(a), expected)


def test_products_are_exact(precision: str, tmp_path: Path) -> None:
    check_product(tmp_path, (2, 9, 1001), (1001, 24), precision)


@pytest.mark.parametrize("precision", ["tensor cores"], indirect=True)
@pytest.mark.parametrize("disable", [[], ["fuse_stores"]], ids=str)
def test_hidden_sums_stay_exact_in_fp16(disable: Any, precision: Any, tmp_path: Path) -> None:
    a, b = large_bytes(np.uint8, 8, 64), large_bytes(np.uint8, 64, 64)
    nodes = [
        helper.make_node("MatMulInteger", ["x", "b"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["low"], to=onnx.TensorProto.UINT8),
        helper.make_node("MatMulInteger", ["low", "b"], ["y"]),
    ]
    model = load(make_model(nodes, {"x": a}, {"b": b}), tmp_path)
    expected = ((a.astype(np.int32) @ b) & 255) @ b
    assert_same(pw.compile(model, precision=precision, disable=disable)(a), expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [((3, 5, 512), (2, 1, 512, 7)), ((700,), (3, 700, 2)), ((4, 700), (700,)), ((700,), (700,))],
)
def test_products_broadcast(left: Any, right: Any, host: str, tmp_path: Path) -> None:
    check_product(tmp_path, left, right)


def test_requantised_products_saturate(host: str, tmp_path: Path) -> None:
    a, b = np.int8(noise(6, 8) * 30), np.int8(noise(8, 6) * 30)
    one, zero = np.float32(1), np.int8(0)
    model = one_node("QLinearMatMul", a, one, zero, b, one, zero, np.float32(16), np.int8(-9))
    steps = np.rint(a.astype(np.int32) @ b / 16) - 9
    assert steps.min() < -128 < 127 < steps.max()
    assert_same(load(model, tmp_path)(a), np.int8(np.clip(steps, -128, 127)))


def test_blocks_need_not_divide_the_axis(device: str, tmp_path: Path) -> None:
    x, scale = noise(3, 10) * 40, np.abs(noise(3, 3)) + np.float32(0.1)
    zero = np.int8(noise(3, 3) * 20)
    how: dict[str, Any] = {"opset": 21, "axis": 1, "block_size": 4}
    scales, zeros = (each.repeat(4, 1)[:, :10] for each in (scale, zero))
    steps = np.int8(np.clip(np.rint(x / scales) + zeros, -128, 127))
    assert_same(load(one_node("QuantizeLinear", x, scale, zero, **how), tmp_path)(x), steps)
    model = load(one_node("DequantizeLinear", steps, scale, zero, **how), tmp_path)
    assert_same(model(steps), (np.float32(steps) - zeros) * scales)


@pytest.mark.parametrize(
    ("op", "constants", "message"),
    [
        ("DequantizeLinear", [np.ones(3, np.float32)], r"'scale' must have shape"),
        ("DequantizeLinear", [np.float32(1), np.int8(0)], "must be uint8, got int8"),
        ("MatMulInteger", [np.ones((4, 2), np.float32)], "must be int8 or uint8"),
        ("MatMulInteger", [np.ones((4, 2), np.uint8), np.ones(3, np.uint8)], "does not suit"),
    ],
)
def test_inconsistent_nodes_are_refused(
    op: str, constants: list[Any], message: str, host: str, tmp_path: Path
) -> None:
    x = np.zeros((2, 4), np.uint8)
    with pytest.raises(pw.InputError, match=f"n1.*{message}"):
        load(one_node(op, x, *constants), tmp_path)(x)


IMAGE = noise(1, 8, 12, 12)
Step = tuple[str, str, dict[str, Any]]
SAME: dict[str, Any] = {"pads": [1] * 4}
CHAIN: list[Step] = [
    ("Conv", "x w1 b1", SAME),
    ("Relu", "0", {}),
    ("Conv", "1 w2", {}),
    ("LeakyRelu", "2", {"alpha": 0.2}),
    ("Conv", "3 w2", {}),
]
BRANCHES: list[Step] = [
    *CHAIN,
    ("Add", "4 1", {}),
    ("Sigmoid", "5", {}),
    ("Mul", "5 6", {}),
    ("Concat", "7 3", {"axis": 1}),
    ("AveragePool", "8", {"kernel_shape": [3, 3], "strides": [2, 2], **SAME}),
    ("MaxPool", "9", {"kernel_shape": [2, 2]}),
    ("GlobalAveragePool", "10", {}),
    ("Flatten", "11", {}),
    ("Gemm", "12 w3 b1", {"transB": 1}),
    ("MatMul", "13 w4", {}),
    ("Softmax", "14", {}),
]
WEIGHTS = {
    "w1": noise(16, 8, 3, 3) / 8,
    "b1": noise(16) / 4,
    "w2": noise(16, 16, 1, 1) / 3,
    "w3": noise(16, 32) / 5,
    "w4": noise(16, 10) / 4,
}


def write_float_model(steps: list[Step], folder: Path) -> Path:
    """Each step's result is named by its number."""
    nodes = [
        helper.make_node(op, inputs.split(), [str(i)], f"n{i}", **attributes)
        for i, (op, inputs, attributes) in enumerate(steps)
    ]
    model = make_model(nodes, {"x": IMAGE}, WEIGHTS)
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    onnx.save(model, folder / "float.onnx")
    return folder / "float.onnx"


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self) -> None:
        self._inputs: Iterator[dict[str, Any]] = iter([{"x": IMAGE}, {"x": -IMAGE}])

    def get_next(self) -> dict[str, Any] | None:
        return next(self._inputs, None)


def quantized(steps: list[Step], folder: Path, form: str, activations: str = "QUInt8") -> Path:
    source, path = write_float_model(steps, folder), folder / "quantized.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
        return path
    quantization.quantize_static(
        source,
        path,
        Calibration(),
        quantization.QuantFormat[form],
        per_channel=True,
        # Seven-bit weights keep ONNX Runtime's sums from saturating on processors without VNNI.
        reduce_range=True,
        activation_type=quantization.QuantType[activations],
    )
    return path


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_quantized_models_match_onnx_runtime(form: str, device: str, tmp_path: Path) -> None:
    path = quantized(BRANCHES, tmp_path, form)
    (reference,) = run_onnx_runtime(path, {"x": IMAGE})
    assert relative_error(pw.Model(path)(IMAGE).numpy(), reference) <= 1e-4


@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
@pytest.mark.parametrize("length", range(1, len(BRANCHES)))
def test_each_integer_operator_is_within_a_step(
    length: int, activations: str, host: str, tmp_path: Path
) -> None:
    path = quantized(BRANCHES[:length], tmp_path, "QOperator", activations)
    (reference,) = run_onnx_runtime(path, {"x": IMAGE})
    step = np.diff(np.unique(reference)).min()
    difference = np.abs(pw.Model(path)(IMAGE).numpy() - reference)
    # Only a value that falls within rounding error of a tie may differ.
    assert difference.max() <= 1.01 * step
    assert np.mean(difference > step / 2) <= 0.01


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_quantising_takes_no_kernels(form: str, schedule: str, tmp_path: Path) -> None:
    kernels = pw.compile(pw.Model(quantized(CHAIN, tmp_path, form))).explain(IMAGE).kernels
    # One for each convolution, and one that brings the input's channels last.
    assert len(kernels) <= 4
