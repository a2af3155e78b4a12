"""The device computes a stencil's interior while the host computes its border."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cli_support import Shell
from image_support import random_image

import pixweld as pw

slow = pytest.mark.slow


@pytest.fixture(params=["cpu", "gpu"])
def svm_device(request, opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_SCHEDULE", request.param)
    try:
        pw.compile(pw.gray, device=opencl_device, shared_borders=True).explain(
            np.zeros((1, 1), "B")
        )
    except pw.InputError as error:
        pytest.skip(str(error))
    return opencl_device


def assert_same_as_host(pipeline, function, image):
    assert any(kernel.shares_border for kernel in pipeline.explain(image).kernels)
    expected = pw.compile(function, device="host")(image).numpy()
    np.testing.assert_array_equal(pipeline(image).numpy(), expected, str(image.shape))


def two_launches(image):
    return pw.median_blur(pw.box_blur(image, 19, border="constant"), 3)


CHAINS = {
    "clarify": pw.clarify,
    "edges": pw.edges,
    "two_launches": two_launches,
    "unsharp": pw.unsharp,
    "wrap": lambda x: pw.gaussian_blur(x, 5, border="wrap"),
    "pyr_down": pw.pyr_down,
    "canny": lambda x: pw.canny(pw.gray(x), 50, 150),
    "planar": lambda x: pw.to_nchw(pw.dilate(x, 5)),
    "letterbox": lambda x: pw.letterbox(x, width=96, height=96),
}


@pytest.mark.parametrize("name", ["clarify", "edges"])
def test_one_plan_serves_every_size_and_thread(svm_device, name):
    pipeline = pw.compile(CHAINS[name], device=svm_device, shared_borders=True)
    pipeline.explain(random_image((2, 50, 50, 3)))  # Later sizes share the general plan.
    sizes = (90, 333), (1, 1), (3, 200), (150, 2), (31, 31), (32, 47), (7, 8), (70, 1100)
    images = [random_image((2, *size, 3)) for size in sizes]
    assert_same_as_host(pipeline, CHAINS[name], images[0])
    compiled = pw.stats().kernels_compiled
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda x: assert_same_as_host(pipeline, CHAINS[name], x), images * 2))
    assert pw.stats().kernels_compiled == compiled


@pytest.mark.parametrize(
    "name", [name if name == "two_launches" else pytest.param(name, marks=slow) for name in CHAINS]
)
def test_any_stencil_gives_the_same_bytes(svm_device, name):
    pipeline = pw.compile(CHAINS[name], device=svm_device, shared_borders=True)
    image = random_image((77, 200, 3))
    assert_same_as_host(pipeline, CHAINS[name], image)
    assert_same_as_host(pipeline, CHAINS[name], pipeline.upload(255 - image))


@slow
def test_bands_share_their_borders(svm_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", "40000")
    pipeline = pw.compile(pw.clarify, device=svm_device, shared_borders=True)
    image = random_image((300, 100, 3))
    assert pipeline.explain(image).bands > 1
    assert_same_as_host(pipeline, pw.clarify, image)


def test_explain_says_where_the_mode_acts(svm_device):
    image = random_image((64, 64, 3))

    def explain(function, **options):
        return pw.compile(function, device=svm_device, **options).explain(image)

    assert "border on the host" in str(explain(pw.unsharp, shared_borders=True))
    assert "border on the host" not in str(explain(pw.unsharp))
    assert "shared borders are not used" in explain(pw.gray, shared_borders=True).notes[0]


def test_a_device_that_cannot_is_refused():
    pipeline = pw.compile(pw.unsharp, device="host", shared_borders=True)
    with pytest.raises(pw.InputError, match="fine-grained shared virtual memory, which 'host'"):
        pipeline(random_image((8, 8)))


def test_the_command_line_has_the_option(svm_device, program, tmp_path):
    shell = Shell(program, tmp_path)
    np.save(shell.folder / "in.npy", random_image((64, 64, 3)))
    words = "in.npy", "-e", "clarify(radius=9)", "--shared-borders", "--device"
    [planned] = shell.json("explain", *words, svm_device)
    assert [kernel["shares_border"] for kernel in planned["kernels"]] == [True]
    assert "shared virtual memory" in shell.refusal("run", *words, "host", "-o", "out.npy")
