"""Video frames against OpenCV, and against the standards' formulas where OpenCV has nothing."""

import cv2
import numpy as np
import pytest
from image_harness import SIZES, Case, suite
from image_support import random_image, yuv_standard

import pixweld as pw

CODINGS = {"matrix": ["bt601", "bt709"], "range": ["limited", "full"]}
EVEN_SIZES = [(2, 2), (2, 10), (6, 2), (10, 38), (70, 150), (80, 160), (102, 402), (112, 400)]


def to_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype("uint8")


def encode(image, **coding):
    weights, offsets = yuv_standard(**coding)
    yuv = to_bytes(image[..., :3] @ weights.T + offsets)
    return yuv[..., 0], yuv[::2, ::2, 1], yuv[::2, ::2, 2]


def encode_means(image):
    weights, offsets = yuv_standard("bt601", "limited")
    yuv = image[..., :3] @ weights.T + offsets
    even = np.pad(yuv, [(0, yuv.shape[0] % 2), (0, yuv.shape[1] % 2), (0, 0)], "edge")
    means = to_bytes(even.reshape(len(even) // 2, 2, -1, 2, 3).mean((1, 3)))
    return to_bytes(yuv[..., 0]), means[..., 1], means[..., 2]


def decode(y, uv, **coding):
    weights, offsets = yuv_standard(**coding)
    chroma = uv.repeat(2, 0).repeat(2, 1)[: y.shape[0], : y.shape[1]]
    yuv = np.dstack([np.maximum(y, offsets[0]), chroma]).astype("float64")
    return to_bytes((yuv - offsets) @ np.linalg.inv(weights).T)


def made_even(image):
    rest = [(0, 0)] * (image.ndim - 2)
    return np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), *rest])


def opencv_decode(y, uv, code=cv2.COLOR_YUV2RGB_NV12):
    pairs = uv.reshape(len(uv), -1, 2)
    return cv2.cvtColorTwoPlane(made_even(y), pairs, code)[: y.shape[0], : y.shape[1]]


def opencv_encode(image):
    even = made_even(image[..., :3])
    height, width = even.shape[:2]
    frame = cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420)
    u, v = frame[height:].reshape(2, height // 2, width // 2)
    return frame[: image.shape[0], : image.shape[1]], u, v


def interleaved(y, u, v):
    return y, np.dstack([u, v])


def two_planes(noise):
    return noise[..., :1], noise[::2, ::2, 1:]


def with_flat_chroma(noise):
    y, uv = two_planes(noise)
    return y, uv.reshape(len(uv), -1, 1)


def three_planes(noise):
    return noise[..., :1], noise[::2, ::2, 1:2], noise[::2, ::2, 2:]


def one_array(noise):
    return (np.concatenate([noise[..., :1], noise[::2, :, 1:2]]),)


def video(name, call, reference, channels=(3,), **more):
    return Case(name, call, reference, ["uint8"], channels, **more)


def whole_frame(call, code):
    return video(
        f"{call.__name__}_in_one_array",
        call,
        lambda frame: cv2.cvtColor(frame, code),
        inputs=one_array,
        sizes=EVEN_SIZES,
    )


test_yuv = suite(
    video("from_nv12", pw.from_nv12, opencv_decode, inputs=two_planes),
    video("from_nv12_flat_chroma", pw.from_nv12, opencv_decode, inputs=with_flat_chroma),
    video(
        "from_nv21",
        pw.from_nv21,
        lambda y, vu: opencv_decode(y, vu, cv2.COLOR_YUV2RGB_NV21),
        inputs=two_planes,
    ),
    video(
        "from_i420",
        pw.from_i420,
        lambda *planes: opencv_decode(*interleaved(*planes)),
        inputs=three_planes,
    ),
    whole_frame(pw.from_nv12, cv2.COLOR_YUV2RGB_NV12),
    whole_frame(pw.from_nv21, cv2.COLOR_YUV2RGB_NV21),
    whole_frame(pw.from_i420, cv2.COLOR_YUV2RGB_I420),
    video(
        "from_yuyv",
        pw.from_yuyv,
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV),
        [2],
        sizes=[(height, width + width % 2) for height, width in SIZES],
    ),
    video("to_i420", pw.to_i420, opencv_encode, [3, 4]),
    video("to_nv12", pw.to_nv12, lambda image: interleaved(*opencv_encode(image)), [3, 4]),
    video("decodings", pw.from_nv12, decode, inputs=two_planes, options=CODINGS, tolerance=1),
    video("encodings", pw.to_i420, encode, options=CODINGS, tolerance=1),
    video(
        "from_yuv",
        pw.from_yuv,
        lambda *planes: opencv_decode(*interleaved(*planes)),
        inputs=three_planes,
    ),
    video("to_yuv", pw.to_yuv, encode_means, [3, 4], tolerance=1),
    samples=10,
)


