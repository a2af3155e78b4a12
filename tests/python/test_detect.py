"""detect against ONNX Runtime with NumPy and OpenCV, and its drawing and command line."""

import pickle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
from cli_support import Shell
from detector_support import (
    CLASSES,
    assert_same_objects,
    fitted,
    save_fixed,
    save_yolo,
    suppressed,
    yolo_reference,
)
from image_support import random_image
from onnx_graphs import run_onnx_runtime
from PIL import Image

import pixweld as pw

IMAGE = random_image((75, 131, 3))
YUNET = "models/face_detection_yunet_2023mar.onnx"
ULTRAFACE = "models/ultraface-RFB-320.onnx"
TWO_BOXES = {
    "boxes": [[[0.25, 0.25, 0.5, 0.75], [0.5, 0.5, 1.5, 1.0]]],
    "scores": [[[0.1, 0.1, 0.8], [0.0, 0.9, 0.1]]],
}


@pytest.mark.parametrize("layout", ["yolov5", "yolov8"])
@pytest.mark.parametrize("fit", ["letterbox", "stretch"])
@pytest.mark.parametrize("size", [(75, 131), (201, 90), (64, 96)])
def test_yolo(layout: Any, fit: Any, size: tuple[int, int], host: str, tmp_path: Path) -> None:
    model, image = save_yolo(tmp_path / "yolo.onnx", layout), random_image((*size, 3))
    expected = yolo_reference(model, layout, image, fit=fit)
    assert len(expected) > 20
    assert_same_objects(pw.detect(image, model, layout, fit=fit).objects(), expected)


def test_sizes_and_thresholds_compile_nothing(device: str, tmp_path: Path) -> None:
    path = save_yolo(tmp_path / "yolo.onnx", "yolov8", extra=6, kpt_shape="[2, 3]")
    model = pw.Model(path)

    @pw.compile
    def find(image: pw.Tensor, min_score: float, iou: float) -> pw.Detections:
        return pw.detect(image, model, "yolov8", min_score=min_score, iou=iou)

    compiled = []
    for step, size in enumerate([(75, 131), (90, 70), (33, 200), (300, 301), (64, 96)]):
        image, limits = random_image((*size, 3)), (0.5 + step / 20, 0.2 + step / 10)
        expected = yolo_reference(path, "yolov8", image, *limits)
        assert_same_objects(find(image, *limits).objects(), expected)
        compiled.append(pw.stats().kernels_compiled)
    assert len(set(compiled[1:])) == 1
    assert device == "host" or not any(k.on_host for k in find.explain(IMAGE, 0.5, 0.5).kernels)


@pytest.mark.parametrize("batch", [1, 2, "open"])
def test_batches(batch: int | str, host: str, tmp_path: Path) -> None:
    images = random_image((3, 50, 70, 3))
    found = pw.detect(images, save_yolo(tmp_path / "many.onnx", "yolov5", batch), "yolov5")
    assert [t.shape for t in found] == [(3, 100, 4), (3, 100), (3, 100), (3, 100, 0, 2), (3,)]
    single = save_yolo(tmp_path / "one.onnx", "yolov5")
    for number, image in enumerate(images):
        assert_same_objects(found.objects(number), yolo_reference(single, "yolov5", image))


def test_other_images_give_the_same(host: str, tmp_path: Path) -> None:
    model = save_yolo(tmp_path / "yolo.onnx", "yolov8")
    # This size needs no resizing, which would round each type in its own way.
    image = random_image((40, 96, 3))
    expected = yolo_reference(model, "yolov8", image)
    for other in (
        image / np.float32(255),
        image * np.uint16(257),
        np.dstack([image, image])[..., :4],
    ):
        assert_same_objects(pw.detect(other, model, "yolov8").objects(), expected)
    swapped = pw.detect(image[..., ::-1], model, "yolov8", model_order="bgr", mean=0, std=255)
    assert_same_objects(swapped.objects(), expected)
    grey = yolo_reference(model, "yolov8", image[..., [0, 0, 0]])
    assert_same_objects(pw.detect(image[..., 0], model, "yolov8").objects(), grey)


