"""PyTorch modules whose seeded parameters keep their outputs informative.

Importing this needs torch and torchvision.
"""

from typing import Any

import torch
import torchvision
from torch import nn

from bench import networks

_OPTIONS: dict[str, dict[str, Any]] = {
    "googlenet": {"aux_logits": False, "init_weights": False},
    "deeplabv3_resnet50": {"weights_backbone": None},
}
_BRANCH_GAIN = 0.3
_LONG_CHAINS = ("detector", "deeplabv3_resnet50")


def _layer(channels: int, width: int, size: int = 1, stride: int = 1) -> Any:
    convolution = nn.Conv2d(channels, width, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.SiLU())


class _CrossStage(nn.Module):  # type: ignore[misc, unused-ignore]
    """Half the channels go through a chain of blocks, all of whose results are concatenated."""

    def __init__(self, channels: int, width: int, depth: int, residual: bool = False) -> None:
        super().__init__()
        half = width // 2
        self.residual = residual
        self.first = _layer(channels, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(_layer(half, half, 3), _layer(half, half, 3)) for _ in range(depth)
        )
        self.last = _layer((2 + depth) * half, width)

    def forward(self, x: Any) -> Any:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.residual else block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _Detector(nn.Module):  # type: ignore[misc, unused-ignore]
    """The shape of YOLOv8n: [batch, 4 + classes, cells] holds boxes in pixels, then scores."""

    BINS, CLASSES, STRIDES = 16, 80, (8, 16, 32)

    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_layer(width // 2, width, 3, 2), _CrossStage(width, width, depth, True))
            for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1))
        )
        self.before_pools, self.after_pools = _layer(256, 128), _layer(512, 256)
        self.up = nn.ModuleList(_CrossStage(3 * width, width, 1) for width in (128, 64))
        self.halve = nn.ModuleList(_layer(width, width, 3, 2) for width in (64, 128))
        self.down = nn.ModuleList(_CrossStage(3 * width, 2 * width, 1) for width in (64, 128))
        self.sides, self.scores = (
            nn.ModuleList(
                nn.Sequential(
                    _layer(c, width, 3), _layer(width, width, 3), nn.Conv2d(width, width, 1)
                )
                for c in (64, 128, 256)
            )
            for width in (4 * self.BINS, self.CLASSES)
        )

    def _pyramid(self, image: Any) -> list[Any]:
        maps = [self.stem(image)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pools = [self.before_pools(maps.pop())]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = [self.after_pools(torch.cat(pools, 1))]
        for block in self.up:
            larger = nn.functional.interpolate(coarse[-1], scale_factor=2.0)
            coarse.append(block(torch.cat([larger, maps.pop()], 1)))
        levels = [coarse.pop()]
        for halve, block in zip(self.halve, self.down, strict=True):
            levels.append(block(torch.cat([halve(levels[-1]), coarse.pop()], 1)))
        return levels

    def forward(self, image: Any) -> tuple[Any, Any]:
        """The detections, and the logits that they were decoded from."""
        heads, cells = [], []
        for level, x in enumerate(self._pyramid(image)):
            heads.append(torch.cat([self.sides[level](x), self.scores[level](x)], 1).flatten(2))
            height, width = map(int, x.shape[2:])
            stride = self.STRIDES[level]
            cells += [(u + 0.5, v + 0.5, stride) for v in range(height) for u in range(width)]
        centres, strides = torch.tensor(cells).T.split([2, 1])
        logits = torch.cat(heads, 2)
        sides, scores = logits.split([4 * self.BINS, self.CLASSES], 1)
        odds = sides.unflatten(1, (4, self.BINS)).transpose(1, 2).softmax(1)
        bins = torch.arange(self.BINS, dtype=odds.dtype).view(1, -1, 1, 1)
        before, after = nn.functional.conv2d(odds, bins).flatten(1, 2).chunk(2, 1)
        boxes = torch.cat([centres + (after - before) / 2, before + after], 1) * strides
        return torch.cat([boxes, scores.sigmoid()], 1), logits


def _balance(network: Any) -> None:
    """Weakens residual branches, and gives each batch norm the variance that it would have seen."""
    for name, value in network.named_parameters():
        if name.endswith("layer_scale"):
            value.fill_(_BRANCH_GAIN)
        elif name.endswith(("class_token", "pos_embedding")):
            value /= value.std()
    for block in network.modules():
        if getattr(block, "use_res_connect", False):
            block.block[-1][1].weight *= _BRANCH_GAIN

    def measure(norm: Any, inputs: tuple[Any]) -> None:
        norm.running_var *= inputs[0].square().mean()

    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(measure) for norm in norms]
    if hooks:
        network(torch.from_numpy(networks.seeded_image(networks.INPUT_SHAPE, seed=100)))
    for hook in hooks:
        hook.remove()


def build(name: str) -> Any:
    """torchvision's network, or "detector". Those of `networks.NAMES` equal `networks.build`'s."""
    # Without storage, the modules' own initialisation takes no time.
    with torch.device("meta"):
        if name == "detector":
            network = _Detector()
        else:
            network = torchvision.models.get_model(name, weights=None, **_OPTIONS.get(name, {}))
    network = network.to_empty(device="cpu").eval().requires_grad_(False)
    centring = networks.LIGHT_CENTRING if name in _LONG_CHAINS else 1
    for key, value in network.state_dict().items():
        if value.is_floating_point():
            drawn = networks.seeded_parameter(key, tuple(value.shape), centring)
            value.copy_(torch.from_numpy(drawn))
        else:
            value.zero_()
    if name not in networks.NAMES:
        _balance(network)
    return network
