"""pw.Model's own surface."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from support import assert_same

import pixweld as pw

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.ones((1, 3), np.float32)


@pytest.fixture
def path(tmp_path: Path) -> Path:
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17], metadata_props: ["author" : "Zoe"]>
        pair (float[batch, 3] a, float[?, 3] b) => (float[batch, 3] sum, float[batch, 3] gap) {
            sum = Add(a, b)
            gap = Sub(a, b)
        }
    """)
    onnx.save(model, tmp_path / "pair.onnx")
    return tmp_path / "pair.onnx"


def test_a_model_describes_itself(path: Path) -> None:
    model = pw.Model(path)
    float32 = np.dtype(np.float32)
    assert model.inputs == (
        pw.ModelPort("a", float32, ("batch", 3)),
        pw.ModelPort("b", float32, (None, 3)),
    )
    assert [port.name for port in model.outputs] == ["sum", "gap"]
    assert model.metadata["author"] == "Zoe"


def test_calling_gives_outputs_in_graph_order(path: Path, device: str) -> None:
    total, gap = pw.Model(path)(A, B)
    assert_same(total, A + B)
    assert_same(gap, A - B)


def test_run_goes_by_name(path: Path, device: str) -> None:
    model = pw.Model(path)
    np.testing.assert_array_equal(model.run(None, {"b": B, "a": A}), [A + B, A - B])
    np.testing.assert_array_equal(model.run(["gap"], {"b": B, "a": A}), [A - B])


def test_a_models_device_overrides_the_default(path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PIXWELD_DEVICE", "no such device")
    model = pw.Model(path, device="host")
    assert_same(model(A, B)[0], A + B)
    np.testing.assert_array_equal(model.run(["sum"], {"a": A, "b": B}), [A + B])


@pytest.mark.parametrize(
    ("names", "feeds", "message"),
    [
        (None, {"a": A}, "no value for .'b'"),
        (None, {"a": A, "b": B, "c": B}, "no input is called 'c'"),
        (["product"], {"a": A, "b": B}, "no output is called 'product'"),
        (None, {"a": A.T, "b": B}, "'a'"),
    ],
)
def test_run_names_what_is_wrong(path: Path, names: Any, feeds: Any, message: str) -> None:
    with pytest.raises(pw.InputError, match=message):
        pw.Model(path).run(names, feeds)


def test_a_model_loads_from_memory(path: Path, host: str) -> None:
    contents = path.read_bytes()
    with path.open("rb") as file:
        for source in (contents, bytearray(contents), memoryview(contents), file, bytes(path)):
            assert_same(pw.Model(source)(A, B)[1], A - B)
    with pytest.raises(pw.InputError, match="the model in memory: the file is not an ONNX model"):
        pw.Model(contents[:-3])


SCRIPT = """
import numpy as np
import onnxruntime as runtime

session = runtime.InferenceSession(path)
for port in session.get_inputs() + session.get_outputs() + session.get_overridable_initializers():
    report.append((port.name, port.shape, port.type))
report.append(session.get_modelmeta().custom_metadata_map)

image, offset = session.get_inputs()
x = np.arange(6, dtype=np.float32).reshape([2] + image.shape[1:])
feed = {image.name: x, offset.name: [1, 2, 3]}
names = [port.name for port in session.get_outputs()]
for results in (
    session.run(None, feed),
    session.run(output_names=names[::-1], input_feed=feed),
    session.run(names[:1], {**feed, "gain": np.float32([5, 6, 7])}),
    session.run([], feed),
):
    report.append([(result.dtype, result.tolist()) for result in results])
"""


def test_an_onnx_runtime_script_ports_by_two_lines(tmp_path: Path, host: str) -> None:
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17], metadata_props: ["names" : "cat, dog"]>
        net (float[batch, 3] x, int32[3] offset, float[3] gain = {2, 2, 2})
            => (float[batch, 3] scaled, double[3] wide) {
            scaled = Mul(x, gain)
            wide = Cast<to = 11>(offset)
        }
    """)
    onnx.save(model, tmp_path / "net.onnx")

    def report_of(script: str) -> list[Any]:
        report: list[Any] = []
        exec(script, {"path": str(tmp_path / "net.onnx"), "report": report})
        return report

    ported = SCRIPT.replace("import onnxruntime", "import pixweld")
    assert report_of(ported.replace("InferenceSession", "Model")) == report_of(SCRIPT)
