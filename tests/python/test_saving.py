"""Saved pipelines give what the originals do, from Python, C++ and the command line."""

import collections
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import pytest
from classifier_support import CLASSES, imagenet_probabilities, save_classifier
from cli_support import Shell, cpp_example
from detector_support import save_yolo
from image_support import random_image
from onnx import helper, numpy_helper
from onnx_graphs import make_model, noise, one_node, run_onnx_runtime
from PIL import Image

import pixweld as pw

FRAME = random_image((24, 32, 3))
OTHER = random_image((37, 21, 3))


@pytest.fixture
def file(tmp_path: Path) -> Path:
    return tmp_path / "saved.onnx"


def reloaded(file: Path, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    pw.compile(function).save(file, *args, **kwargs)
    onnx.checker.check_model(file, full_check=True)
    return pw.load(file)


def assert_same(found: Any, expected: Any) -> None:
    np.testing.assert_array_equal(np.asarray(found), np.asarray(expected), strict=True)


def scores_of(model: pw.Model, precision: Any = "fp32") -> pw.Pipeline[pw.Tensor]:
    @pw.compile(precision=precision)
    def scores(frame: pw.Tensor) -> pw.Tensor:
        x = pw.resize(frame, width=14, height=14, antialias=True)
        x = pw.normalize(x, mean=(123.7, 116.3, 103.5), std=(58.4, 57.1, 57.4))
        return pw.softmax(model(pw.to_nchw(x)))

    return scores


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_every_front_end_gives_the_same_bytes(
    device: str, precision: str, program: Path, file: Path, tmp_path: Path
) -> None:
    scores = scores_of(pw.Model(save_classifier(tmp_path / "model.onnx")), precision)
    scores.save(file, FRAME)
    (tmp_path / "model.onnx").unlink()
    expected = scores(OTHER).numpy()
    assert_same(pw.load(file)(OTHER), expected)
    assert_same(pw.load(file.read_bytes())(OTHER), expected)
    assert_same(pw.Model(file)(OTHER), expected)
    assert_same(pw.Model(file).run(["output_0"], {"frame": OTHER})[0], expected)

    Image.fromarray(OTHER).save(tmp_path / "in.png")
    assert_same(next(pw.load(file).map([tmp_path / "in.png"])), expected)
    shell = Shell(program, tmp_path)
    shell("infer", file, "in.png", "-o", "out")
    assert_same(np.load(tmp_path / "out" / "output_0.npy"), expected)
    shell("run", "in.png", "-e", "model(saved.onnx)", "-o", "chain.npy")
    assert_same(np.load(tmp_path / "chain.npy"), expected)

    example = cpp_example(program, "run_saved")
    subprocess.run([example, file, "in.png", "cpp.npy"], cwd=tmp_path, check=True)
    assert_same(np.load(tmp_path / "cpp.npy"), expected)


def test_commands_use_the_saved_sizes_and_precision(
    opencl_device: str, program: Path, file: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # A CPU's kernels for so small a model are the same in both precisions.
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
    weights = noise(16, 3, 3, 3)
    model = pw.Model(one_node("Conv", noise(1, 3, 14, 14), weights).SerializeToString())
    scores_of(model, "fp16").save(file, FRAME)
    shell = Shell(program, tmp_path)

    def sources(*words: str) -> list[str]:
        (plan,) = shell.json("explain", file, "--device", opencl_device, "--source", *words)
        return [kernel["source"] for kernel in plan["kernels"]]

    def loaded(precision: Any) -> list[str]:
        plan = pw.load(file, device=opencl_device, precision=precision).explain(FRAME)
        return [kernel.source for kernel in plan.kernels]

    assert sources() == loaded(None) == loaded("fp16") != loaded("fp32")
    assert sources("--precision", "fp32") == loaded("fp32")
    half, full = (pw.load(file, device=opencl_device, precision=each) for each in ("fp16", "fp32"))
    [streamed] = pw.Stream(pw.Model(file, device=opencl_device)).map([FRAME])
    assert np.array_equal(streamed, half(FRAME)) and not np.array_equal(streamed, full(FRAME))
    assert shell.json("bench", file, "--device", "host")[0]["median_ms"] > 0
    shell("tune", file, "--device", opencl_device, "--seconds", 1)


def test_floats_stay_arguments(host: str, program: Path, file: Path, tmp_path: Path) -> None:
    loaded = reloaded(file, lambda x, gain: x * gain, noise(4).astype("float16"), 0.5)
    x = noise(7).astype("float16")
    assert_same(loaded(x, gain=4.0), x * 4)
    assert_same(loaded(x, 2), x * 2)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "gain.npy", 8.0)
    Shell(program, tmp_path)("infer", file, "x.npy", "gain.npy", "-o", ".")
    assert_same(np.load(tmp_path / "output_0.npy"), x * 8)
    with pytest.raises(pw.InputError, match="input 'gain' must be a number"):
        loaded(x, x)


def test_nested_arguments_and_results(host: str, file: Path) -> None:
    pair = collections.namedtuple("pair", "low high")

    def function(images: Any, size: int, *, extra: Any) -> Any:
        total = images[0] + images[1] * extra["gain"]
        return {"total": total, "ends": pair(total - size, total), 3: [images[0], "é", None, 2.5]}

    a, b = noise(2, 3), noise(3, 2).T
    loaded = reloaded(file, function, [a, b], 5, extra={"gain": 1.0})
    model = pw.Model(file)
    assert [port.name for port in model.inputs] == ["images_0", "images_1", "extra_gain"]
    assert [port.name for port in model.outputs][:3] == ["total", "ends_low", "ends_high"]

    for result in (loaded((a, b), 5, extra={"gain": 2.0}), loaded([a, b], extra={"gain": 2.0})):
        assert list(result) == ["total", "ends", 3]
        assert_same(result["total"], a + b * 2)
        assert_same(result["ends"].low, a + b * 2 - 5)
        assert_same(result[3][0], a)
        assert result[3][1:3] == ["é", None]
        assert float(result[3][3]) == 2.5
    for args, kwargs, message in [
        (([a, b], 6), {"extra": {"gain": 1.0}}, "'size' was fixed at 5"),
        (([a],), {"extra": {"gain": 1.0}}, "'images' must be a sequence of 2"),
        (([a, b],), {"extra": {}}, "'extra' must be a dict with the keys"),
        (([a, b],), {}, "'extra' is missing"),
        (([a, b],), {"other": 1}, r"takes \(images, size, extra\)"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            loaded(*args, **kwargs)


@pytest.mark.parametrize(
    ("function", "open_sizes"),
    [
        (lambda x: pw.gray(x)[2:-2], (None, None)),
        (lambda x: pw.resize(x, width=x.shape[1] // 2, height=9), (None, 32)),
        (lambda x: pw.pad(x, bottom=-x.shape[0] % 8), (24, None)),
        (lambda x: pw.pyr_down(x) if max(x.shape) > 2000 else x + 1, (24, 32)),
        (lambda x: (x, x.shape[1]), (None, 32)),
        (lambda x: x.reshape(24, 96), (24, 32)),
    ],
)
def test_sizes_are_open_unless_the_trace_used_them(
    host: str, file: Path, function: Any, open_sizes: tuple[int | None, ...]
) -> None:
    loaded = reloaded(file, function, FRAME)
    assert pw.Model(file).inputs[0].shape[:2] == open_sizes
    if open_sizes == (None, None):
        assert_same(loaded(OTHER), function(pw.asarray(OTHER)))
    else:
        with pytest.raises(
            pw.InputError, match=r"saved\.onnx: input 'x' must have size \d+ on axis"
        ):
            loaded(OTHER)


def test_sizes_that_change_together(host: str, file: Path) -> None:
    y, uv = random_image((12, 20)), random_image((6, 10, 2))
    loaded = reloaded(file, pw.from_nv12, random_image((8, 8)), random_image((4, 4, 2)))
    assert_same(loaded(y, uv), pw.from_nv12(y, uv))
    loaded = reloaded(file, lambda a, b: (a + b) / a.shape[1], FRAME, FRAME)
    with pytest.raises(pw.InputError, match="must have size 32 on axis 1"):
        loaded(OTHER, OTHER)
    # One row broadcasts, so either height alone can change without changing the graph.
    loaded = reloaded(file, lambda a, b: a / len(a + b), FRAME, FRAME)
    with pytest.raises(pw.InputError, match="must have size 24 on axis 0"):
        loaded(OTHER, OTHER)
    with pytest.raises(pw.InputError, match="must be uint8 with 3 axes"):
        loaded(FRAME.astype("float32"), FRAME)


def test_stencils(host: str, file: Path) -> None:
    def contrast(at: pw.Neighbors) -> pw.Tensor:
        return abs(4 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1))

    loaded = reloaded(file, lambda image: pw.stencil(contrast, image), FRAME)
    assert_same(loaded(OTHER), cv2.convertScaleAbs(cv2.Laplacian(OTHER, cv2.CV_16S)))


def test_classify_keeps_its_labels(host: str, program: Path, file: Path, tmp_path: Path) -> None:
    model, labels = save_classifier(tmp_path / "model.onnx"), tmp_path / "labels.txt"
    labels.write_text("".join(f"Käfer {index}\n" for index in range(CLASSES)))
    loaded = reloaded(file, lambda image: pw.classify(image, model, labels), FRAME)
    model.unlink()
    labels.unlink()
    best = f"Käfer {imagenet_probabilities(OTHER).argmax()}"
    assert loaded(OTHER).classes()[0].label == best
    Image.fromarray(OTHER).save(tmp_path / "in.png")
    (line,) = Shell(program, tmp_path).json("run", "in.png", "-e", "model(saved.onnx)")
    assert line["classes"][0]["label"] == best
    with pytest.raises(pw.InputError, match="is a saved pipeline"):
        pw.classify(OTHER, file)


def test_detect(host: str, program: Path, file: Path, tmp_path: Path) -> None:
    model = save_yolo(tmp_path / "model.onnx", "yolov8")

    def find(image: Any, least: Any = 0.3) -> Any:
        return pw.detect(image, model, layout="yolov8", labels=list("abcde"), min_score=least)

    expected = find(OTHER).objects()
    assert expected
    assert reloaded(file, find, FRAME, 0.9)(OTHER, 0.3).objects() == expected
    reloaded(file, find, FRAME)
    Image.fromarray(OTHER).save(tmp_path / "in.png")
    shell = Shell(program, tmp_path)
    (line,) = shell.json("run", "in.png", "-e", "model(saved.onnx)", "-o", "boxes.png")
    assert [each["label"] for each in line["detections"]] == [each.label for each in expected]


def test_models_of_any_origin_and_opset(host: str, file: Path, tmp_path: Path) -> None:
    x = noise(1, 2, 3, 3)
    old = one_node("Upsample", x, np.float32([1, 1, 2, 2]), opset=9)
    constant = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(noise(6)))
    nodes = [constant, helper.make_node("Sum", ["x", "c", "w"], ["y"])]
    new = make_model(nodes, {"x": noise(1, 2, 6, 6)}, {"w": noise(6, 6)})
    (expected,) = run_onnx_runtime(old, {"x": x})
    for _ in range(2):
        (expected,) = run_onnx_runtime(new, {"x": expected})

    path = tmp_path / "new.onnx"
    onnx.save(
        new,
        path,
        save_as_external_data=True,
        location="data",
        size_threshold=0,
        convert_attribute=True,
    )
    first, second = pw.Model(old.SerializeToString()), pw.Model(path)
    (tmp_path / "data").unlink()
    loaded = reloaded(file, lambda x: second(second(first(x))), x)
    np.testing.assert_allclose(loaded(x), expected, rtol=1e-6, atol=1e-6)
    embedded = [onnx.load_from_string(each.raw_data) for each in onnx.load(file).graph.initializer]
    assert [model.opset_import[0].version for model in embedded] == [9, 19]


def test_a_loaded_pipeline_fuses_and_saves_again(host: str, file: Path, tmp_path: Path) -> None:
    scores = scores_of(pw.Model(save_classifier(tmp_path / "model.onnx")))
    scores.save(file, FRAME)
    loaded = pw.load(file)
    loaded.save(tmp_path / "again.onnx", FRAME)
    assert (tmp_path / "again.onnx").read_bytes() == file.read_bytes()
    outer = reloaded(file, lambda image: loaded(pw.swap_rb(image)), FRAME)
    assert_same(outer(OTHER[..., ::-1]), scores(OTHER))


def test_refusals_write_nothing(host: str, file: Path, tmp_path: Path) -> None:
    counts = pw.Model(one_node("NonZero", noise(4)).SerializeToString())
    file.write_text("kept")
    for function, message in [
        (counts, "depend on data"),
        (lambda x: "text", "returns no tensor"),
        (lambda x: (x, np.dtype("uint8")), "cannot be saved as a result"),
        (lambda x: x.numpy(), "cannot be read while"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            pw.compile(function).save(file, noise(4))
    with pytest.raises(pw.InputError, match="absent"):
        pw.compile(pw.gray).save(tmp_path / "absent" / "saved.onnx", FRAME)
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_text() == "kept"


@pytest.mark.parametrize(
    ("reader", "takes_grey", "takes_16_bits"),
    [
        (lambda image, model: pw.to_u8(pw.to_rgb(image)) * 2, True, True),
        (lambda image, model: pw.to_rgb(pw.to_u8(image)) * 2, True, True),
        (lambda image, model: pw.to_rgb(image) * 2, True, False),
        (lambda image, model: pw.to_u8(image) * 2, False, True),
        (lambda image, model: pw.to_u8(pw.to_rgb(image)) + pw.max(image), False, False),
        (lambda image, model: pw.classify(image, model).scores, True, True),
        (lambda image, model: pw.classify(image, model, mean=127, std=128).scores, True, False),
    ],
)
def test_photographs_of_other_kinds(
    reader: Callable[..., Any], takes_grey: bool, takes_16_bits: bool, file: Path, host: str
) -> None:
    model = pw.Model(save_classifier(file.with_name("net.onnx")))
    loaded = reloaded(file, lambda image: reader(image, model), FRAME)
    for image, taken in (OTHER[..., 0], takes_grey), (OTHER * np.uint16(257), takes_16_bits):
        if taken:
            assert_same(loaded(image), reader(pw.asarray(image), model))
        else:
            with pytest.raises(pw.InputError, match="as when the pipeline was saved"):
                loaded(image)
