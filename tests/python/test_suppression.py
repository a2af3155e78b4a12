"""Non-maximum suppression, through detect on a model with given outputs, against ONNX Runtime."""

from pathlib import Path

import numpy as np
import pytest
from detector_support import save_fixed
from image_support import Array
from onnx import helper
from onnx_graphs import assert_matches, make_model, noise, run_onnx_runtime
from support import assert_clean_under_oclgrind

import pixweld as pw

# A power of two, so that scaling the corners to pixels is exact.
SIDE = 32


def check(
    folder: Path, corners: Array, scores: Array, capacity: int, limits: list[tuple[float, float]]
) -> list[int]:
    """`scores` is [boxes, classes]. Gives how many boxes stay for each least score and overlap."""
    table = np.pad(scores, [(0, 0), (1, 0)])
    model = pw.Model(save_fixed(folder / "m.onnx", SIDE, scores=table[None], boxes=corners[None]))
    best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    # ONNX Runtime keeps no NaN either, since a NaN exceeds no threshold.
    inputs = {"boxes": corners[None], "scores": np.where(best, scores, np.float32(-1)).T[None]}
    node = helper.make_node("NonMaxSuppression", [*inputs, "most", "iou", "least"], ["kept"])
    counts = []
    for min_score, iou in limits:
        weights = {"most": np.int64([capacity]), "iou": np.float32([iou])}
        weights["least"] = np.float32([min_score])
        (kept,) = run_onnx_runtime(make_model([node], inputs, weights), inputs)
        kept = kept[np.lexsort([kept[:, 2], -scores[kept[:, 2], kept[:, 1]]])][:capacity]
        padding = (0, capacity - len(kept))

        image = np.zeros((SIDE, SIDE, 3), np.uint8)
        found = pw.detect(image, model, min_score=min_score, iou=iou, max_detections=capacity)
        pw.eval(*found)
        assert found.count.numpy() == len(kept)
        np.testing.assert_array_equal(
            found.boxes.numpy(), np.pad(corners[kept[:, 2]] * SIDE, [padding, (0, 0)])
        )
        np.testing.assert_array_equal(
            found.scores.numpy(), np.pad(scores[kept[:, 2], kept[:, 1]], padding)
        )
        np.testing.assert_array_equal(
            found.indices.numpy(), np.pad(kept[:, 1] + 1, padding, constant_values=-1)
        )
        counts.append(len(kept))
    return counts


def test_ties_flipped_corners_and_nan(schedule: str, tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    # On a coarse grid, many overlaps equal the threshold, and some boxes have no area.
    corners = rng.integers(0, 9, (600, 4)).astype(np.float32) / 8
    scores = rng.integers(0, 20, (600, 2)).astype(np.float32) / 20
    scores[::7] = np.nan
    scores[5, 1] = np.inf
    limits = [(0.8, 1 / 3), (0.5, 0.0), (0.9, 0.2), (0.0, 1.0), (1.0, 0.5)]
    counts = check(tmp_path, corners, scores, 120, limits)
    assert counts[-2:] == [120, 1]


def test_no_candidate_is_dropped(schedule: str, tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    # The best 30,000 boxes are nearly the same, and all the rest lie behind them.
    starts = np.vstack([rng.random((30_000, 2)) / 1000, rng.random((10_000, 2)) * 0.9])
    corners = np.hstack([starts, starts + 0.09]).astype(np.float32)
    scores = np.linspace(0.9, 0.1, len(corners), dtype=np.float32)[:, None]
    order = rng.permutation(len(corners))
    many, one, none = check(
        tmp_path, corners[order], scores[order], 1000, [(0.0, 0.3), (0.5, 0.3), (0.95, 0.3)]
    )
    assert (100 < many < 1000, one, none) == (True, 1, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_box_that_is_not_finite_suppresses_nothing(
    bad: float, schedule: str, tmp_path: Path
) -> None:
    corners = np.float32([[[0, 0, bad, 1], [0, 0, 1, 1], [bad, 0, 1, 1], [0, 0, 1, 1]]])
    scores = np.float32([[[0, 0.9], [0, 0.85], [0, 0.8], [0, 0.75]]])
    model = save_fixed(tmp_path / "m.onnx", scores=scores, boxes=corners)
    assert pw.detect(np.zeros((SIDE, SIDE, 3), np.uint8), model).count.numpy() == 3


def test_lists_of_several_images_and_classes(schedule: str, tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    inputs = {"boxes": rng.random((2, 50, 4), np.float32), "scores": noise(2, 3, 50)}
    node = helper.make_node("NonMaxSuppression", [*inputs, "most", "iou"], ["kept"])
    weights = {"most": np.int64([12]), "iou": np.float32([0.1])}
    assert_matches(make_model([node], inputs, weights), tmp_path, **inputs)


def test_kernels_are_clean_under_oclgrind(tmp_path: Path) -> None:
    assert_clean_under_oclgrind([__file__, "-k", "ties and not host"], tmp_path)
