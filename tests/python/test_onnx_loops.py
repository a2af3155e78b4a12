"""Loops with a constant count, and sequences within a graph."""

from typing import Any

import numpy as np
import pytest
from onnx_graphs import check, noise, parse

import pixweld as pw

pytestmark = pytest.mark.usefixtures("host")

# The shape of PyTorch's `as_strided`: a list grows in a loop, and a branch joins it unless it is
# still empty.
GROWING_LIST = """
    net (float[n, 2] x) => (float[?, 2] y, float[3, n, 2] steps) {
        empty = SequenceEmpty()
        y, list, steps = Loop(count, "", x, empty) <body = trip (
            int64 i, bool go, float[?, 2] old, seq(float[?, 2]) items
        ) => (bool again, float[?, 2] new, seq(float[?, 2]) longer, float[?, 2] step) {
            zero = Constant<value = int64 {0}>()
            first = Equal(i, zero)
            new = If(first) <
                then_branch = a () => (float[?, 2] same) { same = Identity(old) },
                else_branch = b () => (float[?, 2] z) { z = ConcatFromSequence<axis = 0>(items) }
            >
            factor = Cast<to = 1>(i)
            step = Mul(x, factor)
            longer = SequenceInsert(items, step)
            again = Identity(go)
        }>
    }"""


def test_a_list_that_grows_in_a_loop() -> None:
    check(parse(GROWING_LIST, count=np.int64(3)), {"x": noise(1, 2)}, {"x": noise(4, 2)})


def doubling(inputs: str = "", again: str = "Identity(go)") -> str:
    return f"""
        net (float[2] x{inputs}) => (float[2] y) {{
            y = Loop(count, start, x) <body = trip (int64 i, bool go, float[2] old)
                => (bool again, float[2] new) {{ new = Add(old, old) again = {again} }}>
        }}"""


@pytest.mark.parametrize(
    ("count", "start", "again"),
    [
        (5, True, "Cast<to = 9>(start)"),
        (0, True, "Identity(go)"),
        (5, False, "Identity(go)"),
        (2**62, True, "Constant<value = bool {0}>()"),
    ],
)
def test_counts_and_conditions(count: int, start: bool, again: str) -> None:
    check(parse(doubling(again=again), count=np.int64(count), start=start), {"x": noise(2)})


@pytest.mark.parametrize(
    ("text", "count", "cause"),
    [
        (doubling(", int64 count"), 3, "count and condition are constants"),
        (doubling(again="Less(i, count)"), 3, "count and condition are constants"),
        (doubling().replace("start, x", "start"), 3, "do not match"),
        (
            doubling(again=f'Identity(go) long = Constant<value_string = "{"a" * 9999}">()'),
            2**62,
            "limit",
        ),
    ],
    ids=["an input", "a computed condition", "damaged", "endless"],
)
def test_other_loops_are_refused(text: str, count: int, cause: str) -> None:
    with pytest.raises(pw.InputError, match=f"Loop node that gives 'y'.*{cause}"):
        pw.Model(parse(text, count=np.int64(count), start=True).SerializeToString())


def picking(source: str) -> str:
    return f"net (float[2, w] x) => (float[?, ?] y) {{ s = {source} y = SequenceAt(s, at) }}"


@pytest.mark.parametrize("at", [0, 1, -1])
@pytest.mark.parametrize(
    ("source", "weights"),
    [
        ("SplitToSequence<axis = 1>(x, parts)", {"parts": 2}),
        ("SplitToSequence<axis = -1>(x, parts)", {"parts": [1, 4]}),
        ("SplitToSequence<axis = 1>(x)", {}),
        ("SplitToSequence<keepdims = 0>(x)", {}),
        ("SequenceConstruct(x, other)", {"other": noise(3, 3)}),
    ],
)
def test_a_tensor_is_picked(source: str, weights: dict[str, Any], at: int) -> None:
    model = parse(picking(source), at=at, **weights)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    check(model, {"x": noise(2, 5)})


@pytest.mark.parametrize(
    ("parts", "at", "cause"),
    [(2, 3, "outside a sequence of 3"), ([1, 2], 0, "adds up to 3"), (0, 0, "at least 1")],
)
def test_wrong_parts(parts: Any, at: int, cause: str) -> None:
    model = parse(picking("SplitToSequence<axis = 1>(x, parts)"), at=at, parts=parts)
    with pytest.raises(pw.InputError, match=f"SequenceAt.*{cause}"):
        pw.Model(model.SerializeToString()).run(None, {"x": noise(2, 5)})
