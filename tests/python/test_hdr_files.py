"""OpenEXR and Radiance files, against OpenCV's readers and against files that are built here."""

import os
import struct
import tempfile

import cv2
import numpy as np
import pytest
from cli_support import Shell
from support import assert_same

import pixweld as pw

os.environ["OPENCV_IO_ENABLE_OPENEXR"] = "1"

_TYPES = {"uint32": 0, "float16": 1, "float32": 2}


@pytest.fixture(scope="module")
def openexr():
    """Skips the test in a build without OpenEXR, except in CI."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            pw.write_image(f"{folder}/probe.exr", np.ones((1, 1), np.float32))
        except pw.InputError as error:
            if "has no OpenEXR" not in str(error) or os.environ.get("CI") == "true":
                raise
            pytest.skip("the build has no OpenEXR")


def noise(*shape, dtype="float16", seed=0):
    return np.random.default_rng(seed).uniform(0, 100, shape).astype(dtype)


def opencv_read(path):
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 else image[..., [2, 1, 0, 3][: image.shape[2]]]


def attribute(name, kind, value):
    return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value


def exr_header(channels, data, display):
    listing = b"".join(
        f"{name}\0".encode() + struct.pack("<4i", _TYPES[plane.dtype.name], 0, 1, 1)
        for name, plane in sorted(channels.items())
    )
    return b"".join(
        [
            attribute("channels", "chlist", listing + b"\0"),
            attribute("compression", "compression", b"\0"),
            attribute("dataWindow", "box2i", struct.pack("<4i", *data)),
            attribute("displayWindow", "box2i", struct.pack("<4i", *display)),
            attribute("lineOrder", "lineOrder", b"\0"),
            attribute("pixelAspectRatio", "float", struct.pack("<f", 1)),
            attribute("screenWindowCenter", "v2f", bytes(8)),
            attribute("screenWindowWidth", "float", struct.pack("<f", 1)),
        ]
    )


def exr(*parts, corner=(0, 0), display=None):
    """An uncompressed file of scan lines. Each part maps channels' names to planes."""
    several = len(parts) > 1
    height, width = next(iter(parts[0].values())).shape
    data = (*corner, corner[0] + width - 1, corner[1] + height - 1)
    head, chunks = b"v/1\x01" + struct.pack("<i", 0x1002 if several else 2), []
    for number, channels in enumerate(parts):
        head += exr_header(channels, data, display or data)
        if several:
            head += attribute("name", "string", f"part{number}".encode())
            head += attribute("type", "string", b"scanlineimage")
            head += attribute("chunkCount", "int", struct.pack("<i", height))
        head += b"\0"
        for y in range(height):
            row = b"".join(channels[name][y].tobytes() for name in sorted(channels))
            start = struct.pack("<3i", number, corner[1] + y, len(row))
            chunks.append(start[0 if several else 4 :] + row)
    head += b"\0" * several
    offsets = np.cumsum([len(head) + 8 * len(chunks), *map(len, chunks[:-1])], dtype="<u8")
    return head + offsets.tobytes() + b"".join(chunks)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("Rec709.exr", "float16"), ("Garden.exr", "float16"), ("BrightRingsNanInf.exr", "float16")],
)
def test_real_exr_files(openexr, data, name, dtype):
    path = data / "hdr" / name
    expected = opencv_read(path).astype(dtype)
    assert_same(pw.read_image(path), expected)
    assert_same(pw.read_image(path.read_bytes()), expected)


def test_a_lone_float_channel_is_grey(openexr, data):
    path = data / "hdr" / "WideFloatRange.exr"
    assert_same(pw.read_image(path), opencv_read(path)[..., 1])


def test_luminance_and_chroma_give_the_photograph(openexr, data):
    rgb = opencv_read(data / "hdr" / "Rec709.exr")
    result = pw.read_image(data / "hdr" / "Rec709_YC.exr").numpy()
    assert (result.shape, result.dtype) == (rgb.shape, np.float16)
    assert np.abs(result - rgb).mean() < 0.03 * rgb.mean()


def test_a_real_data_window(openexr, data):
    expected = np.zeros((401, 501, 3), np.float16)
    expected[40:340, 30:430] = opencv_read(data / "hdr" / "t08.exr")
    assert_same(pw.read_image(data / "hdr" / "t08.exr"), expected)


