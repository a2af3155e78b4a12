"""PyTorch as a peer on an NVIDIA GPU: eager, under a CUDA graph, and torch.compile."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench import models, networks
from bench.harness import CheckError, Job, Peer
from bench.workers import Apart, Seat

Mode = Literal["eager", "graph", "compiled"]

_WARM_UP_CALLS = 3
# BT.601 at limited range: what Y - 16, U - 128 and V - 128 add to red, green and blue.
_FROM_YUV = [[1.164, 1.164, 1.164], [0, -0.391, 2.018], [1.596, -0.813, 0]]


def peer(name: str, prepare: Apart, likeness: float) -> Peer:
    return Peer(name, ("torch", "torchvision"), prepare, ("gpu",), likeness=likeness)


def _choose_gpu(seat: Seat) -> Any:
    import torch

    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    if seat.device_name not in names:
        raise CheckError("PyTorch cannot use this device")
    index = names.index(seat.device_name)
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def _fastest_form(network: str, half: bool, gpu: Any) -> Any:
    """With its batch norms folded and, in fp16, its channels last."""
    import torch
    from torch.fx.experimental.optimization import fuse

    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    # By default PyTorch convolves float32 in TF32, which has 10 bits of precision.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    module = fuse(models.torch_network(network)).eval()
    return module.to(gpu, torch.half, memory_format=torch.channels_last) if half else module.to(gpu)


def _compiled(module: Any, seat: Seat) -> Any:
    import torch
    import torch._inductor.config
    from torch._inductor.compile_fx import compile_fx

    def inductor(graph: Any, inputs: Any) -> Any:
        # Compiling can overlap other peers' work. The first call, which times kernels, cannot.
        function = compile_fx(graph, inputs)
        seat.wait_for_turn()
        return function

    torch._inductor.config.freezing = True
    return torch.compile(module, backend=inductor, fullgraph=True, dynamic=False)


def _replayed(step: Callable[[], Any]) -> Callable[[], Any]:
    """Captures the step as a CUDA graph, and gives a function that replays it and waits."""
    import torch

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP_CALLS):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    wait = torch.cuda.current_stream().synchronize

    def run() -> Any:
        graph.replay()
        wait()
        return result

    # The graph holds only the addresses of the step's tensors.
    run.step = step  # type: ignore[attr-defined]
    return run


def _eager(step: Callable[[], Any]) -> Callable[[], Any]:
    import torch

    wait = torch.cuda.current_stream().synchronize

    def run() -> Any:
        result = step()
        wait()
        return result

    for _ in range(_WARM_UP_CALLS):
        run()
    return run


def network_job(
    network: str, data: Callable[[], NDArray[Any]], half: bool, seat: Seat, mode: Mode = "graph"
) -> Job:
    """The input is on the device already, in the network's own type and layout."""
    import torch

    gpu = _choose_gpu(seat)
    module = _fastest_form(network, half, gpu)
    source = torch.from_numpy(data()).to(gpu)
    if half:
        source = source.to(torch.half, memory_format=torch.channels_last)
    if mode == "compiled":
        module = _compiled(module, seat)
    else:
        seat.wait_for_turn()
    run = (_eager if mode == "eager" else _replayed)(lambda: module(source))
    return Job(run, lambda result: result.float().cpu().numpy())


def frame_job(
    network: str, data: Callable[[], NDArray[Any]], shorter: int, top: int, seat: Seat
) -> Job:
    """From an NV12 frame in pinned memory to the best scores and their classes on the host."""
    import torch
    from torchvision.transforms.v2 import functional as transforms

    gpu = _choose_gpu(seat)
    module = _fastest_form(network, True, gpu)
    frame = torch.from_numpy(data()).pin_memory()
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    scores = torch.empty(top).pin_memory()
    classes = torch.empty(top, dtype=torch.int64).pin_memory()
    of_y, of_u, of_v, mean, std = (
        torch.tensor(values, dtype=torch.half, device=gpu).view(3, 1, 1)
        for values in (*_FROM_YUV, networks.MEAN, networks.STD)
    )

    def step() -> None:
        planes = frame.to(gpu, non_blocking=True).half()
        luma = (planes[:height] - 16).clamp_(min=0)
        u, v = (planes[height:] - 128).view(height // 2, width // 2, 2).unbind(2)
        chroma = torch.addcmul(of_u * u, of_v, v)[None]
        chroma = torch.nn.functional.interpolate(chroma, scale_factor=2, mode="nearest")
        rgb = torch.addcmul(chroma, of_y, luma).clamp_(0, 255)
        small = transforms.resize(rgb, [shorter], antialias=True)
        x = (transforms.center_crop(small, list(networks.INPUT_SHAPE[2:])) - mean) / std
        logits = module(x.contiguous(memory_format=torch.channels_last))
        best = logits[0].softmax(0, dtype=torch.float32).topk(top)
        scores.copy_(best.values, non_blocking=True)
        classes.copy_(best.indices, non_blocking=True)

    seat.wait_for_turn()
    return Job(_replayed(step), lambda _: np.stack([scores.numpy(), classes.numpy()]))
