"""Warping and resizing on a GPU, each by the ordinary kernel and by the texture sampler."""

import functools
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, opencv
from bench.harness import CheckError, Job, Row, Work
from bench.image_rows import Size, picture

# Two levels in every pixel of a mid-grey image, as a relative 2-norm.
_TWO_LEVELS = 1 / 64
_CHOICE = {
    "implementation": "sampler",
    "parameters": {"block_columns": 4, "block_rows": 2, "items": 128, "items_across": 8},
    "relative_time": 1,
}


def _by_sampler(
    operator: Callable[..., pw.Tensor], data: Callable[[], NDArray[Any]], device: pw.DeviceInfo
) -> Job:
    """Writes a tuning table that picks the sampler, whether or not it would win."""
    image = data()
    table = Path(tempfile.mkdtemp(dir=_tables().name)) / "table.json"
    pipeline = pw.compile(lambda x: operator(x, exact=False), device=device, tuning_table=table)
    problems = {
        kernel.problem: _CHOICE
        for kernel in pipeline.tune(image, seconds=0).kernels
        if kernel.problem.startswith("linear_samples")
    }
    entry = {
        "name": device.name,
        "driver": f"{device.platform} {device.driver}",
        "compute_units": device.compute_units,
        "schedules": "gpu",
        "problems": problems,
    }
    table.write_text(
        json.dumps({"format": "pixweld tuning table", "version": 1, "devices": [entry]})
    )
    if not pipeline.explain(image).optimizations.get("sampler"):
        raise CheckError(f"{device.name} cannot sample this image")
    return jobs.queued_on_device(pipeline, image)


@functools.cache
def _tables() -> tempfile.TemporaryDirectory[str]:
    """A folder that lasts until the process ends."""
    return tempfile.TemporaryDirectory()


def _both_ways(
    name: str, work: str, size: Size, ours: Callable[..., pw.Tensor], theirs: opencv.Steps
) -> list[Row]:
    data = functools.partial(picture, "grey", size)
    description = f"{size[0]}x{size[1]} grey: {work}"
    row = functools.partial(
        Row,
        peers=[opencv.on_cpu(theirs, data)],
        tolerance=_TWO_LEVELS,
        applies=lambda device: device.type == "gpu",
    )
    return [
        row(name, description, Work(lambda: lambda x: ours(x), data, jobs.queued_on_device)),
        row(
            f"{name}-sampler",
            f"{description}, by the sampler",
            functools.partial(_by_sampler, ours, data),
        ),
    ]


def sampler_rows(size: Size) -> list[Row]:
    width, height = size
    centre = np.divide(size, 2)
    turn = np.array([[0.985, 0.174], [-0.174, 0.985]])
    matrix = np.column_stack([turn, centre - turn @ centre]).astype(np.float32)
    return [
        *_both_ways(
            "turn",
            "warp_affine by ten degrees",
            size,
            functools.partial(pw.warp_affine, matrices=matrix, width=width, height=height),
            lambda cv, image: cv("warpAffine", image, matrix, size),
        ),
        *_both_ways(
            "enlarge",
            f"linear resize to {width}x{height}",
            (width // 2, height // 2),
            functools.partial(pw.resize, width=width, height=height),
            lambda cv, image: cv("resize", image, size),
        ),
    ]
