"""Turns what users pass into the few forms that the extension module takes."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixweld._errors import InputError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_ELEMENT_TYPES = (
    *(f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)),
    "float16",
    "float32",
    "float64",
    "bool",
)
DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in _ELEMENT_TYPES}
# NumPy takes microseconds to work out a type's name.
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def encode_path(path: Path) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InputError(f"expected a path, got {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InputError(f"{path!r} has a null character in it")
    return encoded


def encode_name(name: str) -> bytes:
    """A name that came from a file gets that file's bytes back, UTF-8 or not."""
    return name.encode(errors="surrogateescape")


def to_array(value: object) -> NDArray[Any]:
    """A NumPy array of a tensor's element type. It shares `value`'s memory where it can."""
    array = value if type(value) is np.ndarray else _foreign_array(value)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in DTYPE_NAMES:
        found = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise InputError(f"expected an array of bools, integers or real numbers, got {found}")
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        # Arrays that view foreign memory, such as a Pillow mask's, may hold 255 for true.
        array = np.asarray(array.view(np.uint8) != 0)
    return array


def _foreign_array(value: Any) -> NDArray[Any]:
    pillow = sys.modules.get("PIL.Image")
    try:
        if pillow is not None and isinstance(value, pillow.Image):
            return np.asarray(_in_gray_or_rgb(value))
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except InputError:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"cannot read this {type(value).__name__} as an array: {error}") from error
    is_literal = isinstance(value, list | tuple) or type(value) is float
    return array.astype(np.float32) if is_literal and array.dtype == np.float64 else array


def _in_gray_or_rgb(image: Any) -> Any:
    """Pillow gives NumPy whatever the mode stores: palette indices, inks or single bits."""
    if image.mode == "1":
        return image.convert("L")
    if image.mode in ("PA", "RGBa") or (image.mode == "P" and image.has_transparency_data):
        return image.convert("RGBA")
    if image.mode in ("P", "CMYK", "YCbCr", "HSV", "LAB", "RGBX"):
        return image.convert("RGB")
    return image
