"""The convolution templates and what fuses into them, against ONNX Runtime."""

import numpy as np
import pytest
from convolution_support import PROBLEMS, Network, single

import pixweld as pw


@pytest.mark.parametrize("name", PROBLEMS)
def test_problem(name, schedule, tmp_path):
    single(name).check(tmp_path)


@pytest.mark.parametrize("schedule", ["cpu8"], indirect=True)
@pytest.mark.parametrize("name", ["three", "depthwise"])
def test_narrower_vectors(name, schedule, tmp_path):
    assert any("lanes=8" in kernel.schedule for kernel in single(name).check(tmp_path))


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
@pytest.mark.parametrize("name", ["odd", "grouped"])
def test_plain_template(name, schedule, tmp_path):
    kernels = single(name).check(tmp_path, disable=["tuned_kernels"])
    assert kernels[-1].schedule == "plain_convolution"


def residual_block():
    network = Network(1, 8, 6, 7)
    start = network.conv("x", 8, 16)
    x = network.batch_norm(network.conv(start, 16, 16, (3, 3), pads=[1, 1, 1, 1]), 16)
    x = network.node("Mul", x, network.node("Sigmoid", x))
    x = network.node("Relu", network.node("Add", network.conv(x, 16, 16), start))
    network.node("Transpose", x, perm=[0, 2, 3, 1])
    return network


def test_stores_take_in_what_follows(schedule, tmp_path):
    kernels = residual_block().check(tmp_path)
    assert len(kernels) == 4  # The input goes channels last, then one for each convolution.


@pytest.mark.parametrize(
    "name",
    ["fuse_stores", "fold_scales", "inline_maps", "choose_layouts", "fuse_loads", "reuse_memory"],
)
def test_each_pass_is_optional(name, host, tmp_path):
    residual_block().check(tmp_path, disable=[name])


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
def test_batch_norm_is_folded_into_the_weights(schedule, tmp_path):
    network = Network(1, 3, 6, 6)
    network.batch_norm(network.conv("x", 3, 8), 8)
    (kernel,) = network.check(tmp_path)
    assert kernel.source.count("__global const float* restrict") == 3  # Input, weights, shift.


@pytest.mark.parametrize("scale", [np.inf, -1e20])
def test_a_scale_that_would_overflow_the_weights_is_not_folded(scale, host):
    x = np.full((2, 8), 1e-30, np.float32)
    weights = np.full((8, 3), 1e25, np.float32)
    scales = np.float32([2, scale, 1])
    result = pw.compile(lambda x: (x @ weights) * scales)(x).numpy()
    np.testing.assert_allclose(result, (x @ weights) * scales, rtol=1e-5)


def test_padding_is_zero_after_a_fused_prologue(schedule, tmp_path):
    network = Network(1, 2, 5, 5)
    shifted = network.node("Add", "x", network.constant(np.float32([100])))
    network.conv(shifted, 2, 4, (3, 3), pads=[1, 1, 1, 1])
    network.check(tmp_path)


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
def test_half_precision_stores_halves(schedule, tmp_path):
    kernels = residual_block().check(tmp_path, tolerance=1e-2, precision="fp16")
    assert all("half*" in kernel.source for kernel in kernels)


def test_unknown_pass_is_refused(host):
    with pytest.raises(pw.InputError, match=r"no optional pass 'fuse'.*fuse_stores"):
        pw.compile(pw.relu, disable=["fuse"])(np.zeros(3, np.float32))
