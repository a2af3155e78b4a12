"""The tonemap operator against float64, and its promise of the same bytes everywhere."""

import dataclasses
import functools

import numpy as np
import pytest
import tonemap_reference
from tonemap_reference import METHODS

import pixweld as pw
from bench.harness import measure
from bench.tonemap_rows import tonemap_rows

FILES = [
    *("BrightRingsNanInf.exr", "Garden.exr", "Rec709.exr", "Rec709_YC.exr"),
    *("WideFloatRange.exr", "t08.exr", "venice_sunset_1k.hdr"),
]


def scene(shape, dtype="float32", seed=0):
    """Light over some 25 stops, with a few values that are no light."""
    generator = np.random.default_rng(seed)
    image = np.exp2(generator.normal(-2, 3, shape))
    if len(shape) > 2 and shape[-1] % 2 == 0:
        image[..., -1] = generator.uniform(-0.2, 1.3, shape[:-1])
    odd = generator.random(shape) < 0.02
    image[odd] = generator.choice([0, -0.0, -2, np.nan, -np.nan, np.inf, -np.inf], odd.sum())
    return image.astype(dtype)


def assert_within_a_level(image, **options):
    result = pw.tonemap(image, **options).numpy()
    assert result.dtype == f"uint{options.get('bits', 8)}"
    expected = tonemap_reference.tonemap(image, **options)
    assert result.shape == expected.shape
    assert np.abs(result - expected).max() < 1


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_every_layout(host, method, dtype, bits):
    for shape in (1, 1), (37, 53), (9, 7, 1), (31, 20, 2), (300, 251, 3), (3, 17, 19, 4):
        assert_within_a_level(scene(shape, dtype), method=method, bits=bits)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("method", "numbers"),
    [
        ("knee", {"exposure": -3.5, "defog": 0.01, "gamma": 1.8}),
        ("knee", {"knee_low": -3, "knee_high": 7.5, "exposure": 2}),
        ("knee", {"knee_low": 3.4, "knee_high": 20.0}),
        ("knee", {"knee_high": 3.5, "gamma": 1}),
        ("knee", {"knee_high": 3.501, "gamma": 0.5}),
        ("knee", {"knee_high": 2.0, "gamma": 8}),
        ("srgb", {"exposure": -6.25}),
        ("reinhard", {"key": 0.5, "exposure": -1, "gamma": 2.4}),
        ("duan", {"offset": 2, "equalization": 0, "exposure": 0.5}),
        ("duan", {"offset": 0.01, "equalization": 1, "gamma": 1.6}),
    ],
)
def test_the_numbers(host, method, numbers, bits):
    assert_within_a_level(scene((90, 110, 3)), method=method, bits=bits, **numbers)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", FILES)
def test_real_files(host, data, name, method):
    assert_within_a_level(pw.read_image(data / "hdr" / name).numpy(), method=method)


def test_known_levels(host):
    white = 2 ** (5 - 2.47393)
    assert pw.tonemap(np.float32([[0, 0.18, white]])).numpy().tolist() == [[0, 85, 255]]
    assert pw.tonemap(np.float32([[0, 0.18, 1]]), "srgb").numpy().tolist() == [[0, 118, 255]]
    # 255 (0.18 / 1.18)^(1 / 2.2), whatever the light.
    assert pw.tonemap(np.float32([[70, 70]]), "reinhard").numpy().tolist() == [[108, 108]]
    premultiplied = np.float32([[[0.045, 0.25], [0, 0]]])
    assert pw.tonemap(premultiplied).numpy().tolist() == [[[85, 64], [0, 0]]]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3)])
def test_values_that_are_no_light_affect_no_others(host, method, shape, bits):
    image = np.ones(shape, np.float32)
    expected = pw.tonemap(image, method, bits=bits).numpy()
    assert method == "srgb" or 0.3 < expected.max() / 2**bits < 0.9
    image[0, 0], image[3, 4], image[7, 7] = np.inf, np.nan, -2
    expected[0, 0], expected[3, 4], expected[7, 7] = 2**bits - 1, 0, 0
    np.testing.assert_array_equal(pw.tonemap(image, method, bits=bits).numpy(), expected)


@pytest.mark.parametrize("method", METHODS)
def test_an_image_with_nothing_to_count(host, method):
    image = np.float32([[0, np.nan, -1, np.inf]])
    assert pw.tonemap(image, method).numpy().tolist() == [[0, 0, 0, 255]]


@pytest.mark.parametrize("method", METHODS)
def test_more_light_is_never_darker(host, method):
    ramp = np.exp2(np.linspace(-16, 8, 200_000, dtype=np.float32))[None]
    assert np.diff(pw.tonemap(ramp, method).numpy().astype(int)).min() == 0


@pytest.mark.parametrize("method", ["duan", "reinhard"])
def test_statistics_ignore_order_and_scale(host, method):
    image = scene((300, 400, 3))
    expected = pw.tonemap(image, method, bits=16).numpy()
    turned = pw.tonemap(image[::-1, ::-1].transpose(1, 0, 2), method, bits=16).numpy()
    np.testing.assert_array_equal(turned.transpose(1, 0, 2)[::-1, ::-1], expected)
    for scale in np.float32([2.0**-80, 2.0**80]):
        np.testing.assert_array_equal(pw.tonemap(image * scale, method, bits=16).numpy(), expected)


