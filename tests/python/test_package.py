"""The package as a whole: generated functions, exceptions, devices and the process's life."""

import inspect
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import missing
from support import assert_same, run_python

import pixweld as pw
from pixweld import _core

IMAGE = np.zeros((4, 6, 3), np.uint8)


def test_every_operator_is_a_documented_function() -> None:
    for info in _core.operators():
        function = getattr(pw, info.name)
        assert info.name in pw.__all__
        assert function.__doc__.split() == info.help.split()
        names = [each.name for each in info.parameters if not each.name.endswith("_total")]
        assert list(inspect.signature(function).parameters) == names
    assert len(set(pw.__all__)) == len(pw.__all__)


def test_signatures_show_defaults_and_types() -> None:
    antialias = inspect.signature(pw.resize).parameters["antialias"]
    assert (antialias.default, antialias.annotation) == (False, "bool")


def test_several_results_have_names(host: str) -> None:
    values, indices = result = pw.top_k([1.0, 5.0, 3.0], k=2)
    assert (result.values is values) and (result.indices is indices)
    assert (values.tolist(), indices.tolist()) == ([5, 3], [1, 2])


@pytest.mark.parametrize("dtype", ["float32", np.float32, np.dtype("float32")])
def test_a_type_is_named_as_in_numpy(host: str, dtype: Any) -> None:
    assert_same(pw.cast(IMAGE, dtype), IMAGE.astype(np.float32))


def test_numpy_scalars_serve_as_settings() -> None:
    small = pw.resize(IMAGE, width=np.int32(3), height=np.uint8(2), antialias=np.True_)
    assert small.shape == (2, 3, 3)


@pytest.mark.parametrize(
    ("function", "by_position"),
    [
        (pw.resize, ["image"]),
        (pw.crop, ["image", "x", "y"]),
        (pw.warp_affine, ["image", "matrices"]),
        (pw.hog, ["image"]),
        (pw.sum, ["x", "axis"]),
        (pw.canny, ["image", "low", "high"]),
        (pw.gaussian_blur, ["image", "size", "sigma", "border"]),
        (pw.Model, ["path"]),
    ],
)
def test_sizes_flags_and_options_go_by_name(function: Any, by_position: list[str]) -> None:
    parameters = inspect.signature(function).parameters.values()
    assert [each.name for each in parameters if each.kind != each.KEYWORD_ONLY] == by_position


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 0}, "resize: width must be at least 1, got 0"),
        ({"width": 2.5}, "resize: width must be an integer, got 2.5"),
        ({"width": 2**70}, "resize: width: .* is too large"),
        ({"antialias": "yes"}, "resize: antialias must be True or False, got 'yes'"),
        ({"method": 1}, "resize: method must be a string, got 1"),
        ({"method": "best"}, "resize: .*linear"),
        ({"image": "cat.jpg"}, "resize: image: expected an array .* got str"),
        ({"image": None}, "resize: .*image"),
    ],
)
def test_a_wrong_argument_is_named(settings: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message) as caught:
        pw.resize(**{"image": IMAGE, "width": 2, "height": 2, **settings})
    assert type(caught.value) is pw.InputError


def test_the_exceptions_share_a_base() -> None:
    kinds = (pw.InputError, pw.DeviceError, pw.InternalError)
    assert all(issubclass(kind, pw.Error) for kind in kinds)


def test_each_listed_device_can_be_chosen() -> None:
    assert pw.devices()[-1].type == "host"
    for device in pw.devices():
        expected = "host" if device.type == "host" else device.name
        assert pw.compile(pw.negative, device=device).device == expected
        assert pw.compile(pw.negative, device=device.index).device == expected


def test_without_a_driver_the_host_does_the_work(tmp_path: Path) -> None:
    script = """
        import pixweld as pw
        print([device.type for device in pw.devices()], pw.add([1, 2], 1).tolist())
    """
    hidden = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    result = run_python(script, PIXWELD_DEVICE="auto", **hidden)
    assert (result.stdout, result.stderr) == ("['host'] [2, 3]\n", "")


def test_a_locale_with_decimal_commas_changes_nothing(opencl_device: str, tmp_path: Path) -> None:
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        missing("the sources of locales are not installed")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    script = """
        import locale, sys, numpy as np, pixweld as pw
        locale.setlocale(locale.LC_ALL, "")
        print(locale.localeconv()["decimal_point"], end="", file=sys.stderr)
        half = pw.compile(lambda x: pw.gaussian_blur(x, 3, sigma=0.75) * 0.5)
        x = np.full((1, 1500), 3, np.float32)
        print(half(x).numpy()[0, 0].round(3), [kernel.source for kernel in half.explain(x).kernels])
    """
    plain, german = (
        run_python(script, PIXWELD_DEVICE=opencl_device, LOCPATH=str(tmp_path), LC_ALL=name)
        for name in ("C", "de")
    )
    assert (plain.stderr, german.stderr) == (".", ",")
    assert german.stdout == plain.stdout
    assert german.stdout.startswith("1.5 ") and "kernel" in german.stdout


def test_exit_is_clean_with_work_queued_and_tensors_alive(device: str) -> None:
    result = run_python("""
        import numpy as np, pixweld as pw
        array = np.ones((512, 512), np.float32)
        double = pw.compile(lambda x: x * 2)
        double.cycle = double
        kept = [double(pw.asarray(array, copy=False)) for _ in range(20)], pw.add(array, 1)
    """)
    assert (result.returncode, result.stderr) == (0, "")


def test_exit_is_clean_while_a_daemon_thread_works(device: str) -> None:
    result = run_python("""
        import threading, numpy as np, pixweld as pw
        array = np.ones((512, 512), np.float32)
        double = pw.compile(lambda x: x * 2)
        started = threading.Event()
        def work():
            while True:
                double(array).numpy()
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """)
    assert (result.returncode, result.stderr) == (0, "")


def test_other_threads_run_while_one_waits(tmp_path: Path) -> None:
    # Reading a pipe blocks until Python code on another thread has written to it.
    result = run_python(f"""
        import io, os, threading, pixweld as pw
        from PIL import Image
        path = {str(tmp_path / "pipe")!r}
        os.mkfifo(path)
        def write():
            contents = io.BytesIO()
            with open(path, "wb") as pipe:
                Image.new("L", (3, 2)).save(contents, "PNG")
                pipe.write(contents.getvalue())
        threading.Thread(target=write, daemon=True).start()
        print(pw.read_image(path).shape)
    """)
    assert (result.stdout, result.stderr) == ("(2, 3)\n", "")


@pytest.mark.parametrize("choice", ["", "0"])
def test_pocl_workers_get_a_core_each_unless_the_user_decides(choice):
    cores = sorted(os.sched_getaffinity(0))
    pocl = [device for device in pw.devices() if "Portable" in device.platform]
    if len(cores) < 2 or not pocl or pocl[0].compute_units != len(cores):
        pytest.skip("it needs PoCL with a worker for each of several cores")
    script = f"""
        import os, numpy, pixweld
        pixweld.compile(pixweld.negative, device={pocl[0].index})(numpy.ones(3)).wait()
        masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
        print(sorted(min(mask) for mask in masks if len(mask) == 1), len(os.sched_getaffinity(0)))
    """
    run = run_python(script, POCL_AFFINITY=choice)
    assert run.stdout.strip() == f"{[] if choice else cores} {len(cores)}", run.stderr
