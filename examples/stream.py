"""Sharpens the frames of a pan across a photograph: one at a time, streamed, and as a live source.

Usage: stream.py PHOTO
"""

import sys
import time
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

import pixweld as pw

FRAMES = 60


def pan(photo: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """Stands for a camera or a decoder."""
    for number in range(FRAMES):
        yield np.roll(photo, 8 * number, axis=1)


def watch(title: str, results: Iterable[pw.Tensor], pause: float = 0) -> None:
    """Stands for a display or an encoder."""
    start, count, total = time.perf_counter(), 0, 0
    for result in results:
        pixels = result.numpy(copy=False)  # A read-only view of the result's own memory.
        count, total = count + 1, total + int(pixels[:, 0].sum())
        time.sleep(pause)
    rate = count / (time.perf_counter() - start)
    print(f"{title}: {count} frames, checksum {total}, {rate:.0f} a second")


def main(path: str) -> None:
    photo = pw.read_image(path).numpy()
    sharpen = pw.compile(pw.unsharp)
    sharpen(photo).wait()  # The first call compiles.

    watch("one at a time", (sharpen(frame) for frame in pan(photo)))
    watch("streamed", pw.Stream(sharpen).map(pan(photo)))

    live = pw.Stream(sharpen, drop="oldest")
    watch("live, on a slow display", live.map(pan(photo)), pause=0.05)
    print(f"{live.dropped} were dropped, and the last one shown was number {live.index}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
