"""from_yuv and to_yuv, against the standards' formulas in float64."""

import cv2
import numpy as np
import pytest
from image_support import YUV_MATRICES, random_image, yuv_standard
from numpy.testing import assert_allclose, assert_array_equal

import pixweld as pw

BLOCKS = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}


def check_from_yuv(size, subsampling, bits, **coding):
    down, across = BLOCKS[subsampling]
    generator = np.random.default_rng(bits)
    yuv = generator.integers(0, 2**bits, (3, *size), "uint8" if bits == 8 else "uint16")
    y, (u, v) = yuv[0], yuv[1:, ::down, ::across]
    weights, offsets = yuv_standard(bits=bits, **coding)
    chroma = [each.repeat(down, 0).repeat(across, 1)[: size[0], : size[1]] for each in (u, v)]
    rgb = (np.dstack([np.maximum(y, offsets[0]), *chroma]) - offsets) @ np.linalg.inv(weights).T
    found = pw.from_yuv(y, u, v, subsampling=subsampling, bits=bits, **coding).numpy()
    assert_allclose(found, np.clip(rgb, 0, 255), atol=0.7)


def check_to_yuv(size, subsampling, **coding):
    down, across = BLOCKS[subsampling]
    image = random_image((*size, 3))
    weights, offsets = yuv_standard(bits=8, **coding)
    yuv = image @ weights.T + offsets
    whole = np.pad(yuv, [(0, size[0] % down), (0, size[1] % across), (0, 0)], "edge")
    means = whole.reshape(len(whole) // down, down, -1, across, 3).mean((1, 3))
    planes = pw.to_yuv(image, subsampling=subsampling, **coding)
    for found, expected in zip(planes, [yuv[..., 0], means[..., 1], means[..., 2]], strict=True):
        assert_allclose(found.numpy(), np.clip(expected, 0, 255), atol=0.7)


@pytest.mark.parametrize("matrix", YUV_MATRICES)
@pytest.mark.parametrize("range", ["limited", "full"])
@pytest.mark.parametrize("subsampling", BLOCKS)
def test_every_coding(host, subsampling, matrix, range):
    for size in (1, 1), (3, 3), (6, 9), (31, 40):
        check_to_yuv(size, subsampling, matrix=matrix, range=range)
        for bits in 8, 10, 16:
            check_from_yuv(size, subsampling, bits, matrix=matrix, range=range)


@pytest.mark.slow
def test_each_schedule_at_fixed_and_general_sizes(schedule):
    for size in (64, 96), (35, 71), (2, 3):
        check_to_yuv(size, "420", matrix="bt709", range="full")
        check_from_yuv(size, "422", 10, matrix="bt2020", range="limited")


def test_opencvs_bytes(host):
    image = random_image((6, 8, 3)).repeat(2, 0).repeat(2, 1)
    expected = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    planes = pw.to_yuv(image)
    assert_array_equal(np.concatenate([each.numpy().ravel() for each in planes]), expected.ravel())
    assert_array_equal(pw.from_yuv(*planes).numpy(), cv2.cvtColor(expected, cv2.COLOR_YUV2RGB_I420))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subsampling": "422"}, r"u must be \[4, 2\], got \[2, 2\]"),
        ({"bits": 10}, "y must be uint16, got uint8"),
        ({"bits": 7}, "bits must be from 8 to 16"),
    ],
)
def test_planes_that_do_not_fit(options, message):
    with pytest.raises(pw.InputError, match=message):
        pw.from_yuv(random_image((4, 4)), random_image((2, 2)), random_image((2, 2)), **options)