def test_yunet_agrees_with_opencv(data: Path, host: str) -> None:
    photo = pw.read_image(data / "photos/pilots.jpg").numpy()
    pixels, margin, scale = fitted(photo, 640, 640, "letterbox")
    detector = cv2.FaceDetectorYN.create(str(data / YUNET), "", (640, 640), 0.6, 0.3)
    expected = []
    for row in detector.detect(np.ascontiguousarray(pixels[..., ::-1]))[1]:
        row[2:4] += row[:2]
        points = (row[:14].reshape(7, 2) - margin) * scale
        expected.append(pw.Detection(points[:2].ravel(), row[14], 0, "face", points[2:]))
    assert len(expected) == 3
    assert_same_objects(pw.detect(photo, data / YUNET, "yunet").objects(), expected)


def test_ultraface_agrees_with_onnx_runtime(data: Path, host: str) -> None:
    photo = pw.read_image(data / "photos/pilots.jpg").numpy()
    batch = (cv2.resize(photo, (320, 240)).transpose(2, 0, 1)[None] - np.float32(127)) / 128
    scores, boxes = (output[0] for output in run_onnx_runtime(data / ULTRAFACE, {"input": batch}))
    expected = [
        pw.Detection(boxes[i] * np.tile(photo.shape[1::-1], 2), scores[i, 1], 1, "1")
        for i in suppressed(boxes, scores[:, 1], np.ones(len(boxes)), 0.7, 0.3)
    ]
    assert len(expected) == 3
    assert_same_objects(pw.detect(photo, data / ULTRAFACE).objects(), expected)


def test_labels(host: str, tmp_path: Path) -> None:
    model = save_fixed(tmp_path / "fixed.onnx", **TWO_BOXES)
    (tmp_path / "names.txt").write_text("nothing\ncat\ndog\n")
    for labels in (["cat", "dog"], tmp_path / "names.txt"):
        found = pickle.loads(pickle.dumps(pw.detect(IMAGE, model, labels=labels)))
        assert [(d.index, d.label) for d in found.objects()] == [(1, "cat"), (2, "dog")]

    names = ("a", "potter's wheel", "c: {d}", "é", "both ' and \"")
    recorded = save_yolo(tmp_path / "yolo.onnx", "yolov8", names=repr(dict(enumerate(names))))
    assert pw.detect(IMAGE, recorded, "yolov8").class_names == names


def test_mask_weights_are_not_classes(host: str, tmp_path: Path) -> None:
    table = np.zeros((1, 4 + 2 + 3, 20))
    table[0, :, 7] = [16, 16, 8, 8, 0.1, 0.5, 9, 9, 9]
    model = save_fixed(tmp_path / "masks.onnx", table=table, prototypes=np.zeros((1, 3, 8, 8)))
    found = pw.detect(random_image((32, 32, 3)), model, "yolov8").objects()
    assert found == [pw.Detection((12, 12, 20, 20), 0.5, 1, "1")]


@pytest.mark.parametrize(
    ("metadata", "options", "message"),
    [
        ({}, {"layout": "yolov5"}, r"boxes, 5 \+ classes.*\[1, 9, 384\]; layout=yolov8 fits it"),
        ({}, {"layout": "decoded"}, "decoded expects scores .* layout=yolov8 fits it"),
        ({}, {"layout": "yunet"}, "strides 8, 16 and 32, but the model gives 'output0'"),
        ({}, {"layout": "ssd"}, "layout must be"),
        ({}, {"labels": ["one"]}, f"1 labels, but the model has {CLASSES} classes"),
        ({}, {"max_detections": 0}, "max_detections must be at least 1"),
        ({}, {"max_detections": 2**40}, "detect: "),
        ({}, {"iou": 45}, "iou must be from 0 to 1, got 45"),
        ({}, {"min_score": 50.0}, "min_score must be from 0 to 1, got 50"),
        ({}, {"min_score": [0.1, 0.2]}, "min_score must be one number"),
        ({"task": "obb"}, {}, "rotated boxes"),
        ({"end2end": "True"}, {}, "picks its final boxes itself"),
    ],
)
def test_errors(metadata: Any, options: Any, message: str, host: str, tmp_path: Path) -> None:
    model = save_yolo(tmp_path / "yolo.onnx", "yolov8", **metadata)
    with pytest.raises(pw.InputError, match=message):
        pw.detect(IMAGE, model, **{"layout": "yolov8", **options})


