"""With fp16, values beyond float16's range do no harm unless they are weights or activations."""

import numpy as np
import pytest
from convolution_support import Network

ROUNDING = 2e-3

pytestmark = pytest.mark.parametrize("schedule", ["gpu"], indirect=True)


def number(net, values):
    return net.constant(np.array(values, np.float32))


@pytest.mark.parametrize(("size", "scale"), [(1e4, 1e-7), (1e-3, 1e5)])
def test_extreme_scales_stay_out_of_the_weights(size, scale, schedule, tmp_path):
    net = Network(1, 8, 1, 1)
    net.x *= size
    net.node("Mul", net.conv("x", 8, 8), number(net, scale))
    net.check(tmp_path, ROUNDING, precision="fp16")


def test_the_sum_that_normalizes_an_operand(schedule, tmp_path):
    net = Network(1, 6, 256)
    net.x += 300
    total = net.node("ReduceSum", "x", net.constant(np.array([-1])))
    net.node("MatMul", net.node("Div", "x", total), net.normal(256, 8))
    net.check(tmp_path, ROUNDING, precision="fp16")


def test_attention_with_a_row_that_is_all_masked(schedule, tmp_path):
    net = Network(1, 6, 16)
    mask = np.zeros((6, 6))
    mask[:, 4:] = mask[5] = -1e9
    scores = net.node("MatMul", "x", net.node("Transpose", "x", perm=[0, 2, 1]))
    net.node("MatMul", net.node("Softmax", net.node("Add", scores, number(net, mask))), "x")
    net.check(tmp_path, ROUNDING, precision="fp16")
