"""Several devices on one call. "host+host" divides work as any pair does, and compiles nothing."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx_graphs
import pytest
from cli_support import Shell
from image_support import random_image
from onnx import helper
from support import arrays, assert_same, run_python
from test_bands import CASES as BAND_CASES

import pixweld as pw

LARGE = (331, 260)
LIGHT = np.exp2(random_image((*LARGE, 3), "float32") * 16 - 10)
RATIOS = ["host=1+host=1", "host=1+host=999", "host=7+host=0+host=2", "host=5+host=1+host=3"]

# A call, the number of rounds in which it merges statistics, and its input.
STATISTICS = {
    "histogram": (pw.histogram, 1, random_image((*LARGE, 3))),
    "equalize": (lambda x: pw.equalize(pw.gaussian_blur(x, size=7)), 1, random_image(LARGE)),
    "equalize_twice": (lambda x: pw.equalize(pw.equalize(x) // 3), 2, random_image(LARGE)),
    "equalize_two_images": (pw.equalize, 1, random_image((2, 90, 70, 3))),
    "equalize_many_images": (pw.equalize, 1, random_image((9, 30, 20, 1))),
    "clahe": (pw.clahe, 1, random_image(LARGE)),
    "stretch": (lambda x: (x - pw.min(x)) // 2 + pw.max(x) // 2, 1, random_image(LARGE) // 2 + 9),
    "sum": (lambda x: pw.sum(pw.sobel(x, dx=1)), 1, random_image(LARGE)),
    "min_max": (lambda x: tuple(pw.min_max(x)), 2, random_image(LARGE, "uint16")),
    "float_mean": (lambda x: x > pw.mean(x), 1, random_image(LARGE, "float32")),
    "reinhard": (lambda x: pw.tonemap(x, method="reinhard", bits=16), 1, LIGHT),
    "duan": (lambda x: pw.tonemap(x, method="duan", bits=16), 2, LIGHT),
}


def assert_splits_exactly(call, inputs, split):
    expected = arrays(pw.compile(call, device="host")(*inputs))
    for ratio in RATIOS:
        pipeline = pw.compile(call, device=ratio)
        explanation = pipeline.explain(*inputs)
        assert explanation.split == split
        for result, reference in zip(arrays(pipeline(*inputs)), expected, strict=True):
            np.testing.assert_array_equal(result, reference, strict=True)
    return explanation


@pytest.mark.parametrize("name", BAND_CASES)
def test_bands_equal_one_device_at_every_ratio(name):
    call, *shapes = BAND_CASES[name]
    assert_splits_exactly(call, [random_image(shape) for shape in shapes], "rows")


@pytest.mark.parametrize("name", STATISTICS)
def test_statistics_are_merged(name):
    call, rounds, image = STATISTICS[name]
    explanation = assert_splits_exactly(call, [image], "rows")
    assert f"in {rounds} round" in str(explanation)


def test_a_band_fuses_a_reduction_as_the_whole_image_does(opencl_device):
    def explained(device):
        pipeline = pw.compile(lambda x: pw.tonemap(x, method="reinhard"), device=device)
        return pipeline.explain(np.zeros((2160, 640, 3), "float32"))

    whole, band = explained(opencl_device), explained(f"{opencl_device}=1+host=0")
    assert band.split == "rows"
    assert band.peak_bytes < 1.1 * whole.peak_bytes


def test_equalize_equals_opencv_when_a_device_has_one_row_or_none():
    image = random_image((7, 300)) // 3
    for ratio in "host=1+host=6", "host=1000+host=1", "host=0+host=1":
        assert_same(pw.compile(pw.equalize, device=ratio)(image), cv2.equalizeHist(image))


def test_results_of_different_heights_and_numbers_as_arguments():
    def call(image, gain):
        return pw.resize(image, width=9, height=5), pw.to_u8(image * gain), image[0, 0]

    assert_splits_exactly(call, [random_image(LARGE), 0.3], "rows")


def test_shares_describe_the_latest_call():
    pipeline = pw.compile(pw.unsharp, device="host=1+host=3")
    assert pipeline.shares() == []
    pipeline(random_image((100, 40)))
    assert [(part.device, part.share) for part in pipeline.shares()] == [
        ("host", 0.25),
        ("host", 0.75),
    ]
    assert all(part.ms > 0 for part in pipeline.shares())
    assert pipeline.device == "host + host"
    alone = pw.compile(pw.unsharp, device="host")
    alone(random_image((100, 40)))
    assert alone.shares() == []


def test_the_ratio_starts_even_and_results_stay_right_from_many_threads():
    pipeline = pw.compile(lambda image: pw.equalize(pw.dilate(image, size=5)), device="host+host")
    images = [np.roll(random_image((128, 90)), turn) // 2 for turn in range(8)]
    pipeline(images[0])
    assert [part.share for part in pipeline.shares()] == [0.5, 0.5]

    def check(image):
        expected = cv2.equalizeHist(cv2.dilate(image, np.ones((5, 5), "uint8")))
        for _ in range(25):
            assert_same(pipeline(image), expected)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check, images))


def test_lazy_work_is_split_by_the_environment(monkeypatch):
    monkeypatch.setenv("PIXWELD_DEVICE", "host=1+host=1+host=1")
    image = random_image((90, 70))
    before = pw.stats().launches
    flipped = pw.flip(image)
    expected = pw.compile(pw.flip, device="host")(image).numpy()
    assert_same(flipped, expected)
    assert pw.stats().launches - before == 1 + 3


def test_a_new_size_is_split_only_once_it_recurs():
    pipeline = pw.compile(lambda image: pw.erode(image, size=7), device="host+host")
    for height in range(56, 68, 2):
        pipeline(random_image((height, 50)))
    assert [part.share for part in pipeline.shares()] == [1, 0]
    for _ in range(8):
        pipeline(random_image((66, 50)))
    assert [part.share for part in pipeline.shares()] == [0.5, 0.5]


def small_network(folder, softmax_axis=1, batch="N"):
    nodes = [
        helper.make_node("Conv", ["x", "filters"], ["maps"], pads=[1] * 4),
        helper.make_node("GlobalAveragePool", ["maps"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
        helper.make_node("MatMul", ["flat", "matrix"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"], axis=softmax_axis),
    ]
    weights = {"filters": onnx_graphs.noise(8, 3, 3, 3), "matrix": onnx_graphs.noise(8, 6)}
    model = onnx_graphs.make_model(nodes, {"x": onnx_graphs.noise(11, 3, 9, 9)}, weights)
    if batch == "N":
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = batch
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize(
    ("options", "items", "split"),
    [
        ({}, 11, "batch"),
        ({}, 3, "batch"),
        ({}, 1, "frames"),
        ({"softmax_axis": 0}, 11, "frames"),
        ({"batch": 11}, 11, "frames"),
    ],
)
def test_networks_are_shared_by_independent_items_or_by_frames(tmp_path, options, items, split):
    path = small_network(tmp_path, **options)
    x = onnx_graphs.noise(items, 3, 9, 9)
    (expected,) = onnx_graphs.open_session(path).run(None, {"x": x})
    for ratio in [*RATIOS, "host+host"]:
        model = pw.Model(path, device=ratio)
        explanation = pw.compile(model, device=ratio).explain(x)
        assert explanation.split == split
        assert "not by rows" in str(explanation)
        for _ in range(12):
            np.testing.assert_allclose(model(x).numpy(), expected, atol=1e-5)


def test_frames_follow_a_fixed_ratio_and_keep_their_order():
    pipeline = pw.compile(lambda image: pw.canny(image, low=300, high=600), device="host=1+host=3")
    frames = [np.roll(random_image((40, 50)), turn) for turn in range(8)]
    assert pipeline.explain(frames[0]).split == "frames"
    taken = np.zeros(2)
    for frame in frames:
        pipeline(frame)
        taken += [part.share for part in pipeline.shares()]
    assert list(taken) == [2, 6]
    with pw.Stream(pipeline, depth=3) as stream:
        for frame, result in zip(frames, stream.map(frames), strict=True):
            assert_same(result, cv2.Canny(frame, 300, 600))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("host+", "stands between two devices"),
        ("host+abacus", "no device has that index or name"),
        ("host=1+host", "every device a share"),
        ("host=0+host=0", "above 0"),
        ("host=-1+host=2", "a number from 0 up"),
        ("host=nan+host=2", "a number from 0 up"),
        ("host:0", "cannot be divided"),
        ("0+0", "twice"),
        ("0:x", "followed by compute units"),
        ("0:9999", "compute units of .* are 0 to"),
    ],
)
def test_wrong_names_are_refused(name, message, opencl_device):
    with pytest.raises(pw.InputError, match=message):
        pw.compile(pw.negative, device=name)(np.ones(3, "float32"))


def test_tuning_takes_one_device():
    with pytest.raises(pw.InputError, match="one device at a time"):
        pw.compile(pw.edges, device="host+host").tune(random_image((20, 20)))


def test_the_command_line_splits(program, tmp_path):
    shell = Shell(program, tmp_path)
    image = random_image((90, 70))
    np.save(tmp_path / "in.npy", image)
    work = "in.npy", "-e", "equalize", "--device", "host+host"
    shell("run", *work, "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), cv2.equalizeHist(image))
    (explanation,) = shell.json("explain", *work)
    assert (explanation["device"], explanation["split"]) == ("host + host", "rows")


PREAMBLE = """
    import numpy as np
    import pixweld as pw

    first, second = [d.index for d in pw.devices() if d.platform.startswith("Portable")][:2]
    noise = np.random.default_rng(0)

    def check(call, image, names):
        expected = pw.compile(call, device="host")(image).numpy()
        for number, name in enumerate(names):
            pipeline = pw.compile(call, device=name)
            assert pipeline.explain(image).split == "rows"
            assert np.array_equal(pipeline(image).numpy(), expected), name
            if number == 0:
                compiled = pw.stats().kernels_compiled
        assert pw.stats().kernels_compiled == compiled

    def ratios(a, b):
        return [f"{a}={share}+{b}={64 - share}" for share in [32, *range(0, 65, 3)]]
