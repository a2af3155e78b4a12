"""The rows for image operators and image pipelines."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, npp, opencv
from bench.harness import Row, Work
from bench.opencv import Calls

Size = tuple[int, int]
FULL_SIZE = 3840, 2160
TENTH_SIZE = 1248, 666

# Relative 2-norms. One level in every pixel of a mid-grey image comes to 1 / 128.
_ONE_LEVEL = 1 / 128
# UMat and NPP round, sample and treat borders in their own ways, which derivatives magnify.
_SAME_PICTURE, _SAME_EDGES = 0.05, 0.4

_KERNEL = np.random.default_rng(0).dirichlet(np.ones(49)).reshape(7, 7).astype(np.float32)
_TURN = np.array([[0.985, 0.174], [-0.174, 0.985]])
_SQUARE = np.ones((5, 5), np.uint8)
_MIDTONES = np.rint(255 * (1 - np.linspace(-1, 1, 256) ** 2)).astype(np.uint8)
_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_NETWORK_SIDE = 640


@functools.cache
def _photograph(size: Size) -> NDArray[np.uint8]:
    """Overlapping discs of all sizes, which have a photograph's edges, with texture and grain."""
    import cv2

    width, height = size
    generator = np.random.default_rng(0)
    image = np.full((height, width, 3), 120, np.uint8)
    radii = np.sort(np.minimum(12 * (1 + generator.pareto(1.2, width * height // 2000)), 500))
    for radius in radii[::-1]:
        centre = generator.integers(size).tolist()
        colour = (generator.uniform(40, 215) + generator.normal(0, 20, 3)).tolist()
        cv2.circle(image, centre, int(radius), colour, cv2.FILLED, cv2.LINE_AA)
    textured = cv2.GaussianBlur(image, (3, 3), 0).astype(np.float32)
    for scale, strength in (64, 12), (8, 5), (1, 2):
        noise = generator.standard_normal((height // scale + 1, width // scale + 1), np.float32)
        textured += strength * cv2.resize(noise, size)[..., None]
    return np.asarray(textured.round().clip(0, 255), np.uint8)


def picture(form: str, size: Size) -> NDArray[Any]:
    """`form` is RGB, grey or NV12."""
    import cv2

    rgb = _photograph(size)
    if form == "RGB":
        return rgb
    if form == "grey":
        return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    frame = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420))
    frame[size[1] :] = frame[size[1] :].reshape(2, -1).T.reshape(-1, size[0]).copy()
    return frame


def _row(
    name: str,
    work: str,
    form: str,
    ours: Callable[[pw.Tensor], pw.Tensor],
    theirs: opencv.Steps,
    npp_steps: npp.Steps | None = None,
    *,
    size: Size,
    group: str,
    tolerance: float = 0,
    likeness: float = _SAME_PICTURE,
    umat_on_cpus: bool = True,
) -> Row:
    data = functools.partial(picture, form, size)
    prepare = Work(lambda: ours, data, jobs.queued_on_device)
    if not opencv.is_reference_version():
        tolerance = max(tolerance, _ONE_LEVEL)
    umat = opencv.on_umat(theirs, data, likeness)
    if not umat_on_cpus:
        umat = dataclasses.replace(umat, timed_on=("gpu",))
    peers = [opencv.on_cpu(theirs, data), umat]
    if npp_steps:
        peers.append(npp.peer(npp_steps, data, likeness))
    return Row(name, f"{size[0]}x{size[1]} {form}: {work}", prepare, peers, tolerance, group)


def _gray(cv: Calls, image: Any) -> Any:
    return cv("cvtColor", image, cv.cv2.COLOR_RGB2GRAY)


def _from_nv12(cv: Calls, frame: Any) -> Any:
    return cv("cvtColor", frame, cv.cv2.COLOR_YUV2RGB_NV12)


def _edges(cv: Calls, image: Any) -> Any:
    smooth = cv("GaussianBlur", _gray(cv, image), (5, 5), 0)
    across = cv("Sobel x", smooth, cv.cv2.CV_32F, 1, 0)
    down = cv("Sobel y", smooth, cv.cv2.CV_32F, 0, 1)
    return cv("convertScaleAbs", cv("magnitude", across, down, into="magnitude"))


def _unsharp(cv: Calls, image: Any) -> Any:
    return cv("addWeighted", image, 1.5, cv("GaussianBlur", image, (7, 7), 0), -0.5, 0)


def _clarify(cv: Calls, image: Any, radius: int) -> Any:
    """In 8 and 16 bits, which is faster than floats and still within a level."""
    weights = cv("cvtColor weights", cv("LUT", _gray(cv, image), _MIDTONES), cv.cv2.COLOR_GRAY2RGB)
    mean = cv("blur", image, (2 * radius + 1,) * 2)
    detail = cv("subtract", image, mean, dtype=cv.cv2.CV_16S)
    change = cv("multiply", detail, weights, scale=0.5 / 255, dtype=cv.cv2.CV_16S)
    return cv("add", image, change, dtype=cv.cv2.CV_8U)


def _clarify_row(name: str, radius: int, size: Size, group: str) -> Row:
    return _row(
        name,
        f"clarify with radius {radius}",
        "RGB",
        functools.partial(pw.clarify, radius=radius),
        functools.partial(_clarify, radius=radius),
        size=size,
        group=group,
        tolerance=_ONE_LEVEL,
        # From there on, UMat's box filter overruns PoCL's stack, which ends the process.
        umat_on_cpus=radius < 50,
    )


def _network_input(frame: pw.Tensor) -> pw.Tensor:
    boxed = pw.letterbox(pw.from_nv12(frame), width=_NETWORK_SIDE, height=_NETWORK_SIDE)
    return pw.to_nchw(pw.normalize(boxed, mean=_MEAN, std=_STD))


def _opencv_network_input(cv: Calls, frame: Any, size: Size) -> Any:
    height = round(size[1] * _NETWORK_SIDE / size[0])
    top = (_NETWORK_SIDE - height) // 2
    small = cv("resize", _from_nv12(cv, frame), (_NETWORK_SIDE, height))
    margins = top, _NETWORK_SIDE - height - top, 0, 0
    boxed = cv("copyMakeBorder", small, *margins, cv.cv2.BORDER_CONSTANT, value=(114,) * 3)
    planes = []
    for channel, (mean, std) in enumerate(zip(_MEAN, _STD, strict=True)):
        plane = cv("extractChannel", boxed, channel)
        scaled = plane, 1 / std, plane, 0, -mean / std
        planes.append(cv(f"addWeighted {channel}", *scaled, dtype=cv.cv2.CV_32F))
    return [planes]


def _resize(name: str, method: str, size: Size, result: Size, group: str) -> Row:
    width, height = result
    flag = f"INTER_{method.upper()}"
    return _row(
        name,
        f"{method} resize to {width}x{height}",
        "RGB",
        lambda image: pw.resize(image, width=width, height=height, method=method),  # type: ignore[arg-type]
        lambda cv, image: cv("resize", image, result, interpolation=getattr(cv.cv2, flag)),
        functools.partial(npp.resize, width=width, height=height) if method == "linear" else None,
        size=size,
        group=group,
        tolerance=_ONE_LEVEL,
        likeness=2 * _SAME_PICTURE,
    )


def _operators(size: Size) -> list[Row]:
    row = functools.partial(_row, size=size, group="operators")
    third = size[0] // 3, size[1] // 3
    centre = np.divide(size, 2)
    matrix = np.column_stack([_TURN, centre - _TURN @ centre]).astype(np.float32)
    return [
        row("gray", "gray", "RGB", pw.gray, _gray, npp.gray),
        row("from_nv12", "to RGB", "NV12", pw.from_nv12, _from_nv12),
        _resize("resize-linear", "linear", size, third, "operators"),
        _resize("resize-area", "area", size, third, "operators"),
        row(
            "warp_affine",
            "a turn by ten degrees about the centre",
            "RGB",
            lambda image: pw.warp_affine(image, matrix, width=size[0], height=size[1]),
            lambda cv, image: cv("warpAffine", image, matrix, size),
            tolerance=_ONE_LEVEL,
        ),
        row(
            "pyr_down",
            "pyr_down",
            "RGB",
            pw.pyr_down,
            lambda cv, image: cv("pyrDown", image),
        ),
        row(
            "filter2d",
            "7x7 filter2d",
            "grey",
            lambda image: pw.filter2d(image, _KERNEL),
            lambda cv, image: cv("filter2D", image, -1, _KERNEL),
            tolerance=_ONE_LEVEL,
        ),
        row(
            "gaussian_blur",
            "5x5 Gaussian",
            "RGB",
            lambda image: pw.gaussian_blur(image, 5),
            lambda cv, image: cv("GaussianBlur", image, (5, 5), 0),
            npp.gaussian,
        ),
        row(
            "box_blur",
            "15x15 mean",
            "grey",
            lambda image: pw.box_blur(image, 15),
            lambda cv, image: cv("blur", image, (15, 15)),
            tolerance=_ONE_LEVEL,
        ),
        row(
            "median_blur",
            "3x3 median",
            "grey",
            lambda image: pw.median_blur(image, 3),
            lambda cv, image: cv("medianBlur", image, 3),
        ),
        row(
            "sobel",
            "3x3 Sobel across, to int16",
            "grey",
            lambda image: pw.sobel(image, dx=1, dtype="int16"),
            lambda cv, image: cv("Sobel", image, cv.cv2.CV_16S, 1, 0),
        ),
        row(
            "dilate",
            "5x5 dilation",
            "grey",
            lambda image: pw.dilate(image, 5),
            lambda cv, image: cv("dilate", image, _SQUARE),
        ),
        row(
            "canny",
            "Canny, with thresholds 50 and 150",
            "grey",
            lambda image: pw.canny(image, 50, 150),
            lambda cv, image: cv("Canny", image, 50, 150, into="edges"),
            likeness=_SAME_EDGES,
        ),
        row(
            "histogram",
            "256 bins",
            "grey",
            pw.histogram,
            lambda cv, image: cv("calcHist", [image], [0], None, [256], [0, 256], into="hist"),
        ),
        row(
            "integral",
            "integral image, in int32",
            "grey",
            pw.integral,
            lambda cv, image: cv("integral", image, into="sum", sdepth=cv.cv2.CV_32S),
        ),
    ]


def _pipelines(size: Size) -> list[Row]:
    row = functools.partial(_row, size=size, group="pipelines")
    return [
        row(
            "edges",
            "edges",
            "RGB",
            pw.edges,
            _edges,
            npp.edges,
            likeness=_SAME_EDGES,
        ),
        row("unsharp", "unsharp", "RGB", pw.unsharp, _unsharp),
        _clarify_row("clarify", 15, size, "pipelines"),
        row(
            "harris",
            "Harris's response, over 3x3 blocks",
            "grey",
            lambda image: pw.harris(image, block_size=3),
            lambda cv, image: cv("cornerHarris", image, 3, 3, 0.04),
            tolerance=1e-5,
        ),
        row(
            "nv12-to-network",
            f"from_nv12, letterbox to {_NETWORK_SIDE}x{_NETWORK_SIDE}, normalize and to_nchw",
            "NV12",
            _network_input,
            functools.partial(_opencv_network_input, size=size),
            tolerance=1e-5,
        ),
    ]


def image_rows(size: Size) -> list[Row]:
    odd = size[0] * 5 // 12, size[1] * 5 // 12
    return [
        *_operators(size),
        *_pipelines(size),
        _resize("resize-2.4", "linear", size, odd, ""),
        *(_clarify_row(f"clarify-{radius}", radius, size, "") for radius in (50, 100, 300)),
    ]


# So little work that it shows the least a call costs, from Python, for pixweld and each peer.
# Adding 0 makes it another graph than the gray row's, so that each has a plan for its own size.
CALL_ROW = _row(
    "call",
    "gray",
    "RGB",
    lambda image: pw.gray(image) + 0,
    _gray,
    npp.gray,
    size=(64, 64),
    group="",
)
