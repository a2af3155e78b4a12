"""What each optimisation gains: a row compiled without it, against the default."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pixweld as pw
from bench import jobs
from bench.harness import CheckError, Figures, Job, Measurement, Work


def _plan(pipeline: pw.Pipeline[Any], given: Sequence[Any]) -> tuple[object, ...]:
    plan = pipeline.explain(*given)
    # The lines above the table name what is disabled, even if that changed nothing.
    steps = str(plan).partition("\n\n")[2]
    return steps, plan.peak_bytes, [kernel.source for kernel in plan.kernels]


def variants(work: Work, device: pw.DeviceInfo) -> dict[str, Job]:
    """The work without each optimisation that makes a difference to its plan."""
    data, default = work.data(), work.compile(device)
    given = work.arguments(data)
    usual = _plan(default, given)
    default(*given)  # The variants share most of these kernels.

    def without(name: str) -> pw.Pipeline[Any] | None:
        try:
            pipeline = work.compile(device, [name])
            if _plan(pipeline, given) == usual:
                return None
            pipeline(*given)
        except pw.Error as error:
            raise CheckError(f"without {name}: {error}") from error
        return pipeline

    names = pw.optimizations()
    with ThreadPoolExecutor(jobs.CORES) as threads:
        pipelines = dict(zip(names, threads.map(without, names), strict=True))
    return {name: work.job(each, data) for name, each in pipelines.items() if each is not None}


def _cell(default: Figures, without: Figures | None) -> str:
    if without is None:
        return ""
    parts = [f"{without.milliseconds / default.milliseconds:.2f}"]
    if launches := without.launches - default.launches:
        parts.append(f"{launches:+} launch{'' if abs(launches) == 1 else 'es'}")
    if megabytes := round((without.peak_bytes - default.peak_bytes) / 1e6, 1):
        parts.append(f"{megabytes:+} MB")
    return ", ".join(parts)


def table(measured: Mapping[str, Measurement]) -> str:
    """Markdown. A cell has the time without an optimisation over the time with it."""
    columns = measured.values()
    defaults = [
        f"{each.milliseconds:.3g} ms, {each.launches} launches, {each.peak_bytes / 1e6:.1f} MB"
        for each in columns
    ]
    lines = [["Without", *measured], ["---"] * (1 + len(measured)), ["(the default)", *defaults]]
    for name in pw.optimizations():
        lines.append([f"`{name}`", *(_cell(each, each.variants.get(name)) for each in columns)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
