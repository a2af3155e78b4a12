"""The benchmark's model files: PyTorch's own export where torchvision is installed."""

import importlib.util
import warnings
from pathlib import Path
from typing import Any

import onnx

from bench import ROOT, networks

_CACHE = ROOT / ".cache" / "models"


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def torch_network(name: str) -> Any:
    """torchvision's network, with the same seeded parameters as `networks.build` gives it."""
    import torch
    import torchvision

    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    network = torchvision.models.get_model(name, weights=None, **options).eval()
    for key, value in network.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.from_numpy(networks.seeded_parameter(key, tuple(value.shape))))
    return network


def export(name: str, path: Path, dynamo: bool = False) -> None:
    """Writes the network with PyTorch's TorchScript exporter, or its torch.export one."""
    import torch

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            torch_network(name),
            (torch.zeros(networks.INPUT_SHAPE),),
            str(path),
            input_names=["input"],
            output_names=["output"],
            opset_version=None if dynamo else networks.OPSET,
            dynamo=dynamo,
        )


def model_file(name: str) -> Path:
    """The network's ONNX file, which is made on first use."""
    exported = is_installed("torchvision")
    path = _CACHE / f"{name}-{'exported' if exported else 'built'}.onnx"
    sources = (Path(__file__), Path(networks.__file__))
    if not path.exists() or any(path.stat().st_mtime < file.stat().st_mtime for file in sources):
        _CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        if exported:
            export(name, partial)
        else:
            onnx.save(networks.build(name), partial, format="protobuf")
        partial.replace(path)
    return path