def test_each_plane_has_its_own_stride():
    luma, uv = random_image((2, 4), "uint8"), random_image((1, 2), "uint8")
    expected = opencv_decode(luma[:, :2].copy(), uv)
    np.testing.assert_array_equal(pw.from_nv12(luma[:, :2], uv).numpy(), expected)


def test_crops_of_wider_planes_fuse(opencl_device):
    luma, uv = random_image((21, 64), "uint8"), random_image((11, 48), "uint8")
    pipeline = pw.compile(lambda y, uv: pw.from_nv12(y[:, :37], uv[:, :38]), device=opencl_device)
    assert len(pipeline.explain(luma, uv).kernels) == 1
    expected = opencv_decode(luma[:, :37], uv[:, :38].copy())
    np.testing.assert_array_equal(pipeline(luma, uv).numpy(), expected)


def test_a_3x3_frame_has_2x2_chroma():
    image = random_image((3, 3, 3), "uint8")
    assert [plane.shape for plane in pw.to_i420(image)] == [(3, 3), (2, 2), (2, 2)]
    planes = pw.to_nv12(image)
    assert (planes.y.shape, planes.uv.shape) == ((3, 3), (2, 2, 2))


@pytest.mark.parametrize("matrix", CODINGS["matrix"])
@pytest.mark.parametrize("levels", CODINGS["range"])
def test_a_color_survives_the_way_there_and_back(matrix, levels):
    image = np.full((3, 3, 3), (191, 0, 191), "uint8")
    coding = {"matrix": matrix, "range": levels}
    there_and_back = pw.compile(
        lambda image: pw.from_nv12(*pw.to_nv12(image, **coding), **coding), device="host"
    )
    assert cv2.absdiff(there_and_back(image).numpy(), image).max() <= 2


@pytest.mark.parametrize("inputs", [two_planes, one_array])
def test_frames_of_many_sizes_share_a_plan(inputs, opencl_device):
    pipeline = pw.compile(pw.from_nv12, device=opencl_device)
    frames = [inputs(random_image((*size, 3), "uint8")) for size in EVEN_SIZES]
    sources = {pipeline.explain(*frame).kernels[0].source for frame in frames}
    assert len(sources) <= 2  # The first size has its own.


@pytest.mark.parametrize(
    ("call", "shapes", "message"),
    [
        (pw.from_nv12, [(3, 3), (1, 1, 2)], r"uv must be \[2, 2, 2\], got \[1, 1, 2\]"),
        (pw.from_nv12, [(2, 4, 4, 1), (2, 2, 2)], r"uv must be \[2, 2, 2, 2\]"),
        (pw.from_nv12, [(4, 4, 3), (2, 2, 2)], "y must have at most 1 on its last axis"),
        (pw.from_nv12, [(4, 4)], r"must be \[3 H / 2, W\]"),
        (pw.from_nv21, [(6, 5)], "with an even W"),
        (pw.from_i420, [(5, 4)], r"must be \[3 H / 2, W\]"),
        (pw.from_i420, [(4, 4), (2, 2)], "give both u and v"),
        (pw.from_i420, [(4, 4), (2, 2), (2, 3)], r"v must be \[2, 2\]"),
        (pw.from_yuyv, [(4, 3, 2)], "with an even W"),
        (pw.from_yuyv, [(4, 8)], r"must be \[H, W, 2\]"),
        (pw.to_nv12, [(4, 4)], "must have 3 or 4 channels"),
    ],
)
def test_planes_that_do_not_fit_are_refused(call, shapes, message):
    with pytest.raises(pw.InputError, match=f"{call.__name__}: .*{message}"):
        call(*(np.zeros(shape, "uint8") for shape in shapes))


@pytest.mark.parametrize("call", [pw.from_nv12, pw.to_i420])
def test_video_has_8_bits(call):
    with pytest.raises(pw.InputError, match="must be uint8, got uint16"):
        call(np.zeros((6, 4, 3), "uint16"))
