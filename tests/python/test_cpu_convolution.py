"""The CPUs' own convolution templates over awkward shapes, against ONNX Runtime."""

import numpy as np
import pytest
from convolution_support import Network


def on(*schedules):
    return pytest.mark.parametrize("schedule", schedules, indirect=True)


def templates(kernels):
    return [kernel.schedule.split()[0] for kernel in kernels]


# The input's shape, the filters, the padding, and the side of the tiles that suit it.
THREES = {
    "ragged": ((2, 40, 15, 11), 56, [1, 1, 1, 1], 4),
    "unpadded": ((1, 32, 18, 14), 32, [0, 0, 0, 0], 4),
    "lopsided": ((1, 21, 13, 17), 83, [3, 0, 0, 4], 4),
    "two_rows": ((3, 72, 2, 13), 70, [1, 1, 1, 1], 2),
}


def three_by_three(name):
    shape, filters, pads, _ = THREES[name]
    network = Network(*shape)
    network.node("Relu", network.conv("x", shape[1], filters, (3, 3), pads=pads))
    return network


@pytest.mark.parametrize(
    ("name", "schedule"),
    [*((name, "cpu16") for name in THREES), ("lopsided", "cpu8"), ("ragged", "cpu4")],
    indirect=["schedule"],
)
def test_winograd(name, schedule, tmp_path):
    kernel = three_by_three(name).check(tmp_path)[-1]
    assert kernel.schedule.startswith("winograd")
    assert f"side={THREES[name][3]}" in kernel.schedule


@on("cpu16")
def test_winograd_is_optional(schedule, tmp_path):
    kernels = three_by_three("ragged").check(tmp_path, disable=["winograd"])
    assert templates(kernels)[-1] == "register_block"


@on("cpu16")
def test_winograd_takes_in_a_prologue_and_a_residual(schedule, tmp_path):
    network = Network(1, 8, 14, 15)
    start = network.conv("x", 8, 32)
    shifted = network.node("Add", start, network.constant(np.float32([3])))
    network.node("Add", network.conv(shifted, 32, 32, (3, 3), pads=[1, 1, 1, 1]), start)
    assert "winograd" in templates(network.check(tmp_path))


@on("cpu16", "cpu4")
@pytest.mark.parametrize(
    ("shape", "filters", "size", "attributes"),
    [
        ((2, 64, 7, 9), 1, (1, 1), {}),
        ((1, 40, 9, 8), 3, (3, 2), {"pads": [2, 0, 1, 3], "strides": [1, 2], "dilations": [2, 1]}),
    ],
)
def test_few_filters(shape, filters, size, attributes, schedule, tmp_path):
    network = Network(*shape)
    network.conv("x", shape[1], filters, size, **attributes)
    assert templates(network.check(tmp_path))[-1] == "channel_dots"


SAME = {"pads": [1, 1, 1, 1]}
# The input's shape, the channels between, and each convolution's window and attributes.
PAIRS = {
    "expansion": ((2, 12, 9, 13), 72, ((1, 1), {}), ((3, 3), SAME)),
    "halving": ((1, 16, 23, 20), 48, ((1, 1), {}), ((3, 3), {**SAME, "strides": [2, 2]})),
    "stem": ((1, 3, 21, 26), 20, ((3, 3), {**SAME, "strides": [2, 2]}), ((3, 3), SAME)),
    "odd": (
        (1, 9, 22, 12),
        7,
        ((1, 1), {"strides": [2, 1]}),
        ((5, 2), {"pads": [6, 0, 1, 3], "strides": [1, 3], "dilations": [2, 3]}),
    ),
    "skipping": ((1, 6, 14, 14), 16, ((2, 3), {}), ((2, 2), {"strides": [3, 3]})),
}


def pair(name):
    shape, channels, (size, attributes), (window, sliding) = PAIRS[name]
    network = Network(*shape)
    x = network.batch_norm(network.conv("x", shape[1], channels, size, **attributes), channels)
    # It isn't zero at zero, so padding that passed through it would show.
    between = network.node("Sigmoid", x)
    network.conv(between, channels, channels, window, group=channels, **sliding)
    return network, between


@pytest.mark.parametrize(
    ("name", "schedule"),
    [*((name, "cpu16") for name in PAIRS), ("stem", "cpu8"), ("odd", "cpu4")],
    indirect=["schedule"],
)
def test_a_depthwise_convolution_takes_in_the_one_before(name, schedule, tmp_path):
    assert templates(pair(name)[0].check(tmp_path))[1:] == ["convolution_depthwise"]


@on("cpu16")
@pytest.mark.parametrize("name", ["fuse_depthwise", "virtual_padding", "tuned_kernels"])
def test_fusing_the_pair_is_optional(name, schedule, tmp_path):
    kernels = pair("expansion")[0].check(tmp_path, disable=[name])
    assert "convolution_depthwise" not in templates(kernels)


@on("cpu16")
def test_an_intermediate_with_another_reader_is_kept(schedule, tmp_path):
    network, between = pair("expansion")
    network.node("Add", network.nodes[-1].output[0], between)
    assert "depthwise" in templates(network.check(tmp_path))


@on("cpu16")
def test_a_transposed_intermediate_is_not_taken_for_the_plain_one(schedule, tmp_path):
    network = Network(1, 8, 6, 6)
    turned = network.node("Transpose", network.conv("x", 8, 16), perm=[0, 1, 3, 2])
    network.conv(turned, 16, 16, (3, 3), group=16, **SAME)
    network.check(tmp_path)


@on("cpu16")
def test_half_precision(schedule, tmp_path):
    network, _ = pair("halving")
    x = network.conv(network.nodes[-1].output[0], 48, 32, (3, 3), **SAME)
    network.conv(x, 32, 24)
    kernels = network.check(tmp_path, tolerance=1e-2, precision="fp16")
    assert templates(kernels)[1:] == ["convolution_depthwise", "winograd", "register_block"]


@on("cpu16", "cpu4")
def test_half_precision_halves_the_weights_that_memory_limits(schedule, tmp_path):
    network = Network(1, 301, 1, 1)
    network.conv("x", 301, 203)
    (kernel,) = network.check(tmp_path, tolerance=1e-3, precision="fp16")
    assert "weight_bytes=2" in kernel.schedule
