"""The row that takes a video frame in host memory to a network's best classes on the host."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs, models, networks, pytorch, runtimes
from bench.harness import Job, Peer, Row, Work
from bench.image_rows import picture
from bench.network_rows import TOLERANCES
from bench.workers import Apart

_NETWORK = "resnet50"
_SIZE = 1920, 1080
_SHORTER = 256
_TOP = 5
# PyTorch keeps the frame in float16, where Pillow and pixweld round each step to 8 bits.
_LIKENESS = 0.05

_frame = functools.partial(picture, "NV12", _SIZE)
_model = functools.partial(models.model_file, _NETWORK)


def _network_input() -> NDArray[np.float32]:
    import cv2
    from PIL import Image

    image = Image.fromarray(cv2.cvtColor(_frame(), cv2.COLOR_YUV2RGB_NV12))
    width, side = _SHORTER * image.width // image.height, networks.INPUT_SHAPE[-1]
    small = np.asarray(image.resize((width, _SHORTER), Image.Resampling.BILINEAR), np.float32)
    top, left = round((_SHORTER - side) / 2), round((width - side) / 2)
    middle = (small[top : top + side, left : left + side] - networks.MEAN) / networks.STD
    return np.ascontiguousarray(middle.transpose(2, 0, 1)[None])


@functools.cache
def _true_logits() -> NDArray[np.float64]:
    job = runtimes.onnx_runtime(_model, _network_input).prepare(pw.devices()[-1])
    return np.asarray(job.values(job.run())[0], np.float64)


def _as_logits(best: Any) -> NDArray[np.float64]:
    """The logits that the scores imply, then the true logits of the classes that they name.

    So a near tie may fall either way, but a wrong class or a wrong score shows.
    """
    scores, classes = best
    logits = _true_logits()
    implied = np.log(scores) + np.logaddexp.reduce(logits)
    return np.concatenate([implied, logits[classes.astype(int)]])


def _reference(_device: pw.DeviceInfo) -> Job:
    return Job(lambda: np.tile(np.sort(_true_logits())[::-1][:_TOP], 2))


def _classifier() -> Callable[[pw.Tensor], tuple[pw.Tensor, ...]]:
    model = pw.Model(_model())
    return lambda frame: tuple(pw.classify(pw.from_nv12(frame), model, top=_TOP))


def _from_pinned_memory(pipeline: pw.Pipeline[Any], data: NDArray[Any]) -> Job:
    frame = pw.empty(data.shape, data.dtype, device=pipeline.device)
    frame[...] = data

    def run() -> list[NDArray[Any]]:
        return [result.numpy() for result in pipeline(pw.asarray(frame, copy=False))]

    return jobs.with_plan(Job(run, _as_logits), pipeline, data)


_torch_job = functools.partial(pytorch.frame_job, _NETWORK, _frame, _SHORTER, _TOP)

FRAME_ROW = Row(
    "nv12-to-top5",
    f"{_SIZE[0]}x{_SIZE[1]} NV12 in pinned memory to {_NETWORK}'s top five on the host, fp16",
    Work(_classifier, _frame, _from_pinned_memory, "fp16"),
    [
        Peer("ONNX Runtime", ("onnxruntime", "cv2", "PIL"), _reference, timed_on=()),
        pytorch.peer("PyTorch", Apart(_torch_job, _as_logits), _LIKENESS),
    ],
    TOLERANCES["fp16"],
)
