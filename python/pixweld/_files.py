"""Image files."""

import os
from typing import BinaryIO

from pixweld import _core
from pixweld._errors import InputError
from pixweld._tensor import Tensor, TensorLike, operand
from pixweld._values import Path, encode_path


def read_image(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO,
) -> Tensor:
    """A JPEG, PNG, OpenEXR or Radiance image, turned upright by its EXIF orientation.

    `source` is a path, a file's contents, or an open binary file. Grey is [H, W]. Grey with alpha,
    RGB and RGBA are [H, W, C]. A 16-bit PNG is uint16, OpenEXR is float16 or float32 as stored,
    Radiance is float32, and all else uint8.
    """
    if isinstance(source, str | os.PathLike):
        return Tensor(_core.read_image(encode_path(source)))
    contents = source.read() if hasattr(source, "read") else source
    if not isinstance(contents, bytes | bytearray | memoryview):
        raise InputError(
            f"read_image takes a path, bytes or a binary file, got {type(source).__name__}"
        )
    return Tensor(_core.decode_image(bytes(contents)))


def write_image(path: Path, image: TensorLike, *, quality: int = _core.DEFAULT_QUALITY) -> None:
    """Writes PNG, JPEG or OpenEXR, as the path's extension says. It appears whole or not at all.

    PNG takes uint8 or uint16 with 1 to 4 channels. JPEG takes uint8 with 1 or 3, and `quality`
    from 1 to 100. OpenEXR takes float16 or float32 with 1 to 4.
    """
    _core.write_image(encode_path(path), operand(image), quality)
