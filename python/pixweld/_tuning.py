"""What `Pipeline.tune` and `Model.tune` share."""

import numbers
from collections.abc import Callable

from pixweld import _core
from pixweld._errors import InputError
from pixweld._values import Path, encode_path

Progress = Callable[[_core.TuneProgress], object]


def tune_arguments(
    seconds: float, any_size: bool, export_to: Path | None, progress: Progress | None
) -> tuple[float, bool, bytes, Callable[[_core.TuneProgress], bool]]:
    if not isinstance(seconds, numbers.Real):
        raise InputError(f"tune: seconds must be a number, got {seconds!r}")
    if progress is not None and not callable(progress):
        raise InputError(f"tune: progress must be a function, got {progress!r}")

    def go_on(state: _core.TuneProgress) -> bool:
        answer = None if progress is None else progress(state)
        return answer is None or bool(answer)

    path = b"" if export_to is None else encode_path(export_to)
    return float(seconds), bool(any_size), path, go_on
