"""The user's own OpenCL C, among other operators."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same

import pixweld as pw

SOURCE = """
// kernel void not_this(int one) is only a comment.
__kernel __attribute__((vec_type_hint(float)))
void blend(float gain, __global const uchar* restrict a, global float* out,
           const unsigned int shift, constant float b[]) {
  const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  out[i] = gain * (a[i] >> shift) + b[get_global_id(0)];
}

kernel void row_totals(global short* totals, const global int* rows, global int* mirrored) {
  local int row[8];
  const int x = get_local_id(0);
  row[x] = rows[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  mirrored[get_global_id(0)] = row[7 - x];
  int total = 0;
  for (int i = 0; i < 8; ++i) total += row[i];
  if (x == 0) totals[get_group_id(0)] = total;
}
"""
BLEND = pw.Kernel(SOURCE, name="blend")
ROW_TOTALS = pw.Kernel(SOURCE, name="row_totals")
IMAGE = np.random.default_rng(0).integers(0, 256, (5, 7), np.uint8)
RAMP = np.arange(7, dtype=np.float32)


@pytest.fixture
def opencl(opencl_device, monkeypatch):
    monkeypatch.setenv("PIXWELD_DEVICE", opencl_device)
    return opencl_device


def blend(image, gain=2.0, shift=1):
    return BLEND(gain, image, pw.Output(image.shape), shift, RAMP, items=image.shape[::-1])


def blended(image, gain=2.0, shift=1):
    return np.float32(gain) * (image >> shift) + RAMP


def test_it_is_lazy_and_its_numbers_compile_nothing(opencl):
    launches = pw.stats().launches
    result = blend(IMAGE)
    assert (result.shape, pw.stats().launches) == ((5, 7), launches)
    assert_same(result, blended(IMAGE))
    compiled = pw.stats().kernels_compiled
    assert_same(blend(IMAGE, np.float32(0.5), 3), blended(IMAGE, 0.5, 3))
    assert_same(blend(IMAGE[:3], 4), blended(IMAGE[:3], 4))
    assert pw.stats().kernels_compiled == compiled


def test_between_operators_in_a_compiled_function(opencl):
    @pw.compile
    def pipeline(image, gain):
        return blend(pw.transpose(255 - image), gain) + 1

    gains = 0.25, 2.0, 3.0
    # Oclgrind is not thread-safe.
    with ThreadPoolExecutor(1 if opencl == "oclgrind" else 3) as pool:
        results = list(pool.map(lambda gain: pipeline(IMAGE.T.copy(), gain).numpy(), gains))
    for gain, result in zip(gains, results, strict=True):
        np.testing.assert_array_equal(result, blended(255 - IMAGE, gain) + 1)
    _, own, _ = pipeline.explain(IMAGE.T.copy(), 1.0).kernels
    assert own.name == "blend"


def test_several_results_and_work_groups(opencl):
    def both(rows):
        outputs = pw.Output(3, np.int16), rows, pw.Output((3, 8), np.int32)
        return ROW_TOTALS(*outputs, items=24, group=8)

    rows = np.arange(24, dtype=np.int32).reshape(3, 8) ** 2
    totals, mirrored = both(rows)
    assert_same(totals, rows.sum(1).astype(np.int16))
    assert_same(mirrored, rows[:, ::-1])
    assert_same(pw.compile(lambda x: both(both(x)[1])[0])(rows), totals.numpy())


def test_a_group_above_the_limit_is_the_callers_mistake(opencl):
    with pytest.raises(pw.InputError, match=r"group must have at most \d+ work-items"):
        pw.Kernel("kernel void f(global int* out) { *out = 1; }")(
            pw.Output(1, "int32"), items=2**20, group=2**20
        ).numpy()


def test_numbers_of_64_bits(opencl):
    echo = pw.Kernel("kernel void f(global ulong* out, ulong seed) { *out = seed; }")
    seed = 0xFEDCBA9876543210
    assert_same(echo(pw.Output(1, "uint64"), seed - 2**64, items=1), np.uint64([seed]))


def test_a_build_error_has_the_log_with_the_line(opencl):
    broken = pw.Kernel("kernel void f(global int* out) {\n\n  out[0] = MISSING;\n}")
    for _ in range(2):
        with pytest.raises(pw.InputError, match=r"(?s)kernel 'f'.*:3:\d+:.*MISSING"):
            broken(pw.Output(1, "int32"), items=1).numpy()


def test_equal_sources_with_other_options_differ(opencl):
    source = "kernel void f(global int* out) { out[0] = VALUE; }"
    kernels = [pw.Kernel(source, build_options=f"-DVALUE={value}") for value in (3, 4)]
    results = [kernel(pw.Output(1, "int32"), items=1) for kernel in kernels]
    pw.eval(*results)
    assert [result.numpy()[0] for result in results] == [3, 4]


def test_it_stays_whole_in_bands(opencl, monkeypatch):
    monkeypatch.setenv("PIXWELD_MAX_BUFFER_BYTES", "4096")
    large = np.arange(300 * 7, dtype=np.float32).reshape(300, 7)
    pipeline = pw.compile(lambda large, image: large + blend(image)[2])
    assert pipeline.explain(large, IMAGE).bands > 1
    assert_same(pipeline(large, IMAGE), large + blended(IMAGE)[2])
    with pytest.raises(pw.DeviceError, match="cannot be split into bands"):
        blend(np.zeros((300, 7), np.uint8)).numpy()


def test_where_it_cannot_run(host, tmp_path):
    with pytest.raises(pw.InputError, match="host executor cannot run OpenCL C, such as 'blend'"):
        blend(IMAGE).numpy()
    with pytest.raises(pw.InputError, match="cannot be split"):
        pw.compile(blend, device="host+host")(IMAGE)
    with pytest.raises(pw.InputError, match="a saved file never holds code"):
        pw.compile(blend).save(tmp_path / "blend.onnx", IMAGE)
    with pytest.raises(pw.InputError, match="tune the other parts alone"):
        pw.compile(blend).tune(IMAGE, seconds=0)
    assert not list(tmp_path.iterdir())
    with pytest.raises(pw.InputError, match="no operator 'kernel'"):
        pw._core.call("kernel", [])


OUT = pw.Output((5, 7))


@pytest.mark.parametrize(
    ("arguments", "grid", "message"),
    [
        ((1.0, IMAGE, OUT, 1), {}, "'blend' takes 5 arguments, got 4"),
        ((1.0, RAMP, OUT, 1, RAMP), {}, "'a' points to uint8, got a float32 tensor"),
        ((1.0, IMAGE, pw.Output(9, "int8"), 1, RAMP), {}, "'out' points to float32, got a int8"),
        ((1.0, IMAGE, RAMP, 1, RAMP), {}, "declare 'out' const, or give it an Output"),
        ((1.0, IMAGE, OUT, 1, OUT), {}, "'b' is no pointer that the kernel can write"),
        ((1.0, IMAGE, OUT, 1, 0.5), {}, "'b' is a pointer, got a plain number"),
        ((RAMP, IMAGE, OUT, 1, RAMP), {}, "'gain' takes a plain number"),
        ((1.0, IMAGE, OUT, 1.5, RAMP), {}, "'shift' takes an integer"),
        ((1.0, IMAGE, OUT, -1, RAMP), {}, "'shift' is uint32, which cannot hold -1"),
        ((1.0, IMAGE, OUT, np.uint64(2**63), RAMP), {}, "is beyond int64"),
        ((1.0, IMAGE[:0], OUT, 1, RAMP), {}, "'a' is empty"),
        ((1.0, IMAGE, pw.Output(-2), 1, RAMP), {}, "negative"),
        ((1.0, IMAGE, pw.Output(2, "complex64"), 1, RAMP), {}, "Output: dtype"),
        ((1.0, IMAGE, OUT, 1, RAMP), {"items": 0}, "items must be one to three positive"),
        ((1.0, IMAGE, OUT, 1, RAMP), {"items": 1.5}, "must be integers"),
        ((1.0, IMAGE, OUT, 1, RAMP), {"group": (2, 5)}, "group must divide"),
        ((1.0, IMAGE, OUT, 1, RAMP), {"group": 7}, "group must divide"),
    ],
)
def test_a_wrong_call_is_refused_at_once(arguments, grid, message):
    with pytest.raises(pw.InputError, match=message):
        BLEND(*arguments, **{"items": (7, 5)} | grid)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SOURCE, r"one of the source's kernels \(blend, row_totals\)"),
        ("void helper() {} /* kernel void f(", "no function that starts"),
        ('# include "other.cl"\nkernel void f() {}', "cannot #include"),
        ("kernel void f(local int* tile) {}", "'tile' is in local memory"),
        ("kernel void f(float4 color) {}", "'color' must be a pointer, or a number"),
        ("kernel void f(read_only image2d_t image) {}", "'image' must be a pointer"),
        ("kernel void f(INPUT(a)) {}", "no macro calls"),
        ("kernel void f(int a,, int b) {}", "missing before a comma"),
        ("kernel void f(int a); kernel void f(float a) {}", "twice"),
        ("kernel void f() {}\0", "null character"),
    ],
)
def test_a_source_that_cannot_be_called_is_refused(source, message):
    with pytest.raises(pw.InputError, match=f"^kernel: .*{message}"):
        pw.Kernel(source)


def test_a_call_that_could_do_nothing_is_refused():
    with pytest.raises(pw.InputError, match="no Output and no shared memory"):
        pw.Kernel("kernel void f(void) {}")(items=1)
