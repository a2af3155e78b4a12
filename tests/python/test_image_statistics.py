"""Statistics, histograms, equalisation and the integral image, against OpenCV."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
from image_harness import SIZES, Case, suite
from image_support import Array, random_image
from support import assert_clean_under_oclgrind

import pixweld as pw

_RANGES = {"uint8": (0, 256), "uint16": (0, 65536), "int16": (-32768, 32768), "float32": (0, 1)}


def each_channel(function: Callable[..., Any], axis: int = 0) -> Callable[..., Any]:
    """Applies a function of one channel to all, and stacks each of its results along the axis."""

    def apply(image: Array, **options: Any) -> Any:
        if image.ndim == 2:
            return function(image, **options)
        results = [function(plane.copy(), **options) for plane in image.transpose(2, 0, 1)]
        if isinstance(results[0], tuple):
            return tuple(np.stack(parts, axis) for parts in zip(*results, strict=True))
        return np.stack(results, axis)

    return apply


def dull(image: Array) -> tuple[Array]:
    """Few values, unevenly spread, that brighten from left to right."""
    ramp = np.linspace(0.3, 0.6, image.shape[1]).reshape(-1, *[1] * (image.ndim - 2))
    peak = np.iinfo(image.dtype).max
    return (((0.1 + (image / peak) ** 3 * ramp) * peak).astype(image.dtype),)


def over_pixels(reduction: Callable[..., pw.Tensor]) -> Callable[[pw.Tensor], pw.Tensor]:
    return lambda image: reduction(image, axis=(1, 2) if image.ndim == 4 else (0, 1))


def opencv_sum(plane: Array) -> Array:
    dtype = {"u": "uint64", "i": "int64", "f": "float32"}[plane.dtype.kind]
    return np.array(cv2.sumElems(plane)[0]).astype(dtype)


def opencv_mean_std(plane: Array) -> tuple[Array, ...]:
    return tuple(np.array(value.item(), "float32") for value in cv2.meanStdDev(plane))


def opencv_min_max(plane: Array) -> tuple[Array, ...]:
    least, greatest, *locations = cv2.minMaxLoc(plane)
    values = [np.array(value).astype(plane.dtype) for value in (least, greatest)]
    return (*values, *(np.array(location, "int32") for location in locations))


def opencv_histogram(plane: Array, bins: int = 256, span: Any = None) -> Array:
    # OpenCV's histograms don't take int16.
    source = plane.astype("float32") if plane.dtype == "int16" else plane
    counts = cv2.calcHist([source], [0], None, [bins], list(span or _RANGES[plane.dtype.name]))
    return counts.ravel().astype("int32")


def opencv_integral(image: Array, dtype: str | None = None) -> Array:
    default = {"uint8": "int32", "float32": "float32"}.get(image.dtype.name, "int64")
    return cv2.integral(image, sdepth=cv2.CV_64F).astype(dtype or default)


def opencv_clahe(plane: Array, limit: float, tiles: tuple[int, int]) -> Array:
    return cv2.createCLAHE(limit, tiles).apply(plane)


def clahe(image: pw.Tensor, limit: float, tiles: tuple[int, int]) -> pw.Tensor:
    return pw.clahe(image, clip_limit=limit, tiles_x=tiles[0], tiles_y=tiles[1])


test_summaries = suite(
    Case(
        "sum",
        over_pixels(pw.sum),
        each_channel(opencv_sum),
        dtypes=["uint8", "uint16", "int16", "float32"],
    ),
    Case(
        "mean",
        over_pixels(pw.mean),
        each_channel(lambda plane: np.array(cv2.mean(plane)[0], "float32")),
    ),
    Case("mean_std", pw.mean_std, each_channel(opencv_mean_std), result="float32"),
    Case("min_max", pw.min_max, each_channel(opencv_min_max)),
    samples=1,
)

test_histograms = suite(
    Case(
        "histogram",
        pw.histogram,
        each_channel(opencv_histogram),
        options={"bins": [1, 7, 256, 1000, 65536]},
        applies=lambda dtype, bins, **_: dtype != "uint8" or bins < 65536,
    ),
    Case(
        "histogram_of_range",
        lambda image, bins, span: pw.histogram(image, bins, *span),
        each_channel(opencv_histogram),
        channels=[0, 3],
        options={"bins": [10, 256], "span": [(0.25, 0.75), (10, 180), (-3.5, 40000)]},
    ),
    Case(
        "equalize",
        pw.equalize,
        each_channel(cv2.equalizeHist, axis=-1),
        dtypes=["uint8"],
        inputs=dull,
    ),
    Case(
        "clahe",
        clahe,
        each_channel(opencv_clahe, axis=-1),
        dtypes=["uint8"],
        options={"limit": [0.0, 2.0, 40.0], "tiles": [(8, 8), (1, 1), (3, 2)]},
        inputs=dull,
    ),
    Case(
        "clahe_of_16_bits",
        clahe,
        each_channel(opencv_clahe, axis=-1),
        dtypes=["uint16"],
        channels=[0, 2],
        options={"limit": [0.0, 40.0], "tiles": [(2, 3)]},
        sizes=[(1, 1), (19, 37), (81, 160)],
        inputs=dull,
    ),
    samples=2,
)

test_integral = suite(
    Case("integral", pw.integral, opencv_integral, dtypes=list(_RANGES), sizes=[*SIZES, (40, 700)]),
    Case(
        "integral_in_other_types",
        lambda image, sums: pw.integral(image, dtype=sums),
        lambda image, sums: opencv_integral(image, sums),
        channels=[0, 3],
        options={"sums": ["int64", "float64"]},
        applies=lambda dtype, sums, **_: sums == "float64" or dtype == "uint8",
    ),
    samples=2,
)


def test_every_size_shares_the_kernels(schedule: str) -> None:
    pipeline = pw.compile(lambda image: (pw.histogram(image), pw.integral(image)))
    pipeline.explain(random_image((3, 3)))
    compiled = set()
    for size in (1, 1), (1, 530), (300, 1), (17, 33), (150, 790):
        for image in random_image(size), np.full(size, 255, "uint8"):
            counts, sums = pipeline(image)
            np.testing.assert_array_equal(counts.numpy(), opencv_histogram(image))
            np.testing.assert_array_equal(sums.numpy(), cv2.integral(image))
        compiled.add(pw.stats().kernels_compiled)
    assert len(compiled) == 1


def test_batches_in_several_groups(schedule: str) -> None:
    """The second image starts at an odd address."""

    @pw.compile
    def pipeline(colour: pw.Tensor, grey: pw.Tensor) -> tuple[pw.Tensor, ...]:
        return pw.histogram(colour), pw.integral(colour), pw.canny(grey, 200, 850)

    colour, grey = random_image((2, 23, 259, 3)), random_image((2, 21, 80, 1))
    counts, sums, edges = (result.numpy() for result in pipeline(colour, grey))
    np.testing.assert_array_equal(counts, [each_channel(opencv_histogram)(each) for each in colour])
    np.testing.assert_array_equal(sums, [cv2.integral(each) for each in colour])
    np.testing.assert_array_equal(edges[..., 0], [cv2.Canny(each, 200, 850) for each in grey])


def test_the_kernels_are_clean_under_oclgrind(tmp_path: Path) -> None:
    assert_clean_under_oclgrind([f"{__file__}::test_batches_in_several_groups"], tmp_path)


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_a_large_sum_keeps_its_partial_results(
    kind: str, opencl_device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PIXWELD_SCHEDULE", kind)
    for shape in (1080, 1920), (1 << 21,):
        pipeline = pw.compile(pw.sum, device=opencl_device)
        assert len(pipeline.explain(np.zeros(shape, "uint8")).kernels) > 1


@pytest.mark.usefixtures("host")
class TestSpecialImages:
    def test_integer_sums_are_exact_past_32_bits(self) -> None:
        image = np.full((1100, 1000), 65535, "uint16")
        image[7, 9] = 65534
        total = 65535 * image.size - 1
        assert pw.sum(image).numpy() == total
        assert pw.integral(image).numpy()[-1, -1] == total

    @pytest.mark.parametrize("dtype", ["uint16", "float32"])
    def test_a_small_deviation_survives_a_large_mean(self, dtype: str) -> None:
        image = np.full((1000, 1100), 60001, dtype)
        image[::100, ::100] += 1
        mean, deviation = pw.mean_std(image)
        assert mean.numpy() == pytest.approx(image.mean(dtype="float64"), rel=1e-7)
        assert deviation.numpy() == pytest.approx(image.std(dtype="float64"), rel=1e-4)

    def test_reductions_of_large_images(self) -> None:
        batch = random_image((2, 301, 260, 3))
        np.testing.assert_array_equal(pw.sum(batch, axis=(1, 2)).numpy(), batch.sum(axis=(1, 2)))
        found = [result.numpy() for result in pw.min_max(batch[1])]
        for actual, expected in zip(found, each_channel(opencv_min_max)(batch[1]), strict=True):
            np.testing.assert_array_equal(actual, expected)
        for level in 0.1, 0.7:
            flat = np.full((2160, 3840), level, "float32")
            assert pw.mean(flat).numpy() == pytest.approx(level, abs=1e-5)

    def test_float16_is_summed_in_more_bits(self) -> None:
        image = np.full((16, 16), 300, "float16")
        assert [value.numpy() for value in pw.mean_std(image)] == [300, 0]
        assert pw.integral(image).numpy()[-1, -1] == 76800

    def test_min_max_skips_nan(self) -> None:
        image = np.full((2, 3, 2), np.nan, "float32")
        image[..., 0] = [[np.nan, 5, -np.inf], [5, np.nan, -np.inf]]
        result = pw.min_max(image)
        np.testing.assert_array_equal(result.min.numpy(), [-np.inf, np.nan])
        np.testing.assert_array_equal(result.max.numpy(), [5, np.nan])
        assert result.min_location.numpy().tolist() == [[2, 0], [-1, -1]]
        assert result.max_location.numpy().tolist() == [[1, 0], [-1, -1]]

    def test_histogram_leaves_out_what_is_not_in_its_range(self) -> None:
        image = np.array([[np.nan, -np.inf, np.inf, -1e-30, 0, 0.5, 0.999, 1]], "float32")
        assert pw.histogram(image, bins=2).numpy().tolist() == [1, 2]

    def test_equalize_keeps_a_flat_image(self) -> None:
        assert (pw.equalize(np.full((5, 7), 93, "uint8")).numpy() == 93).all()

    @pytest.mark.parametrize(
        ("call", "message"),
        [
            (lambda image: pw.histogram(image, bins=0), "bins must be from 1 to 65536, got 0"),
            (lambda image: pw.histogram(image, low=9, high=9), "low must be below high"),
            (lambda image: pw.histogram(image, low=2.5, high=0.5), "below high, got 2.5"),
            (lambda image: pw.histogram(image, low=np.nan), "low must be finite, got nan"),
            (lambda image: pw.histogram(image, low=0.0, high=np.nan), "high must be finite"),
            (lambda image: pw.histogram(image, high=-0.5), "high must be above low, got -0.5"),
            (lambda image: pw.histogram(image, high=np.inf), "high must be finite, got inf"),
            (lambda image: pw.histogram(image, low=-np.inf), "low must be finite, got -inf"),
            (lambda image: pw.histogram(image, low=[1, 2]), "low must be one number"),
            (lambda image: pw.histogram(np.dstack([image] * 5)), "1 to 4 channels"),
            (lambda image: pw.equalize(image.astype("uint16")), "must be uint8, got uint16"),
            (lambda image: pw.clahe(image.astype("float32")), "must be uint8 or uint16"),
            (lambda image: pw.clahe(image, tiles_x=0), "tiles_x must be at least 1"),
            (lambda image: pw.clahe(image, tiles_x=2**20, tiles_y=2**20), "elements"),
            (lambda image: pw.integral(image, dtype="uint8"), "int32, int64, float32 or float64"),
            (lambda image: pw.mean_std(image[:0]), "the image is empty"),
        ],
    )
    def test_bad_arguments(self, call: Callable[[Array], Any], message: str) -> None:
        with pytest.raises(pw.InputError, match=message):
            call(random_image((4, 6)))
