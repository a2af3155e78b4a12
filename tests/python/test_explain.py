"""explain's listings, with a stand-in for ocloc. test_intel_gpus.py has the real one."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from cli_support import Shell
from onnx_graphs import noise, parse

import pixweld as pw

IMAGE = np.zeros((64, 64), np.uint8)
GEN9 = "explain", "image.npy", "-e", "gaussian_blur(5)", "--device", "host", "--limits", "gen9"

OCLOC = r'''
import json, os, re, sys
from pathlib import Path

given = dict(zip(sys.argv[2::2], sys.argv[3::2]))
with open(os.environ["CALLS"], "a") as calls:
    mode = Path(given["-file"]).parent.stat().st_mode & 0o777
    print(json.dumps({"job": sys.argv[1], "mode": mode, **given}), file=calls)
fault = os.environ.get("FAULT")
if fault == sys.argv[1]:
    sys.exit("error: \x1b[31mout of luck")
if fault == "crash":
    os.kill(os.getpid(), 9)
if fault == "ctrl-c":
    os.killpg(0, 2)
if sys.argv[1] == "compile":
    name = re.findall(r"\bvoid (\w+)\(", Path(given["-file"]).read_text().split("__kernel")[-1])[0]
    Path(given["-out_dir"], given["-output"]).write_text(name)
    print(f"warning: kernel {name}_2  compiled SIMD8 allocated 128 regs and spilled around 9")
    print(f"warning: kernel {name}  compiled SIMD32 allocated 128 regs and spilled around 5")
elif fault != "silence":
    Path(given["-dump"]).mkdir()
    Path(given["-dump"], Path(given["-file"]).read_text() + "_KernelHeap.asm").write_text("""L0:
(W)     mov (8|M0)               r3.0<1>:ud    r0.0<1;1,0>:ud
        add (16|M0)              r5.0<1>:d     r4.1<0;1,0>:d     r1.0<16;16,1>:uw
