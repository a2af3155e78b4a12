"""ONNX's own node tests: each passes or is refused, and none gives a wrong answer."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_graphs import load

import pixweld as pw

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
# What a refusal may give as its reason.
LIMITS = re.compile(
    "unsupported operator|element type .* is not supported|only tensors are supported"
    "|training mode|bits of floats"
)


def read_tensors(case: Path, kind: str, count: int) -> list[onnx.TensorProto]:
    return [onnx.load_tensor(case / f"test_data_set_0/{kind}_{i}.pb") for i in range(count)]


def run(case: Path, folder: Path) -> list[np.ndarray]:
    loaded = pw.Model(case / "model.onnx")
    tensors = read_tensors(case, "input", len(loaded.inputs))
    for port, tensor in zip(loaded.inputs, tensors, strict=True):
        tensor.name = port.name
    try:
        return loaded.run(None, {each.name: numpy_helper.to_array(each) for each in tensors})
    except pw.InputError as error:
        if "is constant" not in str(error):
            raise
    # The suite passes shapes and axes as inputs, where a real model has constants.
    model = onnx.load(case / "model.onnx")
    model.graph.initializer.extend(tensors)
    return load(model, folder).run(None, {})


def test_node_tests(tmp_path: Path, host: str) -> None:
    passed, failures = 0, []
    for case in CASES:
        try:
            results = run(case, tmp_path)
            for result, tensor in zip(
                results, read_tensors(case, "output", len(results)), strict=True
            ):
                expected = numpy_helper.to_array(tensor)
                if expected.dtype.kind == "f":
                    # The suite's own tolerances.
                    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-7, strict=True)
                else:
                    np.testing.assert_array_equal(result, expected, strict=True)
            passed += 1
        except (AssertionError, pw.Error) as error:
            if not (isinstance(error, pw.InputError) and LIMITS.search(str(error))):
                failures.append(f"{case.name}: {error}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    assert passed >= 1300
