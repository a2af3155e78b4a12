"""The tiled GEMM with virtual padding and with sub-groups, against ONNX Runtime."""

import numpy as np
import pytest
from convolution_support import Network, single
from driver_queries import extensions_of
from support import assert_clean_under_oclgrind
from tuning_support import entry, this_device, write_table

import pixweld as pw


@pytest.fixture
def force(opencl_device, monkeypatch, tmp_path):
    """Checks a network of one convolution with these tunables, which a tuning table imposes."""
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")

    def check(network, feature, **tunables):
        network.check(tmp_path, device="host")
        model = pw.Model(tmp_path / "model.onnx")
        problem = model.tune(network.x, seconds=0).kernels[-1].problem
        table = tmp_path / "table.json"
        choice = entry("tiled_gemm", **tunables)
        write_table(table, this_device(opencl_device, "gpu"), {problem: choice})
        monkeypatch.setenv("PIXWELD_TUNING_TABLE", str(table))
        kernel = network.check(tmp_path)[-1]
        assert all(f"{name}={value}" in kernel.schedule for name, value in tunables.items())
        assert not pw.compile(model, disable=[feature]).explain(network.x).kernels[-1].tuned

    return check


def tiling(pixels, filters, rows, slices=1, step=4):
    return {
        "tile_pixels": pixels,
        "tile_filters": filters,
        "rows": rows,
        "slices": slices,
        "step": step,
    }


@pytest.mark.parametrize(
    ("name", "width", "tunables"),
    [
        ("three", 12, tiling(108, 8, 6)),
        ("three", 12, tiling(24, 32, 2, slices=2, step=16)),
        ("odd", 4, tiling(36, 32, 4)),
        ("grouped", 6, tiling(18, 64, 3)),
    ],
)
def test_virtual_padding(name, width, tunables, force):
    force(single(name), "virtual_padding", tile_width=width, **tunables)


def test_the_virtual_border_is_zero_after_a_fused_prologue(force):
    network = Network(1, 2, 8, 8)
    shifted = network.node("Add", "x", network.constant(np.float32([100])))
    network.conv(shifted, 2, 16, (3, 3), pads=[1, 1, 1, 1])
    force(network, "virtual_padding", tile_width=4, **tiling(16, 16, 2))


def test_local_memory_is_clean_under_oclgrind(tmp_path):
    assert_clean_under_oclgrind([__file__, "-k", "virtual"], tmp_path)


@pytest.mark.parametrize(
    ("name", "rows", "filters"), [("pointwise", 8, 128), ("three", 8, 32), ("grouped", 2, 256)]
)
def test_sub_groups(name, rows, filters, force):
    device = pw.compile(pw.negative).device
    if not extensions_of(device) & {"cl_khr_subgroups", "cl_intel_subgroups"}:
        pytest.skip(f"{device} has no sub-groups; PoCL 7 and Intel's runtimes do")
    force(single(name), "sub_groups", sub_groups=1, **tiling(rows, filters, rows))
