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
from pixweld._model import Model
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


def _signature(info: Any) -> list[str]:
    declarations = [_declaration(parameter) for parameter in info.parameters]
    required = [parameter.required for parameter in info.parameters]
    # Python lets a required parameter follow an optional one only if it is given by name.
    if False in required and True in required[required.index(False) :]:
        declarations.insert(required.index(True, required.index(False)), "*")
    return declarations


def _field(name: str) -> str:
    hides_method = hasattr(tuple, name)
    return f"    {name}: Tensor{'  # type: ignore[assignment]' if hides_method else ''}\n"


def _function(info: Any) -> str:
    arguments = [repr(info.name), *(_identifier(parameter.name) for parameter in info.parameters)]
    call = f"_call({', '.join(arguments)})"
    prelude = ""
    if len(info.results) == 1:
        returns, body = "Tensor", f"return {call}[0]"
    elif info.results:
        returns = f"{info.name.title().replace('_', '')}Result"
        fields = "".join(map(_field, info.results))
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
