"""Whole jobs. These add what is no tensor, such as labels, to the operators of the same names."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self, SupportsIndex

from pixweld import _core, _operators
from pixweld._calls import call
from pixweld._errors import InputError
from pixweld._model import Model
from pixweld._tensor import Tensor, TensorLike, operand
from pixweld._values import Path, encode_path

_ALL_CLASSES = 2**31 - 1


class ClassScore(NamedTuple):
    index: int  # type: ignore[assignment]
    label: str
    """The index as text when there are no labels."""
    score: float


class LabelledTensors(tuple[Tensor, ...]):
    """A task's results, which keep their classes' names through a compiled function."""

    class_names: tuple[str, ...]
    """Every class's name, by index; or empty."""

    def __new__(cls, tensors: Iterable[Tensor], class_names: tuple[str, ...] = ()) -> Self:
        result = super().__new__(cls, tensors)
        result.class_names = class_names
        return result

    def _label_of(self, index: int) -> str:
        return self.class_names[index] if self.class_names else str(index)


class Classification(LabelledTensors):
    """The pair (scores, indices), best first. Each is [top], or [N, top] for a batch."""

    __module__ = "pixweld"

    @property
    def scores(self) -> Tensor:
        return self[0]

    @property
    def indices(self) -> Tensor:
        return self[1]

    def classes(self, image: int = 0) -> list[ClassScore]:
        """Reads the index, label and score of each class, for one image of the batch."""
        scores, indices = (tensor.numpy().reshape(-1, tensor.shape[-1]) for tensor in self)
        if not 0 <= image < len(scores):
            raise InputError(f"there is no image {image} in a batch of {len(scores)}")
        return [
            ClassScore(index, self._label_of(index), score)
            for index, score in zip(indices[image].tolist(), scores[image].tolist(), strict=True)
        ]


def class_names(task: str, labels: Path | Sequence[str]) -> tuple[str, ...]:
    if isinstance(labels, str | bytes | os.PathLike):
        return tuple(_core.read_labels(encode_path(labels)))
    names = tuple(labels) if isinstance(labels, Iterable) else ()
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{task}: labels must be a path, or a list with a string for each class")
    return names


def classify(
    image: TensorLike,
    model: Model | Path,
    labels: Path | Sequence[str] | None = None,
    top: SupportsIndex | None = None,
    model_order: Literal["rgb", "bgr"] | None = None,
    mean: TensorLike | None = None,
    std: TensorLike | None = None,
) -> Classification:
    def best(count: SupportsIndex | None) -> tuple[Tensor, ...]:
        return call("classify", image, model, None, count, model_order, mean, std)

    if labels is None:
        return Classification(best(top))
    names = class_names("classify", labels)
    image = Tensor(operand(image))
    # Calls are lazy, so this one only finds a shape.
    classes = best(_ALL_CLASSES)[0].shape[-1]
    if len(names) != classes:
        raise InputError(f"classify: got {len(names)} labels, but the model has {classes} classes")
    return Classification(best(top), names)


classify.__doc__ = _operators.classify.__doc__
