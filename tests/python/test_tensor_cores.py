"""The tensor-core template against ONNX Runtime: as PTX on a GPU that has them, else emulated."""

import numpy as np
import pytest
from convolution_support import PROBLEMS, Network, single
from support import assert_clean_under_oclgrind, relative_error, use_tensor_cores
from tuning_support import entry, this_device, write_table

import pixweld as pw

# Rounding both operands of a product to float16 gives about 3e-4.
ROUNDING = 1e-3


@pytest.fixture(autouse=True)
def tensor_cores(opencl_device, monkeypatch):
    use_tensor_cores(opencl_device, monkeypatch)


def inverted_residual(stride):
    network = Network(2, 16, 4, 5)
    x = network.node("Relu", network.conv("x", 16, 72))
    x = network.conv(x, 72, 72, (3, 3), 72, pads=[1] * 4, strides=[stride] * 2)
    network.conv(network.node("Relu", x), 72, 24)
    return network


@pytest.mark.parametrize("name", [name for name in PROBLEMS if "depthwise" not in name])
def test_problem(name, tmp_path):
    single(name).check(tmp_path, ROUNDING, precision="fp16")


@pytest.mark.parametrize("stride", [1, 2])
def test_halves_are_copied_from_the_layer_before(stride, tmp_path):
    network = Network(2, 8, 13, 10)
    x = network.conv("x", 8, 72)
    network.conv(x, 72, 100, (3, 3), pads=[1, 1, 1, 1], strides=[stride] * 2)
    kernel = network.check(tmp_path, ROUNDING, precision="fp16")[-1]
    assert kernel.schedule.startswith("tensor_gemm")
    assert "#define address_input" in kernel.source


@pytest.mark.parametrize("channels", [160, 424])
def test_slices_and_stages_with_tails(channels, opencl_device, tmp_path):
    """Two rounds leave a stage unused, and four go round to the first stage again."""
    network = Network(1, 8, 3, 7)
    network.conv(network.conv("x", 8, channels), channels, 20)
    model = pw.Model(network.save(tmp_path), precision="fp16")
    problem = model.tune(network.x, seconds=0).kernels[-1].problem
    tile = {"tile_pixels": 32, "tile_filters": 16, "warps_down": 2, "warps_across": 1}
    choice = entry("tensor_gemm", **tile, step=128, slices=2, stages=3, warp_groups=0, widens=0)
    table = write_table(tmp_path / "t.json", this_device(opencl_device, "gpu"), {problem: choice})
    assert network.check(tmp_path, ROUNDING, precision="fp16", tuning_table=table)[-1].tuned


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_becomes_the_load_of_the_pointwise(stride, precision, tmp_path):
    tolerance = ROUNDING if precision == "fp16" else 1e-5
    kernels = inverted_residual(stride).check(tmp_path, tolerance, precision=precision)
    assert not any(kernel.schedule.startswith("depthwise") for kernel in kernels)


@pytest.mark.parametrize("name", ["tensor_cores", "fuse_depthwise", "split_k"])
def test_each_choice_is_optional(name, tmp_path):
    kernels = inverted_residual(1).check(tmp_path, ROUNDING, precision="fp16", disable=[name])
    schedules = " ".join(kernel.schedule for kernel in kernels)
    assert ("tensor_gemm" in schedules) == (name != "tensor_cores")
    assert ("depthwise" in schedules) == (name == "fuse_depthwise")


def test_fp32_keeps_off_the_tensor_cores(tmp_path):
    assert not any("tensor_gemm" in kernel.schedule for kernel in single("three").check(tmp_path))


def test_product_of_two_inputs():
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(3, 50, 197), (3, 197, 64)])
    product = pw.compile(lambda a, b: a @ b, precision="fp16")
    assert relative_error(product(a, b).numpy(), a.astype(np.float64) @ b) < ROUNDING


def test_the_pipeline_has_no_bad_access_or_race(tmp_path):
    selection = [f"{__file__}::test_slices_and_stages_with_tails[424]"]
    assert_clean_under_oclgrind(selection, tmp_path, OCLGRIND_LOCAL_MEM_SIZE="49152")
