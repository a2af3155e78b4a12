"""Why explain says that each value goes to memory. The plans are for absent GPUs."""

import numpy as np
import pytest
from onnx_graphs import noise, parse
from random_networks import random_network
from random_programs import random_program
from support import limits_file

import pixweld as pw
from bench import networks

IMAGE = np.zeros((256, 256), np.uint8)
VALUES = np.zeros((256, 256), np.float32)
FEATURES = np.zeros((1, 64, 32, 32), np.float32)


def plan(function, *inputs, limits="gen9", **options):
    return pw.compile(function, device="host", limits=limits, **options).explain(*inputs)


def stops(*arguments, **options):
    explanation = plan(*arguments, **options)
    return [step.fusion_stop for step in explanation.host_steps + explanation.kernels]


def network(body):
    model = parse(
        f"net (float[1, 64, 32, 32] x) => (float[a, b, c, d] y) {{ {body} }}",
        w=noise(64, 64, 3, 3),
        point=noise(64, 64, 1, 1),
        each=noise(64, 1, 3, 3),
    )
    return pw.Model(model.SerializeToString())


def repeated(operator, count):
    def chain(x):
        for _ in range(count):
            x = operator(x)
        return x

    return chain


def shared(x):
    y = pw.exp(x)
    return y + 1, y * 2


def blurs(x):
    return pw.gaussian_blur(pw.gaussian_blur(x, 7), 7)


def test_a_fused_pipeline_stores_only_its_result():
    assert stops(blurs, IMAGE) == ["it is a result"]


