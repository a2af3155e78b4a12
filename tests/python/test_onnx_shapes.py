"""Models whose sizes are open, or depend on data, and models that branch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from classifier_support import save_classifier
from cli_support import Shell
from numpy.typing import NDArray
from onnx_graphs import assert_close, check, noise, one_node, parse, run_onnx_runtime
from support import assert_same

import pixweld as pw

# As exporters write `x.view(x.size(0), -1)` and `interpolate(size=x.shape[2:])`.
OPEN_SIZES = parse(
    """
    net (float[n, 3, h, w] x, float[n, 1] gain) => (float[n, 4, h, w] map, float[n, 4] mean) {
        small = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, filters)
        size = Shape<start = 2>(x)
        front = Shape<end = 2>(small)
        sizes = Concat<axis = 0>(front, size)
        map = Resize<mode = "linear">(small, , , sizes)
        batch = Shape<end = 1>(x)
        flat_shape = Concat<axis = 0>(batch, rest)
        pooled = GlobalAveragePool(small)
        flat = Reshape(pooled, flat_shape)
        mean = Mul(flat, gain)
    }""",
    filters=noise(4, 3, 3, 3),
    rest=[-1],
)


def test_a_model_compiles_once_for_each_shape(opencl_device: str) -> None:
    model = pw.Model(OPEN_SIZES.SerializeToString(), device=opencl_device)

    def compiles(batch: int, height: int, width: int) -> bool:
        feed = {"x": noise(batch, 3, height, width), "gain": noise(batch, 1)}
        before = pw.stats().kernels_compiled
        assert_close(model.run(None, feed), run_onnx_runtime(OPEN_SIZES, feed))
        return pw.stats().kernels_compiled > before

    shapes = [(1, 9, 13), (4, 9, 13), (1, 9, 13), (1, 18, 11), (1, 6, 21)]
    assert [compiles(*shape) for shape in shapes] == [True, True, False, True, True]
    assert not any(compiles(*shape) for shape in shapes)


def test_plans_for_other_shapes_share_the_weights(opencl_device: str) -> None:
    def resident_bytes() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    weights = noise(2048, 2048, 1, 1)
    text = "net (float[n, 2048, h, w] x) => (float[n, 2048, h, w] y) { y = Conv(x, weights) }"
    model = pw.Model(parse(text, weights=weights).SerializeToString(), device=opencl_device)
    growth = []
    # As many pixels each time, so that one order of the weights suits them all.
    for shape in [(4, 4, 4), (1, 8, 8), (2, 8, 4), (1, 4, 16)]:
        x = np.zeros((shape[0], 2048, *shape[1:]), np.float32)
        # Planning packs the weights, and builds nothing that would take memory of its own.
        before = resident_bytes()
        pw.compile(model, device=opencl_device).explain(x)
        growth.append(resident_bytes() - before)
    assert sum(growth[1:]) < weights.nbytes / 2


RESHAPER = parse("net (float[12] x, int64[2] to) => (float[a, b] y) { y = Reshape(x, to) }")


def test_an_input_that_determines_a_shape_joins_the_key(device: str) -> None:
    model, x = pw.Model(RESHAPER.SerializeToString()), noise(12)
    doubled = pw.compile(lambda values, to: model(values + 1, to) * 2)
    for to in ([3, 4], [2, -1], [3, 4]):
        assert_same(model(x, np.int64(to)), x.reshape(to))
        assert_same(doubled(x, np.int64(to)), (x.reshape(to) + 1) * 2)
    with pytest.raises(pw.InputError, match="the Reshape node that gives 'y'"):
        model(x, np.int64([5, 5]))


def test_a_plain_number_may_determine_a_shape(host: str) -> None:
    text = "net (int64 n) => (int64[k] y) { y = Range(zero, n, one) }"
    model = pw.Model(parse(text, zero=0, one=1).SerializeToString())
    for n in (3, 0, 5):
        assert_same(model(n), np.arange(n))


def sparse(*shape: int, share: float = 0.3) -> NDArray[np.float32]:
    return noise(*shape) * (np.random.default_rng(1).random(shape) < share)


@pytest.mark.parametrize("dtype", ["float32", "bool", "int64"])
def test_nonzero(dtype: str, host: str) -> None:
    for shape in [(1,), (16,), (17,), (2, 0, 3), (3, 5, 7), (300, 301)]:
        arrays = [(sparse(*shape, share=share) * 9).astype(dtype) for share in (0, 0.3, 1)]
        check(one_node("NonZero", arrays[0]), *({"x": x} for x in arrays))


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_compress(axis: int | None, host: str) -> None:
    attribute = "" if axis is None else f"<axis = {axis}>"
    text = (
        f"net (float[5, 6] x, bool[n] keep) => (float[] y) {{ y = Compress{attribute}(x, keep) }}"
    )
    flags = [[0, 1, 1], [0] * 5, [1] * 5, [1, 0] * 20, []]
    check(parse(text), *({"x": noise(5, 6), "keep": np.array(keep, bool)} for keep in flags))


@pytest.mark.parametrize("in_order", [0, 1])
@pytest.mark.parametrize(
    ("shape", "axis"), [((1,), None), ((37, 9), None), ((45, 2), 0), ((2, 33, 3), 1), ((9,), 0)]
)
def test_unique(shape: Any, axis: int | None, in_order: int, host: str) -> None:
    x = np.random.default_rng(2).integers(0, 30 if axis is None else 2, shape).astype("float32")
    model = one_node("Unique", x, sorted=in_order, axis=axis)
    for name in ("first", "inverse", "counts"):
        model.graph.node[0].output.append(name)
        model.graph.output.add(name=name)
    check(model, {"x": x})


@pytest.mark.parametrize("centres", [0, 1])
@pytest.mark.parametrize("limit", [0, 3, 2**62])
def test_non_max_suppression(centres: int, limit: int, host: str) -> None:
    text = f"""net (float[2, 60, 4] boxes, float[2, 3, 60] scores, float[1] least)
        => (int64[k, 3] y) {{
        y = NonMaxSuppression<center_point_box = {centres}>(boxes, scores, limit, iou, least)
    }}"""
    feed = {"boxes": np.abs(noise(2, 60, 4)), "scores": noise(2, 3, 60)}
    model = parse(text, limit=[limit], iou=np.float32([0.2]))
    check(model, *({**feed, "least": np.float32([least])} for least in (-9, 1, 9)))


# A threshold, the best few, and suppression, as detectors that are exported with it have.
DETECTOR = parse(
    """
    net (float[1, 3, 8, 8] image) => (float[k, 4] found, float[k] confidence, int64[k] order) {
        features = Conv(image, filters)
        all = Reshape(features, five_rows)
        every_box = Slice(all, zero, four, zero)
        every_score = Gather(all, last)
        likely = Greater(every_score, least)
        where = NonZero(likely)
        candidates = Squeeze(where, zero)
        candidate_scores = Gather(every_score, candidates)
        available = Shape(candidates)
        k = Min(available, most)
        scores, best = TopK(candidate_scores, k)
        chosen = Gather(candidates, best)
        columns = Gather<axis = 1>(every_box, chosen)
        boxes = Transpose(columns)
        batched_boxes = Unsqueeze(boxes, zero)
        batched_scores = Unsqueeze(scores, two_axes)
        selected = NonMaxSuppression(batched_boxes, batched_scores, most, iou)
        kept = Gather<axis = 1>(selected, box_column)
        found = Gather(boxes, kept)
        confidence = Gather(scores, kept)
        count = Size(kept)
        order = Range(start, count, step)
    }""",
    **{"five_rows": [5, -1], "zero": [0], "four": [4], "last": 4, "most": [20], "box_column": 2},
    **{"two_axes": [0, 1], "start": 0, "step": 1},
    filters=noise(5, 3, 1, 1),
    least=np.float32(0.5),
    iou=np.float32([0.1]),
)
FRAMES = [noise(1, 3, 8, 8) * np.float32(gain) for gain in (1, 0, 0.3, -1, 0.2, 1)]


def test_a_detector_with_suppression_inside(device: str) -> None:
    check(DETECTOR, *({"image": frame} for frame in FRAMES))


def test_new_counts_compile_no_kernels_and_known_ones_are_not_traced(opencl_device: str) -> None:
    model = pw.Model(DETECTOR.SerializeToString())
    traces = []

    @pw.compile(device=opencl_device)
    def detect(image: pw.Tensor) -> tuple[pw.Tensor, int]:
        found, _, _ = model(-image)
        traces.append(found.shape[0])
        return found * 2, found.shape[0]

    def check_frames(frames: list[Any]) -> None:
        for frame in frames:
            expected = run_onnx_runtime(DETECTOR, {"image": frame})[0]
            found, count = detect(-frame)
            assert_close([found], [expected * 2])
            assert count == len(expected)

    check_frames(FRAMES[:1])
    compiled = pw.stats().kernels_compiled
    check_frames(FRAMES)
    assert pw.stats().kernels_compiled == compiled
    assert len(set(traces)) > 2
    traces.clear()
    check_frames(FRAMES)
    assert not traces

    explanation = detect.explain(-FRAMES[0])
    assert any("Conv" in op for kernel in explanation.kernels for op in kernel.ops)
    assert any("NonMaxSuppression" in op for step in explanation.host_steps for op in step.ops)
    assert "the host waits" in str(explanation)


def test_a_count_that_no_result_shows_is_not_frozen(host: str) -> None:
    model = pw.Model(DETECTOR.SerializeToString())
    count = pw.compile(lambda image: model(image)[0].shape[0])
    assert count(FRAMES[1]) == 0
    with pytest.raises(pw.InputError, match="return the tensor, and take its size afterwards"):
        count(FRAMES[0])


def test_the_command_line_runs_such_a_detector(program: Path, tmp_path: Path, host: str) -> None:
    onnx.save(DETECTOR, tmp_path / "net.onnx")
    np.save(tmp_path / "frame.npy", FRAMES[0])
    expected = run_onnx_runtime(DETECTOR, {"image": FRAMES[0]})
    shell = Shell(program, tmp_path)
    shell("infer", "net.onnx", "frame.npy", "-o", "out")
    assert_close([np.load(tmp_path / f"out/output_{i}.npy") for i in range(3)], expected)
    (record,) = shell.json("run", "frame.npy", "-e", "model(net.onnx)")
    assert [each["shape"] for each in record["results"]] == [list(x.shape) for x in expected]


def test_computed_values_give_sizes(device: str) -> None:
    model = parse(
        """net (float[9] x, float[1] share) => (float[a] top, float[b] middle, float[1, c] all) {
            scaled = Mul(share, nine)
            k = Cast<to = 7>(scaled)
            top, unused = TopK(x, k)
            start = Div(k, two)
            middle = Slice(x, start, k)
            shape = Concat<axis = 0>(one, k)
            all = Expand(share, shape)
        }""",
        **{"nine": np.float32(9), "two": 2, "one": [1]},
    )
    check(model, *({"x": noise(9), "share": np.float32([share])} for share in (0.5, 1, 0, 0.5)))


# The inner branches read values from both levels above, and "t" means something else in each.
BRANCHES = parse(
    """
    net (float[n] x, bool outer) => (float[m] y, float[n] z) {
        doubled = Add(x, x)
        picked, z = If(outer) <
            then_branch = yes () => (float[a] inner, float[n] t) {
                t = Neg(doubled)
                total = ReduceSum<keepdims = 0>(x)
                positive = Greater(total, zero)
                inner = If(positive) <
                    then_branch = a () => (float[b] u) { u = Concat<axis = 0>(t, x) },
                    else_branch = b () => (float[c] u) {
                        keep = Greater(t, zero)
                        u = Compress(doubled, keep)
                    }>
            },
            else_branch = no () => (float[2] fixed, float[n] t) <float[2] own = {3, 4}> {
                fixed = Identity(own)
                t = Abs(x)
            }>
        y = Mul(picked, picked)
    }""",
    zero=np.float32(0),
)


@pytest.mark.parametrize("wrap", [lambda model: model, pw.compile])
def test_nested_branches_on_computed_conditions(wrap: Callable[..., Any], device: str) -> None:
    run = wrap(pw.Model(BRANCHES.SerializeToString()))
    for values in ([1, 2, -1], [-1, -2, 1], [-1, 0, 0], [1, 2, -1]):
        for outer in (True, False):
            feed = {"x": np.float32(values), "outer": np.array(outer)}
            assert_close(run(*feed.values()), run_onnx_runtime(BRANCHES, feed))


def test_a_condition_that_follows_from_shapes_costs_nothing(host: str) -> None:
    # As PyTorch writes `squeeze(0)` of an open size. The branch not taken could not be lowered.
    model = parse(
        """net (float[n, 3] x) => (float[] y) {
            size = Shape<end = 1>(x)
            single = Equal(size, one)
            y = If(single) <
                then_branch = a () => (float[3] u) { u = Squeeze(x, zero) },
                else_branch = b () => (float[n, 3] v) { v = Neg(x) }>
        }""",
        one=[1],
        zero=[0],
    )
    model.graph.output[0].type.tensor_type.ClearField("shape")
    check(model, {"x": noise(1, 3)}, {"x": noise(2, 3)})
    launches = pw.stats().launches
    assert pw.Model(model.SerializeToString())(noise(4, 3)).shape == (4, 3)
    assert pw.stats().launches == launches


def test_classify_says_why_it_cannot_cut_a_model(tmp_path: Path) -> None:
    model = onnx.load(save_classifier(tmp_path / "net.onnx"))
    model.graph.node.append(onnx.helper.make_node("NonZero", ["logits"], ["where"], "n1"))
    model.graph.output.add(name="where")
    message = r"node 'n1' \(NonZero\): .* depends on data, .* call the model by itself"
    with pytest.raises(pw.InputError, match=message):
        pw.classify(np.zeros((20, 20, 3), np.uint8), pw.Model(model.SerializeToString()))
