"""The peers that run an ONNX file on the CPU."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray

import pixweld as pw
from bench import jobs
from bench.harness import Job, Peer

File = Callable[[], Path]
Data = Callable[[], NDArray[Any]]


def onnx_runtime(model: File, data: Data, timed: bool = True) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = jobs.CORES
        session = onnxruntime.InferenceSession(
            str(model()), options, providers=["CPUExecutionProvider"]
        )
        feeds = {session.get_inputs()[0].name: data()}
        return Job(lambda: session.run(None, feeds), jobs.joined)

    return Peer("ONNX Runtime", ("onnxruntime",), prepare, ("cpu", "host") if timed else ())


def openvino(model: File, data: Data, tolerance: float) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        # Importing OpenVINO reports to its makers, unless it fails to import this package.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": jobs.CORES,
            # Its default is bfloat16 where the processor has that.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        request = openvino.Core().compile_model(model(), "CPU", settings).create_infer_request()
        feeds = [data()]
        return Job(
            lambda: request.infer(feeds, share_inputs=True, share_outputs=True),
            lambda outputs: jobs.joined(outputs.to_tuple()),
        )

    return Peer("OpenVINO", ("openvino",), prepare, likeness=tolerance)


def opencv_dnn(model: File, data: Data, tolerance: float) -> Peer:
    def prepare(_device: pw.DeviceInfo) -> Job:
        import cv2

        cv2.setNumThreads(jobs.CORES)
        network = cv2.dnn.readNetFromONNX(str(model()))
        names = [output.name for output in onnx.load(model()).graph.output]
        source = data()

        def run() -> Any:
            network.setInput(source)
            return network.forward(names)

        return Job(run, jobs.joined)

    return Peer("OpenCV dnn", ("cv2",), prepare, likeness=tolerance)