def test_drawing(host: str) -> None:
    image = np.full((60, 100), 7, np.uint8)
    drawn = pw.draw_detections(image, [pw.Detection((10, 20, 50, 55), 0.5, 0, "é", ((30, 40),))])
    changed = (drawn.numpy() != 7).any(axis=2)
    expected = np.zeros_like(image)
    cv2.rectangle(expected, (10, 20), (49, 54), 1)
    expected[39:41, 29:31] = 1
    expected[10:20, 10 : 11 + 6 * len("é 0.50")] = 1
    np.testing.assert_array_equal(changed, expected)
    assert (drawn.numpy()[10:20] == 0).all(axis=2).sum() > 40
    assert (image == 7).all()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_drawing_anywhere_on_any_image(channels: int, host: str) -> None:
    image = np.ones((3, 2, channels), np.float32)
    wild = [(np.nan, 0, 1, 1), (-np.inf, -1e30, np.inf, 1e30), (9, 9, -9, -9), (50, 50, 60, 60)]
    for box in wild:
        drawn = pw.draw_detections(image, [pw.Detection(box, 1, -3, "x" * 99, (box[:2],))]).numpy()
        assert drawn.shape == (3, 2, 4 - channels % 2)
    assert (drawn == 255).all()


def test_command_line(host: str, program: Path, tmp_path: Path) -> None:
    shell = Shell(program, tmp_path)
    model = save_fixed(tmp_path / "fixed.onnx", **TWO_BOXES)
    Image.fromarray(IMAGE).save(tmp_path / "in.png")
    (tmp_path / "names.txt").write_text("cat\ndog\n")
    chain = "resize(200, 100) | detect(fixed.onnx, labels=names.txt)"
    (line,) = shell.json("run", "in.png", "-e", chain, "-o", "out.png")
    assert (line["file"], line["frame"]) == ("in.png", 0)
    assert line["detections"] == [
        {"box": box, "score": pytest.approx(score), "index": i, "label": label, "keypoints": []}
        for box, score, i, label in [
            ([100, 50, 200, 100], 0.9, 1, "cat"),
            ([50, 25, 100, 75], 0.8, 2, "dog"),
        ]
    ]
    resized = cv2.resize(IMAGE, (200, 100))
    drawn = pw.draw_detections(resized, pw.detect(resized, model, labels=["cat", "dog"]))
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), drawn.numpy())
    assert "90.00%  (100, 50) to (200, 100)  cat" in shell("run", "in.png", "-e", chain).stdout

    Image.fromarray(IMAGE).convert("RGBA").save(tmp_path / "alpha.png")
    for name in ("in", "alpha"):
        shell("run", f"{name}.png", "-e", chain, "-o", f"{name}.jpg")
    assert (tmp_path / "alpha.jpg").read_bytes() == (tmp_path / "in.jpg").read_bytes()

    np.save(tmp_path / "batch.npy", np.stack([IMAGE, IMAGE]))
    lines = shell.json(
        "run", "batch.npy", "-e", "detect(fixed.onnx, min_score=0.95)", "-o", "o.npy"
    )
    assert [(line["frame"], line["detections"]) for line in lines] == [(0, []), (1, [])]
    np.testing.assert_array_equal(np.load(tmp_path / "o.npy"), [IMAGE, IMAGE])

    wrong = "detect(fixed.onnx, layout=yolov8)"
    assert "layout=decoded fits it" in shell.refusal("run", "in.png", "-e", wrong, "-o", "no.png")
