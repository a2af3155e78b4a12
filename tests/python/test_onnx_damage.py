"""A damaged model runs or is refused, and one past the limits is refused at once.

PIXWELD_TEST_MUTATIONS sets how many damaged copies of each model are tried.
"""

import os
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node
from onnx_graphs import make_model, noise, one_node
from support import assert_same
from test_onnx_shapes import BRANCHES, DETECTOR, OPEN_SIZES

import pixweld as pw

X = noise(3)
NUMBERS = [0, 1, -1, 2, 3, -3, 7, 2**31 - 1, 2**31, -(2**31), 2**32 + 1, 2**63 - 1, -(2**63)]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def damage_list(values: Any, choices: list[Any], chance: random.Random) -> None:
    place, action = chance.randrange(len(values) or 1), chance.random()
    if not values or action < 0.15:
        values.append(chance.choice(choices))
    elif action < 0.3:
        del values[place]
    else:
        values[place] = chance.choice(choices)


def damage_tensor(tensor: TensorProto, chance: random.Random) -> None:
    values = numpy_helper.to_array(tensor).copy()
    action = chance.randrange(5)
    if action == 0:
        damage_list(tensor.dims, NUMBERS, chance)
    elif action == 1:
        tensor.data_type = chance.randrange(18)
    elif action == 2:
        other = chance.choice([values.ravel(), values[None], values.T, values.ravel()[:0]])
        tensor.CopyFrom(numpy_helper.from_array(other, tensor.name))
    elif values.size:
        odd = NUMBERS if values.dtype == np.int64 else [0, -1, np.nan, np.inf, 3e4 * 3e4]
        values.flat[chance.randrange(values.size)] = np.array(chance.choice(odd)).astype(
            values.dtype
        )
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def damage_attribute(attribute: onnx.AttributeProto, chance: random.Random) -> None:
    if chance.random() < 0.15:
        attribute.type = chance.randrange(11)
    elif attribute.type == attribute.INTS:
        damage_list(attribute.ints, NUMBERS, chance)
    elif attribute.type == attribute.TENSOR:
        damage_tensor(attribute.t, chance)
    elif attribute.type == attribute.GRAPH:
        attribute.g.output.pop()
    else:
        attribute.i, attribute.f, attribute.s = chance.choice(NUMBERS), float("nan"), b"\xff"


def damaged(original: onnx.ModelProto, chance: random.Random) -> bytes:
    model = onnx.ModelProto.FromString(original.SerializeToString())
    nodes = list(all_nodes(model.graph))
    node = chance.choice(nodes)
    names = ["", *(name for each in nodes for name in [*each.input, *each.output])]
    action = chance.randrange(10)
    if action < 3 and node.attribute:
        damage_attribute(chance.choice(node.attribute), chance)
    elif action < 5:
        damage_list(node.input, names, chance)
    elif action == 5:
        damage_list(node.output, names, chance)
    elif action == 6:
        node.op_type = chance.choice(nodes).op_type
    elif action < 9:
        damage_tensor(chance.choice(model.graph.initializer), chance)
    else:
        contents = bytearray(model.SerializeToString())
        # Nodes come first, and weights take up nearly all of the rest.
        structure = sum(each.ByteSize() for each in model.graph.node)
        contents[chance.randrange(structure)] = chance.randrange(256)
        return bytes(contents)
    return bytes(model.SerializeToString())


def run_with_noise(model: pw.Model) -> None:
    shapes = {
        port.name: [n if isinstance(n, int) else 2 for n in port.shape] for port in model.inputs
    }
    model.run(None, {p.name: np.asarray(noise(*shapes[p.name]), p.dtype) for p in model.inputs})


REAL = ["mnist-8", "face_detection_yunet_2023mar", "ultraface-RFB-320", "FastestDet"]
MADE = {"detector": DETECTOR, "branches": BRANCHES, "open sizes": OPEN_SIZES}


@pytest.mark.parametrize("name", [*MADE, *REAL])
def test_a_damaged_model_runs_or_is_refused(name: str, request: Any, host: str) -> None:
    original = MADE.get(name) or onnx.load(request.getfixturevalue("data") / f"models/{name}.onnx")
    count = int(os.environ.get("PIXWELD_TEST_MUTATIONS", 200 if name in MADE else 20))
    messages = []
    for seed in range(count):
        print(seed)
        try:
            run_with_noise(pw.Model(damaged(original, random.Random(seed))))
        except pw.InputError as error:
            messages.append(str(error))
    assert len(messages) > count / 3
    places = (
        "node",
        "tensor '",
        "input '",
        "output '",
        "unsupported operator",
        "no outputs",
        "not an ONNX model",
    )
    assert not [text for text in messages if not any(place in text for place in places)]


def nested(depth: int) -> onnx.ModelProto:
    def branch(node: onnx.NodeProto) -> onnx.GraphProto:
        return helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name=node.output[0])])

    node = make_node("Neg", ["x"], ["y"])
    for level in range(depth):
        other = branch(make_node("Abs", ["x"], ["y"]))
        node = make_node(
            "If", ["yes"], ["y"], f"n{level}", then_branch=branch(node), else_branch=other
        )
    return make_model([node], {"x": X}, {"yes": np.array(True)})


def test_the_limit_on_nesting(host: str) -> None:
    assert_same(pw.Model(nested(24).SerializeToString())(X), -X)
    with pytest.raises(pw.InputError, match=r"node 'n0' \(If\): .* deeper than the limit of 24"):
        pw.Model(nested(25).SerializeToString())


@pytest.mark.parametrize(("field", "what"), [(b"\x0a", "nodes"), (b"\x2a", "weights")])
def test_the_limit_on_counts(field: bytes, what: str) -> None:
    # A graph of 2^26 bytes, in which every two are one empty message.
    contents = b"\x3a\x80\x80\x80\x20" + (field + b"\0") * 2**25
    with pytest.raises(pw.InputError, match=f"more than the limit of 1000000 {what}"):
        pw.Model(contents)


def test_the_limit_on_weights() -> None:
    model = one_node("Neg", X)
    for index in range(9):
        model.graph.initializer.add(name=f"w{index}", data_type=TensorProto.DOUBLE, dims=[2**30])
    with pytest.raises(pw.InputError, match="tensor 'w8': .* exceed the limit of 64 GiB"):
        pw.Model(model.SerializeToString())


@pytest.mark.parametrize(
    ("shape", "message"), [([2**20, 2**20, 3], "too large"), ([1] * 40, "at most 32 axes")]
)
def test_the_limits_on_tensors(shape: list[int], message: str) -> None:
    with pytest.raises(pw.InputError, match=rf"node 'n1' \(Expand\): .*{message}"):
        pw.Model(one_node("Expand", X, shape).SerializeToString())(X)


def test_a_very_long_chain_of_nodes(host: str) -> None:
    ops = ["Neg" if i % 200 == 0 else "Identity" for i in range(100_001)]
    nodes = [make_node(op, [f"v{i}"], [f"v{i + 1}"]) for i, op in enumerate(ops)]
    assert_same(pw.Model(make_model(nodes, {"v0": X}).SerializeToString())(X), -X)
