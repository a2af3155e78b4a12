"""ONNX's own node tests, through its backend test runner.

Each passes or is refused clearly, and none gives a wrong answer. The host runs them all, and OpenCL
a sample, or all with PIXWELD_TEST_SAMPLES=all. `pytest -s` prints the counts.
"""

import os
import random
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import onnx.backend.base
import pytest
from conftest import missing
from onnx import TensorProto

import pixweld as pw

with warnings.catch_warnings():
    # The import works out every case's expected values, some of which overflow on purpose.
    warnings.simplefilter("ignore")
    from onnx.backend.test import BackendTest

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"
# These expect int8 to wrap around. The specification saturates, and so does ONNX Runtime.
MISTAKEN = re.compile("test_qlinearmatmul_[23]D_int8_float(16|32)")
NAMES = sorted(case.name for case in FOLDER.glob("*") if not MISTAKEN.fullmatch(case.name))
SAMPLE_SIZE = 12
# What a refusal may give as its reason.
LIMITS = re.compile(
    "unsupported operator|element type .* is not supported|only tensors are supported"
    "|training mode|bits of floats|count and condition are constants"
)
# The core cases have only these types, and none of these operators, whole or expanded.
CORE_TYPES = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL} | {
    getattr(TensorProto, f"{kind}{bits}") for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)
}
NOT_CORE = re.compile(
    "^test_(loop|scan|range_.*expanded|sequence|gru|lstm|(simple_)?rnn|attention|nllloss|sce_|dft"
    "|stft|melweight|.*window|bernoulli|training|adagrad|adam|momentum|nesterov|ai_onnx_ml"
    "|image_decoder|tfidf)"
)


class Prepared(onnx.backend.base.BackendRep):
    def __init__(self, model: pw.Model) -> None:
        self.model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        names = [port.name for port in self.model.inputs]
        return tuple(self.model.run(None, dict(zip(names, inputs, strict=True))))


class Backend(onnx.backend.base.Backend):
    """Runs on pixweld's default device, which the runner knows as "CPU"."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> Prepared:
        return Prepared(pw.Model(model.SerializeToString()))

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


def is_core(name: str) -> bool:
    graph = onnx.load(FOLDER / name / "model.onnx").graph
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    return types <= CORE_TYPES and not NOT_CORE.search(name)


def run_cases(names: Sequence[str]) -> list[str]:
    """The names of those that pass. Any that is not refused clearly instead fails the test."""
    cases = BackendTest(Backend, __name__).test_cases["OnnxBackendNodeModelTest"]
    passed, failures = [], []
    for name in names:
        try:
            cases(f"{name}_cpu").debug()
            passed.append(name)
        except (AssertionError, pw.Error) as error:
            if not (isinstance(error, pw.InputError) and LIMITS.search(str(error))):
                failures.append(f"{name}: {error}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    return passed


def test_node_tests(device: str) -> None:
    if not NAMES:
        missing(f"onnx {onnx.__version__} comes without its node tests")
    if device != "host" and os.environ.get("PIXWELD_TEST_SAMPLES") != "all":
        generator = random.Random(os.environ.get("PIXWELD_TEST_SEED", "0"))
        sample = generator.sample([name for name in NAMES if is_core(name)], SAMPLE_SIZE)
        assert len(run_cases(sample)) > SAMPLE_SIZE // 2
        return
    passed = set(run_cases(NAMES))
    counts = Counter((is_core(name), name in passed) for name in NAMES)
    for core, kind in [(True, "core"), (False, "other")]:
        print(f"{device}: {kind}: {counts[core, True]} pass, {counts[core, False]} are refused")
    assert counts[True, True] >= 1081
    assert counts[False, True] >= 295
