"""Helpers that several test files share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import pixweld as pw

needs_surf = pytest.mark.skipif(not hasattr(pw, "surf"), reason="this build leaves SURF out")


def assert_same(tensor: pw.Tensor, expected: Any) -> None:
    """The tensor has exactly the shape, type and values of `expected`."""
    assert isinstance(tensor, pw.Tensor)
    np.testing.assert_array_equal(tensor.numpy(), np.asarray(expected), strict=True)


def relative_error(result: NDArray[Any], reference: NDArray[Any]) -> float:
    """|result - reference| / |reference|, in the 2-norm."""
    assert result.shape == reference.shape
    reference = reference.astype(np.float64)
    return float(np.linalg.norm(result - reference) / np.linalg.norm(reference))


def is_real_gpu(device: str) -> bool:
    """Whether it is a GPU, which has no room for the CPU schedules' line buffers."""
    name = pw.compile(pw.negative, device=device).device
    return "Oclgrind" not in name and any((d.name, d.type) == (name, "gpu") for d in pw.devices())


def run_python(script: str, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs a script in a new process. The time limit only turns a hang into a failure."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def assert_clean_under_oclgrind(selection: list[Any], folder: Path, **environment: str) -> None:
    """The tests that pytest's arguments select pass, with no bad access and no race."""
    if shutil.which("oclgrind") is None:
        assert os.environ.get("CI") != "true", "CI must have Oclgrind"
        pytest.skip("Oclgrind is not installed")
    log = folder / "oclgrind.log"
    # Unoptimised, since Oclgrind lacks some of the intrinsics that its optimiser makes.
    command = ["oclgrind", "--data-races", "--build-options", "-cl-opt-disable", "--log", log]
    environment |= {
        "PIXWELD_TEST_DEVICES": "oclgrind",
        "PIXWELD_TEST_SHARD": "0/1",
        "PIXWELD_CACHE_DIR": str(folder),
    }
    run = subprocess.run(
        [*command, sys.executable, "-m", "pytest", "-q", *selection],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout
    assert " passed" in run.stdout, f"every test was skipped\n{run.stdout}"
    assert log.read_text() == ""


def arrays(results: Any) -> list[NDArray[Any]]:
    """The values of one tensor, or of a tuple of them."""
    return [each.numpy() for each in (results if isinstance(results, tuple) else [results])]


def limits_file(folder: Path, encoding: str = "utf-8", **limits: Any) -> Path:
    """Writes a device's limits to device.json."""
    path = folder / "device.json"
    path.write_text(json.dumps({"version": 1} | limits, indent=1), encoding)
    return path


def use_tensor_cores(device: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """Makes it the default device. Any but a GPU runs GPU schedules, and emulates the cores."""
    monkeypatch.setenv("PIXWELD_DEVICE", device)
    if not is_real_gpu(device):
        monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
        monkeypatch.setenv("PIXWELD_MATRIX_UNITS", "emulated")


def case_of(name: str, slow: bool = False) -> Any:
    """A test's parameter that names an operator. It is skipped if the build leaves that out."""
    marks = [needs_surf] if name == "surf" else []
    return pytest.param(name, marks=[*marks, pytest.mark.slow] if slow else marks)
