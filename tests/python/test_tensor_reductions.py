"""Reductions, top_k, softmax and matmul against NumPy."""

import itertools
import os
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from support import assert_same, relative_error

import pixweld as pw


def random(shape: tuple[int, ...], dtype: str = "float32", seed: int = 0) -> NDArray[Any]:
    """Small whole numbers, so that there are ties and every order of summing is exact."""
    low = 0 if np.dtype(dtype).kind in "bu" else -3
    return np.random.default_rng(seed).integers(low, 4, shape).astype(dtype)


@pytest.mark.parametrize("name", ["sum", "min", "max", "any", "all"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "float32", "float64"])
def test_axes_and_types(name: str, dtype: str, host: str) -> None:
    x = random((2, 5, 7), dtype)
    for axis, keepdims in itertools.product([None, 0, -1, (2, 0), ()], [False, True]):
        expected = getattr(np, name)(x, axis, keepdims=keepdims)
        assert_same(getattr(pw, name)(x, axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float32"])
def test_prod_and_mean(dtype: str, host: str) -> None:
    x = random((6, 8), dtype)
    assert_same(pw.prod(x, 1), x.prod(1))
    assert_same(pw.mean(x, 1), x.mean(1).astype("float32"))


@pytest.mark.parametrize("name", ["argmin", "argmax"])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32"])
def test_searches_find_the_first(name: str, dtype: str, host: str) -> None:
    x = random((3, 9, 4), dtype)
    for axis, keepdims in itertools.product([None, 1, -1], [False, True]):
        expected = getattr(np, name)(x, axis, keepdims=keepdims)
        assert_same(getattr(pw, name)(x, axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
def test_nan_wins(name: str, host: str) -> None:
    x = np.float32([[1, np.nan, 9, np.nan, 0], [-np.inf] * 5, [np.inf] * 5])
    assert_same(getattr(pw, name)(x, 1), getattr(np, name)(x, 1))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((10007,), None), ((3, 8192), 1), ((101, 53, 3), (0, 1)), ((70, 2, 71), (0, 2))],
)
def test_long_reductions(shape: tuple[int, ...], axis: Any, device: str) -> None:
    x = random(shape)
    assert_same(pw.sum(x, axis), x.sum(axis))


def test_a_long_search(device: str) -> None:
    x = random((300, 301))
    x[[200, 299], [17, 300]] = 9
    assert_same(pw.argmax(x), x.argmax())


def test_one_function_reduces_images_of_many_sizes(device: str) -> None:
    totals = pw.compile(lambda image: pw.sum(image, (0, 1)))
    for shape in [(5, 7, 3), (130, 67, 3), (1, 1, 3), (600, 501, 3), (64, 2, 3)]:
        x = random(shape, "uint8")
        assert_same(totals(x), x.sum((0, 1)))


def test_a_long_sum_keeps_its_digits(device: str) -> None:
    x = np.random.default_rng(0).random(5_000_000, np.float32)
    assert pw.sum(x).item() == pytest.approx(x.sum(dtype=np.float64), rel=1e-6)


@pytest.mark.skipif(os.environ.get("PIXWELD_TEST_DRIVER") == "oclgrind", reason="it takes hours")
def test_a_sum_reaches_the_end_of_a_4k_image(opencl_device: str) -> None:
    """Some drivers cut a work-item's long loop short."""
    image = np.random.default_rng(0).integers(0, 128, (2160, 3840, 3), np.uint8)
    total = pw.compile(lambda x: pw.sum(pw.cast(x, "int32")), device=opencl_device)
    assert total(image).item() == image.sum(dtype=np.int64)


def test_float16_is_summed_in_float32(device: str) -> None:
    assert_same(pw.mean(np.full((16, 16), 300, np.float16)), np.float16(300))


def test_reducing_nothing(host: str) -> None:
    x = np.zeros((2, 0), np.float32)
    for name in ["sum", "prod", "any", "all"]:
        assert_same(getattr(pw, name)(x, 1), getattr(np, name)(x, 1))
    assert_same(pw.max(x, 0), x.max(0))
    assert np.isnan(pw.mean(x).item())
    for name in ["max", "argmin"]:
        with pytest.raises(pw.InputError, match=rf"{name}: shape \[2, 0\] has no elements"):
            getattr(pw, name)(x, 1)


def check_top_k(x: NDArray[Any], k: int, axis: int) -> None:
    # Reversing a stable sort of the reversed values puts NaN first, and keeps ties in order.
    backward = np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    indices = np.take(x.shape[axis] - 1 - backward, np.arange(k), axis)
    top = pw.top_k(x, k, axis)
    assert_same(top.indices, indices)
    assert_same(top.values, np.take_along_axis(x, indices, axis))


@pytest.mark.parametrize(
    ("shape", "k", "axis"),
    [
        ((9,), 9, 0),
        ((2, 20), 0, 1),
        ((12, 3), 4, 0),
        ((2, 2051), 7, -1),
        ((2100,), 2100, 0),
        ((30000,), 40, 0),
    ],
)
def test_top_k_is_stable(shape: tuple[int, ...], k: int, axis: int, host: str) -> None:
    check_top_k(random(shape, "int32"), k, axis)
    check_top_k(np.random.default_rng(0).random(shape, np.float32), k, axis)


def test_top_k_puts_nan_first(device: str) -> None:
    check_top_k(np.float32([1, np.nan, np.inf, -np.inf, np.nan, 1, 0]), 7, 0)


@pytest.mark.parametrize("axis", [0, -1])
def test_softmax_does_not_overflow(axis: int, device: str) -> None:
    x = random((3, 50)) + 1000
    weights = np.exp(x.astype(np.float64) - 1000)
    expected = (weights / weights.sum(axis, keepdims=True)).astype(np.float32)
    np.testing.assert_allclose(pw.softmax(x, axis).numpy(), expected, rtol=1e-5, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int32", "uint8", "bool"])
def test_matmul_shapes_and_types(dtype: str, host: str) -> None:
    for left, right in [
        ((5, 7), (7, 3)),
        ((7,), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 5, 7), (7,)),
        ((4, 6, 3), (3, 3)),
        ((2, 3, 5, 7), (1, 7, 4)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((2, 0), (0, 3)),
        ((0, 7), (7, 3)),
    ]:
        a, b = random(left, dtype), random(right, dtype, seed=1)
        assert_same(pw.matmul(a, b), a @ b)


@pytest.mark.parametrize(("left", "right"), [((33, 70), (70, 45)), ((3, 17, 20), (3, 20, 9))])
def test_matmul_on_each_device(left: tuple[int, ...], right: tuple[int, ...], device: str) -> None:
    generator = np.random.default_rng(0)
    a, b = (generator.standard_normal(shape, np.float32) for shape in (left, right))
    assert relative_error(pw.relu(pw.matmul(a, b)).numpy(), np.maximum(a @ b, 0)) < 1e-6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pw.sum(x, 2), "sum: axis 2 is out of range for rank 2"),
        (lambda x: pw.mean(x, (1, -1)), "mean: axis 1 is named twice"),
        (lambda x: pw.top_k(x, 4), "top_k: k must be from 0 to the axis's size, 3, got 4"),
        (lambda x: pw.matmul(x, x), r"matmul: cannot multiply shapes \[2, 3\] and \[2, 3\]"),
        (lambda x: pw.matmul(x, 2), "matmul: a scalar is not a matrix"),
    ],
)
def test_errors(call: Any, message: str) -> None:
    with pytest.raises(pw.InputError, match=message):
        call(random((2, 3)))
