"""Runs libFuzzer on each parser, from a few sound files. scripts/sanitize runs it for longer.

PIXWELD_FUZZ_PROGRAM  another build of tests/fuzz/targets.cpp
PIXWELD_FUZZ_SECONDS  the time for each target, instead of a fixed number of seeded runs
"""

import io
import os
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import missing
from file_support import COLORS, bmp, saved
from image_support import random_image
from onnx_graphs import noise, one_node, parse
from PIL import Image

RUNS = 5000
PICTURE = Image.fromarray(random_image((37, 45, 4))[:5, :9])


def pictures(kind, *modes, **options):
    return [saved(PICTURE.convert(mode), kind, **options) for mode in modes]


def turned():
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "a camera", 6
    return exif


def arrays():
    for array in np.float32(1), np.zeros((2, 3), ">i2", "F"), np.ones(4, bool):
        file = io.BytesIO()
        np.save(file, array)
        yield file.getvalue()


def models():
    x = noise(1, 2, 5, 5)
    branch = """g (float[N, 4] x, bool c) => (float[N, 4] y) {
        y = If(c) <then_branch = a () => (float[N, 4] t) { t = Relu(x) },
                   else_branch = b () => (float[N, 4] e) { e = Softmax<axis = 1>(x) }> }"""
    graphs = [
        one_node("Conv", x, noise(2, 2, 3, 3), pads=[1, 1, 1, 1], strides=[2, 1]),
        one_node("MaxPool", x, kernel_shape=[2, 2], ceil_mode=1),
        one_node("Resize", x, None, np.float32([1, 1, 2, 2]), mode="linear"),
        one_node("Slice", x, [1], [4], [2], [2]),
        one_node("Reshape", x, [0, -1]),
        one_node("Einsum", x, noise(5), equation="abcd,d->abc"),
        parse(branch),
    ]
    return [graph.SerializeToString() for graph in graphs]


SEEDS = {
    "bmp": lambda: [
        *pictures("BMP", "1", "P", "RGB", "RGBA"),
        bmp(5, 2, 8, 1, COLORS, b"\2\7\0\3\1\2\3\0\0\0\0\2\1\0\4\x09\0\1"),
        bmp(2, 1, 16, 3, b"\0\xf8\0\0\xe0\7\0\0\x1f\0\0\0", b"abcd"),
    ],
    "cache": lambda: [bytes(range(40))],
    "chain": lambda: ["gray | f(5, a=[[1, 2.5], (3)], 'é |', b=x(1).onnx,)".encode()],
    "exif": lambda: [turned().tobytes()],
    "image": lambda: [
        *pictures("JPEG", "L", "CMYK", exif=turned()),
        *pictures("PNG", "P", "LA", exif=turned()),
        *pictures("TIFF", "1", "P", "RGBA", "I"),
        *pictures("TIFF", "RGB", compression="tiff_lzw"),
        *pictures("WEBP", "RGBA", exif=turned()),
    ],
    "labels": lambda: ["é\r\nb\n\n".encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")],
    "npy": arrays,
    "onnx": models,
    "pnm": lambda: [
        *pictures("PPM", "1", "RGB", "I", "F"),
        b"P1 # a\n3 1\n010",
        b"P3 1 1 1023 0 341 1023",
        b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 7\nENDHDR\n\1\2",
    ],
    "radiance": lambda: [bytes(cv2.imencode(".hdr", noise(2, size, 3) ** 2)[1]) for size in (3, 9)],
    "table": lambda: [(Path(__file__).parents[1] / "data/tuning_table_v1.json").read_bytes()],
}


@pytest.mark.parametrize("target", SEEDS)
def test_fuzzing_finds_nothing(target, program, tmp_path):
    fuzzer = Path(os.environ.get("PIXWELD_FUZZ_PROGRAM", program.parent / "tests/fuzz")).resolve()
    if not fuzzer.exists():
        missing("this build has no fuzzer; it needs the C++ tests, and clang's libFuzzer")
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / str(number)).write_bytes(seed)
    seconds = os.environ.get("PIXWELD_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={RUNS}"]
    # An image within the limit on pixels may take several gigabytes.
    limits = ["-timeout=120", "-rss_limit_mb=0", "-malloc_limit_mb=8200", "-max_len=4096"]
    run = subprocess.run(
        [fuzzer, *length, *limits, "-reload=0", corpus],
        cwd=tmp_path,
        env=os.environ
        | {"PIXWELD_FUZZ_TARGET": target, "PIXWELD_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert run.returncode == 0, f"the input is in {tmp_path}\n{run.stderr[-4000:]}"
    print(target, *re.findall(r"^Done \d+ runs.*", run.stderr, re.MULTILINE))
