"""examples/crowd gets everyone across, with no one walking through another."""

import subprocess

import numpy as np
import pytest
from cli_support import cpp_example
from video_support import decoded

import pixweld as pw


def cross(program, device, monkeypatch, agents, *flags):
    example = cpp_example(program, "crowd/crowd")
    monkeypatch.setenv("PIXWELD_DEVICE", device)
    try:
        pw.SharedMemory(sharing=flags[1] if flags[:1] == ("--sharing",) else None)
    except pw.InputError as error:
        pytest.skip(str(error))
    printed = subprocess.check_output([example, "--agents", str(agents), *flags], text=True)
    lines = dict(line.split(": ") for line in printed.splitlines())
    assert lines["arrived"] == f"{agents} of {agents}"
    # A fiftieth of a body's width.
    assert float(lines["deepest overlap"].split()[0]) < 0.01
    assert float(lines["host against device"].split()[0]) < 1e-4
    return lines


@pytest.mark.parametrize("sharing", ["coarse", "fine", "atomic"])
def test_a_small_crowd(sharing, program, opencl_device, monkeypatch):
    lines = cross(program, opencl_device, monkeypatch, 301, "--sharing", sharing, "--threads", "2")
    assert lines["sharing"] == sharing


@pytest.mark.usefixtures("has_video")
def test_the_groups_change_sides_in_the_animation(program, opencl_device, monkeypatch, tmp_path):
    cross(program, opencl_device, monkeypatch, 16, "-o", tmp_path / "crowd.mp4")
    frames = decoded(tmp_path / "crowd.mp4", (960, 960, 3))

    def red_column(frame):
        return np.nonzero((frame[..., 0] > 200) & (frame[..., 1] < 150))[1].mean()

    assert red_column(frames[0]) < 240
    assert red_column(frames[-1]) > 720


@pytest.mark.slow
def test_ten_thousand(program, opencl_device, monkeypatch):
    lines = cross(program, opencl_device, monkeypatch, 10000)
    assert 0 < float(lines["steered by the host"].split()[0]) < 100
