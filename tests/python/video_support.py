"""Makes and reads videos with the ffmpeg program, as a reference that is independent of ours."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.uint8]
# Each pixel takes its block's chroma as it is, with exact rounding.
_EXACT = "-sws_flags", "neighbor+accurate_rnd+full_chroma_int"


def ffmpeg(*words: object, given: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, words)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def moving_colors(count: int = 6, height: int = 48, width: int = 64) -> Frames:
    """Smooth, colourful, and like none of its turns, mirror images or other frames."""
    t, y, x = np.meshgrid(*map(np.arange, (count, height, width)), indexing="ij")
    waves = [np.sin(x / 19 + t * 0.9), np.cos(y / 13 + t * 0.4 + 1), np.sin((x - y) / 23 - t)]
    return np.rint(128 + 100 * np.stack(waves, -1)).astype("uint8")


def make_video(path: Path, frames: Frames, options: str = "", rate: str = "10") -> Path:
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    source = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", rate, "-i", "-"
    ffmpeg(*source, *options.split(), f"file:{path}", given=frames.tobytes())
    return path


def probe(path: Path) -> dict[str, Any]:
    """The video track, with each frame's time under "times"."""
    entries = "-select_streams", "v", "-show_entries", "stream:frame=best_effort_timestamp_time"
    command = ["ffprobe", "-v", "error", "-of", "json", *entries, f"file:{path}"]
    found = json.loads(subprocess.check_output(command))
    times = [float(frame.get("best_effort_timestamp_time", "nan")) for frame in found["frames"]]
    return {**found["streams"][0], "times": times}


def decoded(path: Path, shape: tuple[int, ...], pixels: str = "rgb24") -> Frames:
    """Every frame once, upright."""
    output = "-vsync", "passthrough", "-f", "rawvideo", "-pix_fmt", pixels, "-"
    return np.frombuffer(ffmpeg("-i", f"file:{path}", *_EXACT, *output), "uint8").reshape(
        -1, *shape
    )


def difference(found: Any, expected: Any) -> NDArray[np.int64]:
    assert np.shape(found) == np.shape(expected)
    return np.abs(np.asarray(found, "int64") - expected)
