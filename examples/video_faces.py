"""Draws the faces in a video, and says when they come and go.

Usage: video_faces.py YUNET.onnx INPUT OUTPUT.mp4
The model is face_detection_yunet_2023mar.onnx, from OpenCV's model zoo.
"""

import itertools
import sys

import pixweld as pw


def main(model_path: str, source: str, output: str) -> None:
    model = pw.Model(model_path)

    @pw.compile
    def faces(frame: pw.Tensor) -> pw.Detections:
        return pw.detect(frame, model, layout="yunet")

    video = pw.read_video(source)
    frames, to_detect = itertools.tee(video)
    count = 0
    with pw.VideoWriter(output, like=video) as writer:
        # The stream works a few frames ahead, while this loop draws.
        for detections, frame in zip(pw.Stream(faces).map(to_detect), frames, strict=True):
            found = detections.objects()
            writer.write(pw.draw_detections(frame, found), frame.time)
            if len(found) != count:
                count = len(found)
                print(f"{frame.time:6.2f} s: {count} in view")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
