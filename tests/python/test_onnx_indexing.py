"""ONNX's scatters, scans, contractions and maths functions, beyond the cases of its node tests."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnx.helper import make_node
from onnx_graphs import assert_matches, load, make_model, noise, one_node
from support import assert_clean_under_oclgrind, assert_same, relative_error

import pixweld as pw

UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def run(op: str, folder: Path, *arrays: Any, **attributes: Any) -> pw.Tensor:
    """A node whose inputs are all given at run time."""
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    model = make_model([make_node(op, list(inputs), ["y"], **attributes)], inputs)
    result: pw.Tensor = load(model, folder)(*arrays)
    return result


def whole_numbers(low: int, high: int, *shape: int) -> Any:
    return np.random.default_rng(shape).integers(low, high, shape)


@pytest.mark.parametrize(
    ("reduction", "dtype"), [("none", "u1"), ("add", "f4"), ("mul", "i8"), ("min", "f4")]
)
def test_scatter_with_repeated_rows(
    reduction: str, dtype: str, tmp_path: Path, device: str
) -> None:
    x = whole_numbers(1, 9, 30, 10, 3).astype(dtype)
    indices = whole_numbers(-10, 10, 700, 2)
    updates = whole_numbers(1, 4, 700, 3).astype(dtype)
    expected = x.copy()
    for place, update in zip(map(tuple, indices), updates, strict=True):
        merge = UFUNCS.get(reduction, lambda _, new: new)
        expected[place] = merge(expected[place], update)
    assert_same(run("ScatterND", tmp_path, x, indices, updates, reduction=reduction), expected)


def test_scatter_and_region_kernels_under_oclgrind(tmp_path: Path) -> None:
    files = [__file__, Path(__file__).with_name("test_onnx_layers.py")]
    assert_clean_under_oclgrind([*files, "-k", "repeated_rows or given_at_run_time"], tmp_path)


@pytest.mark.parametrize("reduction", ["none", *UFUNCS])
@pytest.mark.parametrize("count", [1, 40])
def test_scatter_elements(reduction: str, count: int, tmp_path: Path, host: str) -> None:
    x = noise(3, 7, 4)
    indices, updates = whole_numbers(-7, 7, 2, count, 3), noise(2, count, 3)
    model = one_node("ScatterElements", x, indices, updates, axis=1, reduction=reduction)
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize("repeats", [1, 20])
def test_writes_outside_are_skipped(repeats: int, tmp_path: Path, host: str) -> None:
    indices = np.tile([[1], [3], [-4], [2**40]], (repeats, 1))
    result = run("ScatterND", tmp_path, np.zeros(3, bool), indices, np.ones(4 * repeats, bool))
    assert_same(result, [False, True, False])


def test_a_scatter_may_feed_a_half_precision_convolution(tmp_path: Path, schedule: str) -> None:
    x = noise(1, 8, 6, 6)
    weights = {"i": np.arange(12)[:, None] * 5, "u": noise(12), "w": noise(8, 8, 1, 1)}
    weights |= {"flat": np.array([-1]), "shape": np.array(x.shape)}
    nodes = [
        make_node("Reshape", ["x", "flat"], ["a"]),
        make_node("ScatterND", ["a", "i", "u"], ["b"]),
        make_node("Reshape", ["b", "shape"], ["c"]),
        make_node("Conv", ["c", "w"], ["y"]),
    ]
    model = load(make_model(nodes, {"x": x}, weights), tmp_path)
    written = x.copy()
    written.flat[weights["i"][:, 0]] = weights["u"]
    expected = np.einsum("fc,nchw->nfhw", weights["w"][:, :, 0, 0], written)
    assert relative_error(pw.compile(model, precision="fp16")(x).numpy(), expected) < 1e-2


@pytest.mark.parametrize(("batch", "indices"), [(0, (5, 2)), (1, (2, 4, 1)), (2, (2, 3, 2))])
def test_gather_nd(batch: int, indices: Any, tmp_path: Path, host: str) -> None:
    x = noise(2, 3, 4, 5)
    model = one_node("GatherND", x, whole_numbers(-2, 2, *indices), batch_dims=batch)
    assert_matches(model, tmp_path, x=x)


@pytest.mark.parametrize("length", [1, 32, 33, 2100])
@pytest.mark.parametrize("attributes", [{}, {"exclusive": 1, "reverse": 1}])
def test_cumsum(length: int, attributes: Any, tmp_path: Path, host: str) -> None:
    x = whole_numbers(-99, 99, 2, length, 3)
    assert_matches(one_node("CumSum", x, 1, **attributes), tmp_path, x=x)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 5, 8), (2, 3, 6, 8)]),
        ("bchw,bkc->bkhw", [(2, 6, 3, 4), (2, 5, 6)]),
        ("ij, jk, kl -> li", [(3, 5), (5, 6), (6, 2)]),
        ("...ij,...jk", [(4, 1, 2, 5), (3, 5, 6)]),
        ("i...,i...->...", [(6, 2, 3), (6, 3)]),
        ("iij,k->jk", [(3, 3, 4), (5,)]),
        ("ab,ac->", [(3, 4), (1, 5)]),
        ("bA", [(2, 3)]),
        ("ii", [(4, 4)]),
        (",i->i", [(), (4,)]),
    ],
)
def test_einsum(equation: str, shapes: Any, tmp_path: Path, host: str) -> None:
    arrays = [np.asarray(noise(1, *shape)[0]) for shape in shapes]
    result = run("Einsum", tmp_path, *arrays, equation=equation).numpy()
    np.testing.assert_allclose(result, np.einsum(equation, *arrays), atol=1e-5, strict=True)


@pytest.mark.parametrize("side", [1, 3, 7])
def test_det(side: int, tmp_path: Path, host: str) -> None:
    x = noise(4, side, side)
    x[0, 0, 0] = x[1, :, 0] = 0
    result = run("Det", tmp_path, x).numpy()
    np.testing.assert_allclose(result, np.linalg.det(x), rtol=1e-4, strict=True)


@pytest.mark.parametrize("op", ["Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"])
def test_maths_functions_keep_their_digits(op: str, tmp_path: Path, host: str) -> None:
    sizes = [0, 1e-20, 1e-5, 0.3, 0.99999, 1, 1.00001, 3, 89, 1e6, 1e30, np.inf, np.nan]
    x = np.float32([*sizes, *np.negative(sizes)])
    function = getattr(np, op.lower().replace("a", "arc", op.startswith("A")))
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(run(op, tmp_path, x).numpy(), expected, rtol=2e-6)


X = noise(2, 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("Einsum", X, equation="ijk"), "the term 'ijk' does not suit"),
        (one_node("Einsum", X, equation="ij,jk"), "the equation must have a term for each"),
        (one_node("Einsum", X, equation="ij->ik"), "each label of the result must appear"),
        (one_node("Einsum", X, equation="i.j"), "each term of the equation may hold only letters"),
        (one_node("Einsum", X, X, equation="ij,jk"), "axes with one label have sizes 3 and 2"),
        (one_node("GatherElements", X, [[0] * 4]), r"indices of shape \[1, 4\] exceed"),
        (one_node("GatherND", X, [0, 0, 0]), r"indices of shape \[3\] .* do not suit"),
        (one_node("ScatterElements", X, [[2]], noise(1, 1)), "index 2 is out of range"),
        (one_node("ScatterND", X, [[0]], noise(1, 2)), "input 'updates' must have shape"),
        (one_node("ScatterND", X, [[0]], [[1, 2, 3]]), "the updates are int64"),
        (one_node("OneHot", X, 0, [0, 1]), "input 'depth' is out of range"),
        (one_node("Det", X), "the input must hold square matrices"),
        (one_node("GridSample", X, X), r"the input must be \[batch, channels"),
    ],
)
def test_errors(model: Any, message: str, tmp_path: Path) -> None:
    with pytest.raises(pw.InputError, match=rf"node 'n1' \(\w+\): {message}"):
        load(model, tmp_path)(X)
