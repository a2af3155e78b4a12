"""Runs the command-line program in a test's own folder, and finds the C++ examples."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest


def _no_constant(name: str) -> None:
    raise AssertionError(f"{name} is not JSON")


@dataclass
class Shell:
    program: Path
    folder: Path

    def __call__(self, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [self.program, *map(str, words)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, errors="surrogateescape", check=False
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words: object, status: int = 0) -> list[Any]:
        """The lines of standard output, each of which must be strictly valid JSON."""
        lines = self(*words, "--json", status=status).stdout.encode().splitlines()
        return [json.loads(line, parse_constant=_no_constant) for line in lines]

    def refusal(self, *words: object) -> str:
        """The message of a call that must fail as bad input, briefly and with nothing changed."""
        before = self.contents()
        done = self(*words, status=2)
        assert not done.stdout
        assert 1 <= len(done.stderr.splitlines()) <= 2
        assert self.contents() == before
        return done.stderr

    def contents(self) -> dict[Path, bytes | None]:
        return {
            path: path.read_bytes() if path.is_file() else None for path in self.folder.rglob("*")
        }


def cpp_example(program: Path, name: str) -> Path:
    """A built example. It skips the test in a build that has none."""
    folder = program.parent / "examples"
    if not folder.exists():
        pytest.skip("this build has no C++ examples; they are built with the C++ tests")
    return folder / name
