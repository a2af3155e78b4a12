"""Seeded random ONNX graphs, in which convolutions and matrix products have odd neighbours."""

from random import Random
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx_graphs import make_model

Shape = tuple[int, ...]

_CHANNELS = [1, 2, 3, 4, 5, 8, 12, 16, 17, 24, 32, 40]


class _Builder:
    """Adds nodes to a graph whose values are all float32 of rank 4."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[str, Any] = {}
        self.weights: dict[str, Any] = {}
        self.shapes: dict[str, Shape] = {}

    def constant(self, value: Any) -> str:
        name = f"c{len(self.weights)}"
        self.weights[name] = np.asarray(value)
        return name

    def noise(self, shape: Shape, scale: float = 1, as_input: float = 0.15) -> str:
        value = np.asarray(self.rng.standard_normal(shape) * scale, np.float32)
        if self.random.random() >= as_input:
            return self.constant(value)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value
        return name

    def positive(self, shape: Shape) -> str:
        return self.constant(np.asarray(self.rng.uniform(0.5, 2, shape), np.float32))

    def add(self, op: str, inputs: list[str], shape: Any = None, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        if shape is not None:
            self.shapes[name] = tuple(shape)
        return name

    def window(self, shape: Shape, dilates: bool) -> tuple[list[int], dict[str, Any]]:
        choice = self.random.choice
        taps = choice([[1, 1], [1, 1], [3, 3], [3, 3], [choice([1, 2, 5]), choice([1, 2, 3, 7])]])
        strides = choice([[1, 1], [1, 1], [2, 2], [choice([1, 3]), choice([1, 2])]])
        dilations = choice([[1, 1], [1, 1], [2, choice([1, 2])]]) if dilates else [1, 1]
        pads = [self.random.randrange(tap + (dilates and choice([0, 0, 1]))) for tap in taps * 2]
        slack = [
            shape[2 + i] + pads[i] + pads[2 + i] - (taps[i] - 1) * dilations[i] - 1 for i in (0, 1)
        ]
        if min(slack) < 0:
            return self.window(shape, dilates)
        sizes = [slack[i] // strides[i] + 1 for i in (0, 1)]
        return sizes, {
            "kernel_shape": taps,
            "strides": strides,
            "pads": pads,
            "dilations": dilations,
        }

    def convolve(self, x: str, shape: Shape) -> None:
        divisors = [d for d in range(1, shape[1] + 1) if shape[1] % d == 0]
        groups = self.random.choice([1, 1, shape[1], self.random.choice(divisors)])
        choices = [shape[1] // groups, *(_CHANNELS if groups < 3 else [1, 2, 4])]
        filters = groups * self.random.choice([choices[0], self.random.choice(choices)])
        sizes, window = self.window(shape, dilates=True)
        weights = (filters, shape[1] // groups, *window["kernel_shape"])
        inputs = [x, self.noise(weights, np.prod(weights[1:]) ** -0.5)]
        inputs += [self.noise((filters,)) for _ in range(self.random.randrange(2))]
        self.add("Conv", inputs, (shape[0], filters, *sizes), group=groups, **window)

    def pool(self, x: str, shape: Shape) -> None:
        sizes, window = self.window(shape, dilates=False)
        op = self.random.choice(["MaxPool", "AveragePool"])
        self.add(op, [x], (*shape[:2], *sizes), **window)

    def multiply(self, x: str, shape: Shape) -> None:
        size = self.random.choice(_CHANNELS)
        batch = self.random.choice([(), (), shape[:2], shape[1:2], (shape[0], 1)])
        form = self.random.randrange(4)
        if form == 0:
            mirror = self.add("Transpose", [x], perm=[0, 1, 3, 2])
            self.add("Tanh", [self.add("MatMul", [x, mirror])], (*shape[:3], shape[2]))
        elif form == 1:
            left = self.noise((*batch, size, shape[2]), shape[2] ** -0.5)
            self.add("MatMul", [left, x], (*shape[:2], size, shape[3]))
        else:
            right = self.noise((*batch, shape[3], size), shape[3] ** -0.5)
            self.add("MatMul", [x, right], (*shape[:3], size))

    def normalize(self, x: str, shape: Shape) -> None:
        terms = [self.noise(shape[1:2]) for _ in range(3)]
        self.add("BatchNormalization", [x, *terms, self.positive(shape[1:2])], shape)

    def activate(self, x: str, shape: Shape) -> None:
        ops = ["Relu", "Relu", "Sigmoid", "HardSwish", "LeakyRelu", "Neg", "Abs", "Identity"]
        self.add(self.random.choice(ops), [x], shape)

    def combine(self, x: str, shape: Shape) -> None:
        part = tuple(self.random.choice([1, size]) for size in shape)
        part = self.random.choice([part, (shape[1], 1, 1), shape[3:], ()])
        peers = [
            name
            for name, other in self.shapes.items()
            if all(size in (1, own) for size, own in zip(other, shape, strict=True))
        ]
        op = self.random.choice(["Add", "Sub", "Mul", "Max", "Div"])
        if op == "Div":
            self.add(op, [x, self.positive(part)], shape)
        else:
            other = self.random.choice(peers) if self.random.random() < 0.5 else self.noise(part)
            self.add(op, self.random.sample([x, other], 2), shape)

    def transpose(self, x: str, shape: Shape) -> None:
        order = self.random.sample(range(4), 4)
        self.add("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def reshape(self, x: str, shape: Shape) -> None:
        sizes = list(shape)
        source, target = self.random.sample(range(4), 2)
        factor = self.random.choice([d for d in range(1, 9) if sizes[source] % d == 0])
        sizes[source] //= factor
        sizes[target] *= factor
        self.add("Reshape", [x, self.constant(sizes)], sizes)

    def along_axis(self, x: str, shape: Shape) -> None:
        axis = self.random.choice([0, 1, 1, 1, 2, 3])
        size = shape[axis]

        def add(op: str, operands: list[Any], new_size: int, **attributes: Any) -> None:
            inputs = [item if isinstance(item, str) else self.constant(item) for item in operands]
            self.add(op, inputs, (*shape[:axis], new_size, *shape[axis + 1 :]), **attributes)

        form = self.random.randrange(8)
        if form < 2:
            rest = np.delete(shape, axis).tolist()
            peers = [k for k, s in self.shapes.items() if np.delete(s, axis).tolist() == rest]
            parts = [x, *self.random.choices(peers, k=self.random.randint(1, 2))]
            self.random.shuffle(parts)
            add("Concat", parts, sum(self.shapes[part][axis] for part in parts), axis=axis)
        elif form < 4:
            start, step = self.random.randrange(size), self.random.choice([1, 1, 2, -1])
            count = len(range(start, size if step > 0 else -1, step))
            add("Slice", [x, [start], [step * 10**6], [axis], [step]], count)
        elif form == 4:
            add(self.random.choice(["ReduceMean", "ReduceMax"]), [x, [axis]], 1)
        elif form == 5:
            add("Softmax", [x], size, axis=axis)
        elif form == 6:
            add("Gather", [x, self.rng.integers(-size, size, 5)], 5, axis=axis)
        else:
            pads = [self.random.randrange(min(size, 3)) for _ in range(2)]
            mode = self.random.choice(["constant", "reflect", "edge"])
            add("Pad", [x, pads, np.float32(0.5), [axis]], size + sum(pads), mode=mode)


class _BranchBuilder(_Builder):
    """Also makes the blocks of Inception, ResNet, DenseNet, ShuffleNet and YOLO, oddly varied."""

    def last(self) -> str:
        return list(self.shapes)[-1]

    def layer(
        self, x: str, filters: int = 0, size: int = 1, stride: int = 1, linear: bool = False
    ) -> str:
        """A convolution that keeps the image's size but for its stride, with a random ending."""
        batch, channels, *sides = self.shapes[x]
        groups = channels if size > 1 and not filters and self.random.random() < 0.3 else 1
        filters = filters or (groups if groups > 1 else self.random.choice([*_CHANNELS, 8, 16]))
        weights = (filters, channels // groups, size, size)
        inputs = [x, self.noise(weights, np.prod(weights[1:]) ** -0.5, as_input=0.03)]
        if self.random.random() < 0.8:
            inputs.append(self.noise((filters,), as_input=0.03))
        shape = (batch, filters, *((side - 1) // stride + 1 for side in sides))
        self.add("Conv", inputs, shape, pads=[size // 2] * 4, strides=[stride] * 2, group=groups)
        for ending, chance in (self.normalize, 0.3), (self.activate, 0.05 if linear else 0.4):
            if self.random.random() < chance:
                ending(self.last(), shape)
        return self.last()

    def concat(self, parts: list[str]) -> str:
        batch, _, *sides = self.shapes[parts[0]]
        channels = sum(self.shapes[part][1] for part in parts)
        return self.add("Concat", parts, (batch, channels, *sides), axis=1)

    def inception(self, x: str, shape: Shape) -> None:
        branches = [
            lambda: self.layer(x),
            lambda: self.layer(self.layer(x), size=3),
            lambda: self.layer(self.layer(x), size=3),
            lambda: self.add("MaxPool", [x], shape, kernel_shape=[3, 3], pads=[1] * 4),
            lambda: self.concat([self.layer(x), self.layer(x, size=3)]),
            lambda: x,
        ]
        count = self.random.randint(2, 4)
        self.concat(
            [branch() for branch in self.random.choices(branches, [3, 3, 3, 1, 1, 1], k=count)]
        )
        if self.random.random() < 0.7:
            self.layer(self.last())

    def shortcut(self, x: str, shape: Shape) -> None:
        filters, stride = self.random.choice(_CHANNELS), self.random.choice([1, 2, 3])
        x = x if self.random.random() < 0.2 else self.layer(x, 8)
        inner = self.layer(x, self.random.choice([8, 16, 24]), 3, stride)
        terms = [
            self.layer(y, filters, 1, step, linear=True) for y, step in ((inner, 1), (x, stride))
        ]
        self.add(self.random.choice(["Add", "Add", "Add", "Sub"]), terms, self.shapes[terms[0]])

    def dense(self, x: str, shape: Shape) -> None:
        nests, parts = self.random.random() < 0.5, [x]
        for _ in range(self.random.randint(1, 3)):
            parts.append(self.layer(x, size=self.random.choice([1, 3])))
            x = self.concat([x, parts[-1]] if nests else parts)

    def shuffle(self, x: str, shape: Shape) -> None:
        half = self.random.choice([1, 3, 4, 10])
        parts = [self.layer(x, half), self.layer(x, half)]
        for _ in range(self.random.randint(1, 4)):
            pairs = [self.concat(parts), self.constant([shape[0], 2, half, *shape[2:]])]
            dealt = self.add("Transpose", [self.add("Reshape", pairs)], perm=[0, 2, 1, 3, 4])
            sizes = (shape[0], 2 * half, *shape[2:])
            x = self.add("Reshape", [dealt, self.constant(sizes)], sizes)
            kept, taken = self.cut(x, [half, half])
            parts = [kept, self.layer(taken, half)]
        self.layer(self.random.choice([x, self.concat(parts)]), size=3)

    def cut(self, x: str, sizes: list[int]) -> list[str]:
        parts = [f"{x}_{half}" for half in "ab"]
        self.nodes.append(helper.make_node("Split", [x, self.constant(sizes)], parts, axis=1))
        for part, size in zip(parts, sizes, strict=True):
            self.shapes[part] = (self.shapes[x][0], size, *self.shapes[x][2:])
        return parts

    def split(self, x: str, shape: Shape) -> None:
        sizes = self.random.choices(_CHANNELS, k=2)
        parts = self.cut(self.layer(x, sum(sizes)), sizes)
        branch = self.layer(parts[1], sizes[1], 3)
        parts.append(self.add("Add", [branch, parts[1]], self.shapes[branch]))
        self.concat(self.random.choice([parts, parts, parts[1:], self.random.sample(parts, 2)]))


def random_network(seed: int, branches: bool = False) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """A model, and inputs for it."""
    graph = _BranchBuilder(seed)
    random = graph.random
    shape = (
        random.choice([1, 1, 2, 3]),
        random.choice(_CHANNELS),
        *random.choices(range(1, 20), k=2),
    )
    graph.shapes[graph.noise(shape, as_input=1)] = shape
    makers = [graph.convolve, graph.combine, graph.along_axis] * 3
    makers += [graph.multiply, graph.activate, graph.normalize, graph.transpose, graph.reshape] * 2
    if branches:
        makers += [graph.inception, graph.shortcut, graph.dense, graph.split, graph.shuffle] * 7
    for _ in range(random.randint(2, 4 if branches else 12)):
        names = [name for name, sizes in graph.shapes.items() if np.prod(sizes) < 50000]
        x = random.choice([names[-1], names[-1], random.choice(names)])
        random.choice([*makers, graph.pool])(x, graph.shapes[x])
    model = make_model(graph.nodes, graph.inputs, graph.weights)
    others = list(graph.shapes)[1:-1]
    for name in random.sample(others, min(len(others), random.choice([0, 0, 1, 3]))):
        model.graph.output.add(name=name)
    return model, graph.inputs
