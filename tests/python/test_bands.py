"""Images too large for a device's buffers, which here are made small."""

import cv2
import numpy as np
import pytest
from image_support import random_image
from support import arrays, assert_clean_under_oclgrind

import pixweld as pw

LIMIT = 8000
RGB = (151, 67, 3)
GREY = (301, 67)


def edges_of(border):
    def call(image):
        smooth = pw.gaussian_blur(pw.gray(image), size=5, border=border)
        return pw.dilate(pw.median_blur(smooth), size=3)

    return call


def detail(image):
    return pw.cast(image, "int16") - pw.pyr_up(pw.pyr_down(image))


def network_input(frame):
    boxed = pw.letterbox(pw.from_nv12(frame), width=48, height=112)
    return pw.to_nchw(pw.normalize(boxed, mean=(1, 2, 3), std=64))


def resized(height, **options):
    return lambda image: pw.resize(image, width=50, height=height, **options)


CAPTURED = random_image(GREY)[::-1]
SHEAR = np.array([[1, 0.1, -3], [0.2, 0.9, 5]], "float32")

# A call, and the shapes of its inputs.
CASES = {
    "edges": (pw.edges, RGB),
    "reflect": (edges_of("reflect"), RGB),
    "constant": (edges_of("constant"), RGB),
    "batch_of_two": (pw.unsharp, (2, 75, 40, 3)),
    "batch_of_many": (pw.edges, (21, 13, 17, 3)),
    "wide": (pw.edges, (5, 9001)),
    "demosaic": (pw.demosaic, GREY),
    "nv12_planes": (pw.from_nv12, GREY, (151, 34, 2)),
    "i420_array": (pw.from_i420, (303, 66)),
    "to_nv12": (pw.to_nv12, RGB),
    "network_input": (network_input, (303, 66)),
    "enlarged": (resized(401), (31, 20, 3)),
    "antialiased": (resized(40, antialias=True), RGB),
    "area": (resized(70, method="area"), RGB),
    "cubic": (resized(170, method="cubic"), RGB),
    "nearest": (resized(90, method="nearest"), RGB),
    "pyramid": (detail, (300, 66)),
    "rotated": (lambda image: pw.rotate(pw.flip(image), degrees=90), RGB),
    "padded": (lambda image: pw.pad(image[20:], top=30, bottom=9, border="reflect"), GREY),
    "captured": (lambda image: pw.maximum(image, CAPTURED), GREY),
    "fixed_warp": (lambda image: pw.warp_affine(image, SHEAR, width=60, height=290), GREY),
    "small_source": (pw.remap, (30, 40), GREY, GREY),
}


@pytest.fixture
def small_buffers(opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", str(LIMIT))
    return opencl_device


@pytest.mark.parametrize("name", CASES)
def test_bands_give_the_same_bytes_from_as_many_kernels(name, opencl_device, monkeypatch):
    call, *shapes = CASES[name]
    inputs = [random_image(shape) for shape in shapes]
    monkeypatch.setenv("PIXWELD_SCHEDULE", ["cpu", "gpu"][list(CASES).index(name) % 2])
    pipeline = pw.compile(call, device=opencl_device)
    whole = pipeline.explain(*inputs)
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", str(LIMIT))
    banded = pipeline.explain(*inputs)
    assert whole.bands == 1 < banded.bands
    assert len(banded.kernels) == len(whole.kernels)

    compiled = pw.stats().kernels_compiled
    results = arrays(pipeline(*inputs))
    assert pw.stats().kernels_compiled - compiled <= len(banded.kernels)
    expected = arrays(pw.compile(call, device="host")(*inputs))
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


def test_bands_are_clean_under_oclgrind(tmp_path):
    """A band also computes rows that nobody wants, and those too must read inside its buffers."""
    cases = "same_bytes and (edges or demosaic or i420_array or network_input)"
    assert_clean_under_oclgrind([__file__, "-k", cases], tmp_path)


def test_a_large_size_after_small_ones_runs_in_bands(small_buffers, monkeypatch):
    monkeypatch.setenv("PIXWELD_DEVICE", small_buffers)
    for shape in [(9, 9, 3), (10, 12, 3), RGB, (11, 13, 3)]:
        image = random_image(shape)
        expected = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        np.testing.assert_array_equal(pw.gray(image).numpy(), expected)
    assert pw.compile(pw.gray).explain(random_image(RGB)).bands > 1


def test_numbers_stay_run_time_values(small_buffers):
    pipeline = pw.compile(lambda image, gain: image * gain, device=small_buffers)
    image = random_image(GREY, "float32")
    uploaded = pipeline.upload(image)
    np.testing.assert_array_equal(pipeline(uploaded, 0.5).numpy(), image * 0.5)
    compiled = pw.stats().kernels_compiled
    np.testing.assert_array_equal(pipeline(uploaded, 3.0).numpy(), image * 3)
    assert pw.stats().kernels_compiled == compiled


def test_explain_says_that_it_runs_in_bands(small_buffers):
    explanation = pw.compile(pw.edges, device=small_buffers).explain(random_image(RGB))
    assert f"each of {explanation.bands} bands" in str(explanation)
    assert explanation.peak_bytes <= LIMIT


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda image, matrix: pw.warp_affine(image, matrix, width=9, height=9),
            "warp_affine: input 0 needs a buffer of 50267 bytes",
        ),
        (lambda image, _: image - pw.max(image), "max: input 0 needs a buffer of 50267 bytes"),
        (
            lambda image, _: pw.gaussian_blur(image, size=3, border="wrap"),
            r"gaussian_blur: (input 0|an intermediate image) needs a buffer of \d+ bytes",
        ),
    ],
    ids=["warp", "statistic", "wrap"],
)
def test_what_cannot_be_split_is_refused(call, cause, small_buffers):
    inputs = random_image((301, 167)), np.eye(2, 3, dtype="float32")
    with pytest.raises(pw.DeviceError, match=f"{cause}, .* at most {LIMIT}, .* use device=host"):
        pw.compile(call, device=small_buffers)(*inputs)
    assert pw.compile(call, device="host").explain(*inputs).bands == 1


@pytest.mark.parametrize("limit", ["0", "-5", "8k", "9" * 30])
def test_the_limit_is_a_number_of_bytes(limit, opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", limit)
    with pytest.raises(pw.InputError, match="PIXWELD_MAX_BUFFER_BYTES must be a positive number"):
        pw.compile(pw.gray, device=opencl_device)(random_image(RGB))
