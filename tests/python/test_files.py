"""Image files, against Pillow and OpenCV."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from file_support import pillow_pixels, saved
from image_support import CHANNEL_AXES, random_image
from numpy.testing import assert_array_equal
from PIL import Image

import pixweld as pw

pytestmark = pytest.mark.usefixtures("host")


def test_the_png_suite(data):
    paths = sorted((data / "formats" / "pngsuite").glob("*.png"))
    assert len(paths) == 40
    for path in paths:
        # The name holds the colour type and the bit depth.
        colour, depth = int(path.stem[4]), int(path.stem[6:])
        has_alpha = colour in (4, 6) or path.stem.startswith("tb")
        mode = ("L" if colour in (0, 4) else "RGB") + ("A" if has_alpha else "")
        if depth < 16:
            expected = pillow_pixels(path.read_bytes(), mode)
        else:
            # Pillow drops the low byte of most of these.
            expected = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
            if expected.ndim == 3:
                expected = expected[
                    ..., {"LA": [0, 3], "RGB": [2, 1, 0], "RGBA": [2, 1, 0, 3]}[mode]
                ]
        if has_alpha and colour == 0:
            # Neither reference applies a transparent grey at every depth.
            grey = expected if depth == 16 else expected[..., 0]
            contents = path.read_bytes()
            (key,) = struct.unpack_from(">H", contents, contents.index(b"tRNS") + 4)
            white = np.iinfo(grey.dtype).max
            alpha = np.where(grey == key * (white // (2**depth - 1)), 0, white)
            expected = np.dstack([grey, alpha.astype(grey.dtype)])
        assert_array_equal(pw.read_image(path).numpy(), expected, path.name, strict=True)


def test_real_jpeg_files_from_a_path_and_from_memory(data):
    paths = sorted((data / "formats").glob("*/*.jpg"))
    assert len(paths) == 11
    for path in paths:
        expected = pillow_pixels(path.read_bytes(), "RGB")
        assert_array_equal(pw.read_image(path).numpy(), expected, path.name)
        assert_array_equal(pw.read_image(path.read_bytes()).numpy(), expected, path.name)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        ("L", {"progressive": True}),
        ("RGB", {"subsampling": 0}),
        ("RGB", {"subsampling": 1, "restart_marker_blocks": 2}),
        ("RGB", {"subsampling": 2, "progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("CMYK", {}),
    ],
)
def test_kinds_of_jpeg(mode, options):
    picture = Image.frombytes(mode, (43, 29), random_image((29, 43, len(mode))).tobytes())
    contents = saved(picture, "JPEG", **options)
    expected = pillow_pixels(contents, "L" if mode == "L" else "RGB")
    assert_array_equal(pw.read_image(contents).numpy(), expected, strict=True)
    assert_array_equal(pw.read_image(contents + b"a trailer").numpy(), expected)
    for size in len(contents) // 2, len(contents) - 20:
        with pytest.raises(pw.InputError, match="the file ends inside the image data"):
            pw.read_image(contents[:size])


def test_a_jpeg_needs_no_end_mark_and_may_be_padded():
    for width in range(30, 40):
        contents = saved(Image.fromarray(random_image((29, width, 3))), "JPEG")
        body, mark = contents[:-2], contents[-2:]
        for whole in (
            body,
            body + bytes(500) + mark,
            body + b"\xff\xfe\0\x1ca comment after the pixels" + mark,
        ):
            assert_array_equal(pw.read_image(whole).numpy(), pillow_pixels(contents, "RGB"))


def test_a_png_whose_transparency_is_damaged_is_refused():
    contents = bytearray(saved(Image.new("L", (2, 2)), "PNG", transparency=0))
    contents[contents.index(b"tRNS") + 5] ^= 1
    with pytest.raises(pw.InputError, match="tRNS"):
        pw.read_image(contents)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_images_are_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "a camera", orientation
    contents = saved(Image.fromarray(random_image((70, 131, 3))), kind, exif=exif)
    assert_array_equal(pw.read_image(contents).numpy(), pillow_pixels(contents, "RGB"))


def test_a_palette_with_transparency_is_rgba():
    picture = Image.frombytes("P", (3, 1), bytes([2, 0, 1]))
    picture.putpalette([10, 20, 30, 40, 50, 60, 70, 80, 90])
    pixels = pw.read_image(saved(picture, "PNG", transparency=bytes([0, 128]))).numpy()
    assert pixels.tolist() == [[[70, 80, 90, 255], [10, 20, 30, 0], [40, 50, 60, 128]]]


def test_the_content_counts_and_not_the_name(tmp_path):
    image = random_image((4, 5, 3))
    path = tmp_path / "naïve \udcff.jpg"
    path.write_bytes(saved(Image.fromarray(image), "PNG"))
    assert_array_equal(pw.read_image(path).numpy(), image)
    path.write_bytes(saved(Image.fromarray(image), "GIF"))
    with pytest.raises(pw.InputError, match="naïve .*jpg: the file holds a GIF image"):
        pw.read_image(path)


def test_a_png_beyond_the_pixel_limit_is_refused():
    contents = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    struct.pack_into(">II", contents, 16, 2**31 - 1, 2**31 - 1)
    struct.pack_into(">I", contents, 29, zlib.crc32(contents[12:29]))
    with pytest.raises(pw.InputError, match="more than the limit"):
        pw.read_image(contents)


@pytest.mark.parametrize("channels", CHANNEL_AXES, ids=str)
def test_pillow_reads_a_written_png(tmp_path, channels):
    image = random_image((6, 7, *channels))
    pw.write_image(tmp_path / "a.PNG", image)
    assert_array_equal(np.asarray(Image.open(tmp_path / "a.PNG")), image.squeeze(), strict=True)


def test_opencv_reads_a_written_16_bit_png(tmp_path):
    image = random_image((6, 7, 3), "uint16")
    pw.write_image(tmp_path / "a.png", image)
    assert_array_equal(cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED), image[..., ::-1])


@pytest.mark.parametrize(("channels", "mode"), [((), "L"), ((3,), "RGB")])
def test_a_written_jpeg_equals_pillows(tmp_path, channels, mode):
    image = random_image((30, 41, *channels))
    pw.write_image(tmp_path / "a.jpg", image, quality=80)
    expected = pillow_pixels(saved(Image.fromarray(image), "JPEG", quality=80), mode)
    assert_array_equal(np.asarray(Image.open(tmp_path / "a.jpg")), expected)


def test_a_refused_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    with pytest.raises(pw.InputError, match="a.png: PNG holds uint8 or uint16, got float32"):
        pw.write_image(path, np.zeros((2, 2), "float32"))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
