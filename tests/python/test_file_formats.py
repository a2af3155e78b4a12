"""TIFF, WebP, BMP and PNM files, against Pillow, tifffile and OpenCV."""

import io
import os
import struct
import subprocess

import cv2
import numpy as np
import pytest
import tifffile
from file_support import COLORS, bmp, pillow_pixels, saved
from image_support import random_image
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pixweld as pw

pytestmark = pytest.mark.usefixtures("host")
RGB = random_image((37, 45, 3))
RGBA = random_image((37, 45, 4))


def read(contents):
    try:
        return pw.read_image(contents).numpy()
    except pw.InputError as error:
        if "this build of pixweld has no" in str(error) and "PIXWELD_BUILD_DIR" in os.environ:
            pytest.skip(str(error))
        raise


def tiff(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for pixels, settings in pages:
            writer.write(pixels, **settings)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")),
        *(("PPM", mode, {}) for mode in ("1", "L", "RGB")),
        *(("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (0, 1)),
        *(("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *(("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "packbits", "jpeg")),
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
        ("TIFF", "1", {"compression": "group4"}),
        ("TIFF", "CMYK", {}),
    ],
    ids=str,
)
def test_what_pillow_writes(kind, mode, options):
    contents = saved(Image.fromarray(RGBA if "A" in mode else RGB).convert(mode), kind, **options)
    shown = {"1": "L", "P": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}.get(mode, mode)
    assert_array_equal(read(contents), pillow_pixels(contents, shown), strict=True)
    with pytest.raises(pw.InputError, match="the file ends inside the image data"):
        read(contents[: len(contents) // 2])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("kind", "mode"), [("WEBP", "RGB"), ("TIFF", "RGB"), ("TIFF", "P")])
def test_images_are_upright(kind, mode, orientation):
    picture = Image.fromarray(RGB).convert(mode)
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = pillow_pixels(saved(picture, "PNG", exif=exif), "RGB")
    assert_array_equal(read(saved(picture, kind, exif=exif, lossless=True)), expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float32"])
@pytest.mark.parametrize("pieces", [{"rowsperstrip": 5}, {"tile": (16, 32)}], ids=str)
@pytest.mark.parametrize("file_options", [{"byteorder": ">"}, {"bigtiff": True}], ids=str)
def test_tiff_samples_come_out_as_they_are_stored(dtype, pieces, file_options):
    image = random_image((37, 45, 3), dtype)
    settings = {"photometric": "rgb", "compression": "zlib", **pieces}
    planes = image.transpose(2, 0, 1), settings | {"planarconfig": "separate"}
    for page in (image, settings), planes:
        assert_array_equal(read(tiff(page, **file_options)), image, strict=True)


def test_tiff_white_and_alpha_mean_what_they_do_in_png():
    grey = random_image((5, 6), "uint16")
    assert_array_equal(read(tiff((grey, {"photometric": "miniswhite"}))), ~grey)
    premultiplied = np.uint8([[[10, 51, 0, 51], [0, 0, 0, 0]]])
    contents = tiff((premultiplied, {"photometric": "rgb", "extrasamples": ["assocalpha"]}))
    assert read(contents).tolist() == [[[50, 255, 0, 51], [0, 0, 0, 0]]]


def test_tiles_of_single_bits():
    mask = RGB[..., 0] > 99
    assert_array_equal(
        read(tiff((mask, {"tile": (32, 32), "photometric": "minisblack"}))), mask * 255
    )


def test_a_stack_never_passes_for_its_first_slice():
    read(tiff((RGB, {}), imagej=True))
    with pytest.raises(pw.InputError, match="several pages or frames"):
        read(tiff((np.stack([RGB[..., 0]] * 5), {"truncate": True}), imagej=True))
    pages = tiff(*[(RGB, {})] * 3)
    whole = tifffile.TiffFile(io.BytesIO(pages)).pages[1].offset
    with pytest.raises(pw.InputError, match="the file ends"):
        read(pages[:whole])


def test_a_preview_is_no_page():
    preview = RGB[::4, ::4], {"subfiletype": 1}
    assert_array_equal(read(tiff(preview, (RGB, {}), preview)), RGB)
    with pytest.raises(pw.InputError, match="only a preview"):
        read(tiff(preview))


@pytest.mark.parametrize("kind", ["TIFF", "WEBP", "PPM"])
def test_several_images_in_a_file_are_refused(kind):
    read(saved(Image.fromarray(RGB), kind))
    first, second = Image.fromarray(RGB), Image.fromarray(~RGB)
    if kind == "PPM":
        contents = saved(first, kind) + saved(second, kind)
    else:
        contents = saved(first, kind, save_all=True, append_images=[second])
    with pytest.raises(pw.InputError, match="several pages or frames"):
        read(contents)


@pytest.mark.parametrize(
    "contents",
    [
        bmp(3, -2, 24, 0, b"", bytes(range(24))),
        bmp(3, 2, 32, 0, b"", bytes(range(24))),
        bmp(3, 2, 4, 0, COLORS, b"\x12\x30\0\0\xfe\xd0\0\0"),
        bmp(5, 2, 8, 1, COLORS, b"\2\7\0\3\1\2\3\0\0\0\5\x09\0\0\0\1"),
        bmp(6, 2, 4, 2, COLORS, b"\2\x12\0\4\x34\x56\0\0\5\xab\1\xc0\0\1"),
        b"BM" + struct.pack("<4I4H", 34, 0, 26, 12, 2, 1, 1, 24) + bytes(range(8)),
    ],
    ids=["top down", "32 bits", "4 bits", "runs of 8", "runs of 4", "OS/2"],
)
def test_kinds_of_bmp(contents):
    assert_array_equal(read(contents), pillow_pixels(contents, "RGB"), strict=True)


@pytest.mark.parametrize("masks", [b"", struct.pack("<3I", 0xF800, 0x7E0, 0x1F)])
def test_a_bmp_of_16_bits(masks):
    contents = bmp(20, 3, 16, 3 if masks else 0, masks, bytes(random_image((3, 40))))
    # Pillow rounds down.
    assert_allclose(read(contents), pillow_pixels(contents, "RGB"), atol=1)


def test_a_jump_in_a_bmp_leaves_the_first_colour():
    greys = bytes([9, 9, 9, 0, 200, 200, 200, 0])
    assert read(bmp(3, 2, 8, 1, greys, b"\1\1\0\2\1\1\1\1\0\1")).tolist() == [
        [9, 9, 200],
        [200, 9, 9],
    ]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"P1 # a comment\n3 2\n010\n1 1 0", np.uint8([[255, 0, 255], [0, 0, 255]])),
        (b"P2\r\n3 1\r\n15\r\n0 5 15\r\n", np.uint8([[0, 85, 255]])),
        (b"P3\n1 1\n#a\n#b\n1023\n0 341 1023", np.uint16([[[0, 21845, 65535]]])),
        (b"P5\n2 1\n255\r\n\n ", np.uint8([[10, 32]])),
        (b"P5\r2 1\r255\r\n ", np.uint8([[10, 32]])),
        (b"P5 1 1 65535 \1\2", np.uint16([[258]])),
        (
            b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n\1\2\3\4",
            np.uint8([[[1, 2, 3, 4]]]),
        ),
        (b"Pf\n1 2\n1.0\n" + struct.pack(">2f", 1, 2), np.float32([[2], [1]])),
        (b"PF\n1 1\n-1.0\n" + struct.pack("<3f", 1, 2, 3), np.float32([[[1, 2, 3]]])),
    ],
)
def test_kinds_of_pnm(contents, expected):
    assert_array_equal(read(contents), expected, strict=True)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"P5 99999 99999 255 ", "more than the limit"),
        (b"P7 WIDTH 2147483647 HEIGHT 2147483647 DEPTH 4 ENDHDR ", "more than the limit"),
        (b"P7 WIDTH 1 DEPTH 1 ENDHDR ", "gives no size"),
        (bmp(99999, -99999, 24, 0, b"", b""), "more than the limit"),
        (b"P2 1 1 15 16", "a sample is not a number from 0 to 15"),
        (b"P5 1 1 15 \x10", "above its white"),
        (b"P6 0 1 255 ", "a width is not a number"),
        (bmp(1, 1, 0, 5, b"", b""), "compression 5"),
    ],
)
def test_refusals(contents, message):
    with pytest.raises(pw.InputError, match=message):
        read(contents)


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        *(("a.TIF", dtype, count) for dtype in ("uint8", "uint16", "float32") for count in (1, 3)),
        *(("a.bmp", "uint8", count) for count in (1, 3, 4)),
        *(("a.webp", "uint8", count) for count in (3, 4)),
        *(("a.pnm", dtype, count) for dtype in ("uint8", "uint16") for count in (1, 3)),
    ],
)
def test_opencv_reads_what_is_written(name, dtype, channels, tmp_path):
    read(saved(Image.fromarray(RGB), Image.registered_extensions()[name[1:].lower()]))
    image = random_image((301, 299, channels), dtype)
    pw.write_image(tmp_path / name, image, quality=100)
    in_bgr = image[..., {1: 0, 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]]
    assert_array_equal(cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED), in_bgr, strict=True)
    assert_array_equal(pw.read_image(tmp_path / name).numpy(), image.squeeze())


def test_a_folder_of_every_format_under_any_name(program, tmp_path):
    names = {"é 1.TIFF": "TIFF", "2.webp": "WEBP", "3.BMP": "BMP", "4.ppm": "PPM", "5.jpg": "WEBP"}
    (tmp_path / "in").mkdir()
    for name, kind in names.items():
        contents = saved(Image.fromarray(RGB), kind, lossless=True)
        read(contents)
        (tmp_path / "in" / name).write_bytes(contents)
    command = [program, "run", "in", "-e", "swap_rb", "-o", "out/{stem}.tif"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    results = [tifffile.imread(path) for path in (tmp_path / "out").iterdir()]
    assert_array_equal(results, [RGB[..., ::-1]] * len(names), strict=False)
    assert len(results) == len(names)
