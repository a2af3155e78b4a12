"""Reading ONNX files, however they were saved, and refusing those that cannot be used."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx_graphs import load, make_model, noise, one_node
from support import assert_same

import pixweld as pw

X = noise(1, 2, 4, 4)
W = noise(2, 1, 1)


def adder() -> onnx.ModelProto:
    nodes = [make_node("Add", ["x", "w"], ["sum"], "n1"), make_node("Neg", ["sum"], ["y"], "n2")]
    return make_model(nodes, {"x": X}, {"w": W})


def with_external_weights(**entries: str) -> onnx.ModelProto:
    model = adder()
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=value)
    return model


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_weights_of_every_type(dtype: str, raw: bool, tmp_path: Path, host: str) -> None:
    values = np.int64([0, 1, -100]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    model = make_model([make_node("Identity", ["w"], ["y"])], {})
    model.graph.initializer.append(helper.make_tensor("w", code, [3], values, raw))
    model.graph.output[0].type.tensor_type.elem_type = code
    assert_same(load(model, tmp_path)(), values)


def test_weights_listed_as_inputs_are_not_inputs(tmp_path: Path, host: str) -> None:
    model = adder()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, W.shape))
    loaded = load(model, tmp_path)
    assert [port.name for port in loaded.inputs] == ["x"]
    assert_same(loaded(X), -(X + W))


def test_nodes_may_come_in_any_order(tmp_path: Path, host: str) -> None:
    model = adder()
    model.graph.node.reverse()
    assert_same(load(model, tmp_path)(X), -(X + W))


def test_models_that_differ_only_in_external_weights_differ(tmp_path: Path, host: str) -> None:
    for weights in (W, 2 * W):
        (tmp_path / "model.onnx.data").write_bytes(b"odd" + weights.tobytes())
        model = with_external_weights(location="model.onnx.data", offset="3", length="8")
        assert_same(load(model, tmp_path)(X), -(X + weights))


def test_a_model_in_memory_reads_no_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.data").write_bytes(W.tobytes())
    with pytest.raises(pw.InputError, match="'w.data': .* load the model by its path"):
        pw.Model(with_external_weights(location="w.data").SerializeToString())


def test_a_download_cache_may_link_both_files(tmp_path: Path, host: str) -> None:
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    (blobs / "1").write_bytes(with_external_weights(location="w.data").SerializeToString())
    (blobs / "2").write_bytes(W.tobytes())
    (snapshot / "model.onnx").symlink_to(blobs / "1")
    (snapshot / "w.data").symlink_to(blobs / "2")
    assert_same(pw.Model(snapshot / "model.onnx")(X), -(X + W))


@pytest.mark.parametrize(
    "location", ["../other.data", "a/../../other.data", "absolute", "link", "up/other.data"]
)
def test_external_weights_stay_in_the_models_folder(location: str, tmp_path: Path) -> None:
    folder, other = tmp_path / "model", tmp_path / "other.data"
    folder.mkdir()
    other.write_bytes(W.tobytes())
    (folder / "link").symlink_to(other)
    (folder / "up").symlink_to(tmp_path)
    model = with_external_weights(location=str(other) if location == "absolute" else location)
    with pytest.raises(pw.InputError, match="tensor 'w': external data .* outside the model's"):
        load(model, folder)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "lost.data"}, "'lost.data': No such file .* belongs beside the model"),
        ({"location": "w.data", "offset": "4"}, "'w.data': the file ends inside the tensor"),
        ({"location": "w.data", "offset": "-1"}, "the offset '-1', which is not a byte count"),
        ({"location": "w.data", "length": "4"}, "its data has 4 bytes, but its shape needs 8"),
        ({"location": "."}, "it is not a file"),
    ],
)
def test_broken_external_weights(entries: Any, message: str, tmp_path: Path) -> None:
    (tmp_path / "w.data").write_bytes(W.tobytes())
    with pytest.raises(pw.InputError, match=message):
        load(with_external_weights(**entries), tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "cannot open the file: No such file"),
        (b"", "the file is empty"),
        (b"<!DOCTYPE html><html>Not found</html>", "the file is not an ONNX model"),
        (onnx.ModelProto(ir_version=8).SerializeToString(), "the file is not an ONNX model"),
    ],
)
def test_files_that_are_no_models(contents: bytes | None, message: str, tmp_path: Path) -> None:
    if contents is not None:
        (tmp_path / "net.onnx").write_bytes(contents)
    with pytest.raises(pw.InputError, match=f"net.onnx: {message}"):
        pw.Model(tmp_path / "net.onnx")


def test_a_folder_is_no_model(tmp_path: Path) -> None:
    with pytest.raises(pw.InputError, match="it is a folder"):
        pw.Model(tmp_path)


def test_a_file_cut_off_anywhere_is_refused(tmp_path: Path) -> None:
    contents = adder().SerializeToString()
    for length in range(1, len(contents)):
        (tmp_path / "cut.onnx").write_bytes(contents[:length])
        with pytest.raises(pw.InputError, match="cut.onnx: .*(partial download|no graph)"):
            pw.Model(tmp_path / "cut.onnx")


def test_a_damaged_file_runs_or_is_refused(tmp_path: Path, host: str) -> None:
    model = one_node("Conv", X, noise(2, 1, 3, 3), noise(2), group=2, pads=[1, 1, 1, 1])
    contents = model.SerializeToString()
    ran = 0
    for position in range(len(contents)):
        for flip in (1, 2, 0x40):
            damaged = bytearray(contents)
            damaged[position] ^= flip
            (tmp_path / "damaged.onnx").write_bytes(damaged)
            with contextlib.suppress(pw.InputError):
                pw.Model(tmp_path / "damaged.onnx")(X).numpy()
                ran += 1
    assert 0 < ran < 3 * len(contents)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda g: g.initializer[0].dims.append(2), "tensor 'w': its data has 8 bytes, but .* 16"),
        (lambda g: g.initializer[0].dims.append(-1), "tensor 'w': shape .* has a negative size"),
        (lambda g: g.initializer[0].dims.append(2**40), "tensor 'w': shape .* is too large"),
        (lambda g: g.initializer[0].ClearField("raw_data"), "tensor 'w': its data has 0 values"),
        (lambda g: setattr(g.initializer[0], "data_type", 16), "type bfloat16 is not supported"),
        (lambda g: g.initializer.pop(), r"node 'n1' \(Add\): nothing defines its input 'w'"),
        (lambda g: g.node[0].input.append("y"), "depends on its own output 'y': .* cycle"),
        (lambda g: g.node[0].output.append("x"), "the value 'x' is defined twice"),
        (lambda g: g.node.pop(), "nothing computes the output 'y'"),
        (lambda g: g.output.pop(), "the model has no outputs"),
    ],
)
def test_inconsistent_models(damage: Callable[[Any], None], message: str, tmp_path: Path) -> None:
    model = adder()
    damage(model.graph)
    with pytest.raises(pw.InputError, match=f"model.onnx: .*{message}"):
        load(model, tmp_path)


def test_unsupported_operators_are_listed_together(tmp_path: Path) -> None:
    nodes = [
        make_node("DFT", ["x"], ["a"]),
        make_node("Relu", ["a"], ["b"], domain="com.example"),
        make_node("DFT", ["b"], ["c"]),
        make_node("Bernoulli", ["c"], ["y"]),
    ]
    listed = "model.onnx: unsupported operators: Bernoulli, DFT, com.example.Relu$"
    with pytest.raises(pw.InputError, match=listed):
        load(make_model(nodes, {"x": X}), tmp_path)


@pytest.mark.parametrize(
    ("opset", "message"),
    [(6, r"Add \(in opset 6\); convert the model to opset 7"), (99, "opset 99 is not supported")],
)
def test_unsupported_opsets(opset: int, message: str, tmp_path: Path) -> None:
    with pytest.raises(pw.InputError, match=message):
        load(one_node("Add", X, W, opset=opset), tmp_path)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("Relu", X, slope=0.1), "attribute 'slope' is not supported"),
        (one_node("Relu", X, W), "input 1 is not supported"),
        (one_node("Add", X), "input 1 is missing"),
        (one_node("Softmax", X, axis=1.0), "attribute 'axis' has the wrong type"),
        (one_node("MaxPool", X), "attribute 'kernel_shape' is missing"),
        (one_node("MaxPool", X, kernel_shape=[2, 2], strides=[0, 1]), "attribute 'strides' must"),
        (one_node("MaxPool", X, kernel_shape=[5, 5]), "a window of 5 does not fit"),
        (one_node("Conv", X, noise(2, 3, 1, 1)), r"weights of shape \[2, 3, 1, 1\] .* do not suit"),
        (one_node("Pad", X, [0] * 8, mode="mirror"), "attribute 'mode' is 'mirror', but must be"),
        (one_node("Gather", X, [1]), "index 1 is out of range for an axis of size 1"),
        (one_node("Dropout", X, None, True), "training mode is not supported"),
        (
            one_node("Resize", X, None, np.float32([1, 2, 2])),
            "input 'scales' has 3 values, but the tensor has rank 4",
        ),
    ],
)
def test_errors_name_the_node(model: onnx.ModelProto, message: str, tmp_path: Path) -> None:
    op = model.graph.node[0].op_type
    with pytest.raises(pw.InputError, match=rf"model.onnx: node 'n1' \({op}\): {message}"):
        load(model, tmp_path)(X)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([X[0]], r"input 'x' must have shape \[batch, 2, 4, 4\], got \[2, 4, 4\]"),
        ([X[:, :1]], r"input 'x' must have shape \[batch, 2, 4, 4\], got \[1, 1, 4, 4\]"),
        ([X.astype("f8")], "input 'x' must be float32, got float64"),
        ([X, X], r"the model takes 1 input \('x'\), got 2"),
    ],
)
def test_wrong_inputs(inputs: Any, message: str, tmp_path: Path) -> None:
    model = adder()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    with pytest.raises(pw.InputError, match=f"model.onnx: {message}"):
        load(model, tmp_path)(*inputs)
