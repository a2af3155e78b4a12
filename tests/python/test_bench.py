"""The benchmark checks before it times. Its figures are not judged here."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixweld as pw
from bench import frame_row, gains, jobs, workers
from bench.harness import CheckError, Job, Peer, Row, Work, measure
from bench.image_rows import image_rows

HOST = pw.devices()[-1]


def ones(_place: object) -> Job:
    return Job(lambda: np.ones(3))


def broken(_place: object) -> Job:
    raise OSError("no library")


def process_number(seat: workers.Seat) -> Job:
    seat.wait_for_turn()
    return Job(os.getpid)


def test_the_command_prints_and_saves_ratios(tmp_path: Path) -> None:
    figures = tmp_path / "figures.json"
    options = ["preprocess*", "--devices", "host", "--seconds", "0", "--json", figures]
    table = subprocess.check_output([sys.executable, "-m", "bench", *options], text=True)
    records = json.loads(figures.read_text())
    peers = [name for record in records for name in record["peer_milliseconds"]]
    assert peers == ["OpenCV", "Pillow", "OpenCV"]
    assert all(record["row"] in table for record in records)


@pytest.mark.parametrize("result", [np.full(3, 1.01), np.full(3, np.nan), np.ones((1, 3))])
def test_a_wrong_result_is_not_timed(result: np.ndarray) -> None:
    right = Row("row", "", ones, [Peer("ones", (), ones)], tolerance=1e-4)
    wrong = Job(lambda: result)
    with pytest.raises(CheckError, match="pixweld"):
        measure(dataclasses.replace(right, prepare=lambda _device: wrong), HOST, seconds=0)
    with pytest.raises(CheckError, match="variant"):
        measure(right, HOST, seconds=0, variants={"variant": wrong})


def test_a_failing_peer_is_left_out() -> None:
    other = Peer("other", (), lambda _device: Job(lambda: np.arange(3)), likeness=0.1)
    peers = [Peer("broken", (), broken), other, Peer("ones", (), ones)]
    measurement = measure(Row("row", "", ones, peers, 0), HOST, seconds=0)
    assert list(measurement.peer_milliseconds) == ["ones"]
    assert list(measurement.failed_peers) == ["broken", "other"]


@pytest.mark.parametrize("row", image_rows((192, 108)), ids=lambda row: row.name)
def test_image_rows_do_the_same_work_as_opencv(row: Row, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("bench.jobs._MAX_COPIES", 2)
    monkeypatch.setattr("bench.harness._ROUNDS", 1)
    measurement = measure(dataclasses.replace(row, peers=row.peers[:1]), HOST, seconds=0)
    assert list(measurement.peer_milliseconds) == ["OpenCV"]


def test_a_peer_that_is_not_chosen_still_checks(tmp_path: Path) -> None:
    figures = tmp_path / "figures.json"
    options = ["preprocess", "--devices", "host", "--peers", "pillow", "--seconds", "0"]
    subprocess.check_output([sys.executable, "-m", "bench", *options, "--json", figures])
    (record,) = json.loads(figures.read_text())
    assert record["peer_milliseconds"] == {}
    assert record["error"] <= 1e-5


def test_slow_peers_prepare_in_processes_of_their_own() -> None:
    builds = {"one": process_number, "other": process_number, "broken": broken}
    peers = [Peer(name, (), workers.Apart(build)) for name, build in builds.items()]
    with workers.prepared([Row("row", "", ones, peers, 0)], HOST) as (row,):
        one, other = (peer.prepare(HOST) for peer in row.peers[:2])
        assert len({int(one.run()), int(other.run()), os.getpid()}) == 3
        assert len(one.own_timer(0)) == 1
        with pytest.raises(RuntimeError, match="no library"):
            row.peers[2].prepare(HOST)


def test_each_cold_start_finds_empty_caches() -> None:
    script = """import os, sys, numpy
folders = [os.environ[name] for name in ("PIXWELD_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")]
numpy.save(sys.argv[1] + "/output_0.npy", [len(os.listdir(folder)) for folder in folders])
for folder in folders:
    os.mkdir(folder + "/entry")"""
    job = jobs.new_process(lambda _, out: [sys.executable, "-c", script, out], np.ones(1), True)
    assert [job.values(job.run()).tolist() for _ in range(2)] == [[0, 0, 0]] * 2


def test_the_top_five_may_swap_a_near_tie_only(monkeypatch: pytest.MonkeyPatch) -> None:
    logits = np.array([9, 8, 7, 6, 5, 4.999, 1])
    scores = np.exp(logits[:5]) / np.exp(logits).sum()
    monkeypatch.setattr(frame_row, "_true_logits", lambda: logits)

    def check(best: tuple[np.ndarray, list[int]]) -> None:
        job = Job(lambda: np.stack(best), frame_row._as_logits)
        row = frame_row.FRAME_ROW
        row = dataclasses.replace(row, prepare=lambda _device: job, peers=row.peers[:1], once=True)
        measure(row, HOST, seconds=0)

    check((scores, [0, 1, 2, 3, 5]))
    for wrong in (scores, [0, 1, 2, 3, 6]), (scores * 2, [0, 1, 2, 3, 4]):
        with pytest.raises(CheckError):
            check(wrong)


def test_a_row_can_be_profiled(tmp_path: Path) -> None:
    figures = tmp_path / "figures.json"
    options = ["preprocess", "--devices", "host", "--seconds", "0", "--profile", "--json", figures]
    table = subprocess.check_output([sys.executable, "-m", "bench", *options], text=True)
    (record,) = json.loads(figures.read_text())
    assert any("resize" in kernel["ops"] for kernel in record["kernels"])
    assert all(kernel["name"] in table for kernel in record["kernels"])


def test_gains_leave_out_what_changes_nothing() -> None:
    data = np.arange(64, dtype=np.float32).reshape(8, 8)
    work = Work(lambda: lambda x: (x @ x).clip(1000) + 1, lambda: data, jobs.on_device)
    peer = Peer("NumPy", (), lambda _device: Job(lambda: (data @ data).clip(1000) + 1), ())
    variants = gains.variants(work, HOST)
    measurement = measure(Row("row", "", work, [peer], 1e-6), HOST, 0, variants)
    assert measurement.variants["fuse_stores"].launches == measurement.launches + 1
    assert "fuse_stencils" not in variants
    lines = gains.table({"row": measurement}).splitlines()
    assert "| `fuse_stencils` |  |" in lines
    assert any(line.startswith("| `fuse_stores` | ") and "+1 launch" in line for line in lines)


def test_a_tuned_row_is_checked_and_timed_both_ways(
    opencl_device: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv(jobs.TABLE_VARIABLE, raising=False)
    figures = tmp_path / "figures.json"
    options = ["call", "--devices", opencl_device, "--peers", "", "--seconds", "0", "--tune", "1"]
    text = subprocess.check_output([sys.executable, "-m", "bench", *options, "--json", figures])
    (record,) = json.loads(figures.read_text())
    assert record["variants"]["untuned"]["error"] == 0
    assert b"Untuned time over tuned: call" in text
