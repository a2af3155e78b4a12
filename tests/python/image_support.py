"""Random images, and OpenCV's and Pillow's answers in the shapes that pixweld gives."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import pixweld as pw

Array = NDArray[Any]

DTYPES = ("uint8", "uint16", "int16", "float16", "float32")
CHANNEL_AXES = ((), (1,), (2,), (3,), (4,))


def random_image(shape: tuple[int, ...], dtype: str = "uint8") -> Array:
    """Noise over the type's whole range, which is the hardest input for rounding."""
    generator = np.random.default_rng(shape)
    if np.dtype(dtype).kind == "f":
        return generator.random(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype=dtype, endpoint=True)


def widened(image: Array) -> Array:
    """Neither reference computes in float16."""
    return image.astype("float32") if image.dtype == "float16" else image


def opencv_resize(image: Array, width: int, height: int, method: str = "linear") -> Array:
    flag = getattr(cv2, f"INTER_{method.upper()}")
    result = cv2.resize(widened(image), (width, height), interpolation=flag)
    return result.reshape(height, width, *image.shape[2:])


def pillow_resize(image: Array, width: int, height: int, method: str = "linear") -> Array:
    """Each channel by itself, since Pillow has few types with more than one."""
    if image.ndim == 3:
        planes = [pillow_resize(plane, width, height, method) for plane in image.transpose(2, 0, 1)]
        return np.stack(planes, axis=-1)
    if image.dtype == "int16":
        shifted = (image.astype("int32") + 2**15).astype("uint16")
        return (pillow_resize(shifted, width, height, method).astype("int32") - 2**15).astype(
            "int16"
        )
    picture = Image.fromarray(widened(image))
    return np.asarray(picture.resize((width, height), Image.Resampling[f"BI{method.upper()}"]))


def assert_matches(result: pw.Tensor, expected: Array, dtype: str, note: object = "") -> None:
    """uint8 is exact, 16-bit integers are within a level, and floats within 1e-5 of 0..1."""
    # float16 adds half of its last place.
    tolerance = {"uint8": 0, "uint16": 1, "int16": 1, "float16": 2**-12 + 1e-5, "float32": 1e-5}
    actual = result.numpy()
    assert (actual.dtype, actual.shape) == (dtype, expected.shape), note
    difference = np.abs(actual.astype("float64") - expected.astype("float64")).max()
    assert difference <= tolerance[dtype], note


# The weights of red and blue in luma.
YUV_MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def yuv_standard(matrix: str, range: str, bits: int = 8) -> tuple[Array, Array]:
    """The matrix and the offsets that give Y, U and V from RGB in 0..255."""
    red, blue = YUV_MATRICES[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    step = 2 ** (bits - 8)
    if range == "full":
        return rows * (2**bits - 1) / 255, np.array([0, 128, 128]) * step
    return rows * np.array([[219], [224], [224]]) * step / 255, np.array([16, 128, 128]) * step
