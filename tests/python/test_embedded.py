"""The embedded profile: kernels within the GC2000's limits, and their results."""

import contextlib
import ctypes
import ctypes.util
import os
import platform
import re

import cv2
import numpy as np
import onnx
import pytest
import tonemap_reference
from embedded_support import (
    ON_DEVICE,
    OTHERS,
    THROUGH_FLOATS,
    assert_within_limits,
    built,
    random_image,
)
from onnx_graphs import noise, run_onnx_runtime
from random_networks import random_network
from support import arrays, assert_clean_under_oclgrind, case_of, limits_file, relative_error

import pixweld as pw

EVERYTHING = ON_DEVICE | THROUGH_FLOATS | OTHERS
MODELS = {"mnist": "mnist-8.onnx", "yunet": "face_detection_yunet_2023mar.onnx"}


def slow_except(names, *quick):
    return [case_of(name, slow=name not in quick) for name in names]


def planned(function, *inputs, limits="gc2000"):
    return pw.compile(function, device="host", limits=limits).explain(*inputs)


def assert_as_on_host(pipeline, function, image):
    expected = arrays(pw.compile(function, device="host")(image))
    for result, reference in zip(arrays(pipeline(image)), expected, strict=True):
        if reference.dtype.kind == "f":
            np.testing.assert_allclose(result, reference, atol=1e-5 * np.abs(reference).max())
        else:
            np.testing.assert_array_equal(result, reference, strict=True)


@pytest.mark.parametrize("name", [*ON_DEVICE, "tonemap"])
def test_image_operators_are_wholly_kernels_within_the_limits(name):
    function = pw.tonemap if name == "tonemap" else ON_DEVICE[name]
    plan = planned(function, np.zeros((1080, 1920, 3), "float32" if name == "tonemap" else "uint8"))
    assert plan.kernels
    assert not plan.host_steps
    assert_within_limits(plan)


@pytest.mark.parametrize("name", MODELS)
def test_models_are_wholly_kernels_within_the_limits(name, data):
    model = pw.Model(data / "models" / MODELS[name])
    plan = planned(model, np.zeros(model.inputs[0].shape, np.float32))
    assert not plan.host_steps
    assert_within_limits(plan)


@pytest.mark.parametrize(
    "name", slow_except(THROUGH_FLOATS | OTHERS, "add_weighted", "integral", "min_max")
)
def test_other_operators_fit_or_say_why_not(name):
    plan = planned(EVERYTHING[name], random_image(48, 60, 3))
    assert all(", since " in step.schedule for step in plan.host_steps)
    assert_within_limits(plan)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*map(case_of, ["canny", "softmax", "top_k", "good_features", "hog", "surf", "box"])]
)
def test_templates_keep_to_the_other_limits_where_code_may_be_long(name, tmp_path):
    narrow = {"has_atomics": False, "has_int64": False, "has_float64": False, "c_version": 110}
    limits = limits_file(tmp_path, kind="gpu", local_memory_bytes=1024, **narrow)
    plan = planned(OTHERS[name], random_image(48, 60, 3), limits=limits)
    assert plan.kernels
    assert_within_limits(plan, most_instructions=None)


def test_the_check_refuses_another_devices_kernels():
    image = random_image(1080, 1920, 3)
    for function in (pw.histogram, pw.edges):
        with pytest.raises(AssertionError):
            assert_within_limits(planned(function, image, limits="gen9"))


def test_explain_says_why_a_step_is_on_the_host():
    image = random_image(48, 60, 3)
    assert "hysteresis, since the device has no atomics" in str(planned(OTHERS["canny"], image))
    assert "since the device has no 64-bit integers" in str(planned(pw.sum, image))
    assert "not written for 512 instructions" in str(planned(pw.integral, image))


def test_bytes_move_sixteen_at_a_time_and_are_multiplied_as_floats():
    (kernel,) = planned(pw.gray, random_image(480, 640, 3)).kernels
    code = built(kernel.source)
    assert len(re.findall(r"__global const uchar16\*|vload16", kernel.source)) == 3
    assert code.count("fmul <16 x float>") >= 3
    assert "<16 x i32> %" not in code


@pytest.mark.parametrize("name", slow_except(EVERYTHING, "gray", "histogram"))
def test_results_are_the_usual_ones(name, opencl_device):
    function = EVERYTHING[name]
    pipeline = pw.compile(function, device=opencl_device, limits="gc2000")
    assert_as_on_host(pipeline, function, random_image(36, 54, 3))


def test_sizes_given_at_run_time_may_pass_a_dimensions_limit(opencl_device):
    pipeline = pw.compile(ON_DEVICE["gaussian"], device=opencl_device, limits="gc2000")
    pipeline.explain(random_image(9, 9))
    for shape in [(1, 1), (3, 50), (37, 41), (1201, 1003), (70001, 2)]:
        image = random_image(*shape)
        assert_within_limits(pipeline.explain(image))
        np.testing.assert_array_equal(pipeline(image), cv2.GaussianBlur(image, (5, 5), 0))


