"""top_k on long axes, which have kernels of their own, against NumPy's stable sort."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from onnx import helper
from onnx_graphs import assert_matches, make_model
from support import assert_clean_under_oclgrind

import pixweld as pw


def check(x: NDArray[Any], k: int, axis: int = -1) -> None:
    # Reversing a stable sort of the reversed values puts NaN first, and keeps ties in order.
    backward = np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    expected = np.take(x.shape[axis] - 1 - backward, np.arange(k), axis)
    np.testing.assert_array_equal(pw.top_k(x, k, axis).indices.numpy(), expected, strict=True)


def awkward(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Many ties, with some of each special value."""
    rng = np.random.default_rng(shape)
    x = rng.integers(-200, 200, shape).astype(np.float32)
    for special in (np.nan, -np.nan, np.inf, -np.inf, -0.0):
        x.flat[rng.integers(0, x.size, 2)] = special
    return x


@pytest.mark.parametrize(
    ("shape", "k"),
    [((1000,), 5), ((2, 2500), 2500), ((2, 100_001), 300)],
    ids=["one_tile", "two_tiles", "two_merges"],
)
def test_each_schedule(shape: tuple[int, ...], k: int, schedule: str) -> None:
    check(awkward(shape), k)
    rising = np.broadcast_to(np.arange(shape[-1], dtype=np.float32), shape)
    for x in (rising, -rising, np.full(shape, -np.inf, np.float32)):
        check(x, k)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint32", "float16", "int64"])
def test_types_and_axes(dtype: str, host: str) -> None:
    x = np.random.default_rng(0).integers(-(2**15), 2**15, (3, 70, 2)).astype(dtype)
    for k in (1, 9, 70):
        check(x, k, axis=1)


def test_least_integers_first(schedule: str, tmp_path: Path) -> None:
    x = np.random.default_rng(0).integers(-50, 50, (3, 300), np.int32)
    x[0, 7], x[1, 9] = -(2**31), 2**31 - 1
    node = helper.make_node("TopK", ["x", "k"], ["values", "indices"], largest=0)
    assert_matches(make_model([node], {"x": x}, {"k": np.int64([300])}), tmp_path, x=x)


def test_kernels_are_clean_under_oclgrind(tmp_path: Path) -> None:
    cases = "(one_tile or least) and not host"
    assert_clean_under_oclgrind([__file__, "-k", cases], tmp_path)
