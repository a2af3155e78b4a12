"""Random programs against NumPy, and random networks against ONNX Runtime.

The host shares every pass with the other devices, so it takes the most seeds.
PIXWELD_TEST_SEEDS=N multiplies their number by N, for a longer search.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from onnx_graphs import load, run_onnx_runtime
from random_networks import random_network
from random_programs import random_program, resized_inputs

import pixweld as pw


def seeds(schedule: str, on_host: int, elsewhere: int) -> range:
    count = on_host if schedule == "host" else elsewhere
    return range(count * int(os.environ.get("PIXWELD_TEST_SEEDS", "1")))


def test_programs_match_numpy_at_several_sizes(schedule: str) -> None:
    for seed in seeds(schedule, on_host=700, elsewhere=2):
        program, random = random_program(seed), Random(seed)
        pipeline = pw.compile(lambda *inputs, program=program: program.run(pw, inputs))
        for inputs in filter(None, [program.inputs, resized_inputs(program, random)]):
            for result, reference in zip(pipeline(*inputs), program.run(np, inputs), strict=True):
                message = f"seed {seed}, shapes {[x.shape for x in inputs]}\n{program}"
                np.testing.assert_array_equal(result.numpy(), reference, message, strict=True)


def assert_close(results: Sequence[Any], references: Sequence[Any], message: str) -> None:
    for result, reference in zip(results, references, strict=True):
        assert result.shape == reference.shape, message
        # An output may be all zeros, or what is left when terms near 1 cancel.
        bound = 1e-4 * np.linalg.norm(reference) + 1e-6 * np.sqrt(reference.size)
        assert np.linalg.norm(np.asarray(result) - reference) <= bound, message


def test_networks_match_onnx_runtime(schedule: str, tmp_path: Path) -> None:
    for seed in seeds(schedule, on_host=300, elsewhere=1):
        model, inputs = random_network(seed)
        results = load(model, tmp_path).run(None, inputs)
        assert_close(results, run_onnx_runtime(model, inputs), f"seed {seed}")


def test_branching_networks_match_with_each_optimization_disabled(
    schedule: str, tmp_path: Path
) -> None:
    names = list(pw.optimizations())
    for seed in seeds(schedule, on_host=200, elsewhere=1):
        model, inputs = random_network(seed, branches=True)
        references, network = run_onnx_runtime(model, inputs), load(model, tmp_path)
        # Elsewhere each variant is a dozen kernels to build.
        variants = [[], [names[seed % len(names)]]] if schedule == "host" or seed else [[]]
        for disable in variants:
            results = pw.compile(network, disable=disable)(*inputs.values())
            results = results if isinstance(results, tuple) else [results]
            assert_close(results, references, f"seed {seed} without {disable}")


def test_terms_that_cancel_are_still_read_in_bounds(device: str) -> None:
    x = pw.asarray(np.ones((2, 20000), np.int32)).T
    np.testing.assert_array_equal((x + 1) - x, 1)


def test_a_sum_that_reuses_its_terms_compiles_promptly(device: str) -> None:
    def fibonacci(a, b):
        for _ in range(80):
            a, b = b, a + b
        return b

    x = np.arange(12, dtype=np.int32).reshape(3, 4)
    np.testing.assert_array_equal(pw.compile(fibonacci)(x, x), fibonacci(x, x), strict=True)