@pytest.mark.parametrize("corner", [(30, 40), (-20, -20), (5, -3), (-15, 50), (150, 0), (0, -90)])
@pytest.mark.parametrize("display", [(0, 0, 59, 69), (-10, 7, 4, 9)])
def test_the_display_window_is_black_without_data(openexr, corner, display):
    image = noise(35, 45, 4)
    canvas = np.zeros((400, 400, 4), np.float16)
    canvas[100 + corner[1] :, 100 + corner[0] :][:35, :45] = image
    left, top, right, bottom = (100 + edge for edge in display)
    file = exr(
        dict(zip("RGBA", image.transpose(2, 0, 1), strict=True)), corner=corner, display=display
    )
    assert_same(pw.read_image(file), canvas[top : bottom + 1, left : right + 1])


@pytest.mark.parametrize(
    ("names", "picture"),
    [
        ("A B G R Z diffuse.R diffuse.G diffuse.B", "R G B A"),
        ("A Y", "Y A"),
        ("Z", "Z"),
        ("G R", "R G -"),
        ("X Y Z", "X Y Z"),
        ("Z v.AO.R v.AO.G v.AO.B v.Combined.R v.Combined.G v.Combined.B", None),
        ("left.red left.green left.blue", "left.red left.green left.blue"),
    ],
)
def test_which_channels_are_the_picture(openexr, names, picture):
    planes = {name: noise(3, 5, seed=seed) for seed, name in enumerate(names.split())}
    chosen = (picture or "v.Combined.R v.Combined.G v.Combined.B").split()
    expected = np.stack([planes.get(name, np.zeros((3, 5), np.float16)) for name in chosen], -1)
    assert_same(pw.read_image(exr(planes)), expected.squeeze())


def test_mixed_types_give_float32(openexr):
    planes = {name: noise(3, 5, dtype=dtype) for name, dtype in zip("RGB", _TYPES, strict=True)}
    assert_same(pw.read_image(exr(planes)), np.stack([*planes.values()], -1).astype(np.float32))


def test_the_first_part_with_colours_is_read(openexr):
    depth, grey, other = (noise(3, 5, seed=seed) for seed in range(3))
    assert_same(pw.read_image(exr({"Z": depth}, {"Y": grey}, {"Y": other})), grey)