def _on_opencl(method, shape, dtype, bits, kind, *marks):
    return pytest.param(method, shape, dtype, bits, kind, marks=marks, id=f"{method}-{kind}-{bits}")


@pytest.mark.parametrize(
    ("method", "shape", "dtype", "bits", "schedule"),
    [
        _on_opencl("knee", (40, 67, 4), "float32", 8, "cpu16"),
        _on_opencl("knee", (40, 67, 3), "float16", 16, "gpu"),
        _on_opencl("srgb", (40, 67, 2), "float16", 16, "cpu16"),
        _on_opencl("reinhard", (40, 67, 3), "float32", 8, "gpu"),
        _on_opencl("duan", (40, 67), "float32", 16, "cpu16"),
        *(
            _on_opencl(method, (2, 270, 301, channels), "float32", bits, kind, pytest.mark.slow)
            for method in METHODS
            for kind in ("cpu8", "gpu")
            for channels, bits in ((3, 8), (4, 16))
        ),
    ],
    indirect=["schedule"],
)
def test_opencl_gives_the_hosts_bytes(schedule, method, shape, dtype, bits):
    image = scene(shape, dtype)
    call = functools.partial(pw.tonemap, method=method, bits=bits)
    expected = pw.compile(call, device="host")(image).numpy()
    np.testing.assert_array_equal(call(image).numpy(), expected)


def test_new_numbers_compile_nothing_and_neighbours_fuse(opencl_device):
    def show(image, exposure, knee_high, gamma):
        return pw.swap_rb(pw.tonemap(image, exposure=exposure, knee_high=knee_high, gamma=gamma))

    image = scene((8, 40, 3))
    pipeline = pw.compile(show, device=opencl_device)
    pipeline(image, 0.0, 5.0, 2.2).wait()
    compiled = pw.stats().kernels_compiled
    result = pipeline(image, -1.5, 7.0, 1.8).numpy()[..., ::-1]
    expected = tonemap_reference.tonemap(image, exposure=-1.5, knee_high=7, gamma=1.8)
    assert np.abs(result - expected).max() < 1
    assert pw.stats().kernels_compiled == compiled
    assert len(pipeline.explain(image, 0.0, 5.0, 2.2).kernels) == 1


def test_a_number_may_be_computed(host):
    image = np.full((4, 4), 0.72, np.float32)
    exposure = pw.log(0.18 / pw.mean(image)) / float(np.log(2))
    assert (pw.tonemap(image, exposure=exposure, knee_high=np.float32([6])).numpy() == 85).all()


def test_one_plan_serves_other_sizes(host):
    pipeline = pw.compile(lambda image: pw.tonemap(image, "duan"))
    for shape in (20, 30, 3), (301, 277, 3), (1, 5, 3):
        image = scene(shape)
        assert np.abs(pipeline(image).numpy() - tonemap_reference.tonemap(image, "duan")).max() < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "filmic"}, "method must be one of knee, srgb, duan, reinhard"),
        ({"bits": 12}, "bits must be 8 or 16, got 12"),
        ({"gamma": 0}, "gamma must be positive and finite, got 0"),
        ({"exposure": 1, "gamma": -2.2}, "gamma must be positive and finite, got -2.2"),
        ({"exposure": float("nan")}, "exposure must be finite, got nan"),
        ({"exposure": [1, 2]}, "exposure must be one number"),
        ({"defog": -0.5}, "defog must be at least 0, got -0.5"),
        ({"knee_low": 3.5}, "knee_low must be below 3.5"),
        ({"knee_low": 2.0, "knee_high": 1}, "knee_high must be above knee_low, got 1"),
        ({"method": "reinhard", "key": 0.0}, "key must be positive"),
        ({"method": "duan", "equalization": 1.5}, "equalization must be from 0 to 1, got 1.5"),
        ({"image": np.ones((2, 2), np.uint8)}, "float16 or float32, got uint8"),
        ({"image": np.ones((2, 2, 5), np.float32)}, "1 to 4 channels"),
    ],
)
def test_refusals(options, message):
    image = np.ones((2, 2), np.float32)
    pw.tonemap(image)
    with pytest.raises(pw.InputError, match=f"^tonemap: .*{message}"):
        pw.tonemap(**{"image": image, **options})


@pytest.mark.parametrize("row", tonemap_rows((192, 108)), ids=lambda row: row.name)
def test_the_benchmark_checks_its_rows(row, monkeypatch):
    monkeypatch.setattr("bench.jobs._MAX_COPIES", 2)
    monkeypatch.setattr("bench.harness._ROUNDS", 1)
    peers = [peer for peer in row.peers if "copy" not in peer.name]
    measurement = measure(dataclasses.replace(row, peers=peers), pw.devices()[-1], seconds=0)
    assert measurement.failed_peers == {}
