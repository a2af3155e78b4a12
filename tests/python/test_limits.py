"""--limits, the files that `pixweld devices --json` writes for it, and `devices --check`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import Shell
from support import limits_file

import pixweld as pw

IMAGE = np.random.default_rng(8).integers(0, 256, (67, 90, 3), np.uint8)
STORED = Path(__file__).parents[1] / "data" / "limits_v1.json"


@pytest.fixture
def shell(program, tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    return Shell(program, tmp_path)


def absent_plan(limits, function=pw.edges):
    return pw.compile(function, device="host", limits=limits).explain(IMAGE)


def sources(plan):
    return [kernel.source for kernel in plan.kernels]


def largest_group(plan):
    sizes = re.findall(r"reqd_work_group_size\((\d+), (\d+), (\d+)\)", "".join(sources(plan)))
    return max(int(x) * int(y) * int(z) for x, y, z in sizes)


def test_a_device_is_reproduced_from_its_file_without_it(shell, opencl_device):
    path = shell.folder / "mine.json"
    path.write_text(shell("devices", "--json", "--device", opencl_device).stdout)
    own = pw.compile(pw.edges, device=opencl_device).explain(IMAGE)
    for device in ("host", opencl_device):
        assert sources(pw.compile(pw.edges, device=device, limits=path).explain(IMAGE)) == sources(
            own
        )


def test_a_device_runs_within_the_limits(tmp_path, opencl_device):
    edges = pw.compile(
        pw.edges,
        device=opencl_device,
        limits=limits_file(tmp_path, name="small", max_group_size=16),
    )
    plan = edges.explain(IMAGE)
    assert plan.device.endswith("within the limits of small")
    assert largest_group(plan) == 16
    wanted = pw.compile(pw.edges, device="host")(IMAGE).numpy()
    np.testing.assert_array_equal(edges(IMAGE).numpy(), wanted)


def test_a_changed_file_is_read_again(tmp_path):
    for size in (16, 8, 32):
        assert largest_group(absent_plan(limits_file(tmp_path, max_group_size=size))) == size


def test_the_variable_is_the_default_and_leaves_the_host_alone(monkeypatch, opencl_device):
    monkeypatch.setenv("PIXWELD_LIMITS", "gc2000")
    assert pw.compile(pw.gray, device=opencl_device).explain(IMAGE).device.endswith("gc2000")
    plan = pw.compile(pw.gray, device=opencl_device, limits="gen9").explain(IMAGE)
    assert plan.device.endswith("gen9")
    assert pw.compile(pw.gray, device="host").explain(IMAGE).device == "host"


def test_an_absent_device_is_explained_but_not_run(shell):
    job = ("in.npy", "-e", "edges", "--device", "host", "--limits", "gen9")
    (plan,) = shell.json("explain", *job)
    assert (plan["device"], len(plan["kernels"]), plan["host_steps"]) == ("gen9", 1, [])
    assert "needs an OpenCL device" in shell.refusal("run", *job, "-o", "out.npy")


def test_the_gpu_is_taken_from_a_list_of_devices():
    assert absent_plan(STORED).device == "NVIDIA H100 80GB HBM3"


def test_every_stored_limit_is_still_written(shell, opencl_device):
    stored = json.loads(STORED.read_text().splitlines()[0])["limits"]
    (device,) = shell.json("devices", "--device", opencl_device)
    assert stored.keys() <= device["limits"].keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_come_from_windows(tmp_path, encoding):
    assert largest_group(absent_plan(limits_file(tmp_path, encoding, max_group_size=8))) == 8


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"version": 2}, "have version 2, but this pixweld reads up to version 1"),
        ({"version": None}, "have no 'version'"),
        ({"max_groups": 4}, "no limit named 'max_groups'"),
        ({"max_group_size": 0}, "'max_group_size' must be at least 1, got 0"),
        ({"max_group_size": 1.5}, "'max_group_size' must be a whole number"),
        ({"has_atomics": "no"}, "'has_atomics' must be true or false"),
        ({"kind": "tpu"}, "'kind' must be one of"),
        ({"vector_lanes": 5}, "'vector_lanes' must be one of 4, 8, 16, got 5"),
        ({"unit_threads": 56}, "'least_lanes' must be at least 1, got 0"),
        ({"least_lanes": 16, "most_lanes": 8}, "'most_lanes' must be at least 16, got 8"),
        ({"local_banks": 0}, "'local_banks' must be at least 1, got 0"),
        ({"line_bytes": 0}, "'line_bytes' must be at least 4, got 0"),
    ],
)
def test_wrong_limits_are_named(tmp_path, limits, message):
    with pytest.raises(pw.InputError, match=f"device.json: .*{message}"):
        absent_plan(limits_file(tmp_path, **limits))


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no OpenCL device"), ('{"version": 1', "not JSON"), ("[" * 99999, "too much")],
    ids=["empty", "cut", "deep"],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "device.json").write_text(text)
    with pytest.raises(pw.InputError, match=message):
        absent_plan(tmp_path / "device.json")


def test_an_unknown_name_lists_the_known_ones(shell):
    message = shell.refusal("explain", "in.npy", "-e", "gray", "--limits", "gen10")
    assert "gc2000, gen9 or a file" in message


def test_a_sound_device_passes_its_check(shell, opencl_device):
    report = shell("devices", "--check", "--device", opencl_device).stdout
    assert re.search(r"^0 of \d\d checks failed", report, re.MULTILINE)
    assert json.loads(re.search(r"^Limits: (.*)", report, re.MULTILINE)[1])["version"] == 1


def test_a_driver_that_computes_wrongly_fails_its_check(shell, monkeypatch):
    """Oclgrind takes compiler options from a variable, and one of them can be a fault."""
    monkeypatch.setenv("PIXWELD_CACHE_DIR", str(shell.folder / "cache"))
    faulty = Shell(Path(shutil.which("oclgrind") or pytest.skip("no Oclgrind")), shell.folder)
    words = ("--build-options", "-Dtanh=tan", shell.program, "devices", "--check")
    (report,) = faulty.json(*words, status=1)
    (failed,) = [check for check in report["checks"] if not check["passed"]]
    assert failed["name"] == "maths functions"
    assert "values differ" in failed["error"]
    assert report["passed"] is False