def test_a_launch_folds_into_three_dimensions(opencl_device, tmp_path):
    limits = limits_file(tmp_path, kind="gpu", max_items_per_dimension=1024)
    pipeline = pw.compile(pw.negative, device=opencl_device, limits=limits)
    values = noise(1_100_003)
    (kernel,) = pipeline.explain(values).kernels
    assert len(kernel.work_items) == 3
    assert max(kernel.work_items) <= 1024
    np.testing.assert_array_equal(pipeline(values), -values)


@pytest.mark.parametrize("method", slow_except(["knee", "srgb", "reinhard", "duan"], "knee"))
def test_tone_curves_are_within_a_level(method, opencl_device):
    image = random_image(24, 32, 3, dtype=np.float32)
    pipeline = pw.compile(lambda x: pw.tonemap(x, method), device=opencl_device, limits="gc2000")
    assert_within_limits(pipeline.explain(image))
    assert (
        np.abs(pipeline(image).numpy() * 1.0 - tonemap_reference.tonemap(image, method)).max() <= 1
    )


def assert_as_onnx_runtime(path, inputs, device, limits):
    pipeline = pw.compile(pw.Model(path), device=device, limits=limits)
    results = pipeline(*inputs.values())
    results = results.values() if isinstance(results, dict) else arrays(results)
    for result, reference in zip(results, run_onnx_runtime(path, inputs), strict=True):
        assert relative_error(np.asarray(result), reference) <= 1e-4
    return pipeline.explain(*inputs.values())


@pytest.mark.parametrize("name", slow_except(MODELS, "mnist"))
def test_models_give_the_usual_results(name, data, opencl_device):
    path = data / "models" / MODELS[name]
    (port,) = pw.Model(path).inputs
    image = np.float32(random_image(*port.shape))
    assert_as_onnx_runtime(path, {port.name: image}, opencl_device, "gc2000")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_networks(seed, opencl_device, tmp_path):
    model, inputs = random_network(seed, branches=seed % 2 == 1)
    path = tmp_path / "network.onnx"
    onnx.save(model, path)
    assert_within_limits(assert_as_onnx_runtime(path, inputs, opencl_device, "gc2000"))
    mali = limits_file(tmp_path, kind="gpu", has_own_local_memory=False)
    assert_as_onnx_runtime(path, inputs, opencl_device, mali)


@pytest.mark.parametrize("own", [True, False])
def test_only_a_device_with_its_own_local_memory_gets_tiles(own, tmp_path):
    limits = limits_file(tmp_path, kind="gpu", has_own_local_memory=own)
    stencil = planned(pw.edges, random_image(480, 640, 3), limits=limits)
    product = planned(pw.matmul, noise(256, 128), noise(128, 256), limits=limits)
    for plan in (stencil, product):
        assert any("__local" in kernel.source for kernel in plan.kernels) == own


@contextlib.contextmanager
def toward_zero():
    """Oclgrind runs kernels in the caller's rounding mode, whereas PoCL sets its own."""
    library = ctypes.CDLL(ctypes.util.find_library("m"))
    assert library.fesetround(0xC00 if platform.machine() == "x86_64" else 0xC00000) == 0
    try:
        yield
    finally:
        library.fesetround(0)


under_oclgrind = pytest.mark.skipif(
    os.environ.get("PIXWELD_TEST_DEVICES") != "oclgrind", reason="test_rounding_modes runs it"
)


@under_oclgrind
def test_truncation_reaches_the_kernels():
    """Without the limits, the same operator gives other bytes."""
    image = random_image(20, 26, 3)
    function = THROUGH_FLOATS["add_weighted"]
    ones, most_of_a_unit = np.ones(4, np.float32), np.full(4, 0.75 * 2.0**-23, np.float32)
    add = pw.compile(pw.add, device="oclgrind", limits="gc2000")
    assert np.all(add(ones, most_of_a_unit).numpy() > 1)
    with toward_zero():
        sums = add(ones, most_of_a_unit).numpy()
        unaware = pw.compile(function, device="oclgrind")(image).numpy()
    assert np.all(sums == 1)
    assert np.any(unaware != pw.compile(function, device="host")(image).numpy())


@under_oclgrind
@pytest.mark.parametrize(
    "name", slow_except(ON_DEVICE | THROUGH_FLOATS, *ON_DEVICE, "add_weighted", "divide")
)
def test_truncation_changes_no_byte(name):
    image = random_image(20, 26, 3)
    with toward_zero():
        result = pw.compile(EVERYTHING[name], device="oclgrind", limits="gc2000")(image).numpy()
    expected = pw.compile(EVERYTHING[name], device="host")(image).numpy()
    np.testing.assert_array_equal(result, expected, strict=True)


@under_oclgrind
def test_truncation_keeps_a_tone_curve_within_a_level():
    image = random_image(20, 26, 3, dtype=np.float32)
    with toward_zero():
        result = pw.compile(pw.tonemap, device="oclgrind", limits="gc2000")(image).numpy()
    assert np.abs(result * 1.0 - tonemap_reference.tonemap(image)).max() <= 1


def test_rounding_modes(tmp_path):
    assert_clean_under_oclgrind([__file__, "-k", "truncation"], tmp_path)
