"""pixweld infer, explain, bench, devices and ops."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from cli_support import Shell
from image_support import random_image
from numpy.testing import assert_array_equal
from onnx import numpy_helper

import pixweld as pw

HEADER = '<ir_version: 8, opset_import: ["": 13, "other": 1]>'
PAIR = "pair (float[n, 3] a, float[3] b) => (float[n, 3] sum, float[n, 3] positive)"
A = np.float32([[1, -2, 3], [-4, 5, -6]])
B = np.float32([10, 20, 30])
PREPARE = "resize(width=16, height=16) | normalize(127, 128) | to_nchw"


def save_model(path: str, body: str) -> None:
    onnx.save(onnx.parser.parse_model(f"{HEADER} {PAIR} {{ {body} }}"), path)


@pytest.fixture
def shell(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXWELD_DEVICE", "host")
    save_model("pair.onnx", "sum = Add(a, b) positive = Relu(a)")
    np.save("a.npy", A)
    onnx.save_tensor(numpy_helper.from_array(B), "b.pb")
    np.save("image.npy", random_image((40, 50, 3)))
    return Shell(program, tmp_path)


def test_infer_writes_the_outputs_in_graph_order(shell, device):
    (line,) = shell.json("infer", "pair.onnx", "a.npy", "b.pb", "-o", "new/out", "--device", device)
    assert [output["name"] for output in line["outputs"]] == ["sum", "positive"]
    assert_array_equal(np.load("new/out/output_0.npy"), A + B, strict=True)
    assert_array_equal(np.load("new/out/output_1.npy"), A.clip(0), strict=True)
    assert not list(shell.folder.rglob(".*"))


def test_infer_matches_mnists_published_outputs(shell, data):
    tests = data / "models" / "mnist-8_test"
    for index in range(3):
        shell("infer", tests.parent / "mnist-8.onnx", tests / f"input_{index}.pb", "-o", "out")
        expected = numpy_helper.to_array(onnx.load_tensor(tests / f"output_{index}.pb"))
        error = np.linalg.norm(np.load("out/output_0.npy") - expected)
        assert error <= 1e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("words", "messages"),
    [
        ("infer missing.onnx a.npy -o out", ["missing.onnx"]),
        ("infer a.npy a.npy -o out", ["a.npy", "ONNX"]),
        ("infer cut.onnx a.npy b.pb -o out", ["cut.onnx"]),
        ("infer strange.onnx a.npy b.pb -o out", ["strange.onnx", "Blend", "Whisk"]),
        ("infer pair.onnx a.npy -o out", ["takes 2 inputs", "'b' float32 [3]"]),
        ("infer pair.onnx a.npy a.npy -o out", ["pair.onnx", "[2, 3]"]),
        ("infer pair.onnx cut.npy b.pb -o out", ["cut.npy: the file ends"]),
        ("infer pair.onnx a.npy cut.pb -o out", ["cut.pb"]),
        ("infer pair.onnx a.npy b.pb -o a.npy", ["a.npy", "Not a directory"]),
        ("infer pair.onnx a.npy b.pb -o taken", ["taken/output_1.npy"]),
        ("infer pair.onnx output_0.npy b.pb -o .", ["would overwrite an input"]),
        ("explain image.npy", ["image.npy", "-e"]),
        ("bench image.npy a.npy -e gray", ["one input"]),
        ("explain a.npy -e swap_rb", ["swap_rb", "3 or 4 channels"]),
        ("ops resise", ["did you mean 'resize'?"]),
        ("explian", ["did you mean 'explain'?"]),
        ("devices --loud", ["--loud", "pixweld devices --help"]),
        ("", ["give a command"]),
    ],
)
def test_a_bad_call_changes_nothing(shell, words, messages):
    for name in "pair.onnx", "a.npy", "b.pb":
        Path(name).with_stem("cut").write_bytes(Path(name).read_bytes()[:-9])
    save_model("strange.onnx", "sum = other.Blend(a, b) positive = other.Whisk(a)")
    Path("taken/output_1.npy").mkdir(parents=True)
    np.save("output_0.npy", A)
    refusal = shell.refusal(*words.split())
    assert [message for message in messages if message not in refusal] == [], refusal


def test_explain_counts_launches_and_shows_source(shell, opencl_device):
    words = "explain", "image.npy", "-e", PREPARE, "--device", opencl_device
    (plan,) = shell.json(*words)
    assert plan["device"] != "host"
    assert [kernel["ops"] for kernel in plan["kernels"]] == [["resize", "normalize", "to_nchw"]]
    assert plan["peak_bytes"] >= 3 * 16 * 16 * 4
    (unfused,) = shell.json(*words, "--disable", "inline_maps,fuse_stencils")
    assert len(unfused["kernels"]) == 3
    assert "__kernel" in shell(*words, "--source").stdout
    assert "__kernel" not in shell(*words).stdout


@pytest.mark.parametrize(
    "job", [["pair.onnx"], ["pair.onnx", "a.npy", "b.pb"], ["image.npy", "-e", PREPARE]], ids=str
)
def test_explain_and_bench_take_models_and_chains(shell, job):
    (plan,) = shell.json("explain", *job)
    assert plan["device"] == "host"
    assert plan["kernels"]
    (times,) = shell.json("bench", *job)
    assert times.pop("device") == "host"
    assert times.keys() == {"median_ms", "end_to_end_ms", "compile_s"}
    assert all(isinstance(time, float) for time in times.values())


def test_the_listings_are_the_librarys(shell):
    names = [device.name for device in pw.devices()]
    assert [device["name"] for device in shell.json("devices")] == names
    assert len(shell("devices").stdout.splitlines()) == len(names)
    operators = [operator["name"] for operator in shell.json("ops")]
    assert {"classify", "resize", "softmax"} <= set(operators) <= set(pw.__all__)
    assert "\ncenter_crop(width, height)\n" in shell("ops").stdout
    assert "border: reflect101, reflect, replicate, wrap, constant" in shell("ops", "pad").stdout
    assert shell("--version").stdout == f"pixweld {pw.__version__}\n"


def test_a_full_disk_is_a_system_failure(program):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([program, "ops"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(b"pixweld: cannot write")


def test_open_image_sizes_get_a_usual_value(shell):
    pooling = "net (float[n, 3, h, w] x) => (float[n, 3, ?, ?] y) {"
    pooling += " y = MaxPool<kernel_shape = [4, 4], strides = [4, 4]>(x) }"
    onnx.save(onnx.parser.parse_model(f"{HEADER} {pooling}"), "open.onnx")
    assert shell.json("explain", "open.onnx")[0]["kernels"]
