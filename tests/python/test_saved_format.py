"""The stored format: every operator fits it, old files open, and bad ones are refused."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import pytest
from classifier_support import save_classifier
from detector_support import save_yolo
from image_support import random_image
from onnx import helper
from onnx_graphs import noise

import pixweld as pw
from pixweld import _core

DATA = Path(__file__).parents[1] / "data"
VERSION_1 = DATA / "pipeline_v1.onnx"
OPERATORS = {info.name: info for info in _core.operators()}
COLOR, GRAY, REALS = random_image((16, 16, 3)), random_image((16, 16)), np.abs(noise(4, 4)) + 1

# Required arguments by their names, and then by operator where those don't suit.
ARGUMENTS: dict[str, Any] = {
    **dict.fromkeys(["x", "x1", "x2"], REALS),
    **{"image": COLOR, "other": COLOR[::-1], "y": random_image((12, 8)), "arrays": [REALS, -REALS]},
    **{"width": 6, "height": 4, "size": 3, "k": 2, "start": 5, "stop": 9, "degrees": 90, "axis": 1},
    **{"alpha": 0.1, "beta": 0.7, "low": 40.0, "high": 90.0, "threshold": 99, "fill_value": 0.1},
    **{"sigma_color": 20.1, "sigma_space": 1.1, "mean": [1.0, 2.0, 3.0], "std": 3.3},
    **{"kernel": noise(3, 5), "kernel_x": [0.1, 0.7, 0.2], "kernel_y": [1 / 3] * 3},
    **{"shape": [1, 4, 4], "dtype": "int16", "indices": np.int64([2, 0]), "condition": REALS > 2},
    **{
        "table": random_image((256,)),
        "boxes": np.float32([[1, 2, 9, 12]]),
        "map_x": noise(5, 5, 2),
    },
    **{"matrices": np.float32([[1, 0.1, 0], [0, 1, 2]]), "frame": random_image((4, 8, 2))},
}
GRAY_ONLY = ["adaptive_threshold", "canny", "clahe", "demosaic", "equalize", "harris", "histogram"]
SPECIAL: dict[str, dict[str, Any]] = {
    **{name: {"image": GRAY} for name in GRAY_ONLY},
    "box_blur": {"size": 3},
    "clip": {"max": 2.1},
    "detect": {"layout": "yolov8"},
    "from_yuv": {"u": random_image((6, 4)), "v": random_image((6, 4))},
    "gaussian_blur": {"sigma": 1.1},
    "hog": {"window_width": 16, "window_height": 16, "sigma": 3.1},
    "hog_detect": {"weights": noise(37), "min_score": -9, "group_threshold": 0, "padding_x": 8}
    | {"window_width": 16, "window_height": 16},
    "match": {"a": REALS, "b": REALS[::-1] + 0.1, "ratio": 0.9, "cross_check": True},
    "resize": {"shorter": 9, "antialias": True},
    "scharr": {"dx": 1},
    "slice": {"start": [1], "stop": [3]},
    "sobel": {"dy": 1},
    "split": {"sections": 2},
    "squeeze": {"x": REALS[None]},
    "surf": {"image": random_image((40, 48)), "threshold": 1.5, "descriptor_size": 128},
    "tonemap": {"image": REALS, "method": "reinhard", "exposure": 0.5},
    "track_points": {"previous": COLOR, "next": COLOR[::-1], "points": REALS[:, :2], "window": 5},
    "warp_perspective": {"matrices": np.eye(3, dtype="float32")},
}


def arguments_for(name: str, folder: Path) -> dict[str, Any]:
    known = dict(ARGUMENTS)
    if name.startswith(("bitwise", "logical")):
        known |= dict.fromkeys(["x", "x1", "x2"], GRAY % 5 if name[0] == "b" else GRAY > 99)
    if name == "detect":
        known["model"] = save_yolo(folder / "model.onnx", "yolov8")
    elif name in ("classify", "model"):
        model = save_classifier(folder / "model.onnx")
        known |= {"model": model, "path": model, "inputs": [noise(1, 3, 14, 14)]}
    known |= SPECIAL.get(name, {})
    required = {each.name: known[each.name] for each in OPERATORS[name].parameters if each.required}
    return required | SPECIAL.get(name, {})


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_round_trips(host: str, name: str, tmp_path: Path) -> None:
    arguments = arguments_for(name, tmp_path)
    arrays = {key: value for key, value in arguments.items() if key in ("image", "x", "x1", "y")}

    @pw.compile
    def original(**given: Any) -> Any:
        result = getattr(pw, name)(**(arguments | given))
        return [result] if isinstance(result, pw.Tensor) else list(result)

    file = tmp_path / "saved.onnx"
    original.save(file, **arrays)
    onnx.checker.check_model(file, full_check=True)
    assert name in [node.op_type for node in onnx.load(file).graph.node]
    loaded = pw.load(file)
    for found, expected in zip(loaded(**arrays), original(**arrays), strict=True):
        np.testing.assert_array_equal(found.numpy(), expected.numpy(), strict=True)
    loaded.save(tmp_path / "again.onnx", **arrays)
    assert (tmp_path / "again.onnx").read_bytes() == file.read_bytes()


def facts_of(info: _core.OperatorInfo) -> set[str]:
    """What a saved call relies on. None of it may go, and more may come."""
    facts = {f"version={info.version}", f"results={','.join(info.results)}"}
    for each in info.parameters:
        default = "" if each.required else f"={each.default!r}".replace(" ", "")
        facts.add(f"{each.name}:{each.kind.name.lower()}{default}")
        facts |= {f"{each.name}/{choice}" for choice in each.choices}
    return facts


def test_operators_change_only_compatibly() -> None:
    file = DATA / "saved_operators.txt"
    recorded = {name: set(facts) for name, *facts in map(str.split, file.read_text().splitlines())}
    current = {name: facts_of(info) for name, info in OPERATORS.items()}
    if "surf" not in current:  # PIXWELD_SURF is off.
        current["surf"] = recorded["surf"]
    for name, facts in recorded.items():
        assert facts <= current.get(name, set()), f"saved calls of {name} break; see docs/saving.md"
        required = [fact for fact in current[name] - facts if ":" in fact and "=" not in fact]
        assert not required, f"a new parameter of {name} needs a default"
    if os.environ.get("PIXWELD_RECORD_OPERATORS"):
        file.write_text("".join(f"{name} {' '.join(sorted(current[name]))}\n" for name in current))
    else:
        assert recorded == current, "record what is new, with PIXWELD_RECORD_OPERATORS=1"


def test_free_text_is_only_a_type_or_a_tasks_labels() -> None:
    for info in OPERATORS.values():
        for each in info.parameters:
            if each.kind == _core.ParameterKind.TEXT and not each.choices and each.name != "dtype":
                assert (info.name, each.name) in (("classify", "labels"), ("detect", "labels"))


def test_a_file_of_version_1_opens(device: str) -> None:
    """Its model is a MatMul with the weights below, and then a Relu."""
    image = random_image((30, 44, 3))
    result = pw.load(VERSION_1)(image, gain=0.25)

    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(cv2.GaussianBlur(gray, (5, 5), 0), (8, 6))
    np.testing.assert_array_equal(result["small"].numpy(), small, strict=True)
    x = cv2.filter2D(small.astype("float32"), -1, np.array([[0.1, 0.2, 0.3]]))
    x = cv2.sepFilter2D(x, -1, np.array([0.25, 0.5, 0.25]), np.array([1.0]))
    x = np.concatenate([x * 0.25 - 3, x + np.arange(8)])
    features = np.maximum(x @ (np.arange(24).reshape(8, 3) - 10) / 8, 0)
    np.testing.assert_allclose(result["sums"].numpy(), features.sum(0, keepdims=True), rtol=1e-5)


def node_of(model: onnx.ModelProto, op: str) -> onnx.NodeProto:
    return next(node for node in model.graph.node if node.op_type == op)


def set_attribute(model: onnx.ModelProto, name: str, value: object, op: str = "resize") -> None:
    node = node_of(model, op)
    kept = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, helper.make_attribute(name, value)])


def name_a_file(model: onnx.ModelProto) -> None:
    node = node_of(model, "gray")
    node.op_type = "classify"
    set_attribute(model, "labels", "labels.txt", "classify")


def move_a_constant_out(model: onnx.ModelProto) -> None:
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "labels.txt")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: setattr(m.opset_import[1], "version", 2), "format 2, .* upgrade pixweld"),
        (lambda m: setattr(node_of(m, "gray"), "op_type", "sepia"), r"\(sepia\): .* no such"),
        (lambda m: set_attribute(m, "_version", 99), r"\(resize\): it has version 99"),
        (lambda m: set_attribute(m, "gamma", 1), r"\(resize\): there is no parameter 'gamma'"),
        (lambda m: set_attribute(m, "width", "wide"), "'width' has the wrong type"),
        (lambda m: set_attribute(m, "width", 9), "checksum is wrong"),
        (lambda m: set_attribute(m, "path", "other.onnx", "model"), "'path' must be an input"),
        (lambda m: m.ClearField("metadata_props"), "damaged: its metadata lacks"),
        (name_a_file, "'labels' names a file"),
        (move_a_constant_out, "is in another file"),
    ],
)
def test_changed_files_are_refused(
    change: Callable[[onnx.ModelProto], None], message: str, tmp_path: Path
) -> None:
    model = onnx.load(VERSION_1)
    change(model)
    (tmp_path / "labels.txt").write_bytes(bytes(1000))
    (tmp_path / "changed.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(pw.InputError, match=rf"changed\.onnx: .*{message}"):
        pw.load(tmp_path / "changed.onnx")


def test_damage_is_refused_or_changes_nothing(host: str) -> None:
    contents = VERSION_1.read_bytes()
    expected = pw.load(contents)(COLOR, 0.5)["sums"].numpy()
    for position in range(len(contents)):
        with pytest.raises(pw.InputError):
            pw.load(contents[:position])
        damaged = bytearray(contents)
        damaged[position] ^= 1 << position % 8
        try:
            loaded = pw.load(damaged)
        except pw.InputError:
            continue
        np.testing.assert_array_equal(loaded(COLOR, 0.5)["sums"].numpy(), expected)
