"""Checks each row's result, then times pixweld and the installed peers, and prints the ratios."""

import argparse
import dataclasses
import fnmatch
import json
import math
import platform
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import pixweld as pw
from bench import gains, jobs, models, tuning, workers
from bench.harness import CheckError, Measurement, Peer, Row, Work, measure, medians, repeat
from bench.image_rows import FULL_SIZE, TENTH_SIZE, image_rows
from bench.rows import ROWS, find_rows

Record = dict[str, Any]

_LINE = "{:<24}{:>12}  {:<16}{:>10}{:>8}{:>8}{:>10}{:>9}"
_SCALING_LINE = "{:<24}{:>10}{:>10}{:>8}{:>14}{:>14}{:>8}"


class _Failures(list[Record]):
    def add(self, row: Row, error: Exception) -> None:
        print(f"{row.name:<24}FAILED: {error}", flush=True)
        self.append({"row": row.name, "failure": str(error)})


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {row.name:<24}{row.group:<11}{row.description}" for row in ROWS)
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog=f"rows:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help="names, groups or patterns (default: all)"
    )
    parser.add_argument("--devices", metavar="A,B", help="such as gpu,cpu,host (default: all)")
    parser.add_argument(
        "--peers", metavar="A,B", default="*", help="names or patterns to time (default: all)"
    )
    parser.add_argument(
        "--seconds", type=float, default=2, help="time for each figure (default: 2)"
    )
    parser.add_argument(
        "--tune",
        type=float,
        default=0,
        metavar="SECONDS",
        help="first tune each row for this long, and time it both tuned and untuned",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--gains", action="store_true", help="instead, tabulate what each optimisation gains"
    )
    instead.add_argument(
        "--scaling",
        action="store_true",
        help="instead, compare image rows' time and memory with a tenth of the pixels",
    )
    instead.add_argument("--profile", action="store_true", help="instead, print each row's profile")
    return parser


def _find_peers(patterns: list[str]) -> set[str]:
    known = {peer.name for row in ROWS for peer in row.peers}
    found: set[str] = set()
    for pattern in filter(None, patterns):
        names = {name for name in known if fnmatch.fnmatch(name.lower(), pattern.lower())}
        if not names:
            raise pw.InputError(f"no peer matches {pattern!r}; they are {', '.join(sorted(known))}")
        found |= names
    return found


def _with_peers(row: Row, device: pw.DeviceInfo, chosen: set[str]) -> Row:
    """The row with those of its peers that are to run. One that checks it always is."""
    peers: list[Peer] = []
    for peer in row.peers:
        if not all(map(models.is_installed, peer.packages)) or not peer.applies(device):
            continue
        if peer.name in chosen and device.type in peer.timed_on:
            peers.append(peer)
        elif peer.likeness is None:
            peers.append(dataclasses.replace(peer, timed_on=()))
    return dataclasses.replace(row, peers=peers)


def _find_device(choice: str) -> pw.DeviceInfo:
    if choice.isdigit() and int(choice) < len(pw.devices()):
        return pw.devices()[int(choice)]
    name = pw.compile(pw.negative, device=choice).device
    return next(device for device in pw.devices() if name in (device.name, device.type))


def _processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def _print_row(row: Row, measurement: Measurement) -> None:
    own = measurement.milliseconds
    others = measurement.peer_milliseconds | {
        name: figures.milliseconds for name, figures in measurement.variants.items()
    }
    peers = [(name, f"{time:.4f}", f"{own / time:.3f}") for name, time in others.items()]
    plan = [measurement.launches, f"{measurement.peak_bytes / 1e6:.2f}"]
    details = f"{measurement.error:.0e}", *(plan if measurement.peak_bytes else ["", ""])
    for peer in peers or [("", "", "")]:
        print(_LINE.format(row.name, f"{own:.4f}", *peer, *details).rstrip(), flush=True)
    for name, reason in measurement.failed_peers.items():
        print(f"{row.name:<38}{name} is left out: {reason}", flush=True)


def _print_means(measured: list[tuple[Row, Measurement]]) -> None:
    speeds: dict[tuple[str, str], dict[str, float]] = {}
    for row, measurement in measured:
        for peer, time in measurement.peer_milliseconds.items():
            speeds.setdefault((row.group, peer), {})[row.name] = time / measurement.milliseconds
    for (group, peer), by_row in speeds.items():
        if group:
            worst = min(by_row, key=by_row.__getitem__)
            mean = statistics.geometric_mean(by_row.values())
            print(
                f"{len(by_row)} {group}: {mean:.2f} times as fast as {peer} in geometric mean "
                f"({1 / mean:.3f} of its time); the least is {worst}, {by_row[worst]:.2f}"
            )


def _print_tuning(measured: list[tuple[Row, Measurement]]) -> None:
    ratios = {
        row.name: each.variants[tuning.UNTUNED].milliseconds / each.milliseconds
        for row, each in measured
        if each.variants
    }
    if ratios:
        listing = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        print(f"Untuned time over tuned: {listing}")


