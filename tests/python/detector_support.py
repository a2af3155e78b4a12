"""Small detectors, and detection done with ONNX Runtime, NumPy and OpenCV."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from image_support import Array
from onnx import helper, numpy_helper
from onnx_graphs import run_onnx_runtime

import pixweld as pw

WIDTH, HEIGHT = 96, 64
CLASSES = 5


def save_model(
    path: Path,
    nodes: list[onnx.NodeProto],
    shape: list[int | str],
    outputs: list[str],
    weights: dict[str, Array],
    **metadata: str,
) -> Path:
    """A model with the float input "image"."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=10)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def save_yolo(
    path: Path, layout: str, batch: int | str = 1, extra: int = 0, **metadata: str
) -> Path:
    """One seeded convolution with a box for each cell of 4x4 pixels, and `extra` more columns."""
    columns = (5 if layout == "yolov5" else 4) + CLASSES + extra
    y, x = np.mgrid[0:HEIGHT:4, 0:WIDTH:4].reshape(2, -1)
    offsets = np.zeros((columns, x.size), np.float32)
    offsets[:4] = [x, y, np.full_like(x, 6), np.full_like(x, 6)]
    scales = np.ones((columns, 1), np.float32)
    scales[:4, 0] = [4, 4, 30, 30]
    scales[columns - extra :] = HEIGHT
    filters = np.random.default_rng(1).normal(0, 0.4, (columns, 3, 4, 4)).astype(np.float32)
    # Small, different sums keep scores mid-range, and the classes from tying on a flat margin.
    filters += (np.linspace(-0.02, 0.01, columns) - filters.mean(axis=(1, 2, 3))).reshape(
        -1, 1, 1, 1
    )
    weights = {
        "filters": filters,
        "shape": np.int64([0, columns, -1]),
        "scales": scales,
        "offsets": offsets,
    }
    order = [0, 2, 1] if layout == "yolov5" else [0, 1, 2]
    nodes = [
        helper.make_node("Conv", ["image", "filters"], ["cells"], strides=[4, 4]),
        helper.make_node("Sigmoid", ["cells"], ["fractions"]),
        helper.make_node("Reshape", ["fractions", "shape"], ["rows"]),
        helper.make_node("Mul", ["rows", "scales"], ["scaled"]),
        helper.make_node("Add", ["scaled", "offsets"], ["placed"]),
        helper.make_node("Transpose", ["placed"], ["output0"], perm=order),
    ]
    return save_model(path, nodes, [batch, 3, HEIGHT, WIDTH], ["output0"], weights, **metadata)


def save_fixed(path: Path, side: int = 32, **outputs: Array) -> Path:
    """A model that gives these outputs, whatever the image."""
    nodes = [helper.make_node("Identity", [f"{name}_values"], [name]) for name in outputs]
    weights = {f"{name}_values": np.float32(value) for name, value in outputs.items()}
    return save_model(path, nodes, [1, 3, side, side], list(outputs), weights)


def fitted(image: Array, width: int, height: int, fit: str) -> tuple[Array, Array, Array]:
    """The model's input, and the margin and scale that lead back to the source, as (x, y)."""
    source, whole = np.array(image.shape[1::-1]), np.array([width, height])
    inner = whole if fit == "stretch" else np.rint(source * (whole / source).min()).astype(int)
    left, top = margin = (whole - inner) // 2
    pixels = np.full((height, width, 3), 114, np.uint8)
    pixels[top : top + inner[1], left : left + inner[0]] = cv2.resize(image, inner.tolist())
    return pixels, margin, source / inner


def suppressed(
    corners: Array, scores: Array, classes: Array, min_score: float, iou: float
) -> list[int]:
    """The boxes that OpenCV keeps of each class, best first."""
    rectangles = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).astype(np.float64)
    kept: list[int] = []
    for index in np.unique(classes):
        (members,) = np.nonzero(classes == index)
        chosen = cv2.dnn.NMSBoxes(rectangles[members], scores[members], min_score, iou)
        kept += members[list(chosen)].tolist()
    return sorted(kept, key=lambda box: (-scores[box], box))


def yolo_reference(
    model: Path,
    layout: str,
    image: Array,
    min_score: float = 0.25,
    iou: float | None = None,
    fit: str = "letterbox",
) -> list[pw.Detection]:
    """The first 100 detections. Columns after the classes are keypoints of three values."""
    pixels, margin, scale = fitted(image, WIDTH, HEIGHT, fit)
    batch = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
    table = run_onnx_runtime(model, {"image": batch})[0][0]
    if layout == "yolov5":
        chances, rest = table[:, 4:5] * table[:, 5 : 5 + CLASSES], table[:, 5 + CLASSES :]
    else:
        table = table.T
        chances, rest = table[:, 4 : 4 + CLASSES], table[:, 4 + CLASSES :]
    corners = np.hstack([table[:, :2] - table[:, 2:4] / 2, table[:, :2] + table[:, 2:4] / 2])
    scores, classes = chances.max(axis=1), chances.argmax(axis=1)
    iou = iou or {"yolov5": 0.45, "yolov8": 0.7}[layout]
    boxes = np.clip((corners.reshape(-1, 2, 2) - margin) * scale, 0, image.shape[1::-1])
    points = (rest.reshape(len(rest), rest.shape[1] // 3, 3)[..., :2] - margin) * scale
    return [
        pw.Detection(boxes[i].ravel(), scores[i], classes[i], str(classes[i]), points[i])
        for i in suppressed(corners, scores, classes, min_score, iou)[:100]
    ]


def assert_same_objects(found: list[Any], expected: list[Any], pixels: float = 1e-2) -> None:
    """In the same order, but for scores so close that rounding may exchange them."""
    np.testing.assert_allclose([d.score for d in found], [d.score for d in expected], atol=1e-5)
    for want in expected:
        rivals = [d for d in found if abs(d.score - want.score) < 1e-5]
        match = min(rivals, key=lambda d: np.abs(np.subtract(d.box, want.box)).max())
        assert (match.index, match.label) == (want.index, want.label)
        np.testing.assert_allclose(match.box, want.box, atol=pixels)
        np.testing.assert_allclose(np.ravel(match.keypoints), np.ravel(want.keypoints), atol=pixels)
