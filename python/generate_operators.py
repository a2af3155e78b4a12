"""Writes pixweld/_operators.py: a typed, documented function for each operator in the registry.

The build runs this, with the folder of the extension module on the module path.
"""

import keyword
import sys
import textwrap
from pathlib import Path
from typing import Any

import _core

_HEADER = '''"""The operators. The build writes this file from the registry."""

from __future__ import annotations

import typing
from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from pixweld._calls import call as _call
from pixweld._calls import call_on_rows as _call_on_rows
from pixweld._model import Model
from pixweld._rows import Rows
from pixweld._tensor import Integers, Tensor, TensorLike
from pixweld._values import Path
'''

# The package exports functions of its own for these, which add labels.
_WRAPPED = ("classify", "detect")

_ANNOTATIONS = {
    "BOOL": "bool",
    "INTEGER": "typing.SupportsIndex",
    "REAL": "float",
    "TEXT": "Path",
    "INTEGERS": "Integers",
    "TENSOR": "TensorLike",
    "TENSORS": "Sequence[TensorLike] | TensorLike",
    "MODEL": "Model | Path",
    "REALS": "ArrayLike",
    "MATRIX": "ArrayLike",
}


def _identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _declaration(parameter: Any) -> str:
    annotation = _ANNOTATIONS[parameter.kind.name]
    if parameter.name == "dtype":
        annotation = "DTypeLike"
    elif parameter.choices:
        annotation = f"typing.Literal{parameter.choices}"
    text = f"{_identifier(parameter.name)}: {annotation}"
    if parameter.required:
        return text
    # None always asks for the registry's default, which need not have a Python literal.
    if not isinstance(parameter.default, bool | int | float | str):
        return f"{text} | None = None"
    return f"{text} = {parameter.default!r}".replace("= inf", "= 1e999").replace("-inf", "-1e999")


def _is_total(parameter: Any) -> bool:
    """Whether it is filled in from the Rows in another parameter."""
    return bool(parameter.name.endswith("_total"))


def _needs_name(parameter: Any, earlier: list[Any]) -> bool:
    """Sizes are easily swapped, and a bare True says nothing."""
    is_size = parameter.name.endswith(("width", "height"))
    # Python has no other way for a required parameter to follow an optional one.
    is_late = parameter.required and not all(each.required for each in earlier)
    return bool(is_size or is_late or parameter.kind.name == "BOOL")


def _signature(info: Any) -> list[str]:
    parameters = [parameter for parameter in info.parameters if not _is_total(parameter)]
    declarations = [_declaration(parameter) for parameter in parameters]
    for place, parameter in enumerate(parameters):
        if _needs_name(parameter, parameters[:place]):
            return [*declarations[:place], "*", *declarations[place:]]
    return declarations


def _field(name: str, kind: str) -> str:
    hides_method = hasattr(tuple, name)
    return f"    {name}: {kind}{'  # type: ignore[assignment]' if hides_method else ''}\n"


def _function(info: Any) -> str:
    values = ", ".join(
        "None" if _is_total(parameter) else _identifier(parameter.name)
        for parameter in info.parameters
    )
    gives_total = info.results[-1:] == ["total"]
    results, kind = (info.results[:-1], "Rows") if gives_total else (info.results, "Tensor")
    call = f"_call({info.name!r}, {values})"
    if gives_total or any(map(_is_total, info.parameters)):
        call = f"_call_on_rows({info.name!r}, {gives_total}, {values})"
    if gives_total:
        call = f"typing.cast(tuple[Rows, ...], {call})"
    prelude = ""
    if len(results) == 1:
        returns, body = kind, f"return {call}[0]"
    elif results:
        returns = f"{info.name.title().replace('_', '')}Result"
        fields = "".join(_field(name, kind) for name in results)
        prelude = f"class {returns}(typing.NamedTuple):\n{fields}\n\n"
        body = f"return {returns}(*{call})"
    elif any(parameter.kind.name == "MODEL" for parameter in info.parameters):
        # As when a Model is called.
        returns = "typing.Any"
        body = f"results = {call}\n    return results if results[1:] else results[0]"
    else:
        returns, body = "tuple[Tensor, ...]", f"return {call}"
    help_text = info.help.replace("\\", "\\\\").replace('"', '\\"')
    parameters = "".join(f"    {declaration},\n" for declaration in _signature(info))
    return (
        f"{prelude}def {_identifier(info.name)}(\n{parameters}) -> {returns}:\n"
        f'    """{textwrap.fill(help_text, 92, subsequent_indent="    ")}"""\n'
        f"    {body}\n"
    )


def main() -> None:
    operators = _core.operators()
    names = [_identifier(info.name) for info in operators if info.name not in _WRAPPED]
    exports = f"__all__ = {names}\n"
    parts = [_HEADER, exports, *map(_function, operators)]
    Path(sys.argv[1]).write_text("\n\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
