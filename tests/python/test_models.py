"""Whole models against ONNX Runtime: real ones on photographs, and large ones with seeded weights.

The large ones need PIXWELD_TEST_SLOW=1, and the exports torchvision. `-k NAME` runs one model, so
that processes can share them out, and `-s` prints the errors.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx_graphs import open_session, run_onnx_runtime
from PIL import Image
from support import is_real_gpu, relative_error

import pixweld as pw
from bench import models, networks

# The file, a photograph, the channels that the model takes, and its inputs' mean and deviation.
MODELS = [
    ("face_detection_yunet_2023mar.onnx", "pilots.jpg", "BGR", 0, 1),
    ("ultraface-RFB-320.onnx", "pilots.jpg", "RGB", 127, 128),
    ("FastestDet.onnx", "pedestrians.jpg", "BGR", 0, 255),
    ("mnist-8.onnx", "camera.png", "G", 0, 255),
    ("super-resolution-10.onnx", "chelsea.png", "G", 0, 255),
    ("SINet_Softmax.onnx", "astronaut.png", "BGR", 114, 64 * 255),
    ("SqueezeNet_fp16.onnx", "chelsea.png", "BGR", 0, 1),
]


def planes(path: Path, channels: str, port: pw.ModelPort) -> NDArray[Any]:
    height, width = port.shape[2:]
    image = Image.open(path).convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    return np.float32([[image.getchannel(channel) for channel in channels]])


@pytest.mark.parametrize(("name", "photo", "channels", "mean", "deviation"), MODELS)
def test_outputs_match_onnx_runtime(
    name: str, photo: str, channels: str, mean: float, deviation: float, data: Path, device: str
) -> None:
    model = pw.Model(data / "models" / name)
    (port,) = model.inputs
    pixels = planes(data / "photos" / photo, channels, port)
    inputs = {port.name: ((pixels - mean) / deviation).astype(port.dtype)}
    references = run_onnx_runtime(data / "models" / name, inputs)
    for result, reference in zip(model.run(None, inputs), references, strict=True):
        assert result.dtype == reference.dtype
        assert relative_error(result, reference) <= (1e-2 if port.dtype == "float16" else 1e-4)


def test_mnist_gives_its_published_outputs(data: Path, device: str) -> None:
    model = pw.Model(data / "models/mnist-8.onnx")
    for case, digit in enumerate([2, 0, 9]):
        image, published = (
            numpy_helper.to_array(onnx.load_tensor(data / f"models/mnist-8_test/{kind}_{case}.pb"))
            for kind in ("input", "output")
        )
        logits = model(image).numpy()
        assert relative_error(logits, published) <= 1e-4
        assert logits.argmax() == digit


def faces(outputs: list[NDArray[Any]]) -> NDArray[np.float64]:
    """YuNet's boxes as left, top, right and bottom, from left to right."""
    found = []
    for level, stride in enumerate((8, 16, 32)):
        classes, objects, sides = (outputs[level + 3 * kind][0] for kind in range(3))
        scores = np.sqrt(classes * objects)[:, 0]
        for cell in np.flatnonzero(scores > 0.6):
            centre = (divmod(cell, 640 // stride)[::-1] + sides[cell, :2]) * stride
            found.append((scores[cell], centre, np.exp(sides[cell, 2:]) * stride / 2))
    kept: list[NDArray[np.float64]] = []
    for _, centre, half in sorted(found, key=lambda face: -face[0]):
        if not any(np.all((box[:2] < centre) & (centre < box[2:])) for box in kept):
            kept.append(np.concatenate([centre - half, centre + half]))
    return np.array(sorted(kept, key=lambda box: box[0]))


@pytest.mark.parametrize(("photo", "count"), [("pilots.jpg", 3), ("astronaut.png", 1)])
def test_the_int8_detector_finds_the_same_faces(
    photo: str, count: int, data: Path, device: str
) -> None:
    path = data / "models/face_detection_yunet_2023mar_qdq_int8.onnx"
    model = pw.Model(path)
    inputs = {"input": planes(data / "photos" / photo, "BGR", model.inputs[0])}
    expected = faces(run_onnx_runtime(path, inputs))
    assert len(expected) == count
    np.testing.assert_allclose(faces(model.run(None, inputs)), expected, atol=2, strict=True)


LIGHT_FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"
LIGHT = [
    "bvlc_alexnet",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "resnet50",
    "shufflenet",
    "squeezenet",
    "vgg19",
    "zfnet512",
]
EXPORTS = [
    "googlenet",
    "densenet121",
    "efficientnet_b0",
    "mobilenet_v3_large",
    "convnext_tiny",
    "vit_b_16",
    "deeplabv3_resnet50",
    "detector",
]
NAMES = [
    *(f"light_{name}" for name in LIGHT),
    *(f"traced_{name}" for name in EXPORTS),
    # With PyTorch 2.10 this exporter gives the others' sibling convolutions one bias of the wrong
    # size.
    *(
        f"dynamo_{name}"
        for name in ("efficientnet_b0", "mobilenet_v3_large", "convnext_tiny", "vit_b_16")
    ),
]
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}

Case = tuple[pw.Model, NDArray[np.float32], list[NDArray[Any]]]


def seeded_light_model(name: str) -> bytes:
    """These files fill each weight with one value. This draws them, and stops at the logits."""
    model = onnx.load(LIGHT_FOLDER / f"light_{name}.onnx")
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    shapes = {key: value.shape for key, value in stored.items() if value.dtype == np.float32}
    fills = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "ConstantOfShape"}
    shapes |= {key: tuple(map(int, stored.pop(shape))) for key, shape in fills.items()}
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    if nodes[-1].op_type == "Softmax":
        graph.output[0].name = nodes.pop().input[0]

    readers = {source: node for node in nodes for source in node.input}
    for key, shape in shapes.items():
        if key not in readers:
            continue
        node, position = readers[key], list(readers[key].input).index(key)
        if node.op_type == "Unsqueeze":
            node = readers[node.output[0]]
        is_gain = node.op_type == "Mul" or (
            node.op_type == "BatchNormalization" and position in (1, 4)
        )
        # A matrix may be stored with leading axes of one.
        own = shape[-2:] if node.op_type == "Reshape" else shape
        role = ".weight" if is_gain else ".bias"
        value = networks.seeded_parameter(key + role, own, networks.LIGHT_CENTRING)
        after = readers.get(node.output[0])
        if is_gain and position == 1 and after is not None and after.op_type == "Sum":
            value *= 0.5
        stored[key] = value.reshape(shape)

    inputs = [port for port in graph.input if port.name not in {*stored, *fills.values()}]
    result = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, name, inputs, graph.output),
        opset_imports=model.opset_import,
        ir_version=4,
    )
    result.graph.initializer.extend(map(numpy_helper.from_array, stored.values(), stored))
    return bytes(result.SerializeToString())


