"""The examples run, and give what their references do."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from cli_support import cpp_example
from onnx_graphs import open_session
from PIL import Image
from video_support import decoded, difference, make_video, moving_colors, probe

from bench import ROOT, networks

PIXELS = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)


@pytest.fixture
def photo(tmp_path: Path) -> Path:
    Image.fromarray(PIXELS).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def run_example(name: str, program: Path, photo: Path) -> Image.Image:
    example = cpp_example(program, name)
    subprocess.run([example, photo, photo.with_stem(name)], check=True)
    return Image.open(photo.with_stem(name))


def test_thumbnail(device: str, program: Path, photo: Path) -> None:
    expected = cv2.resize(cv2.cvtColor(PIXELS, cv2.COLOR_RGB2GRAY), (160, 120))
    np.testing.assert_array_equal(run_example("thumbnail", program, photo), expected)


def test_own_operator(host: str, program: Path, photo: Path) -> None:
    gray = cv2.cvtColor(PIXELS, cv2.COLOR_RGB2GRAY)
    contrast = cv2.Laplacian(gray, cv2.CV_16S, borderType=cv2.BORDER_REPLICATE)
    expected = cv2.convertScaleAbs(contrast, alpha=0.5)
    np.testing.assert_array_equal(run_example("own_operator", program, photo), expected)


def test_classify(host: str, photo: Path, tmp_path: Path) -> None:
    model = tmp_path / "model.onnx"
    onnx.save(networks.build("mobilenet_v2"), model)
    command = [sys.executable, ROOT / "examples" / "classify.py", model, photo]
    printed = subprocess.check_output(command, text=True)

    small = np.asarray(Image.fromarray(PIXELS).resize((224, 224), Image.Resampling.BILINEAR))
    batch = ((small - (123.7, 116.3, 103.5)) / (58.4, 57.1, 57.4)).transpose(2, 0, 1)[None]
    session = open_session(model)
    (logits,) = session.run(None, {"input": batch.astype(np.float32)})
    assert printed.startswith(f"class {logits.argmax()}: ")


def test_stream(host: str, photo: Path) -> None:
    command = [sys.executable, ROOT / "examples" / "stream.py", photo]
    lines = subprocess.check_output(command, text=True).splitlines()

    frames = (np.roll(PIXELS, 8 * number, axis=1) for number in range(60))
    sharp = (cv2.addWeighted(x, 1.5, cv2.GaussianBlur(x, (7, 7), 0), -0.5, 0) for x in frames)
    total = sum(int(frame[:, 0].sum()) for frame in sharp)
    assert all(f"60 frames, checksum {total}," in line for line in lines[:2])
    assert lines[-1].endswith("number 59")


@pytest.mark.usefixtures("host", "has_video")
def test_video_edges(program: Path, tmp_path: Path) -> None:
    example = cpp_example(program, "video_edges")
    frames = moving_colors()
    subprocess.run(
        [example, make_video(tmp_path / "a.mov", frames, "-c:v png"), tmp_path / "b.mp4"],
        check=True,
    )
    smooth = [cv2.GaussianBlur(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), (5, 5), 0) for x in frames]
    expected = [np.hypot(*cv2.spatialGradient(each)).round() for each in smooth]
    assert difference(decoded(tmp_path / "b.mp4", (48, 64, 3))[..., 1], expected).mean() < 3


def test_hog_people(host: str, data: Path, tmp_path: Path) -> None:
    source = data / "photos" / "pedestrians.jpg"
    command = [sys.executable, ROOT / "examples" / "hog_people.py", source, tmp_path / "boxes.png"]
    lines = subprocess.check_output(command).splitlines()
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(detector.getDefaultPeopleDetector())
    boxes, _ = detector.detectMultiScale(np.asarray(Image.open(source)), padding=(16, 16))
    assert len(lines) == len(boxes) > 0
    drawn = np.asarray(Image.open(tmp_path / "boxes.png"))
    for x, y, width, height in boxes:
        assert (drawn[[y, y + height - 1], x : x + width] == (0, 255, 0)).all()


@pytest.mark.usefixtures("host", "has_video")
def test_video_faces(data: Path, tmp_path: Path) -> None:
    face = np.asarray(Image.open(data / "photos" / "astronaut.png"))
    source = make_video(tmp_path / "a.mp4", np.stack([face * 0, face]))
    model = data / "models" / "face_detection_yunet_2023mar.onnx"
    script = ROOT / "examples" / "video_faces.py"
    printed = subprocess.check_output([sys.executable, script, model, source, tmp_path / "b.mp4"])
    assert printed == b"  0.10 s: 1 in view\n"
    assert probe(tmp_path / "b.mp4")["times"] == [0, 0.1]


def test_track(host: str, tmp_path: Path) -> None:
    frames = [tmp_path / f"{number}.png" for number in range(3)]
    for number, frame in enumerate(frames):
        square = np.zeros((60, 80), np.uint8)
        square[20:40, 20 + 4 * number : 40 + 4 * number] = 200
        Image.fromarray(square).save(frame)
    command = [sys.executable, ROOT / "examples" / "track.py", *frames, tmp_path / "trails.png"]
    assert subprocess.check_output(command) == b"followed 4 of 4 corners through 3 frames\n"
    row = np.asarray(Image.open(tmp_path / "trails.png"))[20, 19:30].tolist()
    assert row == [[0, 0, 0]] + [[0, 255, 0]] * 7 + [[255, 0, 0]] * 3
