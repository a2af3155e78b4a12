"""What later runs make of a tuning table."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from image_support import random_image
from onnx_graphs import run_onnx_runtime
from support import assert_clean_under_oclgrind, relative_error
from tuning_support import entry, save_network, this_device, write_table

import pixweld as pw

VERSION_1 = Path(__file__).parents[1] / "data" / "tuning_table_v1.json"
IMAGE = random_image((70, 132, 3))
BLOCKS = entry("register_blocks", block_rows=1, block_columns=2, items=64, items_across=64)


@pytest.fixture
def gpu(monkeypatch, opencl_device):
    """What a table calls the default device, which runs GPU schedules."""
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
    return this_device(opencl_device, "gpu")


def problem_of(function, *inputs, disable=(), **options):
    (kernel,) = pw.compile(function, disable=disable).tune(*inputs, seconds=0, **options).kernels
    return kernel.problem


def test_a_version_1_table_still_applies(gpu, tmp_path):
    stored = json.loads(VERSION_1.read_text())
    stored["devices"][0] |= gpu
    table = tmp_path / "table.json"
    table.write_text(json.dumps(stored))

    explanation = pw.compile(pw.gray, tuning_table=table).explain(IMAGE)
    assert explanation.kernels[0].schedule.startswith("register blocks of 2x1")
    assert "(tuned)" in str(explanation)
    assert explanation.notes == []

    path = tmp_path / "network.onnx"
    x = save_network(path)
    kernels = pw.compile(pw.Model(path), tuning_table=table).explain(x).kernels
    assert [each.schedule.split()[0] for each in kernels if each.tuned] == ["plain_convolution"]
    result = pw.Model(path, tuning_table=table)(x).numpy()
    assert relative_error(result, run_onnx_runtime(path, {"x": x})[0]) < 1e-5


def test_which_table_is_used(gpu, tmp_path, monkeypatch):
    def schedule(**options):
        return pw.compile(pw.gray, **options).explain(IMAGE).kernels[0].schedule

    def table(name, columns):
        blocks = entry("register_blocks", **{**BLOCKS["parameters"], "block_columns": columns})
        return write_table(tmp_path / name, gpu, {problem_of(pw.gray, IMAGE): blocks})

    monkeypatch.setenv("PIXWELD_CACHE_DIR", str(tmp_path))
    untuned = schedule()
    table("tuning.json", 2)
    assert "block_columns=2" in schedule()
    table("tuning.json", 16)
    assert "block_columns=16" in schedule()
    monkeypatch.setenv("PIXWELD_TUNING_TABLE", str(table("variable.json", 4)))
    assert "block_columns=4" in schedule()
    assert "block_columns=8" in schedule(tuning_table=table("option.json", 8))
    assert schedule(disable="tuning_table") == untuned
    with pytest.raises(pw.InputError, match=r"missing\.json: cannot read"):
        schedule(tuning_table=tmp_path / "missing.json")


@pytest.mark.parametrize(
    ("device", "stored", "note"),
    [
        ({}, entry("retired"), "'retired' is unknown"),
        (
            {},
            entry("register_blocks", block_columns=3),
            "block_columns=3' is not among its candidates",
        ),
        ({"driver": "old 1.0"}, BLOCKS, "another driver, old 1.0"),
        ({"name": "Other\x1b"}, BLOCKS, "another device, Other"),
        ({"compute_units": 9999}, BLOCKS, "9999 compute units"),
    ],
)
def test_an_entry_that_does_not_apply_is_ignored_with_a_note(gpu, tmp_path, device, stored, note):
    table = write_table(tmp_path / "t.json", gpu | device, {problem_of(pw.gray, IMAGE): stored})
    explanation = pw.compile(pw.gray, tuning_table=table).explain(IMAGE)
    assert explanation.kernels[0].source == pw.compile(pw.gray).explain(IMAGE).kernels[0].source
    assert not explanation.kernels[0].tuned
    assert len(explanation.notes) == 1
    assert note in str(explanation)
    assert "\x1b" not in str(explanation)
    assert not pw.compile(pw.swap_rb, tuning_table=table).explain(IMAGE).notes


def test_a_key_holds_what_the_best_choice_depends_on(gpu, tmp_path):
    x = save_network(tmp_path / "network.onnx")
    model = pw.Model(tmp_path / "network.onnx")

    def layers(function=model, **options):
        kernels = pw.compile(function, **options).tune(x, seconds=0).kernels
        return tuple(each.problem for each in kernels if each.problem.startswith("convolution"))

    keys = [
        layers(),
        layers(precision="fp16"),
        layers(disable="tuned_kernels"),
        layers(lambda x: model(pw.tanh(x))),
        layers(lambda x: pw.tanh(model(x))),
    ]
    assert len(set(keys)) == len(keys)
    assert layers(disable="reuse_memory") == keys[0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:100], "damaged: the file ends early"),
        (lambda text: "", "damaged: the file ends early"),
        (lambda text: text.replace(":", ";"), "not valid JSON at byte"),
        (lambda text: "[" * 100_000 + "]" * 100_000, "not a tuning table"),
        (lambda text: '{"version": 1}', "not a tuning table"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "has version 2, but"),
        (lambda text: text.replace('"driver"', '"rider"'), "'driver' is missing"),
        (lambda text: text.replace('"items": 64', '"items": "64"'), "'items' should be of type"),
        (lambda text: text.replace('"items": 64', '"items": 1e999'), "a number is too large"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused_and_left_alone(gpu, tmp_path, spoil, message):
    table = tmp_path / "table.json"
    table.write_text(text := spoil(VERSION_1.read_text()))
    pipeline = pw.compile(pw.gray, tuning_table=table)
    for call in (pipeline, pipeline.tune, lambda x: pw.compile(pw.gray).tune(x, export_to=table)):
        with pytest.raises(pw.InputError, match=f"table.json: .*{message}"):
            call(IMAGE)
    assert table.read_text() == text
    assert pw.compile(pw.gray, tuning_table=table, disable="tuning_table").explain(IMAGE).kernels


def blur(image):
    return pw.gaussian_blur(pw.gray(image), 9)


def blur_reference(image):
    return cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (9, 9), 0)


def affine(image):
    return image.astype(np.float32) * 3 + 1


FLOATS = np.arange(37 * 56, dtype=np.float32).reshape(37, 56)
ODD = random_image((67, 131, 3))
PARAMETERS = {
    "gpu-blocks": (
        (lambda x: pw.gaussian_blur(x, 3), lambda x: cv2.GaussianBlur(x, (3, 3), 0), ODD[..., 0]),
        entry("register_blocks", block_rows=4, block_columns=2, items=64, items_across=16),
    ),
    "gpu-tiles": (
        (blur, blur_reference, ODD),
        entry("local_tiles", tile_rows=16, tile_columns=32, tallest_block=2, items=64),
    ),
    "gpu-vectors": ((affine, affine, FLOATS), entry("vectors", items=32, lanes=8)),
    "cpu16-lines": (
        (blur, blur_reference, ODD),
        entry("line_buffers", items=1, lanes=0, ring_kib=16),
    ),
    "cpu16-strips": ((affine, affine, FLOATS), entry("row_strips", items=1, lanes=8)),
}


@pytest.mark.parametrize(
    ("schedule", "name"),
    [(name.split("-")[0], name) for name in PARAMETERS],
    indirect=["schedule"],
)
def test_other_parameters_give_the_same_bytes(schedule, name, opencl_device, tmp_path):
    (function, reference, x), stored = PARAMETERS[name]
    device = this_device(opencl_device, schedule[:3])
    table = write_table(tmp_path / "table.json", device, {problem_of(function, x): stored})
    pipeline = pw.compile(function, tuning_table=table)
    assert pipeline.explain(x).kernels[0].tuned
    np.testing.assert_array_equal(pipeline(x).numpy(), reference(x), strict=True)


def test_an_entry_for_any_size_serves_every_later_size(gpu, tmp_path):
    problem = problem_of(pw.gray, IMAGE, any_size=True)
    table = write_table(tmp_path / "table.json", gpu, {problem: BLOCKS})
    pipeline = pw.compile(pw.gray, tuning_table=table)
    assert not pipeline.explain(IMAGE).kernels[0].tuned
    for image in (ODD, ODD[:1, :1], ODD[:33, :8]):
        assert pipeline.explain(image).kernels[0].tuned
        assert np.array_equal(pipeline(image).numpy(), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def test_other_parameters_are_clean_under_oclgrind(tmp_path):
    assert_clean_under_oclgrind([__file__, "-k", "same_bytes"], tmp_path)
