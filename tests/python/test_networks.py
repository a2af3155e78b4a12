"""The standard networks match ONNX Runtime, in few launches."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_graphs import open_session
from support import relative_error

import pixweld as pw
from bench import networks

BATCHES = np.random.default_rng(0).standard_normal((2, *networks.INPUT_SHAPE), np.float32)


@pytest.fixture(scope="module")
def network_file(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    @functools.cache
    def build(name: str) -> Path:
        path = tmp_path_factory.mktemp("networks") / f"{name}.onnx"
        onnx.save(networks.build(name), path)
        return path

    return build


@pytest.mark.parametrize("name", networks.NAMES)
def test_logits_match_onnx_runtime(
    name: str, device: str, network_file: Callable[[str], Path]
) -> None:
    session = open_session(network_file(name))
    references = [session.run(None, {"input": batch})[0] for batch in BATCHES]
    # Logits that hardly depended on the input would hide errors in the early layers.
    assert relative_error(*references) > 0.1
    pipeline = pw.compile(pw.Model(network_file(name)))
    for batch, reference in zip(BATCHES, references, strict=True):
        assert relative_error(pipeline(batch).numpy(), reference) <= 1e-4


def test_resnet50_is_at_most_60_launches(
    opencl_device: str, network_file: Callable[[str], Path]
) -> None:
    pipeline = pw.compile(pw.Model(network_file("resnet50")), device=opencl_device)
    pipeline(BATCHES[0]).wait()
    before = pw.stats().launches
    pipeline(BATCHES[1]).wait()
    assert pw.stats().launches - before == len(pipeline.explain(BATCHES[1]).kernels) <= 60


def test_resnet50_activations_take_at_most_12_megabytes(
    schedule: str, network_file: Callable[[str], Path], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PIXWELD_OVERLAP", "queues")  # Keeping branches apart takes the most.
    assert pw.compile(pw.Model(network_file("resnet50"))).explain(BATCHES[0]).peak_bytes <= 12e6


def test_preprocessing_is_one_kernel(opencl_device: str) -> None:
    @pw.compile(device=opencl_device)
    def prepare(frame: pw.Tensor) -> pw.Tensor:
        small = pw.resize(frame, width=224, height=224)
        return pw.to_nchw(pw.normalize(small, mean=(123.7, 116.3, 103.5), std=(58.4, 57.1, 57.4)))

    frame = np.zeros((480, 640, 3), np.uint8)
    prepare(frame).wait()
    before = pw.stats().launches
    prepare(frame).wait()
    assert pw.stats().launches - before == len(prepare.explain(frame).kernels) == 1
