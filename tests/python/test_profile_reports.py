"""A profile's trace, and its page in headless Chromium."""

import json
import re
from collections import defaultdict
from contextlib import contextmanager
from urllib.request import urlopen

import numpy as np
import onnx_graphs
import pytest
from browser_support import chromium_tab
from image_support import random_image
from onnx import helper
from PIL import Image, ImageColor

import pixweld as pw

# Each node's name, and how the reports show it.
NAMES = {
    b"</script>*/": "</script>*/",
    b"<!--<script><img src=x onerror=alert(1)>&lt;": "<!--<script><img src=x onerror=alert(1)>&lt;",
    b"\"'`${data}{scripts}{0}%s??/\\": "\"'`${data}{scripts}{0}%s??/\\",
    b"a\r\n#error b\0c": r"a\x0d\x0a#error b\x00c",
    b"d\xe2\x80\xa8e\xfff\xe2\x80": "d\u2028e\ufffdf\ufffd",
}
X = onnx_graphs.noise(64, 256)


def write_model(path, names):
    """Two branches that meet. Each node's name is put in as bytes, since it may not be UTF-8."""
    stand_ins = [str(place).ljust(len(name), "~") for place, name in enumerate(names)]
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["a"], stand_ins[0]),
        helper.make_node("Softmax", ["a"], ["b"], stand_ins[1]),
        helper.make_node("MatMul", ["a", "v"], ["c"], stand_ins[2]),
        helper.make_node("Add", ["b", "c"], ["d"], stand_ins[3]),
        helper.make_node("Relu", ["d"], ["y"], stand_ins[4]),
    ]
    weights = {"w": onnx_graphs.noise(256, 32), "v": onnx_graphs.noise(32, 32)}
    contents = onnx_graphs.make_model(nodes, {"x": X}, weights).SerializeToString()
    for stand_in, name in zip(stand_ins, names, strict=True):
        contents = contents.replace(stand_in.encode(), name)
    path.write_bytes(contents)
    return path


@pytest.fixture(scope="module")
def network(tmp_path_factory, opencl_device):
    model = pw.Model(write_model(tmp_path_factory.mktemp("network") / "a.onnx", NAMES))
    return pw.compile(model, device=opencl_device)


@pytest.fixture(scope="module")
def profile(network):
    return network.profile(X, calls=6)


@pytest.fixture(scope="module")
def split_profile():
    pipeline = pw.compile(lambda x: pw.gaussian_blur(x, size=5), device="host=1+host=3")
    return pipeline.profile(random_image((400, 300)), calls=4)


@pytest.fixture(scope="module")
def tab():
    with chromium_tab() as opened:
        yield opened


@pytest.fixture
def open_page(tab, tmp_path):
    """Opens a profile's page, which must then log nothing and ask for nothing."""

    @contextmanager
    def opened(profile, color_scheme="light"):
        profile.write_html(tmp_path / "profile.html")
        tab.page.emulate_media(color_scheme=color_scheme)
        tab.open(tmp_path / "profile.html")
        yield tab.page
        tab.settle()
        assert (tab.messages, tab.requests) == ([], [])

    return opened


def trace_events(profile, folder, phase):
    profile.write_trace(folder / "trace.json")
    events = json.loads((folder / "trace.json").read_bytes().decode("ascii"))["traceEvents"]
    return [event for event in events if event["ph"] == phase]


def row_numbers(page):
    return [int(text) for text in page.locator(".kernel-row td:first-child").all_inner_texts()]


def timeline_pixels(page, colour):
    """The row and column of each of the timeline's pixels that has one of the page's colours."""
    canvas = page.locator("canvas")
    wanted = canvas.evaluate(f"c => getComputedStyle(c).getPropertyValue('--{colour}')")
    with urlopen(canvas.evaluate("c => c.toDataURL()")) as picture:
        pixels = np.asarray(Image.open(picture))
    return np.argwhere((pixels == ImageColor.getcolor(wanted, "RGBA")).all(axis=-1)).tolist()