(f0.0)  add (16|M16)             r9.0<1>:d     r4.1<0;1,0>:d     r2.0<16;16,1>:uw
(W)     send (8|M0)              null     r127    0x27            0x02000010           {EOT}
L64:
""")
'''


@pytest.fixture
def shell(program, tmp_path):
    np.save(tmp_path / "image.npy", IMAGE)
    return Shell(program, tmp_path)


@pytest.fixture
def ocloc_calls(tmp_path, monkeypatch):
    """Puts the stand-in on PATH, and gives its calls so far. It must leave no file behind."""
    tools, scratch, calls = tmp_path / "bin", tmp_path / "a b; $(c)", tmp_path / "calls"
    tools.mkdir()
    scratch.mkdir()
    (tools / "ocloc").write_text(f"#!{sys.executable} -S{OCLOC}")
    (tools / "ocloc").chmod(0o755)
    for name, value in {"PATH": tools, "TMPDIR": scratch, "CALLS": calls}.items():
        monkeypatch.setenv(name, str(value))
    yield lambda: [json.loads(line) for line in calls.read_text().splitlines()]
    assert not list(scratch.iterdir())


def blur(**options):
    return pw.compile(lambda x: pw.gaussian_blur(x, 5), device="host", **options)


def test_gen_assembly_is_read_and_equal_programs_are_compiled_once(ocloc_calls):
    layers = "a = Conv(x, w) b = Conv(a, w) c = Conv(b, w) y = Conv(c, w)"
    text = f"net (float[1, 8, 4, 4] x) => (float[1, 8, 4, 4] y) {{ {layers} }}"
    source = parse(text, w=noise(8, 8, 1, 1)).SerializeToString()
    model = pw.Model(source, device="host", limits="gen9")
    assert model.explain(noise(1, 8, 4, 4)).kernels[0].assembly.text == ""
    kernels = model.explain(noise(1, 8, 4, 4), isa=True).kernels
    for made in (kernel.assembly for kernel in kernels):
        assert (made.language, made.simd_width, made.instructions) == ("Gen", 32, 4)
        assert made.spill_bytes == 5 * 32
    compiles = [call for call in ocloc_calls() if call["job"] == "compile"]
    assert len(compiles) == len({kernel.source for kernel in kernels}) < len(kernels)
    assert {(call["-device"], call["mode"]) for call in compiles} == {("skl", 0o700)}
    assert "-cl-fp32-correctly-rounded-divide-sqrt" in compiles[0]["-options"]


def test_the_command_line_gives_what_python_does(shell, ocloc_calls):
    explanation = blur(limits="gen9").explain(IMAGE, isa=True)
    printed = shell(*GEN9, "--isa", "--source", "--accesses").stdout
    assert printed == explanation.to_string(accesses=True, source=True)
    assert "add (16|M16)" in printed
    assert "__kernel" in printed

    (kernel,) = explanation.kernels
    (listed,) = shell.json(*GEN9, "--isa-product", "dg2")[0]["kernels"]
    assert ocloc_calls()[-1]["-device"] == "dg2"
    assert listed["fusion_stop"] == kernel.fusion_stop
    assert listed["assembly"]["simd_width"] == 32
    assert listed["assembly"] == {key: getattr(kernel.assembly, key) for key in listed["assembly"]}
    assert "assembly" not in shell.json(*GEN9)[0]["kernels"][0]


@pytest.mark.usefixtures("ocloc_calls")
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("compile", r"could not compile kernel '\w+' for skl \(exit status 1\).*\n.*\\x1b\[31mout"),
        ("disasm", "could not disassemble"),
        ("crash", "signal 9"),
        ("silence", "wrote no assembly.*libigc-dev"),
    ],
)
def test_a_failing_ocloc_is_reported(monkeypatch, fault, message):
    monkeypatch.setenv("FAULT", fault)
    with pytest.raises(pw.DeviceError, match=message):
        blur(limits="gen9").explain(IMAGE, isa=True)


@pytest.mark.parametrize("words", [["--isa"], ["--isa-product", "dg2"]])
def test_ctrl_c_leaves_nothing_of_the_tools_work(shell, ocloc_calls, words):
    """The stand-in signals its process group, as a terminal does. The fixture looks in TMPDIR."""
    done = subprocess.run(
        [shell.program, *GEN9, *words],
        cwd=shell.folder,
        env=os.environ | {"FAULT": "ctrl-c"},
        capture_output=True,
        start_new_session=True,
        timeout=60,
        check=False,
    )
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGINT, b"", b"")
    assert [call["job"] for call in ocloc_calls()] == ["compile"]


def test_a_missing_ocloc_is_reported(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = shell(*GEN9, "--isa", status=1)
    assert "install intel-opencl-icd" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("limits", "options", "message"),
    [
        (None, {"isa": True}, "no assembly for host; choose a GPU"),
        (None, {"isa_product": "skl"}, "no assembly for host"),
        ("gc2000", {"isa": True}, "no assembly for gc2000"),
        ("gen9", {"isa_product": "-help"}, "must name one of Intel's GPUs"),
        ("gen9", {"isa_product": "skl,dg2"}, "must name one of Intel's GPUs"),
        ("gen9", {"isa": "skl"}, "isa must be True or False"),
    ],
)
def test_assembly_that_cannot_be_had_is_refused(limits, options, message):
    with pytest.raises(pw.InputError, match=message):
        blur(limits=limits).explain(IMAGE, **options)


def test_users_text_cannot_steer_the_terminal():
    model = parse("net (float[4] x) => (float[4] y) { y = Relu(x) }")
    model.graph.node[0].name = "\x1b[2J\n*/"
    relu = pw.Model(model.SerializeToString())
    own = pw.Kernel(
        "kernel void f(const global float* a, global float* b) {\n\t*b = *a; // \x1b\n}"
    )
    pipeline = pw.compile(
        lambda x: own(relu(x), pw.Output((1,), "float32"), items=1), device="host", limits="gen9"
    )
    text = pipeline.explain(noise(4)).to_string(accesses=True, source=True)
    assert "\x1b" not in text
    assert r"Relu \x1b[2J\x0a*/" in text
    assert "{\n\t*b = *a; // \\x1b\n}" in text