@functools.lru_cache(maxsize=1)
def prepare(name: str) -> Case:
    """The model, an input, and ONNX Runtime's outputs."""
    origin, network = name.split("_", 1)
    source: bytes | Path
    if origin == "light":
        source = seeded_light_model(network)
    else:
        try:
            source = models.exported_file(network, dynamo=origin == "dynamo")
        except ImportError as error:
            pytest.skip(f"exporting needs {error.name}")
    session = open_session(source)
    (port,) = session.get_inputs()
    images = [networks.seeded_image(port.shape, seed) for seed in (0, 1)]
    references, others = (session.run(None, {port.name: image}) for image in images)
    # Logits that hardly depended on the input would hide errors in the early layers.
    assert relative_error(others[-1], references[-1]) > 0.1
    return pw.Model(source), images[0], references


@pytest.mark.slow
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("name", NAMES)
def test_large_models_match_onnx_runtime(name: str, precision: Any, device: str) -> None:
    if precision == "fp16" and not is_real_gpu(device):
        pytest.skip("only a GPU stores float16")
    model, image, references = prepare(name)
    results = pw.compile(model, precision=precision)(image)
    if isinstance(results, pw.Tensor):
        results = [results]
    errors = [relative_error(x.numpy(), y) for x, y in zip(results, references, strict=True)]
    print(f"\n{name} on {device} in {precision}:", *(f"{error:.1e}" for error in errors))
    assert all(error <= TOLERANCES[precision] for error in errors)
