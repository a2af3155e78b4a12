"""SURF, against its definition in NumPy and against known changes of viewpoint."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import assert_clean_under_oclgrind, limits_file, needs_surf

import pixweld as pw
from bench import ROOT, surf_reference

pytestmark = needs_surf


def blobs(height, width, seed=0):
    generator = np.random.default_rng(seed)
    layers = (
        cv2.GaussianBlur(generator.standard_normal((height, width)), (0, 0), sigma) * sigma
        for sigma in (2, 4, 8)
    )
    return (128 + 110 * sum(layers)).clip(0, 255).astype(np.uint8)


def checkerboard(height, width, side):
    y, x = np.mgrid[:height, :width] // side
    return np.uint8(255 * ((x + y) % 2))


def read(result):
    return result.keypoints.numpy(), result.descriptors.numpy()


def on_host(image, **options):
    return read(pw.compile(lambda x: pw.surf(x, **options), device="host")(image))


def assert_alike(result, expected):
    """A device that rounds division or roots another way may move a sample by a pixel."""
    np.testing.assert_allclose(result[0], expected[0], rtol=1e-5, atol=1e-3)
    errors = np.linalg.norm(result[1] - expected[1], axis=1)
    assert np.median(errors) < 1e-5
    assert errors.max() < 0.1


@pytest.mark.parametrize(("shape", "octaves"), [((230, 221), 3), ((64, 150), 1), ((90, 71), 8)])
def test_keypoints_are_the_papers(host, shape, octaves):
    image = blobs(*shape)
    keypoints = pw.surf(image, 200.0, octaves=octaves).keypoints.numpy()
    expected = surf_reference.peaks(image, 200, min(octaves, 4))
    assert len(expected) > 10
    np.testing.assert_allclose(np.delete(keypoints, 3, axis=1), expected, rtol=1e-5, atol=1e-3)
    angles = [surf_reference.orientation(image, *row[:3]) for row in keypoints.tolist()]
    assert np.mean(abs(keypoints[:, 3] - angles) < 1e-3) > 0.98


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("length", [64, 128])
def test_descriptors_are_the_papers(host, length, upright):
    image = blobs(120, 160)
    keypoints, descriptors = read(pw.surf(image, descriptor_size=length, upright=upright))
    assert keypoints[:, 3].any() != upright
    expected = np.array([surf_reference.descriptor(image, row, length) for row in keypoints])
    assert_alike((keypoints, descriptors), (keypoints, expected))


@pytest.mark.parametrize(("centre", "sign"), [((60, 50), -1), ((60.5, 50.5), -1), ((61.3, 49), 1)])
def test_a_blob_is_found_at_its_centre(host, centre, sign):
    y, x = np.mgrid[:101, :122]
    bell = np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * 3**2))
    image = np.rint(128 - 120 * sign * bell).astype(np.uint8)
    (keypoint,) = pw.surf(image, 1000.0, octaves=1).keypoints.numpy()
    np.testing.assert_allclose(keypoint[:2], centre, atol=0.2)
    assert keypoint[5] == sign


def test_a_limit_keeps_the_strongest_and_says_so(host):
    image = blobs(120, 160)
    everything, limited = pw.surf(image), pw.surf(image, max_keypoints=10)
    assert int(limited.keypoints.total) == len(everything.keypoints) > 10
    for some, whole in zip(read(limited), read(everything), strict=True):
        np.testing.assert_array_equal(some, whole[:10])


def test_a_limit_keeps_the_first_of_equal_responses(host):
    image = checkerboard(150, 200, 7)
    expected = surf_reference.peaks(image, 400)
    assert np.ptp(expected[:, 3]) == 0
    keypoints = pw.surf(image, max_keypoints=30).keypoints
    assert int(keypoints.total) == len(expected) > 300
    np.testing.assert_allclose(keypoints.numpy()[:, :3], expected[:30, :3], atol=1e-3)


def test_a_descriptor_with_no_response_is_zeros(host):
    """Each half of a wavelet covers as much black as white."""
    descriptors = pw.surf(checkerboard(90, 90, 5)).descriptors.numpy()
    assert len(descriptors) > 0
    assert not descriptors.any()


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 5, 3), (22, 22, 4)])
def test_a_tiny_image_has_no_keypoints(host, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    keypoints, descriptors = pw.surf(image, 0.0)
    assert (keypoints.numpy().shape, descriptors.numpy().shape) == ((0, 6), (0, 64))
    assert pw.match(descriptors, descriptors).numpy().shape == (0, 2)


def test_sums_past_32_bits_do_no_harm(host):
    patch = blobs(128, 128)
    large = np.full((4224, 4224), 255, np.uint8)
    large[-128:, -128:] = patch
    assert large.sum(dtype=np.int64) > 2**32
    keypoints, descriptors = read(pw.surf(large, octaves=1))
    keypoints[:, :2] -= 4224 - 256
    np.testing.assert_allclose(
        keypoints[:, [0, 1, 2, 4]],
        pw.surf(large[-256:, -256:], octaves=1).keypoints.numpy()[:, [0, 1, 2, 4]],
        atol=1e-3,
    )
    np.testing.assert_allclose(np.linalg.norm(descriptors, axis=1), 1, rtol=1e-5)


def test_schedules_agree_and_no_count_recompiles(schedule):
    options = {"max_keypoints": 24, "octaves": 2}
    find = pw.compile(lambda image, threshold: pw.surf(image, threshold, **options))
    image = blobs(70, 83)
    first = read(find(image, 100.0))
    compiled = pw.stats().kernels_compiled
    # A repeated pattern has equal responses, which must come in one order.
    tiles = np.tile(blobs(12, 12), (6, 7))[:70, :83]
    for frame, threshold in (image, 100.0), (image, 3000.0), (tiles, 1.0):
        assert_alike(read(find(frame, threshold)), on_host(frame, threshold=threshold, **options))
    for again, before in zip(read(find(image, 100.0)), first, strict=True):
        np.testing.assert_array_equal(again, before)
    flat = find(np.full_like(image, 200), 0.0)
    assert len(flat.keypoints) == 0
    assert not any(rows.padded.numpy().any() for rows in flat)
    assert pw.stats().kernels_compiled == compiled


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"descriptor_size": 128, "native_maths": True}, {"upright": True, "octaves": 8}]
)
def test_options_and_sizes_agree(schedule, options):
    options = {"threshold": 100.0, "max_keypoints": 6, **options}
    find = pw.compile(lambda image: pw.surf(image, **options))
    assert_alike(read(find(blobs(48, 53))), on_host(blobs(48, 53), **options))
    assert len(find(blobs(3, 2)).keypoints) == 0
    compiled = pw.stats().kernels_compiled
    assert_alike(read(find(blobs(45, 32))), on_host(blobs(45, 32), **options))
    assert pw.stats().kernels_compiled == compiled


def test_a_small_gpu_without_atomics_agrees(opencl_device, tmp_path):
    file = limits_file(tmp_path, has_atomics=False, local_memory_bytes=1024, max_group_size=16)
    options = {"threshold": 100.0, "max_keypoints": 6, "octaves": 2}
    find = pw.compile(lambda x: pw.surf(x, **options), device=opencl_device, limits=str(file))
    for image in blobs(56, 61), checkerboard(56, 61, 7):
        result = find(image)
        assert int(result.keypoints.total) == len(surf_reference.peaks(image, 100, 2)) > 6
        assert_alike(read(result), on_host(image, **options))
    assert "surf_peaks (count)" in str(find.explain(image))


@pytest.mark.slow
def test_oclgrind_finds_no_fault(tmp_path):
    selection = [__file__, "-k", "options_and_sizes and not host"]
    assert_clean_under_oclgrind(selection, tmp_path, PIXWELD_TEST_SLOW="1")


@pytest.mark.slow
def test_oclgrind_finds_no_fault_in_little_local_memory(tmp_path):
    selection = [f"{__file__}::test_a_small_gpu_without_atomics_agrees"]
    assert_clean_under_oclgrind(selection, tmp_path, OCLGRIND_LOCAL_MEM_SIZE="1024")


def right_matches(first, second, homography, **options):
    """Whether each match is within 3 pixels of where the homography puts it."""
    a, b = pw.surf(first, **options), pw.surf(second, **options)
    pw.eval(a, b)
    i, j = pw.match(a.descriptors, b.descriptors).numpy().T
    expected = cv2.perspectiveTransform(a.keypoints.numpy()[None, i, :2].copy(), homography)[0]
    return np.linalg.norm(b.keypoints.numpy()[j, :2] - expected, axis=1) <= 3


@pytest.mark.parametrize("length", [64, 128])
def test_a_wall_matches_from_another_viewpoint(host, data, length):
    first, second = (pw.read_image(data / "features" / f"graf{n}.png") for n in (1, 3))
    storage = cv2.FileStorage(str(data / "features" / "H1to3p.xml"), cv2.FILE_STORAGE_READ)
    right = right_matches(first, second, storage.getNode("H13").mat(), descriptor_size=length)
    assert right.sum() >= 80
    assert right.mean() >= 0.3


def test_matches_survive_a_turn_and_a_halving(host, data):
    image = pw.read_image(data / "features" / "graf1.png").numpy()
    turn = np.array([[0.0, 1, 0], [-1, 0, image.shape[1] - 1], [0, 0, 1]])
    halving = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
    halved = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for changed, homography in (np.rot90(image), turn), (halved, halving):
        right = right_matches(image, changed, homography)
        assert right.sum() >= 300
        assert right.mean() >= 0.6


def test_the_example_draws_its_matches(host, tmp_path):
    image = blobs(120, 160)
    paths = [tmp_path / f"{name}.png" for name in ("first", "second", "matches")]
    pw.write_image(paths[0], image)
    pw.write_image(paths[1], image[:, 16:])
    subprocess.run([sys.executable, ROOT / "examples" / "match_images.py", *paths], check=True)
    # Every true match is a level line, and so crosses the seam.
    is_green = (pw.read_image(paths[2]).numpy() == (0, 255, 0)).all(axis=2)
    assert is_green.shape == (120, 304)
    assert is_green[:, 160].sum() > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((9, 9), np.float32)}, "the image must be uint8"),
        ({"image": np.zeros((2, 9, 9, 3), np.uint8)}, "takes one image"),
        ({"threshold": -1.0}, "threshold must be at least 0"),
        ({"threshold": float("nan")}, "threshold must be at least 0"),
        ({"max_keypoints": 0}, "max_keypoints must be from 1"),
        ({"octaves": 9}, "octaves must be from 1 to 8"),
        ({"descriptor_size": 32}, "descriptor_size must be 64 or 128"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(pw.InputError, match=f"surf: {message}"):
        pw.surf(**{"image": np.zeros((9, 9), np.uint8)} | arguments)
