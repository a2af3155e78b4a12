"""Writes the table at the end of docs/onnx.md, by asking the built package to load each operator.

Usage: PYTHONPATH=build/python .venv/bin/python scripts/lib/onnx_reference.py
"""

import tempfile
import textwrap
from pathlib import Path

import onnx
from onnx import helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

import pixweld as pw

PAGE = Path(__file__).resolve().parents[2] / "docs" / "onnx.md"
HEADING = "## Operators\n"
OPSETS = range(7, onnx.defs.onnx_opset_version() + 1)

_LIMITS = {
    "BatchNormalization": "Training mode from opset 14 only",
    "BitCast": "Integers and bool, not floats",
    "ConcatFromSequence": "Not of what `SplitToSequence` gives",
    "Det": "Up to 64 rows",
    "Dropout": "Not in training mode, unless the ratio is 0",
    "GridSample": "Up to four spatial axes",
    "Loop": "With a constant count and condition. It is unrolled",
    "OptionalGetElement": "Of tensors only",
    "OptionalHasElement": "Of tensors only",
    "SequenceInsert": "At the end only",
    "SplitToSequence": "For `SequenceAt` only",
    "com.microsoft.Attention": "No `do_rotary` or `past_present_share_buffer`",
    "com.microsoft.MultiHeadAttention": "No packed inputs or shared buffers",
}


def _is_supported(domain: str, op: str, opset: int, folder: Path) -> bool:
    node = helper.make_node(op, ["x"], ["y"], domain=domain)
    inputs, outputs = ([onnx.ValueInfoProto(name=name)] for name in "xy")
    graph = helper.make_graph([node], "probe", inputs, outputs)
    path = folder / "probe.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
    try:
        pw.Model(path, device="host")
    except pw.InputError as error:
        # Operators are checked first, so any other complaint is about the probe.
        return "unsupported operator" not in str(error)
    return True


def _row(name: str, *cells: str) -> str:
    return f"| {' | '.join([name, *cells, _LIMITS.get(name, '')])} |"


def _tables(folder: Path) -> list[str]:
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    rows, missing = [], []
    for op in sorted(standard):
        opsets = [each for each in OPSETS if onnx.defs.has(op, each)]
        first = next((each for each in opsets if _is_supported("", op, each, folder)), None)
        if first is None:
            missing.append(op)
        else:
            rows.append(_row(op, str(first)))
    others = {
        (schema.domain, schema.name)
        for schema in get_all_operator_schema()
        if schema.domain == "com.microsoft" or (not schema.domain and schema.name not in standard)
    }
    extras = [
        _row(f"{domain}.{op}".lstrip("."))
        for domain, op in sorted(others)
        if _is_supported(domain, op, OPSETS[-1], folder)
    ]
    return [
        "`scripts/lib/onnx_reference.py` writes this section; do not edit it by hand.",
        f"### ONNX's own: {len(rows)} of {len(standard)}",
        "\n".join(["| Operator | From opset | Limits |", "|---|---|---|", *rows]),
        textwrap.fill(f"Not supported: {', '.join(missing)}.", 100),
        "### ONNX Runtime's",
        "\n".join(["| Operator | Limits |", "|---|---|", *extras]),
    ]


def reference() -> str:
    prose = PAGE.read_text(encoding="utf-8").split(HEADING)[0]
    with tempfile.TemporaryDirectory() as folder:
        return f"{prose}{HEADING}\n" + "\n\n".join(_tables(Path(folder))) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
