"""The examples that take a model, against ONNX Runtime and OpenCV."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from classifier_support import save_classifier, weights
from cli_support import cpp_example
from detector_support import HEIGHT, WIDTH, save_model, save_yolo, yolo_reference
from image_support import Array, random_image
from onnx import helper
from onnx_graphs import run_onnx_runtime
from PIL import Image

import pixweld as pw
from bench import ROOT
from examples import two_stage

CROP = 8


def run_example(name: str, *arguments: object) -> str:
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def test_detect_in_cpp(host: str, program: Path, tmp_path: Path) -> None:
    example = cpp_example(program, "detect")
    model, photo = (
        save_yolo(tmp_path / "m.onnx", "yolov8", names=str([*"abcde"])),
        tmp_path / "a.png",
    )
    image = random_image((70, 90, 3))
    Image.fromarray(image).save(photo)
    printed = subprocess.check_output(
        [example, model, photo, tmp_path / "b.png"], text=True
    ).split()

    expected = yolo_reference(model, "yolov8", image, min_score=0.5)
    assert printed[::2] == ["abcde"[found.index] for found in expected]
    np.testing.assert_allclose(np.float32(printed[1::2]), [d.score for d in expected], atol=1e-5)
    assert (np.asarray(Image.open(tmp_path / "b.png")) != image).any()


def test_segment(host: str, data: Path, tmp_path: Path) -> None:
    model, path = data / "models/SINet_Softmax.onnx", data / "photos/astronaut.png"
    printed = run_example("segment", model, path, tmp_path / "out.png")

    photo = np.asarray(Image.open(path))
    small = cv2.resize(photo, (320, 320))[..., ::-1]
    x = (small - (102.890434, 111.25247, 126.91212)) / (62.93292, 62.82138, 66.355705) / 255
    person = run_onnx_runtime(model, {"data": np.float32(x.transpose(2, 0, 1)[None])})[0][0, 1]
    mask = cv2.resize(person, photo.shape[1::-1])[..., None]
    expected = mask * photo + (1 - mask) * cv2.GaussianBlur(photo, (21, 21), 0)
    np.testing.assert_allclose(Image.open(tmp_path / "out.png"), expected, atol=1)
    assert f"covers {(person > 0.5).mean():.0%}" in printed


def test_super_resolution_has_no_seams(host: str, data: Path, tmp_path: Path) -> None:
    path = data / "models/super-resolution-10.onnx"
    photo = np.asarray(Image.open(data / "photos/chelsea.png"))[:100, :300]
    Image.fromarray(photo).save(tmp_path / "in.png")
    run_example("super_resolution", path, tmp_path / "in.png", tmp_path / "out.png")

    # One tile of the reference lies across the example's two.
    tile = np.pad(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)[:, 76:], [(8, 116), (0, 0)], "edge")
    (large,) = run_onnx_runtime(onnx.load(path), {"input": tile[None, None] / np.float32(255)})
    result = np.asarray(Image.open(tmp_path / "out.png"))
    assert result.shape == (300, 900, 3)
    inner = result[:, 3 * 84 : -24]
    unclipped = ((inner > 0) & (inner < 255)).all(axis=2)
    assert unclipped.mean() > 0.9
    np.testing.assert_allclose(
        cv2.cvtColor(inner, cv2.COLOR_RGB2GRAY)[unclipped],
        255 * large[0, 0, 24:324, 24:-24][unclipped],
        atol=1,
    )


def second_stage(crop: Array) -> Array:
    return ((crop.transpose(2, 0, 1) - 127.5) / 127.5).ravel() @ weights(crop.size)


def save_second_stage(folder: Path, batch: int | str = "N") -> Path:
    return save_classifier(folder / "second.onnx", (batch, 3, CROP, CROP))


def save_spot_detector(path: Path) -> Path:
    """Finds each cell of 8x8 pixels that is more than a quarter red, as a box on that cell."""
    y, x = np.mgrid[0:HEIGHT:8, 0:WIDTH:8].reshape(2, -1)
    filters = np.zeros((5, 3, 8, 8), np.float32)
    filters[4, 0] = 1 / 64
    nodes = [
        helper.make_node("Conv", ["image", "filters"], ["cells"], strides=[8, 8]),
        helper.make_node("Reshape", ["cells", "shape"], ["rows"]),
        helper.make_node("Add", ["rows", "offsets"], ["output0"]),
    ]
    offsets = np.float32(np.broadcast_arrays(x + 4, y + 4, 8, 8, 0))
    constants = {"filters": filters, "shape": np.int64([1, 5, -1]), "offsets": offsets}
    return save_model(path, nodes, [1, 3, HEIGHT, WIDTH], ["output0"], constants)


def test_two_stages_compile_nothing_after_warm_up(
    opencl_device: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    detector = pw.Model(save_spot_detector(tmp_path / "spots.onnx"))
    stages = two_stage.TwoStage(detector, "yolov8", pw.Model(save_second_stage(tmp_path)))
    before = pw.stats().kernels_compiled
    stages.warm_up(pw.asarray(np.zeros((HEIGHT, WIDTH, 3), np.uint8)))
    warm = pw.stats().kernels_compiled
    assert warm > before

    rng = np.random.default_rng(0)
    cells = [(x, y) for y in range(0, HEIGHT, 8) for x in range(0, WIDTH, 8)]
    for number in range(1000):
        frame = rng.integers(0, 50, (HEIGHT, WIDTH, 3), np.uint8)
        spots = rng.permutation(cells)[: number % 37].tolist()
        for x, y in spots:
            frame[y : y + 8, x : x + 8] += np.uint8(rng.integers(100, 200))
        results = stages(pw.asarray(frame))
        assert sorted(list(found.box[:2]) for found, _ in results) == sorted(spots)
        for found, output in results:
            x, y = map(int, found.box[:2])
            assert np.abs(output - second_stage(frame[y : y + 8, x : x + 8])).max() < 1e-4
    assert pw.stats().kernels_compiled == warm


@pytest.mark.parametrize("batch", ["N", 3])
def test_two_stages_align_faces(batch: int | str, host: str, tmp_path: Path) -> None:
    detector = save_yolo(tmp_path / "faces.onnx", "yolov8", extra=15, kpt_shape="[5, 3]")
    second = save_second_stage(tmp_path, batch)
    frame = cv2.resize(random_image((8, 12, 3)), (WIDTH, HEIGHT))
    results = two_stage.TwoStage(pw.Model(detector), "yolov8", pw.Model(second))(pw.asarray(frame))
    assert len(results) > 16
    eyes = np.float32([[0.34, 0.46], [0.66, 0.46]]) * CROP
    for found, output in results:
        matrix, _ = cv2.estimateAffinePartial2D(np.float32(found.keypoints[:2]), eyes)
        crop = cv2.warpAffine(frame, matrix, (CROP, CROP))
        # Positions are rounded to 1/32 of a pixel, so the least difference may move a few.
        np.testing.assert_allclose(output, second_stage(crop), atol=0.02)


def test_two_stages_on_photographs(host: str, data: Path, tmp_path: Path) -> None:
    photos = [data / "photos/pilots.jpg", data / "photos/brick.png"]
    detector = data / "models/face_detection_yunet_2023mar.onnx"
    printed = run_example("two_stage", detector, "yunet", save_second_stage(tmp_path), *photos)
    assert "pilots.jpg: 3 found" in printed
    assert "brick.png: 0 found" in printed
