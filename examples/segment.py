"""Separates a person from the background, and blurs the background.

Usage: python segment.py MODEL.onnx PHOTO OUTPUT

The model is SINet: SINet/SINet_Softmax.onnx in github.com/anilsathyan7/Portrait-Segmentation. It
takes [1, 3, 320, 320] BGR, and gives [1, 2, 320, 320] probabilities, the person's second. For
another model, change the preparation and PERSON.
"""

import sys

import pixweld as pw

if len(sys.argv) != 4:
    sys.exit(__doc__)

SIDE = 320
PERSON = 1
MEAN = (102.890434, 111.25247, 126.91212)
STD = tuple(255 * deviation for deviation in (62.93292, 62.82138, 66.355705))

model = pw.Model(sys.argv[1])


@pw.compile
def portrait(photo: pw.Tensor) -> tuple[pw.Tensor, pw.Tensor]:
    x = pw.swap_rb(pw.resize(photo, width=SIDE, height=SIDE))
    chances = model(pw.to_nchw(pw.normalize(x, mean=MEAN, std=STD)))[0, PERSON]
    mask = pw.resize(chances, width=photo.shape[1], height=photo.shape[0])[..., None]
    blended = mask * photo + (1 - mask) * pw.gaussian_blur(photo, size=21)
    return pw.cast(blended, "uint8"), pw.mean(chances > 0.5)


photo = pw.to_rgb(pw.to_u8(pw.read_image(sys.argv[2])))
result, share = portrait(photo)
pw.write_image(sys.argv[3], result)
print(f"the person covers {share.numpy():.0%} of the photograph")
