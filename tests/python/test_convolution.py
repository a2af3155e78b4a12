"""The convolution templates and what fuses into them, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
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
        expected = onnxruntime.InferenceSession(path).run(None, {"x": self.x})[0]
        assert relative_error(pipeline(self.x).numpy(), expected) < tolerance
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


@pytest.mark.parametrize("name", PROBLEMS)
def test_problem(name, schedule, tmp_path):
    single(name).check(tmp_path)


@pytest.mark.parametrize("schedule", ["cpu8"], indirect=True)
@pytest.mark.parametrize("name", ["three", "depthwise"])
def test_narrower_vectors(name, schedule, tmp_path):
    assert any("lanes=8" in kernel.schedule for kernel in single(name).check(tmp_path))


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
@pytest.mark.parametrize("name", ["odd", "grouped"])
def test_plain_template(name, schedule, tmp_path):
    kernels = single(name).check(tmp_path, disable=["tuned_kernels"])
    assert kernels[-1].schedule == "plain_convolution"


def residual_block():
    network = Network(1, 8, 6, 7)
    start = network.conv("x", 8, 16)
    x = network.batch_norm(network.conv(start, 16, 16, (3, 3), pads=[1, 1, 1, 1]), 16)
    x = network.node("Mul", x, network.node("Sigmoid", x))
    x = network.node("Relu", network.node("Add", network.conv(x, 16, 16), start))
    network.node("Transpose", x, perm=[0, 2, 3, 1])
    return network


def test_stores_take_in_what_follows(schedule, tmp_path):
    kernels = residual_block().check(tmp_path)
    assert len(kernels) == 4  # The input goes channels last, then one for each convolution.


@pytest.mark.parametrize(
    "name",
    ["fuse_stores", "fold_scales", "inline_maps", "choose_layouts", "fuse_loads", "reuse_memory"],
)
def test_each_pass_is_optional(name, host, tmp_path):
    residual_block().check(tmp_path, disable=[name])


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
def test_batch_norm_is_folded_into_the_weights(schedule, tmp_path):
    network = Network(1, 3, 6, 6)
    network.batch_norm(network.conv("x", 3, 8), 8)
    (kernel,) = network.check(tmp_path)
    assert kernel.source.count("__global const float* restrict") == 3  # Input, weights, shift.


@pytest.mark.parametrize("scale", [np.inf, -1e20])
def test_a_scale_that_would_overflow_the_weights_is_not_folded(scale, host):
    x = np.full((2, 8), 1e-30, np.float32)
    weights = np.full((8, 3), 1e25, np.float32)
    scales = np.float32([2, scale, 1])
    result = pw.compile(lambda x: (x @ weights) * scales)(x).numpy()
    np.testing.assert_allclose(result, (x @ weights) * scales, rtol=1e-5)


def test_padding_is_zero_after_a_fused_prologue(schedule, tmp_path):
    network = Network(1, 2, 5, 5)
    shifted = network.node("Add", "x", network.constant(np.float32([100])))
    network.conv(shifted, 2, 4, (3, 3), pads=[1, 1, 1, 1])
    network.check(tmp_path)


@pytest.mark.parametrize("schedule", ["gpu"], indirect=True)
def test_half_precision_stores_halves(schedule, tmp_path):
    kernels = residual_block().check(tmp_path, tolerance=1e-2, precision="fp16")
    assert all("half*" in kernel.source for kernel in kernels)


def test_unknown_pass_is_refused(host):
    with pytest.raises(pw.InputError, match=r"no optional pass 'fuse'.*fuse_stores"):
        pw.compile(pw.relu, disable=["fuse"])(np.zeros(3, np.float32))
