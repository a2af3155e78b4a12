"""ONNX's convolutions, pooling, normalisations and sampling, beyond the cases of its node tests."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator
from onnx_graphs import assert_matches, load, make_model, noise, one_node, run_onnx_runtime
from support import assert_same, relative_error

import pixweld as pw


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ((2, 3, 5, 4), (3, 5, 2, 2), {"strides": [2, 2]}),
        ((1, 3, 5, 4), (3, 5, 3, 3), {"pads": [1, 0, 2, 1]}),
        (
            (1, 3, 5, 4),
            (3, 2, 3, 3),
            {"strides": [2, 2], "pads": [1] * 4, "output_padding": [1, 1]},
        ),
        ((1, 4, 5, 4), (4, 3, 3, 2), {"strides": [3, 2], "dilations": [2, 2], "group": 2}),
        ((1, 4, 5, 4), (4, 1, 4, 4), {"strides": [2, 2], "pads": [1] * 4, "group": 4}),
        (
            (1, 2, 9, 9),
            (2, 2, 3, 2),
            {"strides": [1, 2], "dilations": [2, 1], "pads": [6, 5, 1, 2]},
        ),
        ((1, 2, 4, 4), (2, 3, 1, 2), {"strides": [3, 4]}),
        ((1, 2, 4, 5), (2, 3, 3, 5), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 2, 4, 5), (2, 3, 3, 5), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ((1, 2, 4, 5), (2, 3, 3, 3), {"strides": [2, 2], "auto_pad": "VALID"}),
        ((1, 2, 4, 5), (2, 3, 3, 3), {"strides": [2, 2], "output_shape": [8, 8]}),
        ((2, 3, 7), (3, 2, 5), {"strides": [3], "pads": [2, 1]}),
        ((2, 4, 3, 4, 2), (4, 2, 3, 2, 3), {"strides": [2, 1, 2], "pads": [1] * 6, "group": 2}),
    ],
)
def test_conv_transpose(
    shape: Any, weights: Any, attributes: Any, tmp_path: Path, host: str
) -> None:
    x = noise(*shape)
    bias = noise(weights[1] * attributes.get("group", 1))
    model = one_node("ConvTranspose", x, noise(*weights), bias, **attributes)
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize(
    ("op", "shape", "weights", "attributes"),
    [
        ("ConvTranspose", (1, 8, 6, 5), (8, 8, 4, 4), {"strides": [2, 2], "pads": [1] * 4}),
        ("Conv", (2, 8, 5, 6, 5), (8, 8, 3, 3, 3), {"strides": [2, 1, 1], "pads": [1] * 6}),
    ],
)
def test_other_convolutions_reach_the_kernel(
    op: str, shape: Any, weights: Any, attributes: Any, tmp_path: Path, opencl_device: str
) -> None:
    x = noise(*shape)
    model = one_node(op, x, noise(*weights) / 8, noise(8), **attributes)
    pipeline = pw.compile(load(model, tmp_path), device=opencl_device)
    assert relative_error(pipeline(x).numpy(), run_onnx_runtime(model, {"x": x})[0]) < 1e-5
    assert re.search("register_block|winograd|channel_dots|_gemm", str(pipeline.explain(x)))


def test_deform_conv(tmp_path: Path, host: str) -> None:
    x = noise(1, 4, 5, 6)
    constants = [noise(4, 2, 2, 3), 2 * noise(1, 24, 3, 4), noise(4), noise(1, 12, 3, 4)]
    options: Any = {"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [1, 2]}
    model = one_node("DeformConv", x, *constants, pads=[1, 1, 1, 1], **options)
    expected: Any = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(load(model, tmp_path)(x).numpy(), expected[0], atol=1e-5)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("sizes", [(9,), (7, 6), (4, 5, 3)])
def test_max_pool_gives_the_first_of_equal_maxima(
    order: int, sizes: Any, tmp_path: Path, host: str
) -> None:
    x = np.round(noise(2, 3, *sizes))
    window: Any = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    window = {name: values * len(sizes) for name, values in window.items()}
    node = make_node("MaxPool", ["x"], ["y", "indices"], storage_order=order, **window)
    assert_matches(make_model([node], {"x": x}), tmp_path, x=x)


@pytest.mark.parametrize("shape", [(2, 3, 6, 8), (2, 3, 7, 9)])
def test_unpooling_puts_each_maximum_back(shape: Any, tmp_path: Path, host: str) -> None:
    x = noise(*shape)
    window: Any = {"kernel_shape": [2, 2], "strides": [2, 2]}
    nodes = [
        make_node("MaxPool", ["x"], ["maxima", "indices"], **window),
        make_node("MaxUnpool", ["maxima", "indices", "shape"], ["y"], **window),
    ]
    assert_matches(make_model(nodes, {"x": x}, {"shape": np.array(shape)}), tmp_path, x=x)


@pytest.mark.parametrize(
    ("op", "opset", "constants", "attributes"),
    [
        ("LpPool", 11, [], {"kernel_shape": [3, 2], "pads": [1, 1, 0, 1], "p": 3}),
        ("GlobalLpPool", 11, [], {"p": 1}),
        ("LRN", 7, [], {"size": 5, "alpha": 0.5}),
        ("LRN", 13, [], {"size": 3, "alpha": 0.5, "beta": 0.3, "bias": 2.0}),
        ("InstanceNormalization", 7, [noise(6), noise(6) + 1], {}),
        ("GroupNormalization", 21, [noise(6), noise(6) + 1], {"num_groups": 2}),
        ("LayerNormalization", 11, [noise(4, 5)], {"axis": 2}),
        ("SimplifiedLayerNormalization", 14, [noise(5)], {"epsilon": 0.1}),
        ("BatchNormalization", 7, [abs(noise(6, 4, 5)) + i for i in range(4)], {"spatial": 0}),
        ("MeanVarianceNormalization", 9, [], {"axes": [1, 2]}),
        ("LpNormalization", 7, [], {"axis": 1, "p": 1}),
        ("Hardmax", 11, [], {"axis": 2}),
        ("ImageScaler", 7, [], {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]}),
        ("ScaledTanh", 7, [], {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", 7, [], {"alpha": 2.0, "beta": 0.5}),
    ],
)
def test_normalisations_and_older_forms(
    op: str, opset: int, constants: Any, attributes: Any, tmp_path: Path, host: str
) -> None:
    x = noise(2, 6, 4, 5)
    assert_matches(one_node(op, x, *constants, opset=opset, **attributes), tmp_path, x=x)


def test_group_norm_had_a_scale_for_each_group(tmp_path: Path, host: str) -> None:
    x, (scale, bias) = noise(2, 6, 4), noise(2, 3)
    old = one_node("GroupNormalization", x, scale, bias, opset=18, num_groups=3)
    new = one_node("GroupNormalization", x, scale.repeat(2), bias.repeat(2), opset=21, num_groups=3)
    assert_same(load(old, tmp_path)(x), load(new, tmp_path)(x).numpy())


def test_a_large_mean_costs_a_norm_no_digits(tmp_path: Path, host: str) -> None:
    x = np.float32([[[9999, 10001] * 8]])
    model = one_node("InstanceNormalization", x, np.float32([1]), np.float32([0]))
    np.testing.assert_allclose(load(model, tmp_path)(x).numpy(), x - 10000, rtol=1e-4)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("sizes", [(5, 7), (2, 6), (3, 4, 5)])
def test_grid_sample(padding: str, sizes: Any, tmp_path: Path, host: str) -> None:
    x = noise(2, 3, *sizes)
    grid = 1.5 * noise(2, *[4] * len(sizes), len(sizes))
    modes = ["linear", "nearest", "cubic"] if len(sizes) == 2 else ["linear", "nearest"]
    for mode, align in itertools.product(modes, [0, 1]):
        options: Any = {"mode": mode, "padding_mode": padding, "align_corners": align}
        assert_matches(one_node("GridSample", x, grid, opset=20, **options), tmp_path, x=x)


def test_grid_sample_far_outside_is_zero(tmp_path: Path, device: str) -> None:
    x = noise(1, 1, 3, 3)
    grid = np.float32([[[[np.inf, 0], [0, -1e30], [0, 0]]]])
    model = one_node("GridSample", x, grid, opset=16, mode="bilinear")
    assert_same(load(model, tmp_path)(x), np.float32([[[[0, 0, x[0, 0, 1, 1]]]]]))


# Ordinary, tiny, partly outside, far larger than the input, and wholly outside.
BOXES = np.float32(
    [
        [1.2, 2.1, 17.3, 12.9],
        [5.1, 5.2, 5.4, 5.3],
        [-7.3, 9.1, 9.7, 31.2],
        [-310.5, -202.5, 409.5, 337.5],
        [90.1, 90.2, 99.3, 95.4],
    ]
)
IMAGES = np.array([0, 1, 1, 0, 1])


@pytest.mark.parametrize(("opset", "ratio"), [(10, 0), (10, 3), (16, 0), (16, 2)])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(opset: int, ratio: int, mode: str, tmp_path: Path, host: str) -> None:
    x = noise(2, 3, 9, 11)
    options: Any = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5, "mode": mode}
    model = one_node("RoiAlign", x, BOXES, IMAGES, opset=opset, sampling_ratio=ratio, **options)
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize("op", ["RoiAlign", "MaxRoiPool"])
def test_regions_given_at_run_time(op: str, tmp_path: Path, device: str) -> None:
    inputs: Any = {"x": noise(2, 3, 19, 21), "boxes": BOXES, "images": IMAGES}
    options: Any = {"output_height": 3, "output_width": 2}
    if op == "MaxRoiPool":
        inputs["boxes"] = np.column_stack([inputs.pop("images"), BOXES]).astype(np.float32)
        options = {"pooled_shape": [3, 2]}
    model = make_model([make_node(op, list(inputs), ["y"], **options)], inputs)
    assert_matches(model, tmp_path, **inputs)


def test_wild_boxes_end_promptly(tmp_path: Path, host: str) -> None:
    x = noise(1, 1, 4, 4)
    boxes = np.float32([[0, 0, 1e30, 1e30], [np.nan, 0, np.inf, 2], [0, 0, 4, 4]])
    result = load(one_node("RoiAlign", x, boxes, [0, 7, -7]), tmp_path)(x).numpy()
    np.testing.assert_allclose(result[[0, 2], 0, 0, 0], [0, x.mean()], atol=1e-6)