def test_the_trace_has_each_launch_on_a_named_track(profile, tmp_path):
    labels = trace_events(profile, tmp_path, "M")
    processes = {e["pid"]: e["args"]["name"] for e in labels if e["name"] == "process_name"}
    tracks = {(e["pid"], e["tid"]) for e in labels if e["name"] == "thread_name"}
    slices = trace_events(profile, tmp_path, "X")
    assert list(processes.values()) == [profile.device, "host"]
    assert {(event["pid"], event["tid"]) for event in slices} == tracks
    assert sum(event["name"] == "call" for event in slices) == profile.calls
    for number, kernel in enumerate(profile.kernels, 1):
        launches = [event for event in slices if event["args"].get("kernel") == number]
        assert len(launches) == kernel.launches * profile.calls
        total_ms = sum(event["dur"] for event in launches) / 1000
        assert total_ms == pytest.approx(kernel.ms * profile.calls, abs=1e-6 * len(launches))
        assert processes[launches[0]["pid"]] == kernel.device
        assert (launches[0]["name"], launches[0]["args"]["bound"]) == (kernel.name, kernel.bound)


def test_the_trace_counts_the_split(split_profile, tmp_path):
    shares = [list(event["args"].values()) for event in trace_events(split_profile, tmp_path, "C")]
    np.testing.assert_allclose(shares, [[0.25, 0.75]] * 4, atol=0.02)


def test_names_stay_text_in_the_trace(profile, tmp_path):
    slices = trace_events(profile, tmp_path, "X")
    operators = " ".join(event["args"].get("operators", "") for event in slices)
    assert [name for name in NAMES.values() if name not in operators] == []


def test_names_never_reach_generated_source(network, opencl_device, tmp_path):
    plain = pw.Model(write_model(tmp_path / "a.onnx", [b"plain name"] * len(NAMES)))
    expected = pw.compile(plain, device=opencl_device).explain(X).kernels
    assert [k.source for k in network.explain(X).kernels] == [k.source for k in expected]


def test_names_stay_text_in_the_page(open_page, profile):
    with open_page(profile) as page:
        for row in page.locator(".kernel-row").all():
            row.dispatch_event("click")
        for view in (".kernel-row", ".kernel-details", "#graph .node"):
            text = "".join(page.locator(view).all_text_contents())
            assert [name for name in NAMES.values() if name not in text] == []
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_view_has_its_marks(open_page, profile, scheme):
    kernels = profile.kernels
    with open_page(profile, color_scheme=scheme) as page:
        assert profile.device in page.locator("#summary").inner_text()
        assert timeline_pixels(page, "kernel") != []
        assert page.locator(".dot").count() == sum(kernel.flops > 0 for kernel in kernels) > 0
        roofs = " ".join(page.locator(".roof-name").all_text_contents())
        assert all(name in roofs for name in ("memory", "float32", kernels[0].memory_level))
        assert page.locator(".node").count() == len(kernels)
        # The branches meet, so there is an edge more than a tree has.
        assert page.locator(".edge").count() >= len(kernels)
        assert page.locator("#split").is_hidden()


def test_headings_sort_the_table(open_page, profile):
    def column(page, name):
        return [getattr(profile.kernels[number - 1], name) for number in row_numbers(page)]

    with open_page(profile) as page:
        assert column(page, "ms") == sorted((k.ms for k in profile.kernels), reverse=True)
        for descending in (True, False):
            page.locator("th button", has_text="Bytes").press("Enter")
            expected = sorted((k.bytes for k in profile.kernels), reverse=descending)
            assert column(page, "bytes") == expected != expected[::-1]
        page.locator("th button", has_text="#").click()
        assert row_numbers(page) == list(range(1, len(profile.kernels) + 1))


