"""Concatenations, siblings, shortcuts and margins: right results, from the fewest kernels."""

from pathlib import Path

import numpy as np
import pytest
from convolution_support import Network
from support import assert_clean_under_oclgrind

import pixweld as pw


def concat(net, *parts, axis=1):
    return net.node("Concat", *parts, axis=axis)


def channels(net, x, start, stop):
    return net.node("Slice", x, *(net.constant(np.array([i])) for i in (start, stop, 1)))


def conv3(net, x, channels, filters, **attributes):
    return net.conv(x, channels, filters, (3, 3), pads=[1] * 4, **attributes)


def pool(net, x):
    return net.node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)


def stem(batch=2):
    """A network, and a value of 8 channels that a convolution has written."""
    net = Network(batch, 8, 5, 6)
    return net, net.conv("x", 8, 8)


def explain(net, folder, **options):
    path = net.save(folder)
    return pw.compile(pw.Model(path), **options).explain(net.x)


def inception(net, x):
    first = net.node("Relu", net.conv(x, 8, 8))
    second = conv3(net, net.node("Relu", net.conv(x, 8, 16)), 16, 8)
    third = conv3(net, net.node("Sigmoid", net.batch_norm(net.conv(x, 8, 3), 3)), 3, 8)
    return conv3(net, concat(net, first, second, third), 24, 8)


def growing(net, x):
    a = conv3(net, x, 8, 3)
    b = conv3(net, concat(net, x, a), 11, 7)
    net.conv(concat(net, concat(net, x, a), b), 18, 4)


def split_and_rejoined(net, x):
    a, b = channels(net, x, 0, 3), channels(net, x, 3, 8)
    net.conv(concat(net, a, b, net.node("Add", b, conv3(net, b, 5, 5))), 13, 4)


def used_twice(net, x):
    net.conv(concat(net, x, conv3(net, x, 8, 4), x), 20, 4)


def as_output(net, x):
    concat(net, conv3(net, x, 8, 3), pool(net, x))


def along_rows(net, x):
    conv3(net, concat(net, x, conv3(net, x, 8, 8), axis=2), 8, 4)


def then_normalized(net, x):
    joined = concat(net, conv3(net, x, 8, 3), conv3(net, x, 8, 6))
    net.conv(net.node("Relu", net.batch_norm(joined, 9)), 9, 4)


def shuffled(net, x):
    parts = [conv3(net, x, 8, 8), conv3(net, x, 8, 8)]
    for _ in range(2):
        pairs = net.node("Reshape", concat(net, *parts), net.constant(np.array([2, 2, 8, 5, 6])))
        dealt = net.node("Transpose", pairs, perm=[0, 2, 1, 3, 4])
        whole = net.node("Reshape", dealt, net.constant(np.array([2, 16, 5, 6])))
        parts = [channels(net, whole, 0, 8), net.conv(channels(net, whole, 8, 16), 8, 8)]
    net.conv(concat(net, *parts), 16, 4)


# With the kernels that each takes after the stem.
CONCATENATIONS = {
    growing: 3,
    split_and_rejoined: 2,
    used_twice: 3,
    as_output: 2,
    along_rows: 2,
    then_normalized: 3,
    shuffled: 5,
}


@pytest.mark.parametrize("build", CONCATENATIONS)
def test_concatenation_takes_no_kernel(build, schedule, tmp_path):
    net, x = stem()
    before = len(explain(net, tmp_path).kernels)
    build(net, x)
    fused = explain(net, tmp_path)
    assert len(fused.kernels) - before == CONCATENATIONS[build]
    assert fused.optimizations["fuse_memory"] >= 1
    if schedule == "host":
        net.check(tmp_path)


def bottleneck(net, x, channels=8):
    inner = net.node("Relu", conv3(net, x, channels, 16, strides=[2, 2]))
    own = net.batch_norm(net.conv(inner, 16, 12), 12)
    shortcut = net.batch_norm(net.conv(x, channels, 12, strides=[2, 2]), 12)
    return net.node("Relu", net.node("Add", own, shortcut))


def all_blocks():
    net, x = stem()
    bottleneck(net, inception(net, x))
    return net


def test_blocks_match_onnx_runtime(schedule, tmp_path):
    all_blocks().check(tmp_path)


def test_blocks_have_no_bad_access_or_race(tmp_path):
    selection = [f"{__file__}::test_blocks_match_onnx_runtime", "-k", "gpu"]
    assert_clean_under_oclgrind(selection, tmp_path)


@pytest.fixture
def gpu(opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")


@pytest.mark.parametrize(
    ("name", "kernels"), [("fuse_memory", 1), ("fuse_siblings", 2), ("fuse_shortcuts", 1)]
)
def test_explain_shows_what_each_fusion_saves(name, kernels, gpu, tmp_path):
    fused = explain(all_blocks(), tmp_path)
    unfused = explain(all_blocks(), tmp_path, disable=[name])
    assert len(unfused.kernels) - len(fused.kernels) == kernels
    assert (fused.optimizations[name], fused.disabled) == (1, [])
    assert name not in unfused.optimizations
    assert unfused.disabled == [name]
    assert f"{name} 1" in str(fused)
    assert f"Disabled: {name}" in str(unfused)


def test_a_concatenation_is_narrowed_with_its_parts(gpu, tmp_path):
    net, x = stem()
    net.conv(concat(net, x, conv3(net, x, 8, 3), pool(net, x)), 19, 4)
    kernels = net.check(tmp_path, 1e-2, precision="fp16")
    assert all("half* restrict out" in kernel.source for kernel in kernels[:-1])


@pytest.mark.parametrize("schedule", ["cpu16"], indirect=True)
def test_producers_write_inside_margins_that_stay_zero(schedule, tmp_path):
    net, x = stem()
    x = net.conv(net.conv(x, 8, 32), 32, 8)  # Margins get memory in proportion to this.
    for pads in [1, 1, 1, 1], [2, 0, 0, 2], [1, 1, 1, 1], [1, 1, 1, 1]:
        x = net.conv(x, 8, 8, (3, 3), group=2, pads=pads)
    kernels = net.check(tmp_path)
    assert [kernel.padding for kernel in kernels[-4:]] == ["physical"] * 4
    # A second call finds what the first left in the buffers.
    pipeline = pw.compile(pw.Model(net.save(tmp_path)))
    np.testing.assert_array_equal(pipeline(net.x).numpy(), pipeline(net.x).numpy())
    checked = net.check(tmp_path, disable=["physical_padding"])
    assert [kernel.padding for kernel in checked[-4:]] == ["logical"] * 4
    assert len(checked) == len(kernels)


def test_only_constants_that_neighbours_read_alike_are_in_constant_memory(gpu):
    image = np.random.default_rng(0).integers(0, 256, (40, 600, 1), np.uint8)
    gains, table = np.arange(16, dtype=np.float32), np.arange(256, dtype=np.float32) ** 2
    pipeline = pw.compile(lambda x: pw.sum(pw.take(table, x) * gains, axis=2))
    np.testing.assert_array_equal(pipeline(image).numpy(), (table[image] * gains).sum(axis=2))
    explanation = pipeline.explain(image)
    assert explanation.optimizations["constant_memory"] == 1
    assert "__constant" in explanation.kernels[0].source


def test_the_documentation_names_every_optimization():
    text = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    assert [name for name in pw.optimizations() if f"`{name}`" not in text] == []
