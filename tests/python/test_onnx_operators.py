"""ONNX operators against ONNX Runtime, where ONNX's own node tests leave gaps."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node
from onnx_graphs import assert_matches, load, make_model, noise, one_node, parse
from support import assert_same

import pixweld as pw

COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


@pytest.mark.parametrize(
    ("shape", "filters", "attributes"),
    [
        ((2, 3, 9, 8), (5, 3, 3, 3), {}),
        ((1, 3, 9, 8), (5, 3, 3, 2), {"pads": [2, 0, 1, 3], "strides": [2, 3]}),
        ((1, 4, 9, 8), (6, 2, 3, 3), {"group": 2, "dilations": [2, 3], "pads": [1, 1, 1, 1]}),
        ((1, 4, 7, 7), (4, 1, 3, 3), {"group": 4, "strides": [2, 2]}),
        ((1, 4, 7, 7), (8, 1, 3, 3), {"group": 4}),
        ((1, 2, 8, 7), (3, 2, 4, 3), {"auto_pad": "SAME_UPPER", "strides": [1, 2]}),
        ((1, 2, 8, 7), (3, 2, 4, 2), {"auto_pad": "SAME_LOWER", "strides": [3, 1]}),
        ((1, 2, 8, 7), (3, 2, 1, 1), {"auto_pad": "VALID", "strides": [2, 2]}),
        ((1, 2, 1, 1), (3, 2, 3, 3), {"pads": [4, 1, 1, 1]}),
        ((2, 3, 11), (4, 3, 3), {"pads": [1, 2], "strides": [2]}),
        ((1, 4, 4, 5, 6), (6, 2, 2, 3, 2), {"group": 2, "pads": [1, 0, 1, 0, 1, 1]}),
        ((0, 3, 5, 5), (2, 3, 3, 3), {}),
    ],
)
def test_conv(shape: Any, filters: Any, attributes: Any, tmp_path: Path, host: str) -> None:
    x = noise(*shape)
    model = one_node("Conv", x, noise(*filters), noise(filters[0]), **attributes)
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize(
    ("op", "options"),
    [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})],
)
@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [0, 1, 2, 0], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 2, 1, 1]},
        {"kernel_shape": [3, 2], "dilations": [2, 2], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
        {"kernel_shape": [5, 6], "strides": [2, 2], "auto_pad": "VALID"},
        {"kernel_shape": [9, 8]},
    ],
)
def test_pooling(op: str, options: Any, attributes: Any, tmp_path: Path, host: str) -> None:
    x = noise(2, 3, 9, 8)
    # From opset 19 on, ONNX Runtime miscounts padding that differs between the two ends.
    opset = 19 if "dilations" in attributes else 17
    assert_matches(one_node(op, x, opset=opset, **attributes, **options), tmp_path, x=x)


def test_ceil_mode_makes_no_window_of_padding_alone(tmp_path: Path, device: str) -> None:
    x = np.float32([[[1, 2, 3, 4, 5]]])
    model = one_node("MaxPool", x, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)
    assert_same(load(model, tmp_path)(x), np.float32([[[1, 3, 5]]]))


@pytest.mark.parametrize("target", [(None, np.float32([0.3])), (None, None, [6])])
def test_resize_rounds_exact_halves_as_asked(target: Any, tmp_path: Path, device: str) -> None:
    x = np.arange(20, dtype=np.float32)
    model = one_node("Resize", x, *target, nearest_mode="round_prefer_ceil")
    assert_same(load(model, tmp_path)(x), np.float32([1, 5, 8, 11, 15, 18]))


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_resize(coordinates: str, tmp_path: Path, host: str) -> None:
    x = noise(1, 2, 8, 5)
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    methods: list[Any] = [{"mode": "linear"}, *({"nearest_mode": each} for each in roundings)]
    targets = [(None, [1, 2, 16, 10]), (None, [1, 2, 1, 9]), (np.float32([1, 1, 0.5, 4]),)]
    for method, target in itertools.product(methods, targets):
        model = one_node(
            "Resize", x, None, *target, coordinate_transformation_mode=coordinates, **method
        )
        assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize(
    ("op", "opset", "constants", "attributes"),
    [
        ("Softmax", 11, [], {}),
        ("Softmax", 13, [], {"axis": 1}),
        ("LogSoftmax", 9, [], {"axis": 2}),
        ("Clip", 9, [], {"min": -0.5}),
        ("Clip", 11, [None, np.float32(0.5)], {}),
        ("Slice", 9, [], {"starts": [1, -3], "ends": [99, -1], "axes": [1, 3]}),
        ("Slice", 13, [[-99], [-(2**63)], [2], [-1]], {}),
        ("Pad", 9, [], {"pads": [0, 0, 1, 2, 0, 1, 0, 3], "value": 1.5}),
        ("Pad", 13, [[0, 0, -1, 2, 0, 1, 2, -3]], {}),
        ("Pad", 13, [[0, 0, 3, -1, 0, 0, 2, 2]], {"mode": "reflect"}),
        ("Pad", 19, [[5, 1], None, [-1]], {"mode": "wrap"}),
        ("Squeeze", 11, [], {"axes": [0]}),
        ("Unsqueeze", 11, [], {"axes": [-1, 1]}),
        ("ReduceSum", 11, [], {"axes": [1], "keepdims": 0}),
        ("ReduceMean", 17, [], {"axes": [2, 3]}),
        ("ReduceMean", 18, [[-1, -2]], {}),
        ("Reshape", 20, [[1, -1]], {"allowzero": 1}),
        ("Upsample", 7, [], {"scales": [1.0, 1.0, 2.0, 1.5]}),
        ("Upsample", 9, [np.float32([1, 1, 2, 3])], {"mode": "linear"}),
        ("Resize", 10, [np.float32([1, 1, 0.6, 1.7])], {}),
        ("Resize", 10, [np.float32([1, 1, 0.6, 1.7])], {"mode": "linear"}),
        ("Resize", 11, [np.float32([]), np.float32([]), [1, 3, 7, 3]], {"mode": "cubic"}),
        ("Gather", 13, [-2], {"axis": 2}),
        ("Dropout", 7, [], {"ratio": 0.3}),
    ],
)
def test_each_opsets_meaning(
    op: str, opset: int, constants: Any, attributes: Any, tmp_path: Path, host: str
) -> None:
    x = noise(1, 3, 4, 6)
    assert_matches(one_node(op, x, *constants, opset=opset, **attributes), tmp_path, x=x)


@pytest.mark.parametrize(
    ("op", "constants", "attributes"),
    [
        ("Div", [np.int32([[2], [-3]])], {}),
        ("Mod", [np.int32([[2], [-3]])], {"fmod": 1}),
        ("ReduceMean", [], {}),
        ("Cast", [], {"to": TensorProto.UINT8}),
    ],
)
def test_integers_behave_as_in_c(
    op: str, constants: Any, attributes: Any, tmp_path: Path, host: str
) -> None:
    x = np.int32([-700, -7, -6, 0, 7, 300])
    assert_matches(one_node(op, x, *constants, **attributes), tmp_path, x=x)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_padding_may_be_wider_than_the_tensor(mode: Any, tmp_path: Path, host: str) -> None:
    x = noise(1, 3)
    model = one_node("Pad", x, [2, 7, 1, 8], mode=mode)
    assert_same(load(model, tmp_path)(x), np.pad(x, [(2, 1), (7, 8)], mode))


def test_a_residual_block(tmp_path: Path, device: str) -> None:
    x = noise(2, 8, 6, 7)
    scale, bias, mean, deviation = noise(4, 8)
    weights = {"w": noise(8, 8, 3, 3) / 8, "s": scale, "b": bias, "m": mean, "v": deviation**2 + 1}
    nodes = [
        make_node("Conv", ["x", "w"], ["conv"], pads=[1, 1, 1, 1]),
        make_node("BatchNormalization", ["conv", "s", "b", "m", "v"], ["norm"], epsilon=0.1),
        make_node("Add", ["norm", "x"], ["sum"]),
        make_node("Relu", ["sum"], ["y"]),
    ]
    assert_matches(make_model(nodes, {"x": x}, weights), tmp_path, x=x)


def test_computed_shapes_follow_open_sizes(tmp_path: Path, host: str) -> None:
    nodes = [
        make_node("Shape", ["x"], ["shape"]),
        make_node("Gather", ["shape", "zero"], ["batch"]),
        make_node("Mul", ["batch", "two"], ["rows"]),
        make_node("Unsqueeze", ["rows", "first"], ["listed"]),
        make_node("Concat", ["listed", "rest"], ["wanted"], axis=0),
        make_node("Reshape", ["x", "wanted"], ["y"]),
    ]
    weights = {"zero": 0, "two": 2, "first": [0], "rest": [-1]}
    model = make_model(nodes, {"x": noise(1, 6)}, {k: np.int64(v) for k, v in weights.items()})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    loaded = load(model, tmp_path)
    for batch in [1, 4, 7, 1]:
        assert_same(loaded(noise(batch, 6)), noise(batch, 6).reshape(2 * batch, 3))


@pytest.mark.parametrize(("middle", "expected"), [("Identity", 300), ("Cast", np.inf)])
def test_float16_is_rounded_only_at_casts_and_outputs(
    middle: str, expected: float, tmp_path: Path, host: str
) -> None:
    x = np.float16([300])
    attributes: Any = {"to": TensorProto.FLOAT16} if middle == "Cast" else {}
    nodes = [
        make_node("Mul", ["x", "w"], ["square"]),
        make_node(middle, ["square"], ["kept"], **attributes),
        make_node("Div", ["kept", "w"], ["y"]),
    ]
    model = make_model(nodes, {"x": x}, {"w": x})
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    assert_same(load(model, tmp_path)(x), np.float16([expected]))


@pytest.mark.parametrize(
    ("dtype", "source"),
    [
        (np.float16, "like = Identity(half)"),
        (np.float16, "like = Neg(half_weight)"),
        (np.float16, "like = Constant<value = float16[1] {0}>()"),
        (np.float16, "like = Cast<to = 10>(x)"),
        (np.float16, "like = CastLike(x, half)"),
        (np.float16, "c = IsNaN(x) like = Where(c, half, half)"),
        (np.float16, "s = SequenceConstruct(half) like = SequenceAt(s, zero)"),
        (np.float16, "c = IsNaN(x) some = Compress(x, c) like = CastLike(some, half)"),
        (
            np.float16,
            "top = ReduceMax<keepdims = 0>(x) c = IsNaN(top) like = If(c) <"
            "then_branch = a () => (float16[3] p) { p = Neg(half) },"
            "else_branch = b () => (float16[3] q) { q = Abs(half) }>",
        ),
        (np.float32, "like = Identity(x)"),
        (np.float32, "like = Cast<to = 1>(half)"),
        (np.float32, "c = IsNaN(half) like = Where(c, x, x)"),
        (np.float32, "s = Shape(half) like = ConstantOfShape(s)"),
        (np.float32, "normal, like = LayerNormalization(half, half)"),
        (np.int64, "like = Shape(half)"),
    ],
)
def test_cast_like_rounds_to_the_type_that_the_file_implies(dtype, source, host):
    model = parse(
        f"""g (float[3] x, float16[3] half) => (float[3] y) {{
            {source}
            narrow = CastLike(x, like)
            y = Cast<to = 1>(narrow)
        }}""",
        half_weight=np.float16([1]),
        zero=np.int64(0),
    )
    x = np.float32([0.1, 2049, -1234.567])
    result = pw.Model(model.SerializeToString())(x, np.float16([1, 2, 3]))
    assert_same(result, x.astype(dtype).astype(np.float32))


def test_the_model_operator_takes_a_path(tmp_path: Path, host: str) -> None:
    x = noise(2, 3)
    load(one_node("Neg", x), tmp_path)
    assert_same(pw.model(x, tmp_path / "model.onnx"), -x)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_enlarging_by_a_fraction_aligns_the_corners(mode, tmp_path, host):
    x = noise(1, 1, 5, 7)
    scales = np.float32([1, 1, 1.5, 2.2])
    model = one_node(
        "Resize", x, None, scales, mode=mode, coordinate_transformation_mode="align_corners"
    )
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize("numbers", [(0.1, 1.1, 0.5), (0.1, 0.4, 0.1)])
def test_a_range_of_floats_has_the_length_of_their_type(numbers, tmp_path, host):
    nodes = [make_node("Range", ["a", "b", "c"], ["r"]), make_node("Add", ["r", "x"], ["y"])]
    model = make_model(nodes, {"x": noise(1)}, dict(zip("abc", np.float32(numbers), strict=True)))
    assert_matches(model, tmp_path, x=noise(1))


def test_a_split_counts_outputs_without_a_name(tmp_path, host):
    nodes = [make_node("Split", ["x"], ["half", ""]), make_node("Neg", ["half"], ["y"])]
    x = noise(4)
    assert_same(load(make_model(nodes, {"x": x}, opset=13), tmp_path)(x), -x[:2])


@pytest.mark.parametrize(
    ("queries", "extra", "attributes", "expected"),
    [
        (2, [], {"is_causal": 1, "softcap": 2.0}, [1, 2]),
        (1, [None, None, None, np.int64([2])], {"is_causal": 1}, [2]),
        (2, [np.bool_([[0, 0, 0], [0, 1, 1]])], {}, [0, 4]),
    ],
    ids=["a cap unmasks nothing", "the queries end a cache", "a query with no key"],
)
def test_attention_averages_the_values_that_a_query_may_see(
    queries, extra, attributes, expected, tmp_path, host
):
    x = np.ones((1, 1, queries, 1), np.float32)
    values = np.float32([1, 3, 5]).reshape(1, 1, 3, 1)
    model = one_node("Attention", x, np.ones_like(values), values, *extra, opset=24, **attributes)
    np.testing.assert_allclose(load(model, tmp_path)(x).numpy().ravel(), expected, rtol=1e-6)