@pytest.mark.parametrize(
    ("function", "x", "reason"),
    [
        (shared, VALUES, "several operators read it"),
        (lambda x: x - pw.sum(x, axis=0), VALUES, "computing it at each use"),
        (pw.sum, np.zeros((2048, 2048), np.float32), "too few work-items"),
        (lambda x: pw.integral(x + 1), IMAGE, "a template that takes whole buffers"),
        (lambda x: pw.integral(x) + 1, IMAGE, "its template writes whole buffers"),
        (pw.integral, IMAGE, "needs all of its work-groups to finish"),
        (repeated(lambda x: pw.gaussian_blur(x, 5), 12), IMAGE, "8 stages already"),
        (repeated(lambda x: pw.gaussian_blur(x, 31), 4), IMAGE, "more than 32 pixels"),
        (repeated(lambda x: pw.box_blur(x, 31), 2), IMAGE, "a sliding window"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons_among_image_and_tensor_operators(function, x, reason):
    found = stops(function, x)
    assert any(reason in stop for stop in found), found
    assert found[-1] == "it is a result"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("t = Conv(x, w) y = Conv(t, w)", "its reader is a convolution"),
        ("t = Conv(x, w) y = GlobalMaxPool(t)", "combines many of its elements"),
        ("t = Conv(x, point) u = Conv(t, w) v = Conv(t, w) y = Mul(u, v)", "several operators"),
        ("t = Conv(x, w) u = Conv(x, w) c = Concat<axis=1>(t, u) y = Relu(c)", "written in place"),
        ("t = Conv(x, point) u = Conv(x, point) v = Conv(t, w) y = Conv(u, v)", "of several conv"),
        ("y = Conv(x, w)", "needs them in another order"),
    ],
    ids=lambda value: "" if "=" in value else value,
)
def test_reasons_in_networks(body, reason):
    found = stops(network(body), FEATURES)
    assert any(reason in stop for stop in found), found


def test_a_plan_for_any_size_leaves_its_tables_to_the_host():
    def shrink(x):
        return pw.resize(x, width=100, height=77, method="cubic")

    plan(shrink, IMAGE)
    tables = plan(shrink, IMAGE[:200]).host_steps
    assert {step.fusion_stop for step in tables} == {"it is a table that the host computes"}


def test_a_store_takes_only_so_much_code_and_so_many_buffers():
    convolve = network("y = Conv(x, point)")
    long = stops(lambda x: repeated(lambda y: pw.exp(y) * 0.5 + 1, 60)(convolve(x)), FEATURES)
    assert long[-2] == "the fused code would be too long"
    wide = stops(lambda *xs: sum(xs[1:], convolve(xs[0])), *[FEATURES] * 30)
    assert "the fused kernel would take too many buffers" in wide


def test_a_load_function_takes_only_cheap_work():
    convolve = network("y = Conv(x, w)")

    def function(x):
        return convolve(pw.transpose(pw.exp(pw.exp(x)), (0, 3, 1, 2)))

    assert "its reader loads each element about" in stops(function, np.moveaxis(FEATURES, 1, 3))[0]


def test_reasons_from_a_devices_limits(tmp_path):
    small = limits_file(tmp_path, local_memory_bytes=1024)
    assert stops(blurs, IMAGE, limits=small)[0] == "its tile would not fit in local memory"
    assert "can't keep it in local tiles" in " ".join(stops(blurs, IMAGE, limits="gc2000"))
    assert "limit on instructions" in stops(repeated(pw.tanh, 100), VALUES, limits="gc2000")[0]


@pytest.mark.parametrize(
    ("name", "function", "x"),
    [
        ("fuse_stencils", blurs, IMAGE),
        ("inline_maps", lambda x: pw.sum(x + 1, axis=1), VALUES),
        ("fuse_rows", pw.softmax, VALUES),
        ("fuse_stores", network("t = Conv(x, w) y = Relu(t)"), FEATURES),
        ("fuse_loads", lambda x: pw.matmul(x[:100], noise(256, 64)), VALUES),
        ("fuse_depthwise", network("t = Conv<group=64>(x, each) y = Conv(t, point)"), FEATURES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_disabled_pass_is_blamed_only_where_it_would_act(name, function, x):
    assert f"{name} is disabled" in stops(function, x, disable=[name])
    assert stops(shared, VALUES, disable=[name]) == stops(shared, VALUES)


def test_a_band_of_a_statistic_is_not_called_a_result():
    pipeline = pw.compile(pw.equalize, device="host+host")
    explanation = pipeline.explain(np.zeros((1080, 1920), np.uint8))
    assert explanation.split == "rows"
    found = [kernel.fusion_stop for kernel in explanation.kernels]
    assert found.count("it is a result") == 1
    assert any("from all the devices" in stop for stop in found)


@pytest.mark.parametrize("limits", [None, "gen9", "gc2000"])
def test_every_step_of_random_graphs_has_a_reason(limits):
    names = [None, *pw.optimizations()]
    for seed in range(len(names)):
        program = random_program(seed)
        model, feeds = random_network(seed)
        options = {"limits": limits, "disable": [names[seed]] if seed else []}
        found = stops(lambda *xs, run=program.run: run(pw, xs), *program.inputs, **options)
        found += stops(pw.Model(model.SerializeToString()), *feeds.values(), **options)
        assert all(found), seed
        assert "it is left to a later pass" not in found


@pytest.mark.parametrize("name", ["resnet50", "mobilenet_v2"])
def test_a_networks_table_spells_each_reason_out_once(name):
    model = pw.Model(networks.build(name).SerializeToString(), device="host", limits="gen9")
    explanation = model.explain(np.zeros((1, 3, 224, 224), np.float32))
    reasons = {kernel.fusion_stop for kernel in explanation.kernels}
    assert all(reasons)
    table, legend = str(explanation).split("because:\n")
    meanings = dict(line.split(maxsplit=1) for line in legend.splitlines())
    assert sorted(meanings.values()) == sorted(reasons)
    heading, *rows = table.split("\n\n")[1].splitlines()
    letters = [row[heading.index("stop") :].split()[0] for row in rows]
    assert [meanings[each] for each in letters] == [k.fusion_stop for k in explanation.kernels]
