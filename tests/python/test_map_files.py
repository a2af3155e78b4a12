"""pipeline.map and --batch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from classifier_support import imagenet_probabilities, save_classifier, weights
from cli_support import Shell
from onnx_graphs import parse
from PIL import Image

import pixweld as pw

SIZES = [(20, 30), (31, 17), (16, 16), (20, 30), (40, 23), (19, 50), (33, 33), (18, 27), (25, 21)]
ALL = range(len(SIZES))
OPEN = ("n", 3, 14, 14)


def photograph(index: int) -> Any:
    return np.random.default_rng(index).integers(0, 256, (*SIZES[index], 3), np.uint8)


@pytest.fixture
def paths(tmp_path: Path) -> list[Path]:
    (tmp_path / "photos").mkdir()
    names = [tmp_path / f"photos/{index}.png" for index in range(len(SIZES))]
    for index, name in enumerate(names):
        Image.fromarray(photograph(index)).save(name)
    return names


def embedding(index: int) -> Any:
    small = np.asarray(Image.fromarray(photograph(index)).resize((14, 14), Image.BILINEAR))
    return (small.transpose(2, 0, 1).reshape(1, -1) / 255) @ weights(small.size)


def embedder(path: Path) -> Any:
    model = pw.Model(path)

    def embed(image: pw.Tensor) -> pw.Tensor:
        small = pw.resize(image, width=14, height=14, antialias=True)
        return model(pw.to_nchw(pw.normalize(small, mean=0, std=(255, 255, 255))))

    return pw.compile(embed)


def assert_embeddings(results: Any, indices: Any = ALL) -> None:
    for index, result in zip(indices, results, strict=True):
        np.testing.assert_allclose(np.asarray(result), embedding(index), atol=1e-5)


def test_mixed_sizes_come_in_order(paths: list[Path], tmp_path: Path, device: str) -> None:
    embed = embedder(save_classifier(tmp_path / "net.onnx", OPEN))
    results = embed.map(paths, batch=4)
    first = [next(results) for _ in range(4)]
    compiled = pw.stats().kernels_compiled
    # Neither the new sizes nor the last batch, of one file, compiles anything.
    assert_embeddings([*first, *results])
    assert pw.stats().kernels_compiled == compiled


def test_the_model_runs_on_batches(paths: list[Path], tmp_path: Path, host: str) -> None:
    # Only a model that looks at its batch's size can tell. The rest must not stop the batching.
    model = parse("""net (float[n, 3] x) => (float[n, 3] y) {
        t = Transpose(x)
        p = Softmax<axis = 0>(t)
        first = Constant<value_ints = [0]>()
        back = Constant<value_ints = [-1]>()
        end = Constant<value_ints = [-99]>()
        flipped = Slice(p, back, end, first, back)
        order = Constant<value_ints = [2, 0, 1]>()
        shuffled = Gather(flipped, order)
        sums = ReduceSum(shuffled, first)
        column = Transpose(sums)
        line = Unsqueeze(column, back)
        pooled = MaxPool<kernel_shape = [3], pads = [1, 1]>(line)
        flat = Flatten(pooled)
        weight = Constant<value = float[1, 1] {1}>()
        dense = Gemm(flat, weight)
        one = MatMul(dense, weight)
        size = Shape<end = 1>(x)
        count = CastLike(size, x)
        scaled = Mul(one, count)
        y = Add(x, scaled) }""")
    net = pw.Model(model.SerializeToString())
    size = pw.compile(lambda image: net(pw.cast(image[0, :1] * 0, "float32")))
    sizes = [result.numpy() for result in size.map(paths, batch=4)]
    np.testing.assert_allclose(sizes, np.full((len(paths), 1, 3), 4), rtol=1e-6)


@pytest.mark.parametrize(
    "mixing",
    [
        "s = ReduceMax(x)",
        "a = Constant<value_ints = [0, 1]>() s = ReduceMean(x, a)",
        "a = Constant<value_ints = [-2, -1]>() s = ReduceMean(x, a)",
        "a = Constant<value_ints = [1, 0]>() b = Neg(a) s = ReduceMean(x, b)",
        "a = Constant<value_ints = [-1]>() f = Reshape(x, a) s = ReduceMax(f, a)",
        "a = Constant<value_ints = [0]>() m = ReduceMean(x, a) s = Add(m, x)",
        "q, s, z = DynamicQuantizeLinear(x)",
        "a = Constant<value_ints = [1, -1]>() f = Reshape(x, a) m = ReduceMax(f) s = Add(m, x)",
        "a = Constant<value_ints = [1]>() t = Transpose(x) m = ReduceMean(t, a) s = Transpose(m)",
        "a = Constant<value_ints = [0]>() g = Gather(x, a) s = Add(g, x)",
        "t = Transpose(x) g = MatMul(x, t) s = MatMul(g, x)",
        "t = Transpose(x) p = Softmax(t) s = Transpose(p)",
        "t = Transpose(x) p = LpNormalization(t) s = Transpose(p)",
        "s = Softmax<axis = 0>(x)",
        "s = LpNormalization<axis = -2>(x)",
        "a = Constant<value_int = 0>() s = CumSum(x, a)",
        "m = MeanVarianceNormalization<axes = [0, 1]>(x) s = Exp(m)",
        "i = ArgMax(x) f = Cast<to = 1>(i) e = Exp(f) s = Add(e, x)",
        "a = Constant<value_ints = [-1]>() z = Constant<value_ints = [0]>() "
        "e = Constant<value_ints = [-99]>() s = Slice(x, a, e, z, a)",
        "a = Constant<value_ints = [-1]>() e = Constant<value_ints = [-99]>() "
        "t = Transpose(x) r = Slice(t, a, e, a, a) s = Transpose(r)",
        "n = Shape<end = 1>(x) i = ConstantOfShape<value = int64[1] {0}>(n) s = Gather(x, i)",
        "n = Shape(x) i = ConstantOfShape<value = int64[1] {0}>(n) s = GatherElements(x, i)",
        "n = Shape<end = 1>(x) i = ConstantOfShape<value = int64[1] {0}>(n) "
        "a = Constant<value_ints = [1]>() j = Unsqueeze(i, a) s = GatherND(x, j)",
        "n = Shape<end = 1>(x) a = Constant<value_ints = [3]>() l = Expand(n, a) "
        "s = ReverseSequence(x, l)",
        "p = Constant<value_ints = [1, 0, -1, 0]>() m = Pad(x, p) s = Add(m, x)",
        "t = Trilu(x) s = Add(t, x)",
        "t = Transpose(x) a = Constant<value_ints = [0]>() u = Unsqueeze(t, a) "
        "m = MaxPool<kernel_shape = [3], pads = [1, 1]>(u) q = Squeeze(m, a) s = Transpose(q)",
        "n = Shape<end = 1>(x) d = Concat<axis = 0>(n, n) "
        "o = ConstantOfShape<value = float[1] {1}>(d) s = MatMul(o, x)",
        "n = Shape<end = 1>(x) d = Concat<axis = 0>(n, n) "
        "o = ConstantOfShape<value = float[1] {1}>(d) s = Gemm(o, x)",
    ],
)
def test_no_file_affects_another(mixing: str, paths: list[Path], host: str) -> None:
    model = parse(f"net (float[n, 3] x) => (float[n, 3] y) {{ {mixing} y = Div(x, s) }}")
    assert_map_gives_what_calls_do(model, paths)


def test_no_file_affects_another_through_an_old_pad(paths: list[Path], host: str) -> None:
    model = parse("net (float[n, 3] x) => (float[n, 3] y) { y = Pad<pads = [1, 0, -1, 0]>(x) }")
    model.opset_import[0].version = 10
    assert_map_gives_what_calls_do(model, paths)


def assert_map_gives_what_calls_do(model: Any, paths: list[Path]) -> None:
    net = pw.Model(model.SerializeToString())
    scale = pw.compile(lambda image: net(pw.cast(image[0, :1], "float32")))
    for index, result in enumerate(scale.map(paths, batch=4)):
        np.testing.assert_allclose(result.numpy(), scale(photograph(index)).numpy(), rtol=1e-6)


@pytest.mark.parametrize("std", [255, (255, 255, 255)])
@pytest.mark.parametrize("mode", ["L", "LA", "RGBA"])
def test_the_advice_for_other_channels_works(
    mode: str, std: Any, paths: list[Path], tmp_path: Path, host: str
) -> None:
    model = pw.Model(save_classifier(tmp_path / "net.onnx", OPEN))

    def embed(image: pw.Tensor) -> pw.Tensor:
        return model(pw.to_nchw(pw.normalize(pw.resize(image, width=14, height=14), 0, std)))

    image = Image.fromarray(photograph(0)).convert(mode)
    image.save(paths[0])
    assert "to_rgb" in str(next(pw.compile(embed).map(paths[:1])))
    mended = next(pw.compile(lambda image: embed(pw.to_rgb(image))).map(paths[:1]))
    expected = embed(pw.asarray(np.asarray(image.convert("RGB"))))
    np.testing.assert_allclose(np.asarray(mended), expected.numpy(), atol=1e-5)


def fix_the_batch_inside(model: onnx.ModelProto) -> None:
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64([1, -1]), "shape"))
    model.graph.node[1].CopyFrom(onnx.helper.make_node("Reshape", ["real", "shape"], ["flat"]))


@pytest.mark.parametrize("declared", [1, "n"])
def test_a_model_for_one_image(declared: Any, paths: list[Path], tmp_path: Path, host: str) -> None:
    model = onnx.load(save_classifier(tmp_path / "net.onnx", (declared, 3, 14, 14)))
    fix_the_batch_inside(model)
    onnx.save(model, tmp_path / "net.onnx")
    assert_embeddings(embedder(tmp_path / "net.onnx").map(paths, batch=4))


def test_each_bad_file_gets_its_error(paths: list[Path], tmp_path: Path, host: str) -> None:
    paths[0].unlink()
    paths[3].write_bytes(paths[3].read_bytes()[:100])
    Image.fromarray(photograph(8)[..., :2]).save(paths[8])
    results = list(embedder(save_classifier(tmp_path / "net.onnx", OPEN)).map(paths, batch=4))
    for index, cause in ((8, "normalize"), (3, "the file ends"), (0, "No such file")):
        error = results.pop(index)
        assert isinstance(error, pw.InputError)
        assert str(error).startswith(f"{paths[index]}: ")
        assert cause in str(error)
    assert_embeddings(results, [1, 2, 4, 5, 6, 7])


def test_later_steps_see_the_image(paths: list[Path], tmp_path: Path, host: str) -> None:
    embed = embedder(save_classifier(tmp_path / "net.onnx", OPEN))

    @pw.compile
    def describe(image: pw.Tensor) -> dict[str, Any]:
        return {"shifted": embed(image) + image[0, 0, 0], "height": image.shape[0]}

    for index, result in enumerate(describe.map(paths, batch=4)):
        assert result["height"] == SIZES[index][0]
        expected = embedding(index) + photograph(index)[0, 0, 0]
        np.testing.assert_allclose(result["shifted"].numpy(), expected, atol=1e-4)


def test_functions_without_a_model(paths: list[Path], host: str) -> None:
    negate = pw.compile(lambda image: 255 - image)
    for index, result in zip(range(len(paths)), negate.map(paths), strict=True):
        np.testing.assert_array_equal(result.numpy(), 255 - photograph(index))
    assert not list(negate.map([]))


def test_files_are_read_only_a_little_ahead(paths: list[Path], tmp_path: Path, host: str) -> None:
    late = tmp_path / "late.png"
    results = pw.compile(pw.gray).map([paths[0]] * 100 + [late], batch=2)
    for _ in range(50):
        next(results)
    late.write_bytes(paths[1].read_bytes())
    assert list(results)[-1].shape == SIZES[1]


def test_wrong_calls(paths: list[Path], host: str) -> None:
    with pytest.raises(pw.InputError, match="batch must be from 1"):
        pw.compile(pw.gray).map(paths, batch=0)
    with pytest.raises(pw.InputError, match="a list of files"):
        pw.compile(pw.gray).map(paths[0].parent)
    with pytest.raises(ZeroDivisionError):
        next(pw.compile(lambda image: 1 // 0).map(paths))


def test_a_folder_is_embedded(paths: list[Path], program: Path, tmp_path: Path, host: str) -> None:
    save_classifier(tmp_path / "net.onnx", OPEN)
    paths[2].write_bytes(b"text")
    chain = "resize(14, 14, antialias=true) | normalize(0, 255) | to_nchw | model(net.onnx)"
    shell = Shell(program, tmp_path)
    done = shell("run", "photos", "-e", chain, "--batch", 4, "-o", "all.npy", status=2)
    assert "photos/2.png: the file is not a JPEG, PNG" in done.stderr
    good = [0, 1, 3, 4, 5, 6, 7, 8]
    assert (tmp_path / "all.files.txt").read_text().split() == [f"photos/{i}.png" for i in good]
    assert_embeddings(np.load(tmp_path / "all.npy")[:, None], good)
    assert "--batch" in shell.refusal("run", "photos", "-e", chain, "--batch", 0)


@pytest.mark.parametrize("declared", [1, "n"])
def test_a_fixed_batch_size_is_pointed_out(
    declared: Any, paths: list[Path], program: Path, tmp_path: Path, host: str
) -> None:
    save_classifier(tmp_path / "net.onnx", (declared, 3, 14, 14))
    done = Shell(program, tmp_path)("run", paths[0], "-e", "classify(net.onnx)", "--batch=4")
    assert ("one file at a time" in done.stderr) == (declared == 1)


def test_classify_takes_batches(
    paths: list[Path], program: Path, tmp_path: Path, host: str
) -> None:
    save_classifier(tmp_path / "net.onnx", OPEN)
    records = Shell(program, tmp_path).json(
        "run", "photos", "-e", "classify(net.onnx)", "--batch=4"
    )
    for index, record in zip(range(len(paths)), records, strict=True):
        expected = imagenet_probabilities(photograph(index))
        assert record["file"] == f"photos/{index}.png"
        assert record["classes"][0]["index"] == expected.argmax()
        assert record["classes"][0]["score"] == pytest.approx(expected.max(), rel=1e-4)
