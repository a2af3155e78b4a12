"""ResNet, MobileNetV2 and GoogLeNet as ONNX models, built without PyTorch.

The graphs are those of PyTorch's TorchScript exporter, which folds each batch norm into its
convolution. Parameters have torchvision's names, which timm's ResNets share.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[np.float32]
Parameters = Callable[[str, tuple[int, ...]], Array]
"""Gives the parameter with this name and shape."""

INPUT_SHAPE = (1, 3, 224, 224)
# ImageNet's, for 8-bit RGB.
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)
OPSET = 17
LIGHT_CENTRING = 0.25
"""For long chains of layers, where filters with no mean amplify rounding as trained ones don't."""
_CLASSES = 1000
# The gains of the batch norms that end a residual branch, in ResNet-50 and in MobileNetV2.
_BRANCH_GAINS = (
    "bn3.weight",
    *(f"features.{block}.conv.3.weight" for block in (3, 5, 6, 8, 9, 10, 12, 13, 15, 16)),
)


def seeded_parameter(name: str, shape: tuple[int, ...], centring: float = 1) -> Array:
    """Random values that depend only on the name, scaled so that the input reaches the output.

    `centring` is the share of each filter's mean that is removed.
    """
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if len(shape) > 1:
        weights = random.standard_normal(shape, dtype=np.float32)
        # Filters with no mean keep ReLU's offset from drowning the signal, layer by layer.
        if shape[1] > 1:
            weights -= centring * weights.mean(axis=tuple(range(1, len(shape))), keepdims=True)
        return weights * np.float32(math.sqrt(2 / math.prod(shape[1:])))
    low, high = (-0.05, 0.05) if name.endswith(("bias", "running_mean")) else (0.8, 1.2)
    if name.endswith(_BRANCH_GAINS):
        # At full strength, residual branches amplify rounding errors far more than trained ones do.
        low, high = 0.3, 0.5
    return random.uniform(low, high, shape).astype(np.float32)


