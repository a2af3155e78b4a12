from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from classifier_support import (
    CLASSES,
    MEAN,
    STD,
    imagenet_probabilities,
    probabilities,
    save_classifier,
    scaled_and_cropped,
)
from image_support import random_image
from onnxruntime.quantization import QuantFormat, quantize_static

import pixweld as pw

PHOTO = random_image((40, 55, 3))
NAMES = [f"class {index}" for index in range(CLASSES)]


@pytest.fixture
def make_model(tmp_path):
    return lambda *args, **options: pw.Model(save_classifier(tmp_path / "m.onnx", *args, **options))


def assert_top(result, expected, top=5, tolerance=1e-4):
    best = np.argsort(-expected, kind="stable")[..., :top]
    np.testing.assert_array_equal(result.indices.numpy(), best, strict=True)
    scores = np.take_along_axis(expected, best, -1)
    np.testing.assert_allclose(result.scores.numpy(), scores, rtol=tolerance)


def test_squeezenet_knows_the_cat(device, data):
    result = pw.classify(
        pw.read_image(data / "photos" / "chelsea.png"),
        data / "models" / "SqueezeNet_fp16.onnx",
        labels=data / "models" / "imagenet_synset.txt",
        model_order="bgr",
        mean=0,
        std=1,
    )
    index, label, score = result.classes()[0]
    assert (index, label) == (285, "n02124075 Egyptian cat")
    # A second softmax would leave no score above 0.003.
    assert score > 0.3


def test_photographs_of_200_sizes_share_a_plan(device, make_model):
    model = make_model()
    pipeline = pw.compile(lambda image: pw.classify(image, model))
    compiled = []
    for height, width in np.random.default_rng(0).integers(1, 150, (200, 2)).tolist():
        image = random_image((height, width, 3))
        assert_top(pipeline(image), imagenet_probabilities(image))
        compiled.append(pw.stats().kernels_compiled)
    assert compiled[-1] == compiled[2]


@pytest.mark.usefixtures("host")
class TestModels:
    @pytest.mark.parametrize("softmax", [False, True])
    def test_softmax_is_applied_once(self, make_model, softmax):
        assert_top(pw.classify(PHOTO, make_model(softmax=softmax)), imagenet_probabilities(PHOTO))

    @pytest.mark.parametrize("form", ["QDQ", "QOperator"])
    def test_a_quantised_softmax_is_not_repeated(self, form, tmp_path):
        prepared = pw.normalize(pw.resize(PHOTO, width=14, height=14), mean=127, std=64)
        feeds = iter([{"image": pw.to_nchw(prepared).numpy()}])
        quantize_static(
            save_classifier(tmp_path / "net.onnx", softmax=True),
            tmp_path / "int8.onnx",
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            quant_format=QuantFormat[form],
        )
        best = pw.classify(PHOTO, pw.Model(tmp_path / "int8.onnx")).scores.numpy()[0]
        assert best == pytest.approx(imagenet_probabilities(PHOTO).max(), abs=0.02)

    @pytest.mark.parametrize(
        ("shape", "width", "height"),
        [((1, 3, 30, 9), 9, 30), ((1, 3, 9, 30), 30, 9), (("n", 3, "h", "w"), 224, 224)],
    )
    def test_the_size_is_the_models(self, make_model, shape, width, height):
        expected = imagenet_probabilities(PHOTO, width, height)
        assert_top(pw.classify(PHOTO, make_model(shape)), expected)

    def test_channels_last_in_float16(self, make_model):
        prepared = ((scaled_and_cropped(PHOTO) - MEAN) / STD).astype("float16")
        result = pw.classify(PHOTO, make_model((1, 14, 14, 3), "float16"))
        assert_top(result, probabilities(prepared))

    def test_a_model_of_bytes_gets_the_pixels(self, make_model):
        dark = PHOTO // 32
        result = pw.classify(dark, make_model((1, 14, 14, 3), "uint8"))
        assert_top(result, probabilities(scaled_and_cropped(dark)))

    def test_bgr_takes_imagenets_statistics_with_it(self, make_model):
        prepared = ((scaled_and_cropped(PHOTO) - MEAN) / STD).transpose(2, 0, 1)[::-1]
        assert_top(pw.classify(PHOTO, make_model(), model_order="bgr"), probabilities(prepared))

    def test_given_statistics_are_in_the_models_order(self, make_model):
        prepared = (scaled_and_cropped(PHOTO)[..., ::-1] - [10, 100, 200]) / 70
        result = pw.classify(PHOTO, make_model(), model_order="bgr", mean=(10, 100, 200), std=70)
        assert_top(result, probabilities(prepared.transpose(2, 0, 1)))

    def test_colour_for_a_grey_model(self, make_model):
        prepared = scaled_and_cropped(cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY))
        expected = probabilities((prepared - MEAN.mean()) / STD.mean())
        assert_top(pw.classify(PHOTO, make_model((1, 1, 14, 14))), expected)

    @pytest.mark.parametrize("batch", ["n", 1, 2, 3, 4])
    def test_a_batch_suits_any_batch_size(self, make_model, batch):
        images = random_image((3, 20, 31, 3))
        expected = np.stack([imagenet_probabilities(image) for image in images])
        result = pw.classify(images, make_model((batch, 3, 14, 14)))
        assert_top(result, expected)
        assert result.classes(2)[0].index == expected[2].argmax()

    def test_top_is_at_most_every_class(self, make_model):
        result = pw.classify(PHOTO, make_model(), top=100)
        assert_top(result, imagenet_probabilities(PHOTO), top=CLASSES)

    def test_other_models_are_refused(self, make_model, data):
        with pytest.raises(pw.InputError, match=r"input 'image' is \[1, 30\]"):
            pw.classify(PHOTO, make_model((1, 30)))
        with pytest.raises(pw.InputError, match="takes int8, so give the mean and std"):
            pw.classify(PHOTO, make_model(dtype="int8"))
        with pytest.raises(pw.InputError, match="no classifier"):
            pw.classify(PHOTO, data / "models" / "super-resolution-10.onnx")


