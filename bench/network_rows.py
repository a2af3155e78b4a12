"""The rows for networks, and for starting a process that runs one."""

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

import pixweld as pw
from bench import BUILD, jobs, models, networks, pytorch, runtimes
from bench.harness import Job, Peer, Row, Work
from bench.workers import Apart

Precision = Literal["fp32", "fp16"]
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}
# These exist only as PyTorch's exports.
_EXPORTED = ("vit_b_16", "efficientnet_b0")
_TRAINED_SIDES = {"squeezenet": 224, "yunet": 640}


def _input(network: str, batch: int = 1) -> NDArray[np.float32]:
    random = np.random.default_rng(0)
    if side := _TRAINED_SIDES.get(network):
        return random.uniform(0, 255, (batch, 3, side, side)).astype(np.float32)
    return random.standard_normal((batch, *networks.INPUT_SHAPE[1:]), np.float32)


def _network(network: str, precision: Precision = "fp32", batch: int = 1) -> Row:
    model, data = partial(models.model_file, network, batch), partial(_input, network, batch)
    half, tolerance = precision == "fp16", TOLERANCES[precision]
    peers = [runtimes.onnx_runtime(model, data, timed=not half)]
    if not half:
        peers += [peer(model, data, tolerance) for peer in (runtimes.openvino, runtimes.opencv_dnn)]
    if network not in models.TRAINED:
        job = partial(pytorch.network_job, network, data, half)
        peers.append(pytorch.peer("PyTorch", Apart(job), tolerance))
        if half:
            compiled = Apart(partial(job, mode="compiled"))
            peers.append(pytorch.peer("torch.compile", compiled, tolerance))
        if network in _EXPORTED:
            eager = Apart(partial(job, mode="eager"))
            peers.append(pytorch.peer("PyTorch eager", eager, tolerance))
    return Row(
        network + ("-fp16" if half else "") + (f"-b{batch}" if batch > 1 else ""),
        f"{precision}, batch {batch}",
        Work(lambda: pw.Model(model()), data, jobs.on_device, precision),
        peers,
        tolerance,
        group="exports" if network in _EXPORTED else "fp16" if half else "networks",
        needs=models.TRAINED.get(network),
    )


def _program_start(name: str, network: str, cold: bool, precision: Precision = "fp32") -> Row:
    model, data = partial(models.model_file, network), partial(_input, network)

    def prepare(device: pw.DeviceInfo) -> Job:
        infer = [BUILD / "pixweld", "infer", model()]
        options = ["--device", device.index, "--precision", precision]
        return jobs.new_process(
            lambda source, folder: [*infer, source, "-o", folder, *options], data(), cold
        )

    return Row(
        name,
        f"process start to {network}'s first result in {precision}, with "
        f"{'empty caches' if cold else 'a warm cache'}, by `pixweld infer`",
        prepare,
        [runtimes.onnx_runtime(model, data, timed=False)],
        TOLERANCES[precision],
        once=cold,
    )


def _python_start(network: str) -> Row:
    def script(expression: str, package: str) -> Job:
        return jobs.new_python(expression, package, models.model_file(network), _input(network))

    def ours(device: pw.DeviceInfo) -> Job:
        return script(f"pixweld.Model(model, device={device.index})(x).numpy()", "pixweld")

    def theirs(_device: pw.DeviceInfo) -> Job:
        expression = "onnxruntime.InferenceSession(model).run(None, {'input': x})[0]"
        return script(expression, "onnxruntime")

    return Row(
        "start-python",
        f"process start to {network}'s first result, with a warm cache, from a Python script",
        ours,
        [Peer("ONNX Runtime", ("onnxruntime",), theirs)],
        TOLERANCES["fp32"],
    )


NETWORK_ROWS = [
    *map(_network, ("resnet50", "mobilenet_v2", "googlenet", "squeezenet", "yunet")),
    *(_network(name, "fp16", batch) for name in ("resnet50", "mobilenet_v2") for batch in (1, 32)),
    *(_network(name, "fp16") for name in _EXPORTED if models.is_installed("torchvision")),
]
START_ROWS = [
    _program_start("start-cold", "resnet50", cold=True),
    _program_start("start-cold-fp16", "resnet50", cold=True, precision="fp16"),
    _program_start("start-program", "resnet50", cold=False),
    _python_start("resnet50"),
]
