"""Functions that a model defines for itself."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper
from onnx.helper import make_node
from onnx_graphs import load, make_model, noise
from support import assert_same

import pixweld as pw

X = noise(2, 5)
OPSETS = [helper.make_opsetid("", 19), helper.make_opsetid("local", 1)]


def function(
    name: str, inputs: str, outputs: str, nodes: list[onnx.NodeProto], **options: Any
) -> onnx.FunctionProto:
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, OPSETS, **options
    )


def call(name: str, inputs: list[str], outputs: list[str], **options: Any) -> onnx.NodeProto:
    return make_node(name, inputs, outputs, domain="local", **options)


def referring(node: onnx.NodeProto, name: str, outer: str) -> onnx.NodeProto:
    node.attribute.append(AttributeProto(name=name, ref_attr_name=outer, type=AttributeProto.FLOAT))
    return node


def model_of(nodes: list[onnx.NodeProto], *functions: onnx.FunctionProto) -> onnx.ModelProto:
    model = make_model(nodes, {"x": X}, {"half": np.array(0.5, np.float32)})
    model.opset_import.append(OPSETS[1])
    model.functions.extend(functions)
    return model


def test_nested_calls_pass_attributes_on(tmp_path: Path, host: str) -> None:
    leak = referring(make_node("LeakyRelu", ["x"], ["y"]), "alpha", "slope")
    inner = function("Inner", "x", "y", [leak], attributes=["slope"])
    body = [
        referring(call("Inner", ["y"], ["a"]), "slope", "leak"),
        call("Inner", ["y"], ["b"]),
        make_node("Add", ["a", "b"], ["x"]),
    ]
    outer = function(
        "Outer", "y", "x", body, attribute_protos=[helper.make_attribute("leak", 0.25)]
    )
    nodes = [call("Outer", ["x"], ["a"], leak=3.0), call("Outer", ["a"], ["y"])]
    first = np.where(X < 0, 3.01 * X, 2 * X)
    result = load(model_of(nodes, inner, outer), tmp_path)(X).numpy()
    np.testing.assert_allclose(result, np.where(first < 0, 0.26 * first, 2 * first), rtol=1e-6)


def test_inputs_and_outputs_may_be_left_out(tmp_path: Path, host: str) -> None:
    body = [make_node("Clip", ["x", "low", "high"], ["a"]), make_node("Neg", ["a"], ["b"])]
    clip = function("Limit", "x low high", "a b", body)
    nodes = [call("Limit", ["x", "", "half"], ["", "a"]), call("Limit", ["a", "half"], ["y"])]
    result = load(model_of(nodes, clip), tmp_path)(X)
    assert_same(result, np.maximum(-np.minimum(X, 0.5), 0.5))


def test_overloads_are_told_apart(tmp_path: Path, host: str) -> None:
    overloads = [
        function("F", "x", "y", [make_node(op, ["x"], ["y"])], overload=op) for op in ["Abs", "Neg"]
    ]
    nodes = [call("F", ["x"], ["a"], overload="Abs"), call("F", ["a"], ["y"], overload="Neg")]
    assert_same(load(model_of(nodes, *overloads), tmp_path)(X), -abs(X))


def test_a_function_names_the_opset_that_the_model_does_not(tmp_path: Path, host: str) -> None:
    body = function("F", "x", "y", [make_node("Neg", ["x"], ["y"])])
    model = model_of([call("F", ["x"], ["y"])], body)
    del model.opset_import[0]
    assert_same(load(model, tmp_path)(X), -X)


def test_an_error_names_the_call_and_the_node(tmp_path: Path, host: str) -> None:
    body = function("F", "x", "y", [make_node("Softmax", ["x"], ["y"], "scores", axis=7)])
    with pytest.raises(pw.InputError, match=r"node 'head/scores' \(Softmax\): axis 7"):
        load(model_of([make_node("F", ["x"], ["y"], "head", domain="local")], body), tmp_path)(X)


def test_recursion_is_refused(tmp_path: Path) -> None:
    endless = function("F", "x", "y", [call("F", ["x"], ["y"])])
    with pytest.raises(pw.InputError, match="the function 'F' calls itself"):
        load(model_of([call("F", ["x"], ["y"])], endless), tmp_path)
