"""pixweld run on videos, and on long jobs: progress and Ctrl-C."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from cli_support import Shell
from detector_support import save_yolo
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from video_support import decoded, difference, ffmpeg, make_video, moving_colors, probe

FRAMES = moving_colors()


@pytest.fixture(scope="module")
def clip(has_video, tmp_path_factory):
    """A file's contents, and its frames as OpenCV converts FFmpeg's planes."""
    path = tmp_path_factory.mktemp("clip") / "a.mp4"
    make_video(path, FRAMES, "-pix_fmt yuv420p -crf 10 -movflags faststart -vf setsar=4/3")
    planes = decoded(path, (72, 64), "yuv420p")
    return path.read_bytes(), np.stack([cv2.cvtColor(x, cv2.COLOR_YUV2RGB_I420) for x in planes])


@pytest.fixture
def shell(program, tmp_path, monkeypatch, clip, host):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").write_bytes(clip[0])
    return Shell(program, tmp_path)


def test_video_to_video(shell, clip, device):
    lines = shell.json("run", "a.mp4", "-e", "swap_rb", "-o", "b.mp4", "--quality=100")
    assert [(line["frame"], line["output"]) for line in lines] == [(i, "b.mp4") for i in range(6)]
    assert_allclose([line["time"] for line in lines], np.arange(6) / 10)
    track = probe(shell.folder / "b.mp4")
    assert (track["avg_frame_rate"], track["sample_aspect_ratio"]) == ("10/1", "4:3")
    found = decoded(shell.folder / "b.mp4", (48, 64, 3))
    assert difference(found, clip[1][..., ::-1]).mean() < 1.5


@pytest.mark.parametrize(
    ("chain", "size", "aspect"),
    [("rotate(90) | gray", (64, 48), "3:4"), ("resize(85, 47)", (47, 85), "1:1")],
)
def test_other_sizes_and_rates(shell, chain, size, aspect):
    assert "6 frames" in shell("run", "a.mp4", "-e", chain, "-o", "b.mkv", "--fps=50").stdout
    track = probe(shell.folder / "b.mkv")
    assert (track["height"], track["width"], track["sample_aspect_ratio"]) == (*size, aspect)
    assert_allclose(track["times"], np.arange(6) / 50)


def test_frames_as_an_array_and_as_images_and_back(shell, clip):
    expected = clip[1][..., ::-1]
    shell("run", "a.mp4", "-e", "swap_rb", "-o", "all.npy")
    assert_array_equal(np.load("all.npy"), expected, strict=True)

    words = "run", "a.mp4", "-e", "swap_rb", "-o", "out/{frame}.png"
    shell(*words)
    (shell.folder / "out/000004.png").unlink()
    assert [line["output"] for line in shell.json(*words, "--skip-existing")] == ["out/000004.png"]
    assert_array_equal([Image.open(path) for path in sorted(shell.folder.glob("out/*"))], expected)

    shell("run", "out", "-e", "swap_rb", "-o", "b.mp4", "--quality=100")
    assert difference(decoded(shell.folder / "b.mp4", (48, 64, 3)), clip[1]).mean() < 1


def test_each_frame_is_detected_and_drawn_as_an_image_is(shell, clip):
    save_yolo(shell.folder / "m.onnx", "yolov8")
    chain = "detect(m.onnx, layout=yolov8)"
    Image.fromarray(clip[1][3]).save("3.png")
    (alone,) = shell.json("run", "3.png", "-e", chain, "-o", "drawn.png")
    lines = shell.json("run", "a.mp4", "-e", chain, "-o", "{frame}.png")
    assert [line["frame"] for line in lines] == list(range(6))
    assert lines[3]["detections"] == alone["detections"] != []
    assert_array_equal(Image.open("000003.png"), Image.open("drawn.png"))


def test_a_job_takes_the_first_frame(shell):
    (line,) = shell.json("explain", "a.mp4", "-e", "gray")
    assert [kernel["ops"] for kernel in line["kernels"]] == [["from_yuv", "gray"]]


def test_a_folder_of_videos_with_a_bad_and_a_cut_off_one(shell, clip):
    (shell.folder / "in").mkdir()
    ffmpeg("-i", "a.mp4", "-f", "lavfi", "-i", "sine=d=0.6", "-c:v", "copy", "in/a.mov")
    (shell.folder / "in/b.mp4").write_text("no video")
    (shell.folder / "in/c.mp4").write_bytes(clip[0][:-20])
    errors = shell("run", "in", "-e", "gray", "-o", "out/{stem}.mp4", status=2).stderr
    assert "in/a.mov: the sound is left out" in errors
    assert "in/b.mp4: the file is not a video" in errors
    assert "warning: in/c.mp4: the video is cut off after 5 good frames" in errors
    assert "1 of 3 files failed" in errors
    counts = {path.name: len(probe(path)["times"]) for path in shell.folder.glob("out/*")}
    assert counts == {"a.mp4": 6, "c.mp4": 5}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.mp4 -e gray -o b.png", "frames/{frame}.png"),
        ("a.mp4 -e gray -o ./a.mp4", "would overwrite an input"),
        ("a.mp4 a.mp4 -e gray -o b.mp4", "out/{stem}.mp4"),
        ("a.mp4 -e split(2) -o b.mp4", "-o holds one result"),
        ("a.mp4 -e to_nchw -o b.mp4", "a frame is [H, W]"),
        ("a.mp4 -e resize(0,2) -o b.npy", "a.mp4: resize: width must be at least 1"),
        ("a.mp4 -e gray --fps 5", "need -o"),
        ("a.mp4 -e gray -o b.mp4 --codec none", "no video encoder 'none'"),
    ],
)
def test_a_bad_call_changes_nothing(shell, words, message):
    assert message in shell.refusal("run", *words.split())


@pytest.mark.parametrize("output", ["b.mp4", "b.npy"])
def test_progress_on_a_terminal_and_then_ctrl_c(shell, output):
    ffmpeg("-stream_loop", 999, "-i", "a.mp4", "-c", "copy", "long.mp4")
    before = shell.contents()
    ours, theirs = pty.openpty()
    command = [shell.program, "run", "long.mp4", "-e", "gray", "-o", output, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        os.set_blocking(ours, False)
        shown = b""
        # Reading the results slowly makes the run as long as need be.
        while b"left" not in shown and process.stdout.read(4096):
            time.sleep(0.02)
            with contextlib.suppress(BlockingIOError):
                shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    os.close(ours)
    assert re.search(rb"\[[#.]{20}\] \d+/6000 frames, [\d.]+/s, \d+:\d\d left", shown)
    assert shell.contents() == before


@pytest.mark.slow
def test_faces_in_a_real_clip(shell, data, opencl_device):
    source = data / "video" / "one-by-one-person-30s.mp4"
    chain = f"detect('{data}/models/face_detection_yunet_2023mar.onnx', layout=yunet)"
    lines = shell.json("run", source, "-e", chain, "-o", "b.mp4", "--device", opencl_device)
    times = probe(source)["times"]
    assert_allclose(probe(shell.folder / "b.mp4")["times"], times, atol=1e-4)
    assert len(lines) == len(times)
    assert 0 < sum(bool(line["detections"]) for line in lines) < len(lines)


@pytest.mark.slow
def test_memory_is_flat(shell, device):
    def peak_megabytes(frames):
        ffmpeg("-stream_loop", -1, "-i", "a.mp4", "-frames", frames, "-c", "copy", "long.mp4")
        command = [shell.program, "run", "long.mp4", "-e", "swap_rb", "-o", "b.mp4"]
        _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, shell.program, command), 0)
        assert status == 0
        return usage.ru_maxrss / 1024

    peak_megabytes(6)  # Compiles.
    assert peak_megabytes(10000) < peak_megabytes(1000) + 8
