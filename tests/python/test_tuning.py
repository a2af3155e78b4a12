"""The tuner, from Python and from the command line. No test depends on which candidate wins."""

import contextlib
import os
import pty
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from cli_support import Shell
from image_support import random_image
from onnx_graphs import run_onnx_runtime
from support import relative_error
from tuning_support import (
    AMPLE,
    entry,
    save_network,
    stored_problems,
    this_device,
    tune,
    write_table,
)

import pixweld as pw

IMAGE = random_image((70, 132, 3))


@pytest.fixture
def table(tmp_path, monkeypatch, opencl_device):
    """The table in use, which doesn't exist yet. GPU schedules run on any device."""
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    monkeypatch.setenv("PIXWELD_SCHEDULE", "gpu")
    monkeypatch.setenv("PIXWELD_TUNING_TABLE", str(tmp_path / "table.json"))
    return tmp_path / "table.json"


@pytest.fixture
def shell(program, table):
    np.save(table.with_name("image.npy"), IMAGE)
    return Shell(program, table.parent)


def tried(table):
    return {name for each in stored_problems(table).values() for name in each.get("tried", {})}


@pytest.mark.parametrize("schedule", ["cpu16", "gpu"], indirect=True)
def test_a_tuned_network_matches_onnx_runtime(table, schedule):
    path = table.with_name("network.onnx")
    x = save_network(path)
    model = pw.Model(path)
    report = tune(model, x, candidates=3)

    assert report.candidates >= 3
    assert report.notes == []
    assert 0 < report.tuned_ms <= report.default_ms
    assert report.default_ms == pytest.approx(sum(k.default_ms * k.count for k in report.kernels))
    layers = [kernel for kernel in report.kernels if kernel.problem.startswith("convolution")]
    assert len(layers) == 2
    assert all(each.estimate > 0 for kernel in layers for each in kernel.candidates)
    assert all(each.ms > 0 and not each.error for k in report.kernels for each in k.candidates)
    tuned = [kernel for kernel in pw.compile(model).explain(x).kernels if kernel.tuned]
    assert bool(tuned) == any(kernel.tuned for kernel in report.kernels)
    assert relative_error(model(x).numpy(), run_onnx_runtime(path, {"x": x})[0]) < 1e-5


def test_tuning_goes_on_where_it_stopped(table):
    pipeline = pw.compile(pw.gray)
    first = tune(pipeline, IMAGE, candidates=2)
    before = tried(table)
    assert len(before) == first.candidates >= 2
    assert not first.complete

    second = tune(pipeline, IMAGE, candidates=2)
    # One that seemed fastest, but was not confirmed, may get a second trial.
    assert len(tried(table)) >= len(before) + second.candidates - 1
    assert len(second.kernels[0].candidates) == 1 + len(tried(table))
    assert np.array_equal(pipeline(IMAGE).numpy(), cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY))


def test_a_pipeline_in_use_sees_what_tuning_did_to_the_table(table, opencl_device):
    pipeline = pw.compile(pw.gray)
    problem = pipeline.tune(IMAGE, seconds=0).kernels[0].problem
    write_table(table, this_device(opencl_device, "gpu"), {problem: entry("retired")})
    assert pipeline.explain(IMAGE).notes
    (note,) = tune(pipeline, IMAGE, candidates=1).notes
    assert "'retired' is no longer a candidate" in note
    assert not pipeline.explain(IMAGE).notes


def test_an_exception_from_the_callback_loses_nothing(table):
    def interrupt(state):
        if state.candidates:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pw.compile(pw.gray).tune(IMAGE, seconds=AMPLE, progress=interrupt)
    assert tried(table)


def test_a_spent_budget_builds_nothing(table):
    before = pw.stats().kernels_compiled
    report = pw.compile(lambda x: x * 7 + 11).tune(IMAGE, seconds=1e-9)
    assert pw.stats().kernels_compiled == before
    assert report.candidates == 0
    assert "budget ended" in report.notes[0]


