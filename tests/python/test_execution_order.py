"""Branches that run at the same time, and replayed launches, against ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from convolution_support import Network
from onnx_graphs import open_session
from support import relative_error

import pixweld as pw

# On a CPU, small kernels are worth overlapping too.
pytestmark = pytest.mark.parametrize("schedule", ["cpu16"], indirect=True)


def branches():
    """Three equal blocks, so that later ones take over the buffers of earlier ones."""
    network = Network(1, 16, 24, 28)
    # A large start, as in real networks, leaves memory to spare for keeping the branches apart.
    x = network.conv(network.conv("x", 16, 16), 16, 16, strides=[4, 4])
    for _ in range(3):
        wide = network.conv(network.conv(x, 16, 8), 8, 8, (3, 3), pads=[1, 1, 1, 1])
        pooled = network.node("MaxPool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        x = network.node("Concat", wide, network.conv(pooled, 16, 8), axis=1)
        x = network.conv(x, 16, 16)
    network.conv(network.conv(network.conv(x, 16, 16), 16, 16), 16, 16)
    return network


def run_many(network, folder):
    """Queues calls with different inputs from two threads, before it reads any."""
    pipeline = pw.compile(pw.Model(folder / "model.onnx"))
    reference = open_session(folder / "model.onnx")
    inputs = network.random.standard_normal((40, *network.x.shape), np.float32)
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(pipeline, inputs))
    for x, result in zip(inputs, results, strict=True):
        assert relative_error(result.numpy(), reference.run(None, {"x": x})[0]) < 1e-5
    return str(pipeline.explain(network.x))


def require(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    try:
        pw.compile(pw.negative).explain(np.zeros(1, np.float32))
    except pw.InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("overlap", ["queues", "out_of_order"])
def test_branches_overlap(overlap, schedule, monkeypatch, tmp_path):
    require(monkeypatch, "PIXWELD_OVERLAP", overlap)
    network = branches()
    kernels = network.check(tmp_path)
    assert any(kernel.queue != 0 for kernel in kernels)
    assert all(wait < place for place, kernel in enumerate(kernels) for wait in kernel.after)
    assert "queue 1, after" in run_many(network, tmp_path)

    kernels = network.check(tmp_path, disable=["concurrent_branches"])
    assert not any(kernel.queue != 0 or kernel.after for kernel in kernels)


@pytest.mark.parametrize("overlap", ["none", "queues"])
def test_launches_are_replayed(overlap, schedule, monkeypatch, tmp_path):
    require(monkeypatch, "PIXWELD_REPLAY", "1")
    monkeypatch.setenv("PIXWELD_OVERLAP", overlap)
    network = branches()
    first, *middle, last = (kernel.replayed for kernel in network.check(tmp_path))
    assert not first and not last
    assert all(middle) if overlap == "none" else any(middle)
    assert "replayed" in run_many(network, tmp_path)

    kernels = network.check(tmp_path, disable=["command_buffers"])
    assert not any(kernel.replayed for kernel in kernels)


@pytest.mark.parametrize("variable", ["PIXWELD_OVERLAP", "PIXWELD_REPLAY"])
def test_a_wrong_setting_is_refused(variable, schedule, monkeypatch):
    monkeypatch.setenv(variable, "sometimes")
    with pytest.raises(pw.InputError, match=f"{variable} must be .* got 'sometimes'"):
        pw.compile(pw.negative)(np.zeros(1, np.float32))
