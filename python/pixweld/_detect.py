"""Detection. This adds labels and drawing to the operator of the same name."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, SupportsIndex

from pixweld import _core, _operators
from pixweld._calls import call
from pixweld._errors import InputError
from pixweld._model import Model
from pixweld._tasks import LabelledTensors, class_names
from pixweld._tensor import Tensor, TensorLike, operand
from pixweld._values import Path, encode_name

Layout = Literal["decoded", "yolov5", "yolov8", "yunet"]


class Detection(NamedTuple):
    """One object, in the source's pixels."""

    box: tuple[float, float, float, float]
    """x1, y1, x2, y2"""
    score: float
    index: int  # type: ignore[assignment]
    label: str
    """The index as text when there are no labels."""
    keypoints: tuple[tuple[float, float], ...] = ()


class Detections(LabelledTensors):
    """(boxes, scores, indices, keypoints, count), best first. A batch adds a first axis to each.

    Rows from `count` on are padding: -1 in `indices`, and 0 in the others.
    """

    __module__ = "pixweld"

    @property
    def boxes(self) -> Tensor:
        """float32 [max_detections, 4]"""
        return self[0]

    @property
    def scores(self) -> Tensor:
        return self[1]

    @property
    def indices(self) -> Tensor:
        return self[2]

    @property
    def keypoints(self) -> Tensor:
        """float32 [max_detections, points, 2], with 0 points where the model gives none."""
        return self[3]

    @property
    def count(self) -> Tensor:  # type: ignore[override]
        return self[4]

    def objects(self, image: int = 0) -> list[Detection]:
        """Reads the detections in one image of the batch."""
        if not 0 <= image < self.count.size:
            raise InputError(f"there is no image {image} in a batch of {self.count.size}")
        *arrays, count = (t.numpy()[image] if self.count.shape else t.numpy() for t in self)
        rows = zip(*(array[:count].tolist() for array in arrays), strict=True)
        return [
            Detection(tuple(box), score, index, self._label_of(index), tuple(map(tuple, points)))
            for box, score, index, points in rows
        ]


def detect(
    image: TensorLike,
    model: Model | Path,
    layout: Layout = "decoded",
    labels: Path | Sequence[str] | None = None,
    min_score: TensorLike | None = None,
    iou: TensorLike | None = None,
    max_detections: SupportsIndex | None = None,
    fit: Literal["letterbox", "stretch"] | None = None,
    model_order: Literal["rgb", "bgr"] | None = None,
    mean: TensorLike | None = None,
    std: TensorLike | None = None,
) -> Detections:
    model = model if isinstance(model, Model) else Model(model)
    options = (min_score, iou, max_detections, fit, model_order, mean, std)
    results = call("detect", image, model, layout, None, *options)
    given = [] if labels is None else [encode_name(name) for name in class_names("detect", labels)]
    position = typing.get_args(Layout).index(layout or "decoded")
    return Detections(results, tuple(_core.detection_labels(model._handle, position, given)))


detect.__doc__ = _operators.detect.__doc__


def draw_detections(image: TensorLike, detections: Detections | Iterable[Detection]) -> Tensor:
    """A uint8 copy of one image, in colour, with each box, its keypoints, label and score.

    It reads the image and draws on the host, so it cannot be part of a compiled function.
    """
    if isinstance(detections, Detections):
        if detections.count.size > 1:
            raise InputError("draw_detections: these are a batch's detections; pass objects(i)")
        detections = detections.objects()
    try:
        converted = [
            _core.Detection(box, score, index, encode_name(label), keypoints)
            for box, score, index, label, keypoints in detections
        ]
    except (TypeError, ValueError, AttributeError):
        raise InputError(
            "draw_detections: detections must be detect's result, or a list of Detection"
        ) from None
    return Tensor(_core.draw_detections(operand(image), converted))