"""


def run_on_two_devices(script):
    if not any(device.platform.startswith("Portable") for device in pw.devices()):
        pytest.skip("it needs PoCL")
    # PoCL 5 renamed its drivers, and still knows the old names.
    run = run_python(PREAMBLE + script, POCL_DEVICES="pthread basic", POCL_MAX_PTHREAD_COUNT="2")
    assert run.returncode == 0, run.stderr


def test_two_opencl_devices_equal_the_host_at_every_ratio(opencl_device):
    run_on_two_devices("""
    image = noise.integers(0, 200, (333, 131), np.uint8)
    check(lambda x: pw.dilate(pw.equalize(x), size=3), image, ratios(first, second))
    """)


def test_sub_devices_adapt_and_write_in_place_with_no_new_kernel(opencl_device):
    run_on_two_devices("""
    threaded = max(first, second, key=lambda index: pw.devices()[index].compute_units)
    image = pw.empty((512, 256, 3), np.uint8, device=threaded)
    image[...] = noise.integers(0, 256, image.shape)
    frame = pw.asarray(image, copy=False)
    fixed = pw.compile(pw.swap_rb, device=f"{threaded}:0=1+{threaded}:1=2")
    copied = pw.stats().bytes_copied
    assert np.array_equal(fixed(frame).numpy(), image[..., ::-1])
    assert pw.stats().bytes_copied == copied == copied + fixed.explain(frame).bytes_copied

    pipeline = pw.compile(pw.swap_rb, device=f"{threaded}:0+{threaded}:1")
    pipeline(frame)
    compiled = pw.stats().kernels_compiled
    for _ in range(300):
        assert np.array_equal(pipeline(frame).numpy(), image[..., ::-1])
        assert abs(sum(part.share for part in pipeline.shares()) - 1) < 1e-9
    assert pw.stats().kernels_compiled == compiled
    """)


@pytest.mark.slow
@pytest.mark.parametrize("call", ["pw.edges", "pw.unsharp", "pw.clahe", "pw.pyr_down"])
def test_more_pipelines_on_two_opencl_devices(call, opencl_device):
    run_on_two_devices(f"""
    image = noise.integers(0, 256, (333, 131, 3), np.uint8)
    check({call}, image, ratios(first, second))
    check({call}, image, ratios("host", second))
    """)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knee", "duan", "reinhard"])
def test_tone_mapping_on_two_opencl_devices(method, opencl_device):
    run_on_two_devices(f"""
    light = np.exp2(noise.normal(-2, 2.5, (333, 260, 3)), dtype=np.float32)
    check(lambda x: pw.tonemap(x, method="{method}"), light, ratios(first, second))
    """)
