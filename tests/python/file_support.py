"""Image files in memory: written and read by Pillow, or built by hand."""

import io
import struct

import numpy as np
from image_support import random_image
from PIL import Image, ImageOps


def saved(picture: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def pillow_pixels(contents: bytes, mode: str) -> np.ndarray:
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(contents))).convert(mode))


def bmp(width, height, bits, compression, table, pixels):
    start = 54 + len(table)
    fields = (start + len(pixels), 0, start, 40, width, height, 1, bits, compression)
    colors = len(table) // 4 if bits <= 8 else 0
    return b"BM" + struct.pack("<4I2i2HI12xI4x", *fields, colors) + table + pixels


# A table of 16 colours for `bmp`.
COLORS = bytes(random_image((16, 4)))