def seeded_image(shape: Sequence[int], seed: int) -> Array:
    """Noise at several scales, so that two images still differ once they are pooled."""
    random = np.random.default_rng(seed)
    *planes, height, width = shape
    image = np.zeros(shape, np.float32)
    for side in (1, 4, 16, 128):
        coarse = random.standard_normal((*planes, height // side + 1, width // side + 1))
        image += coarse.repeat(side, -2).repeat(side, -1)[..., :height, :width] / 2
    return image


class _Builder:
    """Appends layers to a graph. A value is known by its name."""

    def __init__(self, parameters: Parameters, norm_epsilon: float = 1e-5) -> None:
        self._parameters = parameters
        self._norm_epsilon = np.float32(norm_epsilon)
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []
        self.channels = {"input": INPUT_SHAPE[1]}

    def node(self, kind: str, inputs: Sequence[str], **attributes: Any) -> str:
        name = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        if inputs:
            self.channels[name] = self.channels[inputs[0]]
        return name

    def convolve(
        self, x: str, names: tuple[str, str], width: int, size: int, stride: int = 1, group: int = 1
    ) -> str:
        """A convolution and a batch norm, which `names` names in that order."""
        layer, norm = names
        weights = self._parameters(
            f"{layer}.weight", (width, self.channels[x] // group, size, size)
        )
        gain, offset, mean, variance = (
            self._parameters(f"{norm}.{part}", (width,))
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + self._norm_epsilon)
        constants = self._store(layer, weights * scale[:, None, None, None], offset - mean * scale)
        result = self.node(
            "Conv",
            [x, *constants],
            dilations=[1, 1],
            group=group,
            kernel_shape=[size, size],
            pads=[size // 2] * 4,
            strides=[stride, stride],
        )
        self.channels[result] = width
        return result

    def relu(self, x: str) -> str:
        return self.node("Relu", [x])

    def relu6(self, x: str) -> str:
        limits = [
            self.node("Constant", [], value=numpy_helper.from_array(np.array(limit, np.float32)))
            for limit in (0, 6)
        ]
        return self.node("Clip", [x, *limits])

    def max_pool(self, x: str, size: int, stride: int, pad: int = 0, ceil: bool = False) -> str:
        return self.node(
            "MaxPool",
            [x],
            ceil_mode=int(ceil),
            dilations=[1, 1],
            kernel_shape=[size, size],
            pads=[pad] * 4,
            strides=[stride, stride],
        )

    def concatenate(self, parts: Sequence[str]) -> str:
        result = self.node("Concat", parts, axis=1)
        self.channels[result] = sum(self.channels[part] for part in parts)
        return result

    def finish(self, x: str, classifier: str) -> onnx.ModelProto:
        """Adds pooling and the classifier, and gives the model."""
        constants = self._store(
            classifier,
            self._parameters(f"{classifier}.weight", (_CLASSES, self.channels[x])),
            self._parameters(f"{classifier}.bias", (_CLASSES,)),
        )
        x = self.node("Flatten", [self.node("GlobalAveragePool", [x])], axis=1)
        self.node("Gemm", [x, *constants], alpha=1.0, beta=1.0, transB=1)
        self._nodes[-1].output[0] = "output"
        graph = helper.make_graph(
            self._nodes,
            "main_graph",
            [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, INPUT_SHAPE)],
            [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, (1, _CLASSES))],
            self._initializers,
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=8
        )

    def _store(self, layer: str, weights: Array, bias: Array) -> list[str]:
        names = [f"{layer}.weight", f"{layer}.bias"]
        self._initializers += map(numpy_helper.from_array, (weights, bias), names)
        return names


def _residual_block(net: _Builder, x: str, name: str, layers: list[tuple[int, int, int]]) -> str:
    """`layers` has each convolution's width, size and stride."""
    y = x
    for number, layer in enumerate(layers, start=1):
        y = net.convolve(y, (f"{name}.conv{number}", f"{name}.bn{number}"), *layer)
        if number < len(layers):
            y = net.relu(y)
    stride = max(stride for _, _, stride in layers)
    if stride > 1 or net.channels[x] != net.channels[y]:
        names = (f"{name}.downsample.0", f"{name}.downsample.1")
        x = net.convolve(x, names, net.channels[y], 1, stride)
    return net.relu(net.node("Add", [y, x]))


def _resnet(parameters: Parameters, depths: Sequence[int], bottleneck: bool) -> onnx.ModelProto:
    net = _Builder(parameters)
    x = net.relu(net.convolve("input", ("conv1", "bn1"), 64, 7, 2))
    x = net.max_pool(x, 3, 2, pad=1)
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            if bottleneck:
                layers = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            else:
                layers = [(width, 3, stride), (width, 3, 1)]
            x = _residual_block(net, x, f"layer{stage + 1}.{block}", layers)
    return net.finish(x, "fc")


def _pair(name: str, first: int = 0) -> tuple[str, str]:
    """The names of a convolution and the batch norm after it, in a torch.nn.Sequential."""
    return f"{name}.{first}", f"{name}.{first + 1}"


def _inverted_block(net: _Builder, x: str, name: str, growth: int, width: int, stride: int) -> str:
    hidden = net.channels[x] * growth
    position = 0
    y = x
    if growth > 1:
        y = net.relu6(net.convolve(y, _pair(f"{name}.0"), hidden, 1))
        position = 1
    y = net.relu6(net.convolve(y, _pair(f"{name}.{position}"), hidden, 3, stride, group=hidden))
    y = net.convolve(y, _pair(name, position + 1), width, 1)
    return net.node("Add", [x, y]) if stride == 1 and net.channels[x] == width else y


def _mobilenet_v2(parameters: Parameters) -> onnx.ModelProto:
    # Each stage's growth, width, number of blocks and first stride.
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    blocks = [
        (growth, width, stride if block == 0 else 1)
        for growth, width, count, stride in stages
        for block in range(count)
    ]
    net = _Builder(parameters)
    x = net.relu6(net.convolve("input", _pair("features.0"), 32, 3, 2))
    for number, block in enumerate(blocks, start=1):
        x = _inverted_block(net, x, f"features.{number}.conv", *block)
    x = net.relu6(net.convolve(x, _pair(f"features.{len(blocks) + 1}"), 1280, 1))
    return net.finish(x, "classifier.1")


def _basic_layer(net: _Builder, x: str, name: str, width: int, size: int, stride: int = 1) -> str:
    return net.relu(net.convolve(x, (f"{name}.conv", f"{name}.bn"), width, size, stride))


def _inception(net: _Builder, x: str, name: str, widths: Sequence[int]) -> str:
    """`widths` has each convolution's width, branch by branch."""
    branches = [_basic_layer(net, x, f"{name}.branch1", widths[0], 1)]
    for number, (narrow, wide) in (2, widths[1:3]), (3, widths[3:5]):
        y = _basic_layer(net, x, f"{name}.branch{number}.0", narrow, 1)
        # The paper's third branch is 5x5, but torchvision's is 3x3.
        branches.append(_basic_layer(net, y, f"{name}.branch{number}.1", wide, 3))
    pooled = net.max_pool(x, 3, 1, pad=1, ceil=True)
    branches.append(_basic_layer(net, pooled, f"{name}.branch4.1", widths[5], 1))
    return net.concatenate(branches)


def _googlenet(parameters: Parameters) -> onnx.ModelProto:
    # Each stage's pooling size, and the widths of its modules.
    stages = [
        (3, [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)]),
        (
            3,
            [
                (192, 96, 208, 16, 48, 64),
                (160, 112, 224, 24, 64, 64),
                (128, 128, 256, 24, 64, 64),
                (112, 144, 288, 32, 64, 64),
                (256, 160, 320, 32, 128, 128),
            ],
        ),
        (2, [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)]),
    ]
    net = _Builder(parameters, norm_epsilon=1e-3)
    x = net.max_pool(_basic_layer(net, "input", "conv1", 64, 7, 2), 3, 2, ceil=True)
    x = _basic_layer(net, _basic_layer(net, x, "conv2", 64, 1), "conv3", 192, 3)
    for stage, (pool_size, modules) in enumerate(stages, start=3):
        x = net.max_pool(x, pool_size, 2, ceil=True)
        for letter, widths in zip("abcde", modules, strict=False):
            x = _inception(net, x, f"inception{stage}{letter}", widths)
    return net.finish(x, "fc")


_NETWORKS: dict[str, Callable[[Parameters], onnx.ModelProto]] = {
    "resnet18": partial(_resnet, depths=(2, 2, 2, 2), bottleneck=False),
    "resnet50": partial(_resnet, depths=(3, 4, 6, 3), bottleneck=True),
    "mobilenet_v2": _mobilenet_v2,
    "googlenet": _googlenet,
}
NAMES = tuple(_NETWORKS)


def build(name: str, parameters: Parameters = seeded_parameter) -> onnx.ModelProto:
    """The network that torchvision calls `name`, one of NAMES."""
    return _NETWORKS[name](parameters)
