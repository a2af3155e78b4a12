"""pixweld tonemap."""

import cv2
import numpy as np
import pytest
import tonemap_reference
from cli_support import Shell

import pixweld as pw

IMAGE = np.exp2(np.random.default_rng(0).normal(-2, 3, (96, 64))).astype(np.float32)


@pytest.fixture
def shell(program, tmp_path, host):
    np.save(tmp_path / "in.npy", IMAGE)
    return Shell(program, tmp_path)


def assert_shows(path, **options):
    written = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert np.abs(written - tonemap_reference.tonemap(IMAGE, **options)).max() < 1


def test_the_operators_options(shell):
    assert "host" in shell("tonemap", "in.npy", "-o", "a.png").stdout
    assert_shows(shell.folder / "a.png")
    shell("tonemap", "in.npy", "-o", "a.png", "--exposure", -1.5, "--knee-high", 7, "--bits", 16)
    assert_shows(shell.folder / "a.png", exposure=-1.5, knee_high=7, bits=16)
    shell("tonemap", "in.npy", "-o", "a.png", "--method", "reinhard", "--key", 0.3)
    assert_shows(shell.folder / "a.png", method="reinhard", key=0.3)


@pytest.mark.parametrize("count", [1, 4, 5])
def test_swapped_inputs_end_with_the_image_itself(shell, count):
    options = "--input-swapping", "--iteration-statistic", "--verify", "--frames", count
    *frames, summary = shell.json("tonemap", "in.npy", "-o", "a.png", *options)
    assert [frame["frame"] for frame in frames] == list(range(count))
    assert all([part["share"] for part in frame["devices"]] == [1] for frame in frames)
    assert (summary["frames"], summary["difference"], summary["output"]) == (count, 0, "a.png")
    assert min(summary["ms"], summary["double_buffered_ms"]) > 0
    assert_shows(shell.folder / "a.png")
    text = shell("tonemap", "in.npy", *options).stdout
    assert all(word in text for word in ("frame 0:", "100.0%", "double-buffered", "equal to"))


def test_platforms_go_by_number_or_name(shell, opencl_device):
    first = pw.devices()[0]
    for platform in 0, first.platform.upper()[:6]:
        (summary,) = shell.json("tonemap", "in.npy", "-p", platform, "-t", first.type, "--verify")
        assert (summary["device"], summary["difference"]) == (first.name, 0)
    assert f"the platforms are 0 {first.platform}" in shell.refusal("tonemap", "in.npy", "-p", 9)
    if {each.type for each in pw.devices() if each.platform == first.platform} == {"cpu"}:
        assert "has no gpu" in shell.refusal("tonemap", "in.npy", "-p", 0, "-t", "cpu+gpu")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-t", "fpga"], "--type"),
        (["-p", "nobody"], "no OpenCL platform has that number or name"),
        (["-t", "cpu", "--device", "host"], "not both"),
        (["--frames", 0], "--frames"),
        (["--method", "filmic"], "--method"),
        (["--gamma", 0], "gamma must be positive"),
        (["--key", 0.3], "--key is for --method reinhard"),
        (["--method", "duan", "--knee-low", 1], "--knee-low is for --method knee"),
        (["--method", "srgb", "--gamma", 2], "leave out --gamma"),
        (["-o", "in.npy"], "would overwrite an input"),
        (["-o", "a.exr"], "must end in .png"),
        (["-o", "a.jpg", "--bits", 16], "uint16"),
    ],
)
def test_refusals(shell, words, message):
    assert message in shell.refusal("tonemap", "in.npy", *words)


@pytest.mark.parametrize("channels", [2, 4])
def test_jpeg_leaves_alpha_out(shell, channels):
    image = np.full((8, 8, channels), 0.18, np.float32)
    image[..., -1] = 1
    np.save(shell.folder / "alpha.npy", image)
    shell("tonemap", "alpha.npy", "-o", "a.jpg")
    assert np.abs(cv2.imread(str(shell.folder / "a.jpg")).astype(int) - 85).max() <= 1


def test_an_input_that_is_not_light(shell):
    pw.write_image(shell.folder / "a.png", np.ones((2, 2), np.uint8))
    assert "a.png: tonemap: the image must hold linear light" in shell.refusal("tonemap", "a.png")
    assert "missing.exr" in shell.refusal("tonemap", "missing.exr")
