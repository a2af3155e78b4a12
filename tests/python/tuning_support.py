"""Tuning tables for tests."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper
from onnx_graphs import make_model, noise

import pixweld as pw

# Far more than any test needs. Tests stop by the count of candidates, never by the clock.
AMPLE = 3600


def tune(subject: Any, *inputs: Any, candidates: int, **options: Any) -> pw.TuneReport:
    """Tunes until so many candidates have been tried, or none is left."""
    report: pw.TuneReport = subject.tune(
        *inputs, seconds=AMPLE, progress=lambda state: state.candidates < candidates, **options
    )
    return report


def this_device(device: str, schedules: str) -> dict[str, Any]:
    """What a table calls the device."""
    name = pw.compile(pw.negative, device=device).device
    info = next(each for each in pw.devices() if each.name == name)
    return {
        "name": name,
        "driver": f"{info.platform} {info.driver}",
        "compute_units": info.compute_units,
        "schedules": schedules,
    }


def entry(implementation: str, **parameters: int) -> dict[str, Any]:
    return {"implementation": implementation, "parameters": parameters, "relative_time": 0.5}


def write_table(path: Path, device: dict[str, Any], problems: dict[str, Any]) -> Path:
    devices = [{**device, "problems": problems}]
    path.write_text(
        json.dumps({"format": "pixweld tuning table", "version": 1, "devices": devices})
    )
    return path


def stored_problems(path: Path) -> dict[str, Any]:
    (device,) = json.loads(path.read_text())["devices"]
    return dict(device["problems"])


def save_network(path: Path) -> NDArray[np.float32]:
    """Writes a padded convolution, a Relu and a pointwise convolution, and gives their input."""
    x = noise(1, 8, 10, 10)
    nodes = [
        helper.make_node("Conv", ["x", "first"], ["a"], pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Conv", ["b", "second"], ["y"]),
    ]
    weights = {"first": noise(32, 8, 3, 3), "second": noise(16, 32, 1, 1)}
    path.write_bytes(make_model(nodes, {"x": x}, weights).SerializeToString())
    return x
