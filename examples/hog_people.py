"""Finds people with HOG and a linear SVM, and draws a box around each.

Usage: python hog_people.py PHOTO OUTPUT [WEIGHTS.npy]

The weights are for a window of 64x128: 3780 values and a bias. Without a file, they are the ones
that OpenCV 4 supplies.
"""

import sys

import numpy as np

import pixweld as pw

if len(sys.argv) not in (3, 4):
    sys.exit(__doc__)

GREEN = (0, 255, 0)

if len(sys.argv) == 4:
    weights = np.load(sys.argv[3])
else:
    import cv2

    weights = cv2.HOGDescriptor.getDefaultPeopleDetector()

photo = pw.to_rgb(pw.to_u8(pw.read_image(sys.argv[1]))).numpy()

found = pw.hog_detect(photo, weights, padding_x=16, padding_y=16)
pw.eval(*found)
for (x1, y1, x2, y2), score in zip(
    found.boxes.numpy().astype(int), found.scores.numpy(), strict=True
):
    photo[[y1, y2 - 1], x1:x2] = photo[y1:y2, [x1, x2 - 1]] = GREEN
    print(f"({x1}, {y1}) to ({x2}, {y2}): {score:.2f}")
pw.write_image(sys.argv[2], photo)