@pytest.mark.usefixtures("host")
class TestImages:
    @pytest.mark.parametrize("channels", [0, [0], [0, 1]], ids=str)
    def test_grey_is_repeated(self, make_model, channels):
        expected = imagenet_probabilities(PHOTO[..., [0, 0, 0]])
        assert_top(pw.classify(PHOTO[..., channels], make_model()), expected)

    def test_alpha_is_dropped(self, make_model):
        result = pw.classify(PHOTO[..., [0, 1, 2, 0]], make_model())
        assert_top(result, imagenet_probabilities(PHOTO))

    @pytest.mark.parametrize(("dtype", "white"), [("uint16", 65535), ("float32", 1)])
    def test_deeper_types_have_their_own_units(self, make_model, dtype, white):
        # At this size nothing is resampled, so 8 bits lose nothing against more.
        image = random_image((16, 21, 3))
        result = pw.classify((image * (white / 255)).astype(dtype), make_model())
        assert_top(result, imagenet_probabilities(image))

    def test_wrong_calls_are_refused(self, make_model):
        with pytest.raises(pw.InputError, match="classify: top must be at least 1, got 0"):
            pw.classify(PHOTO, make_model(), top=0)
        with pytest.raises(pw.InputError, match="1 to 4 channels"):
            pw.classify(PHOTO.transpose(2, 0, 1), make_model())


@pytest.mark.usefixtures("host")
class TestLabels:
    def test_from_a_list_or_a_file_and_through_compile(self, make_model, tmp_path):
        path = tmp_path / "labels.txt"
        path.write_text("\n".join(NAMES) + "\n\n", "utf-8-sig", newline="\r\n")
        model = make_model()
        best = np.argsort(-imagenet_probabilities(PHOTO))[:5]
        for classify in pw.classify, pw.compile(pw.classify):
            for labels in NAMES, path, str(path):
                classes = classify(PHOTO, model, labels).classes()
                assert [each.label for each in classes] == [NAMES[index] for index in best]
        assert pw.classify(PHOTO, model).classes()[0].label == str(best[0])

    @pytest.mark.parametrize("names", [NAMES[1:], [*NAMES, "one more"]])
    def test_must_be_one_for_each_class(self, make_model, tmp_path, names):
        path = tmp_path / "labels.txt"
        path.write_text("\n".join(names))
        for labels in names, path:
            with pytest.raises(pw.InputError, match=f"{len(names)} labels, but the model has 12"):
                pw.classify(PHOTO, make_model(), labels)
