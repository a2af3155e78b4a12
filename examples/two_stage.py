"""Finds objects, cuts them out on the device, and runs a second network on however many there are.

Usage: python two_stage.py DETECTOR.onnx LAYOUT SECOND.onnx PHOTO...

The detector has one of pw.detect's layouts: YuNet, for example, is in models/face_detection_yunet
of github.com/opencv/opencv_zoo. Boxes with a face's five keypoints are aligned by the eyes, and
others are cropped. The second model takes float32 [N, 3, H, W] RGB in -1..1, as ArcFace's
embedders do; change MEAN and STD for another.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw

MEAN, STD = 127.5, 127.5
# Each batch size is compiled once. The boxes are padded to the next one, or split.
BATCH_SIZES = (1, 4, 16)
# Where an aligned face has its eyes, as fractions of the crop.
EYE_LEFT, EYE_TOP, EYE_DISTANCE = 0.34, 0.46, 0.32


def eye_matrices(keypoints: pw.Tensor, width: int, height: int) -> pw.Tensor:
    """For each face, the turn, scale and shift that take a crop's pixels to the frame's."""
    x, y = keypoints[:, 0, 0], keypoints[:, 0, 1]
    cos = (keypoints[:, 1, 0] - x) / (EYE_DISTANCE * width)
    sin = (keypoints[:, 1, 1] - y) / (EYE_DISTANCE * width)
    left, top = EYE_LEFT * width, EYE_TOP * height
    entries = [cos, -sin, x - cos * left + sin * top, sin, cos, y - sin * left - cos * top]
    return pw.reshape(pw.stack(entries, axis=1), (-1, 2, 3))


class TwoStage:
    def __init__(self, detector: pw.Model, layout: Any, second: pw.Model) -> None:
        batch, _, height, width = second.inputs[0].shape
        if not (isinstance(height, int) and isinstance(width, int)):
            raise pw.InputError("the second model must have a fixed height and width")
        self.batch_sizes = (batch,) if isinstance(batch, int) else BATCH_SIZES

        @pw.compile
        def find(frame: pw.Tensor) -> pw.Detections:
            return pw.detect(frame, detector, layout)

        @pw.compile
        def describe(frame: pw.Tensor, found: pw.Detections, rows: pw.Tensor) -> pw.Tensor:
            if found.keypoints.shape[1] == 5:
                matrices = eye_matrices(pw.take(found.keypoints, rows, axis=0), width, height)
                crops = pw.warp_affine(frame, matrices, width=width, height=height, inverse=True)
            else:
                boxes = pw.take(found.boxes, rows, axis=0)
                crops = pw.crop_resize(frame, boxes, width=width, height=height)
            result: pw.Tensor = second(pw.to_nchw(pw.normalize(crops, mean=MEAN, std=STD)))
            return result

        self.find, self.describe = find, describe

    def warm_up(self, frame: pw.Tensor) -> None:
        """Compiles all that frames of this size will need."""
        found = self.find(frame)
        for size in self.batch_sizes:
            self.describe(frame, found, np.arange(size, dtype=np.int32))

    def __call__(self, frame: pw.Tensor) -> list[tuple[pw.Detection, NDArray[Any]]]:
        """Each object with the second model's output. The crops never leave the device."""
        frame = self.find.upload(frame)
        found = self.find(frame)
        objects = found.objects()
        batches = []
        for first in range(0, len(objects), self.batch_sizes[-1]):
            left = len(objects) - first
            size = next((size for size in self.batch_sizes if size >= left), self.batch_sizes[-1])
            rows = np.arange(first, first + size, dtype=np.int32)
            batches.append(self.describe(frame, found, rows))
        outputs = [row for batch in batches for row in batch.numpy()]
        return list(zip(objects, outputs[: len(objects)], strict=True))


def main(detector: str, layout: str, second: str, *photos: str) -> None:
    stages = TwoStage(pw.Model(detector), layout, pw.Model(second))
    stages.warm_up(pw.read_image(photos[0]))
    for photo in photos:
        results = stages(pw.read_image(photo))
        print(f"{photo}: {len(results)} found")
        for found, output in results:
            box = [round(edge) for edge in found.box]
            print(f"  {found.label} at {box}: {output.size} values, greatest at {output.argmax()}")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
