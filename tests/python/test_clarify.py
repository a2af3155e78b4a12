"""clarify against its definition in float64, and the large box sums behind it and box_blur."""

import numpy as np
import pytest
from image_harness import BORDERS, Case, suite
from image_support import Array, random_image
from support import assert_clean_under_oclgrind

import pixweld as pw

ONE_LEVEL = {"uint8": 1, "uint16": 1, "int16": 1}
PADDINGS = {"reflect101": "reflect", "reflect": "symmetric", "replicate": "edge"}


def box_mean(image: Array, width: int, height: int, border: str = "reflect101") -> Array:
    """In float64, from a table of sums."""
    margins = [(side // 2, (side - 1) // 2) for side in (height, width)] + [(0, 0)]
    sums = np.pad(image.astype("float64"), margins[: image.ndim], PADDINGS.get(border, border))
    for side in height, width:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(0)])
        sums = (sums[side:] - sums[:-side]).swapaxes(0, 1)
    return sums / (width * height)


def like(image: Array, values: Array) -> Array:
    if image.dtype.kind != "f":
        values = values.round().clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return values.astype(image.dtype)


def clarify(image: Array, radius: int = 15, amount: float = 0.5) -> Array:
    x = np.atleast_3d(image).astype("float64")
    colours = 3 if x.shape[2] >= 3 else 1
    # The weights and the rounding are those of `gray`.
    grey = x[..., :3] @ (np.array([9798, 19235, 3735]) / 2**15) if colours == 3 else x[..., 0]
    if image.dtype.kind == "f":
        grey = x[..., :3] @ [0.299, 0.587, 0.114] if colours == 3 else grey
    else:
        grey = np.floor(grey + 0.5) / np.iinfo(image.dtype).max
    weight = np.maximum(1 - (2 * grey - 1) ** 2, 0)[..., None]
    result = x + amount * weight * (x - box_mean(x, 2 * radius + 1, 2 * radius + 1))
    result[..., colours:] = x[..., colours:]
    return like(image, result).reshape(image.shape)


test_definitions = suite(
    Case(
        "clarify",
        pw.clarify,
        clarify,
        options={"radius": [2, 15, 70], "amount": [1.3]},
        tolerance={**ONE_LEVEL, "float16": 2**-10},
    ),
    Case(
        "large_boxes",
        lambda image, window, border: pw.box_blur(
            image, width=window[0], height=window[1], border=border
        ),
        lambda image, window, border: like(image, box_mean(image, *window, border)),
        dtypes=["uint8", "int16", "float32"],
        channels=[0, 3, 5],
        borders=BORDERS,
        options={"window": [(17, 18), (140, 5), (3, 61), (36, 270)]},
        tolerance={"int16": 1},
    ),
    samples=2,
)


@pytest.mark.parametrize("radius", [15, 70])
def test_every_schedule_gives_the_hosts_bytes(schedule, radius):
    image = random_image((45, 1100, 3))
    pipeline = pw.compile(lambda x, amount: pw.clarify(x, radius, amount))
    planned = pipeline.explain(image, 0.5)
    assert (len(planned.kernels), planned.optimizations["sliding_windows"]) == (1, 1)
    on_host = pw.compile(lambda x, amount: pw.clarify(x, radius, amount), device="host")
    compiled = set()
    for amount in 0.5, -0.8, 3.7:
        result = pipeline(image, amount).numpy()
        compiled.add(pw.stats().kernels_compiled)
        np.testing.assert_array_equal(result, on_host(image, amount).numpy())
        assert np.abs(result.astype(int) - clarify(image, radius, amount)).max() <= 1
    assert len(compiled) == 1


def test_windows_that_cannot_slide_are_separated(host):
    image = random_image((40, 50, 3))
    pipeline = pw.compile(pw.clarify, disable=["sliding_windows"])
    assert len(pipeline.explain(image).kernels) == 2
    np.testing.assert_array_equal(pipeline(image).numpy(), pw.clarify(image).numpy())


@pytest.mark.parametrize(
    "chain",
    [
        lambda x: pw.clarify(x)[3:40, 20:25],
        lambda x: pw.clarify(x)[::2, ::-1],
        lambda x: pw.clarify(x[::-1, 2:]),
        lambda x: pw.to_nchw(pw.normalize(pw.clarify(x), mean=100, std=50)),
        lambda x: pw.transpose(pw.box_blur(x, width=21, height=6), (1, 0, 2)),
        lambda x: pw.gray(pw.clarify(pw.swap_rb(x))),
        lambda x: pw.gaussian_blur(pw.clarify(pw.gaussian_blur(x, 3)), 3),
        lambda x: pw.resize(pw.clarify(x), width=9, height=7),
        lambda x: pw.box_blur(x, 17) - pw.box_blur(x, 33),
    ],
)
def test_windows_slide_among_other_operators(host, chain):
    image = random_image((50, 60, 3))
    fused = pw.compile(chain)
    assert fused.explain(image).optimizations["sliding_windows"] >= 1
    plain = pw.compile(chain, disable=["sliding_windows", "inline_maps"])
    np.testing.assert_array_equal(fused(image).numpy(), plain(image).numpy())


def test_the_largest_radius_on_white_overflows_nothing(host):
    for dtype in "uint8", "uint16":
        white = np.full((3, 5), np.iinfo(dtype).max, dtype)
        np.testing.assert_array_equal(pw.box_blur(white, 2047).numpy(), white)
        np.testing.assert_array_equal(pw.clarify(white // 2, 1023, 4.0).numpy(), white // 2)


def test_a_nan_spoils_only_the_windows_that_hold_it(host):
    image = np.full((200, 200), 0.5, "float32")
    image[70, 90] = np.nan
    spoiled = np.zeros(image.shape, bool)
    spoiled[40:101, 60:121] = True
    np.testing.assert_array_equal(np.isnan(pw.clarify(image, 30).numpy()), spoiled)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4, 3), {"radius": 0}, "clarify: radius must be from 1 to 1023, got 0"),
        ((4, 4, 3), {"radius": 1024}, "clarify: radius must be from 1 to 1023"),
        ((4, 4, 3), {"amount": [1, 2]}, "clarify: amount must have one value"),
        ((4, 4, 5), {}, "clarify: .*channels"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.clarify(random_image(shape), **options)


@pytest.mark.slow
def test_sliding_tiles_stay_in_bounds_and_have_no_races(tmp_path):
    test = f"{__file__}::test_every_schedule_gives_the_hosts_bytes"
    assert_clean_under_oclgrind([f"{test}[gpu-70]"], tmp_path)