@pytest.mark.parametrize("compression", ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44"])
def test_compressions(openexr, tmp_path, compression):
    method = getattr(cv2, f"IMWRITE_EXR_COMPRESSION_{compression}")
    options = [cv2.IMWRITE_EXR_COMPRESSION, method, cv2.IMWRITE_EXR_TYPE, cv2.IMWRITE_EXR_TYPE_HALF]
    assert cv2.imwrite(str(tmp_path / "a.exr"), noise(50, 70, 4, dtype="float32"), options)
    expected = opencv_read(tmp_path / "a.exr").astype(np.float16)
    assert_same(pw.read_image(tmp_path / "a.exr"), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("shape", [(1, 1), (40, 33), (40, 33, 2), (40, 33, 3), (40, 33, 4)])
def test_writing_exr_loses_nothing(openexr, tmp_path, shape, dtype):
    image = noise(*shape, dtype=dtype)
    image.flat[:3] = np.inf, np.nan, -2
    pw.write_image(tmp_path / "a.exr", image)
    assert_same(pw.read_image(tmp_path / "a.exr"), image)
    if shape[2:] != (2,):
        np.testing.assert_array_equal(opencv_read(tmp_path / "a.exr"), image)


def test_exr_refusals(openexr, tmp_path):
    plane = noise(3, 5)
    for file, message in [
        (exr({"Y": plane})[:-4], "ends inside the image data"),
        (exr({"Y": plane})[:40], "ends inside the image data"),
        (exr({"Y": plane}, display=(0, 0, 99_999, 99_999)), "100000x100000, which is more than"),
        (exr({"Y": plane}, display=(5, 5, 0, 0)), "cannot read the OpenEXR data: Invalid display"),
        (exr(dict.fromkeys("cdefh", plane)), "5 channels, and none is R, G, B or Y"),
    ]:
        with pytest.raises(pw.InputError, match=message):
            pw.read_image(file)
    with pytest.raises(pw.InputError, match="a.exr: OpenEXR holds float16 or float32, got uint8"):
        pw.write_image(tmp_path / "a.exr", np.ones((2, 2), np.uint8))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t08.exr", "Garden.exr", "Rec709_YC.exr", "venice_sunset_1k.hdr"])
def test_a_cut_off_file_is_refused(openexr, data, name):
    contents = (data / "hdr" / name).read_bytes()
    for length in 5, 30, 400, len(contents) // 2, len(contents) - 1:
        with pytest.raises(pw.InputError, match="ends inside the image data"):
            pw.read_image(contents[:length])


def radiance(size, pixels, header="FORMAT=32-bit_rle_rgbe\n"):
    return f"#?RADIANCE\n{header}\n{size}\n".encode() + bytes(pixels)


def test_a_real_radiance_file(data):
    path = data / "hdr" / "venice_sunset_1k.hdr"
    assert_same(pw.read_image(path), opencv_read(path))


@pytest.mark.parametrize("width", [1, 7, 8, 300])
@pytest.mark.parametrize("compression", ["NONE", "RLE"])
def test_radiance_files_from_opencv(tmp_path, width, compression):
    image = noise(9, width, 3, dtype="float32")
    image[2:5, 2:] = 0.25
    options = [cv2.IMWRITE_HDR_COMPRESSION, getattr(cv2, f"IMWRITE_HDR_COMPRESSION_{compression}")]
    assert cv2.imwrite(str(tmp_path / "a.hdr"), image, options)
    assert_same(pw.read_image(tmp_path / "a.hdr"), opencv_read(tmp_path / "a.hdr"))


@pytest.mark.parametrize(
    ("size", "upright"),
    [
        ("-Y 2 +X 3", [[2, 3, 4], [5, 6, 7]]),
        ("-Y 2 -X 3", [[4, 3, 2], [7, 6, 5]]),
        ("+Y 2 +X 3", [[5, 6, 7], [2, 3, 4]]),
        ("+Y 2 -X 3", [[7, 6, 5], [4, 3, 2]]),
        ("+X 2 -Y 3", [[2, 5], [3, 6], [4, 7]]),
        ("+X 2 +Y 3", [[4, 7], [3, 6], [2, 5]]),
        ("-X 2 -Y 3", [[5, 2], [6, 3], [7, 4]]),
        ("-X 2 +Y 3", [[7, 4], [6, 3], [5, 2]]),
    ],
)
def test_radiance_orientations(size, upright):
    pixels = [byte for value in range(2, 8) for byte in (value, 0, 0, 136)]
    assert pw.read_image(radiance(size, pixels)).numpy()[..., 0].tolist() == upright


def test_radiance_old_runs_line_ends_and_xyz():
    runs = [128, 64, 32, 129, 1, 1, 1, 43, 1, 1, 1, 1]
    file = b"#?RGBE\r\n# made by hand\r\nEXPOSURE=2\r\n\r\n-Y 1 +X 300\r\n" + bytes(runs)
    assert_same(pw.read_image(file), np.tile(np.float32([1, 0.5, 0.25]), (1, 300, 1)))
    white = radiance("-Y 1 +X 1", [122, 128, 139, 129], "FORMAT=32-bit_rle_xyze\n")
    np.testing.assert_allclose(pw.read_image(white).numpy(), 1, atol=0.02)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (radiance("-Y 1 +X 1", bytes(4), "FORMAT=ascii\n"), "not RGBE or XYZE"),
        (radiance("-Y 0 +X 1", b""), "not followed by a size"),
        (radiance("-Y 1 +Y 1", bytes(4)), "not followed by a size"),
        (radiance("-Y 99999 +X 99999", bytes(4)), "more than the limit"),
        (radiance("-Y 1 +X 8", [2, 2, 0, 9]), "another length"),
        (radiance("-Y 1 +X 8", [2, 2, 0, 8, 137, 0]), "doesn't fit its row"),
        (radiance("-Y 1 +X 2", [9, 9, 9, 9, 1, 1, 1, 2]), "doesn't fit its row"),
    ],
)
def test_radiance_refusals(file, message):
    with pytest.raises(pw.InputError, match=message):
        pw.read_image(file)


def test_run_reads_and_writes_them(openexr, host, program, tmp_path):
    shell = Shell(program, tmp_path)
    image = noise(6, 9, 3, dtype="float32")
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in" / "a.exr"), image)
    cv2.imwrite(str(tmp_path / "in" / "b.hdr"), image)
    shell("run", "in", "-e", "swap_rb", "-o", "out/{stem}.exr")
    np.testing.assert_array_equal(opencv_read(tmp_path / "out" / "a.exr"), image)
    np.testing.assert_allclose(opencv_read(tmp_path / "out" / "b.exr"), image, atol=0.5)
    shell("run", "out/a.exr", "-e", "tonemap(srgb, exposure=-7, bits=16)", "-o", "deep.png")
    assert_same(pw.tonemap(image, "srgb", -7, 16), opencv_read(tmp_path / "deep.png"))
