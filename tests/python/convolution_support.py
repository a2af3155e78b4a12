"""Small networks of convolutions, checked against ONNX Runtime."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx_graphs import run_onnx_runtime
from support import relative_error

import pixweld as pw


class Network:
    """A small ONNX model with seeded weights, built a node at a time."""

    def __init__(self, *shape):
        self.random = np.random.default_rng(shape)
        self.x = self.random.standard_normal(shape, np.float32)
        self.nodes, self.weights = [], []

    def constant(self, values):
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, *shape):
        return self.constant(self.random.standard_normal(shape, np.float32))

    def node(self, op, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, x, channels, filters, size=(1, 1), group=1, **attributes):
        weights = self.normal(filters, channels // group, *size)
        return self.node("Conv", x, weights, self.normal(filters), group=group, **attributes)

    def batch_norm(self, x, channels):
        variance = self.constant(self.random.uniform(0.5, 2, channels).astype(np.float32))
        return self.node("BatchNormalization", x, *(self.normal(channels) for _ in "sbm"), variance)

    def save(self, folder):
        """Writes the model, whose output is the last node's value."""
        port = helper.make_tensor_value_info
        output = port(self.nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
        source = port("x", onnx.TensorProto.FLOAT, self.x.shape)
        graph = helper.make_graph(self.nodes, "test", [source], [output], self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        path = folder / "model.onnx"
        onnx.save(model, path)
        return path

    def check(self, folder, tolerance=1e-5, **options):
        """Compares the last node's value, and gives the kernels."""
        path = self.save(folder)
        pipeline = pw.compile(pw.Model(path), **options)
        expected = run_onnx_runtime(path, {"x": self.x})[0]
        error = relative_error(pipeline(self.x).numpy(), expected)
        assert error < tolerance, error
        return pipeline.explain(self.x).kernels


# The input's shape, the filters, the window, and the attributes.
PROBLEMS = {
    "pointwise": ((2, 24, 5, 7), 58, (1, 1), {}),
    "one_pixel": ((1, 130, 1, 1), 10, (1, 1), {}),
    "strided_pointwise": ((1, 8, 9, 6), 20, (1, 1), {"strides": [2, 2]}),
    "padded_pointwise": ((1, 8, 4, 4), 4, (1, 1), {"pads": [1, 0, 0, 2]}),
    "three": ((2, 12, 9, 11), 40, (3, 3), {"pads": [1, 1, 1, 1]}),
    "stem": ((1, 3, 23, 18), 16, (7, 7), {"pads": [3, 3, 3, 3], "strides": [2, 2]}),
    "odd": (
        (1, 7, 10, 12),
        3,
        (2, 3),
        {"pads": [0, 3, 2, 1], "strides": [1, 3], "dilations": [3, 2]},
    ),
    "one_filter": ((1, 2, 8, 8), 1, (3, 3), {}),
    "one_plane": ((2, 1, 8, 37), 1, (3, 4), {"pads": [1, 2, 0, 1], "strides": [2, 1]}),
    "grouped": ((2, 12, 6, 6), 15, (3, 3), {"group": 3, "pads": [1, 1, 1, 1]}),
    "multiplier": ((1, 5, 6, 6), 10, (3, 3), {"group": 5, "dilations": [2, 2]}),
    "depthwise": ((2, 24, 9, 13), 24, (3, 3), {"group": 24, "pads": [1, 1, 1, 1]}),
    "depthwise_odd": (
        (1, 7, 11, 10),
        7,
        (5, 3),
        {"group": 7, "pads": [2, 0, 1, 3], "strides": [2, 2], "dilations": [1, 2]},
    ),
}


def single(name):
    shape, filters, size, attributes = PROBLEMS[name]
    network = Network(*shape)
    network.conv("x", shape[1], filters, size, **attributes)
    return network
