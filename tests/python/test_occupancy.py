"""The static analysis, on whole pipelines. tests/cpp/ir/occupancy_test.cpp has its rules."""

import numpy as np
import pytest
from convolution_support import Network
from driver_queries import local_bytes_of
from support import case_of, limits_file

import pixweld as pw

GREY = np.zeros((256, 1024), np.uint8)
COLOUR = np.zeros((256, 1024, 3), np.uint8)
FLOATS = np.zeros(1 << 15, np.float32)


def kernel_of(function, *arguments, limits="gen9"):
    (kernel,) = pw.compile(function, device="host", limits=limits).explain(*arguments).kernels
    return kernel


def loads(kernel):
    return [each for each in kernel.accesses if not each.is_store]


@pytest.mark.parametrize(
    ("start", "step", "lines"), [(0, 1, 1), (1, 1, 2), (0, 2, 2), (0, 16, 16), (0, 17, 16)]
)
def test_the_lines_of_gen9s_table(start, step, lines):
    kernel = kernel_of(lambda x: x[start : start + 1024 * step : step] * 2, FLOATS)
    assert [(each.lanes, each.bytes, each.lines) for each in loads(kernel)] == [(16, 4, lines)]


def test_neighbouring_words_use_all_of_gen9s_banks():
    """A sliding window's items read `id`, `id + 1` and so on from local memory."""
    kernel = kernel_of(lambda image: pw.box_blur(image, 31), GREY)
    assert "[item + 1]" in kernel.source
    local = [each for each in kernel.accesses if each.is_local]
    assert {(each.lanes, each.bytes, each.banks, each.lines) for each in local} == {(16, 4, 16, 0)}
    assert sum(each.count for each in local) == kernel.source.count("][item + ")


def test_a_stride_of_two_words_uses_half_of_them():
    """Each item's block is four 16-bit gradients wide, and it reads one more on either side."""
    kernel = kernel_of(pw.harris, GREY)
    assert {each.banks for each in loads(kernel) if each.is_local and each.bytes == 2} == {8}


def test_packed_words_are_counted_and_not_their_elements():
    kernel = kernel_of(pw.gray, COLOUR)
    assert kernel.schedule == "register blocks of 8x1"
    # Sixteen items read 24 bytes each, and write 8.
    assert [(each.array, each.bytes, each.lines, each.count) for each in kernel.accesses] == [
        ("in0", 8, 6, 3),
        ("out", 8, 2, 1),
    ]


def test_a_pixels_channels_move_as_whole_vectors():
    sums = kernel_of(lambda x: x[:, 0] + x[:, 1] + x[:, 2], np.zeros((4096, 3), np.float32))
    assert [(each.bytes, each.count) for each in loads(sums)] == [(16, 3)]
    pixels = kernel_of(lambda x: pw.transpose(x), np.zeros((4, 1001), np.float32))
    assert [(each.bytes, each.count) for each in pixels.accesses if each.is_store] == [(16, 1)]


def test_an_address_that_data_decides_has_no_lines():
    kernel = kernel_of(pw.take, FLOATS, np.zeros(1024, np.int32))
    assert [each.lines for each in loads(kernel)] == [1, 0]


def test_a_file_gives_the_lines_and_the_lanes(tmp_path):
    limits = limits_file(tmp_path, least_lanes=32, most_lanes=32, local_banks=32, line_bytes=32)
    (load,) = loads(kernel_of(lambda x: x[:100] * 2, FLOATS, limits=limits))
    assert (load.lanes, load.lines) == (32, 4)


def test_a_plain_kernel_fills_gen9():
    occupancy = kernel_of(pw.gray, COLOUR).occupancy
    assert (occupancy.fraction, occupancy.limit, occupancy.local_bytes) == (1, "", 0)