def _compare(rows: list[Row], device: pw.DeviceInfo, options: argparse.Namespace) -> list[Record]:
    measured, failures = [], _Failures()
    with (
        workers.prepared(rows, device) as ready,
        tuning.tuned(rows, device, options.tune, failures.add) as tuned,
    ):
        titles = "row", "pixweld", "peer", "its time", "ratio", "error", "launches", "peak MB"
        print(_LINE.format(*titles), flush=True)
        for row in ready:
            try:
                variants = tuning.untuned(row, device) if row.name in tuned else {}
                measured.append((row, measure(row, device, options.seconds, variants)))
            except (CheckError, pw.Error, subprocess.CalledProcessError) as error:
                failures.add(row, error)
                continue
            _print_row(*measured[-1])
    _print_means(measured)
    _print_tuning(measured)
    return _records(measured) + failures


def _gain(rows: list[Row], device: pw.DeviceInfo, options: argparse.Namespace) -> list[Record]:
    measured, failures = [], _Failures()
    with tuning.tuned(rows, device, options.tune, failures.add):
        for row in rows:
            if not isinstance(row.prepare, Work):
                continue
            try:
                variants = gains.variants(row.prepare, device)
                measured.append((row, measure(row, device, options.seconds, variants)))
            except (CheckError, pw.Error) as error:
                failures.add(row, error)
    print(gains.table({row.name: measurement for row, measurement in measured}), flush=True)
    return _records(measured) + failures


def _profile(rows: list[Row], device: pw.DeviceInfo, options: argparse.Namespace) -> list[Record]:
    records: list[Record] = []
    failures = _Failures()
    with tuning.tuned(rows, device, options.tune, failures.add):
        for row in rows:
            try:
                job = row.prepare(device)
                repeat(job, options.seconds / 4)
                with pw.Profiler() as profiler:
                    repeat(job, options.seconds / 4)
            except (pw.Error, subprocess.CalledProcessError) as error:
                failures.add(row, error)
                continue
            print(f"\n{row.name} on {profiler.profile}", end="", flush=True)
            records.append({"row": row.name, **json.loads(profiler.profile.to_json())})
    return records + failures


def _records(measured: list[tuple[Row, Measurement]]) -> list[Record]:
    return [{"row": row.name, **dataclasses.asdict(each)} for row, each in measured]


def _scale(rows: list[Row], device: pw.DeviceInfo, options: argparse.Namespace) -> list[Record]:
    print(f"{math.prod(FULL_SIZE) / math.prod(TENTH_SIZE):.2f} times the pixels")
    print(_SCALING_LINE.format("row", "small", "large", "ratio", "small bytes", "large", "ratio"))
    records: list[Record] = []
    failures = _Failures()
    for sizes in zip(*map(image_rows, [(96, 48), TENTH_SIZE, FULL_SIZE]), strict=True):
        name = sizes[0].name
        if all(row.name != name for row in rows):
            continue
        try:
            # A first size gets a plan of its own, so the two that count come later.
            _, *both = [row.prepare(device) for row in sizes]
            times, peaks = medians(both, options.seconds), [job.peak_bytes for job in both]
        except (CheckError, pw.Error) as error:
            failures.add(sizes[0], error)
            continue
        figures = *(f"{time:.4f}" for time in times), f"{times[1] / times[0]:.2f}", *peaks
        print(_SCALING_LINE.format(name, *figures, f"{peaks[1] / peaks[0]:.2f}"), flush=True)
        records.append({"row": name, "milliseconds": times, "peak_bytes": peaks})
    return records + failures


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    try:
        rows = find_rows(options.rows or ["*"])
        peers = _find_peers(options.peers.split(","))
        choices = options.devices.split(",") if options.devices else []
        devices = [_find_device(choice) for choice in choices] or pw.devices()
    except pw.Error as error:
        parser.error(str(error))
    if options.tune and options.scaling:
        parser.error("--tune does not apply to --scaling")

    print(f"pixweld {pw.__version__} on {_processor()}, {jobs.CORES} cores")
    print("Medians in ms. The ratio is pixweld's time over the peer's: below 1, pixweld is faster.")
    for row in list(rows):
        if row.needs and not row.needs.exists():
            print(f"{row.name} is left out: there is no {row.needs}; set PIXWELD_TEST_DATA")
            rows.remove(row)
    reports = {"scaling": _scale, "gains": _gain, "profile": _profile}
    report = next((each for name, each in reports.items() if getattr(options, name)), _compare)
    records = []
    for device in devices:
        about = ", ".join(filter(None, [device.type, device.platform, device.driver]))
        print(f"\n{device.name} ({about})")
        timed = set() if options.gains else peers
        chosen = [_with_peers(row, device, timed) for row in rows if row.applies(device)]
        found = report(chosen, device, options)
        records += [{"device": device.name, **record} for record in found]
    if options.json:
        options.json.write_text(json.dumps(records, indent=2) + "\n")
    return int(any("failure" in record for record in records))


if __name__ == "__main__":
    sys.exit(main())
