"""Checks kernels against the GC2000's limits with clang, and none of the compiler's own checks."""

import functools
import math
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import pixweld as pw

# For a 32-bit device. As in the estimate, a loop stays rolled unless its pragma says otherwise.
_CLANG = "clang -x cl -cl-std=CL1.1 -target spir -fno-unroll-loops -S -emit-llvm -o - -"
_FORBIDDEN = re.compile(
    r"\b(i64|double|atomicrmw|cmpxchg)\b|@\w*(atom_|atomic_|popcount|printf|work_group_|sub_group)"
)
# Swizzles and renamings, which a GPU with vector registers does within other instructions.
_FREE = re.compile(r"= (phi|bitcast|insertelement|extractelement|shufflevector|freeze) |lifetime")
# Metadata, lanes' numbers, a profiler's unused counts, and the sizes of private objects.
_CLANGS_OWN = r"(?m)^(target|!|declare).*|, i64 \d+$|zext i1 .*|@llvm.(lifetime|mem).*"
_ELEMENT_BYTES = {"i8": 1, "i16": 2, "i32": 4, "float": 4}


@functools.cache
def built(source: str, level: str = "-O2") -> str:
    """The kernel as clang's IR."""
    if shutil.which("clang") is None:
        assert os.environ.get("CI") != "true", "CI must have clang"
        pytest.skip("clang is not installed")
    command = [*_CLANG.split(), level]
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return run.stdout


def kernel_of(code: str) -> tuple[str, list[str]]:
    """The kernel's arguments, and its instructions."""
    found = re.search(r"^define .*spir_kernel void @\w+\((.*)\n((?:.*\n)*?)}", code, re.MULTILINE)
    assert found is not None
    return found[1], [line for line in found[2].splitlines() if line.startswith("  ")]


def instructions(code: str) -> int:
    """A vector of more than four lanes takes an instruction for every four."""
    counted = [line for line in kernel_of(code)[1] if not _FREE.search(line)]
    lanes = [max(map(int, re.findall(r"<(\d+) x ", line)), default=1) for line in counted]
    return sum(math.ceil(count / 4) for count in lanes)


def local_bytes(code: str) -> int:
    total = 0
    for array in re.findall(r"^@.* addrspace\(3\) global (.*) undef", code, re.MULTILINE):
        *sizes, element = re.findall(r"\d+(?= x)|i\d+|float", array)
        total += math.prod(map(int, sizes)) * _ELEMENT_BYTES[element]
    return total


def assert_within_limits(plan: pw.Explanation, most_instructions: int | None = 512) -> None:
    for kernel in plan.kernels:
        name = f"{kernel.name} ({kernel.schedule})"
        code = built(kernel.source)
        # Unoptimised, since the optimiser copies pairs of floats as 64-bit integers.
        assert _FORBIDDEN.search(re.sub(_CLANGS_OWN, "", built(kernel.source, "-O0"))) is None, name
        assert local_bytes(code) <= 1024, name
        assert len(re.findall(r"%\d+", kernel_of(code)[0])) <= 32, name
        assert max(kernel.work_items) <= 65536, name
        assert math.prod(kernel.group_size) <= 256, name
        if most_instructions is not None:
            assert instructions(code) <= kernel.instructions <= most_instructions, name


def random_image(*shape: int, dtype: Any = np.uint8) -> Any:
    random = np.random.default_rng(sum(shape))
    if np.dtype(dtype).kind == "f":
        return np.exp2(random.uniform(-8, 4, shape)).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


_WEIGHTS = np.random.default_rng(7).uniform(-0.1, 0.15, (9, 9))

# What must run wholly as kernels, for colour images of bytes.
ON_DEVICE: dict[str, Callable[[Any], Any]] = {
    "gray": pw.gray,
    "resize": lambda x: pw.resize(x, width=44, height=27),
    "gaussian": lambda x: pw.gaussian_blur(x, size=5),
    "edges": pw.edges,
    "filter2d": lambda x: pw.filter2d(x, [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
    "filter2d_9x9": lambda x: pw.filter2d(x, _WEIGHTS.tolist()),
    "histogram": pw.histogram,
}

# Operators with integer results that compute in floats on the way.
THROUGH_FLOATS: dict[str, Callable[[Any], Any]] = {
    "unsharp": lambda x: pw.unsharp(x, size=3, amount=0.3),
    "add_weighted": lambda x: pw.add_weighted(x, pw.flip(x, "vertical"), 0.7, 0.3),
    "divide": lambda x: pw.cast(pw.cast(x, "float32") * 0.7 / 1.4, "uint8"),
    "area": lambda x: pw.resize(x, width=23, height=13, method="area"),
    "equalize": lambda x: pw.equalize(pw.gray(x)),
    "clahe": lambda x: pw.clahe(pw.gray(x), tiles_x=3, tiles_y=2),
    "clarify": lambda x: pw.clarify(x, radius=2, amount=0.7),
    "to_hsv": pw.to_hsv,
    "from_hsv": pw.from_hsv,
}

# These may use the host.
OTHERS: dict[str, Callable[[Any], Any]] = {
    "antialiased": lambda x: pw.resize(x, width=20, height=11, antialias=True),
    "cubic": lambda x: pw.resize(x, width=70, height=50, method="cubic"),
    "letterbox": lambda x: pw.to_nchw(
        pw.normalize(pw.letterbox(x, width=64, height=64), 0.5, 0.25)
    ),
    "box": lambda x: pw.box_blur(x, 21),
    "gaussian_31": lambda x: pw.gaussian_blur(x, size=31),
    "median_3": lambda x: pw.median_blur(x, 3),
    "median_5": lambda x: pw.median_blur(x, 5),
    "bilateral": lambda x: pw.bilateral_filter(x, 5, 30, 3),
    "dilate": lambda x: pw.dilate(x, 7, "ellipse"),
    "pyramid": lambda x: pw.pyr_up(pw.pyr_down(x)),
    "demosaic": lambda x: pw.demosaic(pw.gray(x)),
    "yuv": lambda x: pw.from_nv12(*pw.to_nv12(x)),
    "harris": pw.harris,
    "canny": lambda x: pw.canny(pw.gray(x), 50, 150),
    "integral": pw.integral,
    "mean_std": pw.mean_std,
    "min_max": pw.min_max,
    "warp_affine": lambda x: pw.warp_affine(
        x, np.float32([[0.9, 0.2, 1], [-0.2, 0.9, 3]]), width=40, height=30
    ),
    "warp_perspective": lambda x: pw.warp_perspective(
        x, np.float32(np.eye(3) + 0.001), width=40, height=30
    ),
    "crop_resize": lambda x: pw.crop_resize(x, np.float32([[1, 2, 30, 20]]), width=16, height=16),
    "softmax": lambda x: pw.softmax(pw.reshape(pw.cast(x, "float32"), (6, -1)) / 50),
    "top_k": lambda x: pw.top_k(pw.reshape(x, (6, -1)), 5),
    "good_features": lambda x: pw.good_features(pw.gray(x), 20),
    "hog": lambda x: pw.hog(x, window_width=16, window_height=16),
    "surf": lambda x: pw.surf(pw.gray(x), max_keypoints=20),
}