def test_an_empty_export_is_noted(table):
    report = pw.compile(pw.gray).tune(IMAGE, seconds=0, export_to=table.with_name("shipped.json"))
    assert "nothing is exported" in report.notes[0]


def test_the_plan_for_any_size_is_tuned_apart(table):
    (kernel,) = tune(pw.compile(pw.gray), IMAGE, candidates=1, any_size=True).kernels
    assert "anyxany" in kernel.problem
    assert not any(each.error for each in kernel.candidates)


@pytest.mark.parametrize(
    ("compiling", "tuning", "message"),
    [
        ({"device": "host"}, {}, "host executor has no kernels"),
        ({}, {"seconds": -1}, "0 or more seconds, got -1"),
        ({}, {"seconds": float("nan")}, "0 or more seconds"),
        ({}, {"seconds": "long"}, "seconds must be a number"),
        ({}, {"progress": 3}, "progress must be a function"),
        ({}, {"export_to": "missing/out.json"}, "out.json: .*folder does not exist"),
        ({"tuning_table": "missing/in.json"}, {}, "in.json: .*folder does not exist"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(table, compiling, tuning, message):
    before = pw.stats().kernels_compiled
    with pytest.raises(pw.InputError, match=message):
        pw.compile(lambda x: x * 5 + 13, **compiling).tune(IMAGE, **tuning)
    assert pw.stats().kernels_compiled == before
    assert not table.exists()


def test_work_in_bands_is_refused(table, monkeypatch):
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", "9000")
    with pytest.raises(pw.InputError, match="bands cannot be tuned"):
        pw.compile(pw.gray).tune(IMAGE)


def test_the_command_reports_and_exports(shell, table, opencl_device):
    job = ["tune", "image.npy", "-e", "gray", "--seconds", 0]
    (report,) = shell.json(*job)
    assert (report["table"], report["candidates"]) == (str(table), 0)
    (kernel,) = report["kernels"]
    winner = entry("register_blocks", block_rows=1, block_columns=2, items=64, items_across=64)
    problems = {kernel["problem"]: {**winner, "tried": {"other": 2}}, "unrelated": winner}
    write_table(table, this_device(opencl_device, "gpu"), problems)

    assert "block_columns=2" in shell(*job, "-o", "shipped.json").stdout
    assert stored_problems(table.with_name("shipped.json")) == {kernel["problem"]: winner}
    table.unlink()
    (plan,) = shell.json("explain", "image.npy", "-e", "gray", "--tuning-table", "shipped.json")
    assert plan["kernels"][0]["tuned"]


def test_processes_share_a_table_and_survive_signals(shell, table):
    """One is killed, and one on a terminal is interrupted. Each has saved results by then."""
    terminal, screen = pty.openpty()

    def start(chain, stderr):
        command = [shell.program, "tune", "image.npy", "-e", chain, "--seconds", str(AMPLE)]
        return subprocess.Popen(command, cwd=shell.folder, stdout=subprocess.PIPE, stderr=stderr)

    os.set_blocking(terminal, False)
    shown = b""
    with start("gray", screen) as interrupted, start("swap_rb", subprocess.PIPE) as killed:
        try:
            # Every read meets a whole table.
            while not table.exists() or table.read_text().count('"tried"') < 2:
                assert interrupted.poll() is None
                assert killed.poll() is None
                time.sleep(0.01)
                with contextlib.suppress(BlockingIOError):
                    shown += os.read(terminal, 1 << 16)
            killed.kill()
            interrupted.send_signal(signal.SIGINT)
            assert b"Tuning again goes on from here" in interrupted.communicate()[0]
            assert interrupted.returncode == 128 + signal.SIGINT
            assert killed.communicate()[1] == b""
        finally:
            interrupted.kill()
            killed.kill()
            os.close(screen)
            os.close(terminal)
    assert b"\r[" in shown
    assert len(stored_problems(table)) == 2
