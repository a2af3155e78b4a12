"""Canny's edges, against OpenCV."""

import cv2
import numpy as np
import pytest
from image_harness import Case, suite
from image_support import Array, random_image

import pixweld as pw


def opencv_canny(image: Array, thresholds: tuple[float, float], l2: bool = False) -> Array:
    return cv2.Canny(image, *thresholds, L2gradient=l2)


def canny(image: pw.Tensor, thresholds: tuple[float, float], l2: bool) -> pw.Tensor:
    return pw.canny(image, *thresholds, l2=l2)


def smoothed(image: Array) -> tuple[Array]:
    """Has long edges, and many equal gradients side by side."""
    return (cv2.GaussianBlur(image, (0, 0), 2).reshape(image.shape),)


def spiral(height: int, width: int) -> Array:
    """A faint band that winds inwards, so that its outline is one weak edge."""
    image = np.zeros((height, width), "uint8")
    top, left, bottom, right = 4, 4, height - 5, width - 5
    points = [(left, top)]
    while bottom - top > 16 and right - left > 16:
        points += [(right, top), (right, bottom), (left, bottom), (left, top + 12)]
        top, left, bottom, right = top + 12, left + 12, bottom - 12, right - 12
    cv2.polylines(image, [np.array(points)], False, (40,), 4)
    return cv2.GaussianBlur(image, (5, 5), 0)


test_canny = suite(
    Case(
        "canny_of_noise",
        canny,
        opencv_canny,
        dtypes=["uint8"],
        options={"thresholds": [(50, 150), (300.5, 850), (700, 200)], "l2": [False, True]},
    ),
    Case(
        "canny_of_smooth_images",
        canny,
        opencv_canny,
        dtypes=["uint8"],
        options={"thresholds": [(8, 60), (-5, 44.9), (0, 0), (20, 1e9)], "l2": [False, True]},
        inputs=smoothed,
    ),
    samples=2,
)


def test_hysteresis_follows_edges_of_any_length(schedule: str) -> None:
    pipeline = pw.compile(pw.canny)
    pipeline.explain(random_image((3, 3)), 1.0, 2.0)
    compiled = set()
    for size in (200, 320), (333, 227):
        faint = spiral(*size)
        assert not pipeline(faint, 20.0, 200.0).numpy().any()
        whole = np.count_nonzero(opencv_canny(faint, (20, 20)))
        rows, columns = np.nonzero(faint == faint.max())
        distances = np.hypot(rows / size[0] - 0.5, columns / size[1] - 0.5)
        for end in distances.argmin(), distances.argmax():
            image = faint.copy()
            image[rows[end], columns[end]] = 255
            expected = opencv_canny(image, (20, 200))
            assert np.count_nonzero(expected) > 0.99 * whole > 10000
            np.testing.assert_array_equal(pipeline(image, 20.0, 200.0).numpy(), expected)
        compiled.add(pw.stats().kernels_compiled)

    # In noise, weak pixels touch in every way.
    for size in (1, 1), (2, 65), (70, 31), (90, 193):
        image = random_image(size)
        for thresholds in (0.0, 1000.0), (300.0, 800.0):
            edges = pipeline(image, *thresholds).numpy()
            np.testing.assert_array_equal(edges, opencv_canny(image, thresholds))
        compiled.add(pw.stats().kernels_compiled)
    assert len(compiled) == 1


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_gradients_and_thinning_are_one_kernel(
    kind: str, opencl_device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PIXWELD_SCHEDULE", kind)
    pipeline = pw.compile(lambda image: pw.canny(pw.gray(image), 50, 150), device=opencl_device)
    kernels = pipeline.explain(np.zeros((480, 640, 3), "uint8")).kernels
    assert sum("hysteresis" not in kernel.schedule for kernel in kernels) == 1


@pytest.mark.usefixtures("host")
def test_thresholds_may_be_tensors() -> None:
    [image] = smoothed(random_image((40, 50)))
    level = pw.mean(image) / 4
    expected = opencv_canny(image, (10, float(level.numpy())))
    assert expected.any()
    np.testing.assert_array_equal(pw.canny(image, np.array([10], "uint8"), level).numpy(), expected)


@pytest.mark.usefixtures("host")
def test_bad_arguments() -> None:
    with pytest.raises(pw.InputError, match="canny: the image must be uint8, got float32"):
        pw.canny(random_image((4, 4), "float32"), 1, 2)
    with pytest.raises(pw.InputError, match="low must be a number, got nan"):
        pw.canny(random_image((4, 4)), float("nan"), 2)
    with pytest.raises(pw.InputError, match=r"high must be one number, got the shape \[2\]"):
        pw.canny(random_image((4, 4)), 1, [2, 3])