def test_local_memory_limits_gen9():
    plan = pw.compile(pw.histogram, device="host", limits="gen9").explain(GREY)
    occupancy = plan.kernels[-1].occupancy
    # Two groups of 16 threads, each with 32 tables of 256 counts.
    assert (occupancy.groups, occupancy.limit, occupancy.local_bytes) == (2, "local memory", 32768)
    assert occupancy.fraction == pytest.approx(32 / 56)


def test_tiles_shrink_until_they_leave_room_for_threads(tmp_path):
    def tiles(unit_local_bytes):
        unit = {"unit_threads": 64, "least_lanes": 32, "most_lanes": 32}
        limits = limits_file(tmp_path, unit_local_bytes=unit_local_bytes, **unit)
        return kernel_of(pw.edges, COLOUR, limits=limits)

    roomy, tight = tiles(256 << 10), tiles(128 << 10)
    assert tight.occupancy.local_bytes < roomy.occupancy.local_bytes
    assert min(tight.occupancy.fraction, roomy.occupancy.fraction) > 0.5


@pytest.mark.parametrize("limits", [{"kind": "cpu"}, {"kind": "gpu"}])
def test_a_cpu_and_an_unknown_unit_have_no_figure(tmp_path, limits):
    kernel = kernel_of(pw.gray, COLOUR, limits=limits_file(tmp_path, **limits))
    assert (kernel.occupancy.fraction, kernel.occupancy.groups) == (0, 0)
    assert bool(kernel.accesses) == (limits["kind"] == "gpu")


def convolution(folder):
    network = Network(1, 32, 14, 14)
    network.conv("x", 32, 64, (3, 3), pads=[1] * 4)
    return pw.Model(network.save(folder)), network.x


POINTS = np.zeros((10, 2), np.float32)
DESCRIPTORS = np.zeros((50, 64), np.float32)
WITH_LOCAL_MEMORY = {
    "tiles": (pw.edges, COLOUR),
    "sliding": (lambda image: pw.box_blur(image, 63), COLOUR),
    "rows": (pw.softmax, FLOATS.reshape(32, -1)),
    "histogram": (pw.histogram, COLOUR),
    "integral": (pw.integral, GREY.astype(np.float32)),
    "top_k": (lambda x: pw.top_k(x, 5), FLOATS),
    "good_features": (pw.good_features, GREY),
    "track_points": (pw.track_points, GREY, GREY, POINTS),
    "match": (pw.match, DESCRIPTORS, DESCRIPTORS),
    "surf": (lambda image: pw.surf(image), GREY),
    "hog_detect": (lambda image: pw.hog_detect(image, np.zeros(3781, np.float32)), GREY),
}


def assert_local_bytes_are_the_drivers(plan):
    if not any(each.name == plan.device and "Portable" in each.platform for each in pw.devices()):
        pytest.skip("other drivers add local memory of their own")
    declaring = [kernel for kernel in plan.kernels if "__local" in kernel.source]
    assert any(kernel.occupancy.local_bytes > 0 for kernel in declaring)
    for kernel in declaring:
        wanted = local_bytes_of(plan.device, kernel.source, kernel.name)
        assert kernel.occupancy.local_bytes == wanted, kernel.schedule


@pytest.mark.parametrize("name", [case_of(name) for name in WITH_LOCAL_MEMORY])
def test_local_bytes(name, opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
    function, *arguments = WITH_LOCAL_MEMORY[name]
    assert_local_bytes_are_the_drivers(
        pw.compile(function, device=opencl_device).explain(*arguments)
    )


@pytest.mark.parametrize(
    ("precision", "template"), [("fp32", "tiled_gemm"), ("fp16", "tensor_gemm")]
)
def test_a_convolutions_local_bytes(precision, template, opencl_device, monkeypatch, tmp_path):
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
    monkeypatch.setenv("PIXWELD_MATRIX_UNITS", "emulated")
    model, x = convolution(tmp_path)
    plan = pw.compile(model, device=opencl_device, precision=precision).explain(x)
    assert any(kernel.schedule.startswith(template) for kernel in plan.kernels)
    assert_local_bytes_are_the_drivers(plan)
