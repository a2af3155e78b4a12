"""Classifies a folder of images on a Dask cluster, and prints a line of JSON for each.

Usage: python dask_batch.py MODEL.onnx FOLDER [SCHEDULER]
With no scheduler's address it starts two workers on this machine. All must see the folder.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster, get_worker

import pixweld as pw

FILES_PER_TASK = 16


def classify_files(paths: list[Path], pipeline: pw.Pipeline[Any]) -> list[dict[str, Any]]:
    """Runs in a worker. A file that cannot be used spoils only its own line."""
    lines: list[dict[str, Any]] = []
    for path, result in zip(paths, pipeline.map(paths), strict=True):
        if isinstance(result, pw.InputError):
            lines.append({"file": str(path), "error": str(result)})
        else:
            best = result.classes()[0]
            lines.append({"file": str(path), "index": best.index, "score": best.score})
    about_worker = {"worker": get_worker().name, "kernels_compiled": pw.stats().kernels_compiled}
    return [line | about_worker for line in lines]


def classify_folder(client: Client, model: pw.Model, folder: Path) -> Iterator[dict[str, Any]]:
    pipeline = pw.compile(lambda image: pw.classify(image, model, top=1))
    # Each worker unpickles it once, with its model, and so keeps what it compiles for all tasks.
    [everywhere] = client.scatter([pipeline], broadcast=True, hash=False)
    paths = sorted(path.absolute() for path in folder.iterdir() if path.is_file())
    lots = [paths[start : start + FILES_PER_TASK] for start in range(0, len(paths), FILES_PER_TASK)]
    for task in client.map(classify_files, lots, pipeline=everywhere):
        yield from task.result()


def main(model_path: str, folder: str, scheduler: str | None = None) -> None:
    model = pw.Model(model_path)
    # Dask spawns its workers, which OpenCL needs: a driver does not survive a fork.
    cluster = scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with Client(cluster) as client:
        for line in classify_folder(client, model, Path(folder)):
            print(json.dumps(line))
    if not isinstance(cluster, str):
        cluster.close()


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
