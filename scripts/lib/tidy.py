"""Runs clang-tidy on all the C++ that a build folder compiles.

Nearly all of clang-tidy's time goes into library headers. So files that compile with the same
options are included into one translation unit, where each header is read once.

Usage: tidy.py BUILD_FOLDER [SOURCE_FOLDER...]
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_FOLDERS = ("bench", "cli", "examples", "include", "python", "src", "tests")
# The name in a declaration that starts in the first column, which is to say at namespace scope.
_DECLARED = re.compile(
    r"^(?!namespace|using namespace|template|TEST|INSTANTIATE)[A-Za-z\[][^(){}=;\n]*?"
    r"(?<![:\w])(\w+) *(?:[({=;]|: |final)",
    re.MULTILINE,
)

Options = tuple[str, ...]


def _sources_of(compiled: Path) -> list[Path]:
    """The file itself, or those that a unit of cmake/Unity.cmake includes."""
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def _sources_by_options(build: Path, folders: list[Path]) -> dict[Options, list[Path]]:
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        options = words[1 : words.index("-o")]
        # The compiler has given its warnings already, and clang doesn't know all of GCC's.
        kept = tuple(word for word in options if not word.startswith(("-W", "-O", "-f")))
        for source in _sources_of(Path(entry["file"])):
            if any(source.is_relative_to(folder) for folder in folders):
                groups[kept].append(source)
    return groups


def _without_clashes(sources: list[Path]) -> list[list[Path]]:
    """Keeps apart files that use one name for private things of their own."""
    units: list[tuple[list[Path], set[str]]] = []
    for source in sources:
        names = set(_DECLARED.findall(source.read_text()))
        unit = next((unit for unit in units if not unit[1] & names), None)
        if unit is None:
            units.append(([source], names))
        else:
            unit[0].append(source)
            unit[1].update(names)
    return [files for files, _ in units]


def _check(sources: list[Path], options: Options) -> str:
    """The findings, as text."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write("".join(f'#include "{source}"\n' for source in sources))
        unit.flush()
        ours = f"^{re.escape(str(_ROOT))}/({'|'.join(_FOLDERS)})/"
        settings = [f"--config-file={_ROOT / '.clang-tidy'}", f"--header-filter={ours}", "--quiet"]
        command = ["clang-tidy", *settings, unit.name, "--", *options, "-w"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    if "clang-diagnostic-error" in result.stdout and len(sources) > 1:
        # The files may clash in some other way.
        middle = len(sources) // 2
        return _check(sources[:middle], options) + _check(sources[middle:], options)
    return result.stdout or result.stderr or f"clang-tidy ended with status {result.returncode}\n"


def main() -> int:
    build, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    groups = _sources_by_options(build, chosen or [_ROOT / name for name in _FOLDERS])
    units = [
        (unit, options) for options, files in groups.items() for unit in _without_clashes(files)
    ]
    units.sort(key=lambda unit: -len(unit[0]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda unit: _check(*unit), units))
    count = sum(map(len, groups.values()))
    print(findings or f"clang-tidy: no findings in {count} files, as {len(units)} units")
    return int(bool(findings) or count == 0)


if __name__ == "__main__":
    sys.exit(main())
