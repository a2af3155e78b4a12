"""Enlarges a colour photograph of any size with a network that takes tiles of one size.

Usage: python super_resolution.py MODEL.onnx PHOTO OUTPUT

The model is ESPCN: super-resolution-10.onnx in github.com/onnx/models, under
validated/vision/super_resolution. It takes [N, 1, 224, 224] brightness in 0..1, and gives it three
times as large. Colour is enlarged by cubic interpolation.
"""

import sys

import numpy as np

import pixweld as pw

if len(sys.argv) != 4:
    sys.exit(__doc__)

TILE = 224
SCALE = 3
# Tiles overlap by more than the network sees around a pixel, so there are no seams.
MARGIN = 8
STEP = TILE - 2 * MARGIN

model = pw.Model(sys.argv[1])


@pw.compile
def enlarge_tile(brightness: pw.Tensor, box: pw.Tensor) -> pw.Tensor:
    """The box is data, so all tiles share their kernels."""
    tile = pw.crop_resize(brightness, box, width=TILE, height=TILE)
    large = model(pw.to_nchw(tile / 255))[0, 0]
    inner = slice(MARGIN * SCALE, -MARGIN * SCALE)
    return pw.cast(large[inner, inner] * 255, "uint8")


photo = pw.to_u8(pw.read_image(sys.argv[2]))
height, width = photo.shape[:2]
brightness = pw.pad(
    pw.gray(photo), top=MARGIN, left=MARGIN, bottom=TILE, right=TILE, border="replicate"
)
brightness.eval()
tiles = [
    [
        enlarge_tile(brightness, np.array([x, y, x + TILE, y + TILE], np.float32))
        for x in range(0, width, STEP)
    ]
    for y in range(0, height, STEP)
]
sharp = np.block([[tile.numpy() for tile in row] for row in tiles])

# Adding the same to R, G and B changes the brightness alone.
smooth = pw.resize(photo[..., :3], width=width * SCALE, height=height * SCALE, method="cubic")
detail = sharp[: height * SCALE, : width * SCALE] - pw.cast(pw.gray(smooth), "int16")
pw.write_image(sys.argv[3], pw.cast(smooth + detail[..., None], "uint8"))