def test_a_row_opens_its_source(open_page, profile, network):
    shown = {}
    with open_page(profile) as page:
        for number, row in zip(row_numbers(page), page.locator(".kernel-row").all(), strict=True):
            row.locator("button").press("Enter")
            shown[number] = page.locator("pre").text_content()
            row.dispatch_event("click")
            assert page.locator("pre").count() == 0
    # Branches may start in either order, but kernels of one name read each other's results.
    planned = defaultdict(list)
    for kernel in network.explain(X).kernels:
        planned[kernel.name].append(kernel.source)
    assert shown == {n: planned[each.name].pop(0) for n, each in enumerate(profile.kernels, 1)}
    assert not any(planned.values())


def test_a_selection_shows_in_every_view(open_page, profile):
    with open_page(profile) as page:
        assert timeline_pixels(page, "selected") == []
        page.locator(".node").first.click()
        assert timeline_pixels(page, "selected") != []
        assert page.locator(".dot.selected").get_attribute("data-kernel") == "0"
        assert page.locator(".kernel-row.selected td").first.inner_text() == "1"
        page.locator("#roofline svg").press("ArrowRight")
        assert page.locator(".node.selected").inner_text().startswith("2 ")
        page.get_by_role("button", name="Details").click()
        assert page.locator("tbody:has(pre) td").first.inner_text() == "2"
        page.keyboard.press("Escape")
        assert page.locator(".selected").count() == 0


def test_the_timeline_zooms_pans_and_names_what_is_under_the_pointer(open_page, profile):
    with open_page(profile) as page:
        canvas = page.locator("canvas")

        def start():
            return float(re.search(r"from (\S+) ms", canvas.get_attribute("aria-label"))[1])

        typical = canvas.get_attribute("aria-label")
        page.get_by_role("button", name="All", exact=True).click()
        assert start() == 0
        canvas.press("+")
        middle = start()
        canvas.press("ArrowLeft")
        assert 0 < start() < middle
        page.get_by_role("button", name="Typical call").click()
        assert canvas.get_attribute("aria-label") == typical

        slowest = row_numbers(page)[0]
        page.locator(".kernel-row").first.click()
        pixels = timeline_pixels(page, "selected")
        y = pixels[0][0]
        columns = np.array([column for row, column in pixels if row == y])
        widest = max(np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1), key=len)
        page.keyboard.press("Escape")
        canvas.click(position={"x": widest.mean(), "y": y})
        assert page.locator(".kernel-row.selected td").first.inner_text() == str(slowest)
        assert page.locator("#tooltip").inner_text().startswith(f"{slowest} pw_")


def test_a_split_has_a_band_for_each_device(open_page, split_profile):
    with open_page(split_profile) as page:
        heights = page.locator(".band").evaluate_all("all => all.map(b => b.getBBox().height)")
        assert min(heights) / max(heights) == pytest.approx(0.25, abs=0.02)
        page.locator(".kernel-row").first.click()
        assert "no OpenCL C" in page.locator(".kernel-details").inner_text()


def test_an_empty_recording_says_so(open_page, tmp_path):
    with pw.Profiler() as profiler:
        pass
    assert trace_events(profiler.profile, tmp_path, "X") == []
    with open_page(profiler.profile) as page:
        assert page.locator(".empty").count() == 4
        assert "NaN" not in page.locator("main").inner_text()


def test_the_checks_notice_errors_and_requests(tab, split_profile, tmp_path):
    path = tmp_path / "profile.html"
    split_profile.write_html(path)
    faults = '<img src="picture.png"><script>console.error("logged"); undefinedName</script>'
    faulty = path.read_text().replace("</main>", "</main>" + faults)

    path.write_text(faulty)
    tab.open(path)
    tab.settle()
    assert tab.requests == []
    for words in ("logged", "undefinedName", "Content Security Policy"):
        assert any(words in message for message in tab.messages)

    path.write_text(faulty.replace("Content-Security-Policy", "none"))
    tab.open(path)
    tab.settle()
    assert tab.requests == [(tmp_path / "picture.png").as_uri()]
