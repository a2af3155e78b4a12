"""pw.empty: host memory that suits a device."""

import gc

import numpy as np
import pytest
from support import assert_same

import pixweld as pw


def test_frames_go_in_and_results_come_out(device):
    frames, result = pw.empty((2, 6, 8), "uint8"), pw.empty([6, 8], np.uint8)
    assert (frames.shape, frames.dtype, frames.flags.c_contiguous) == ((2, 6, 8), np.uint8, True)
    invert = pw.compile(pw.bitwise_invert)
    for seed in range(3):
        frames[...] = np.random.default_rng(seed).integers(0, 256, frames.shape)
        for frame in frames:
            invert(pw.asarray(frame, copy=False)).numpy(out=result)
            np.testing.assert_array_equal(result, ~frame)


def test_a_tensor_keeps_the_memory(device):
    array = pw.empty(5000, "float32")
    array[:] = 2
    tensor = pw.asarray(array, copy=False)
    del array
    gc.collect()
    pw.empty(5000, "float32")[:] = 7
    assert_same(-tensor, np.full(5000, -2, np.float32))


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_the_smallest_shapes(shape, device):
    assert pw.empty(shape, "int16").shape == shape


@pytest.mark.parametrize(
    ("shape", "dtype", "where", "message"),
    [
        ((2, -1), "uint8", "host", "negative size"),
        ((1 << 20, 1 << 20), "uint8", "host", "too large"),
        (2.5, "uint8", "host", "integer"),
        (3, "complex64", "host", "complex64"),
        (3, "pixels", "host", "pixels"),
        (3, "uint8", "abacus", "abacus"),
    ],
)
def test_refusals(shape, dtype, where, message):
    with pytest.raises(pw.InputError, match=message):
        pw.empty(shape, dtype, device=where)
