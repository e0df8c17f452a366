"""Times every row of docs/performance.md against its target. `bench/compare --table` runs this."""

import argparse
import functools
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from compare import (
    Setting,
    fastest_peer,
    kerf_forms,
    kerf_time,
    report,
    started_peers,
    targets,
    time_all,
)
from measure import KERF, Timing, all_physical_cores, interleave, kerf_json, output_of
from peers import PEERS

NARROW_WORKLOAD, STARTING_WORKLOAD = "bert-8x128", "bert-1x128"
STARTS = 3
# The instruction sets, by the ends of their names, that have each precision's own instructions.
NATIVE = {"int8": ("vnni", "bf16", "amx", "dot", "mmla"), "bf16": ("bf16", "amx", "mmla")}


@dataclass(frozen=True)
class Row:
    what: str
    kerf: str
    peers: dict[str, Timing]
    targets: list[tuple[bool, str]]

    @property
    def held(self) -> bool:
        return all(held for held, _ in self.targets)

    def __str__(self) -> str:
        times = [
            f"{self.peers[name].median:,.1f}" if name in self.peers else ""
            for name, _ in PEERS.values()
        ]
        outcome = "met" if self.held else "MISSED"
        figures = "; ".join(text for _, text in self.targets)
        return f"| {' | '.join([self.what, self.kerf, *times, figures, outcome])} |"


def cores_text(setting: Setting) -> str:
    return f"{setting.cores} core{'s' if setting.cores > 1 else ''}"


def print_profile(folder: Path, timings: dict[str, Timing], setting: Setting) -> None:
    forms = kerf_forms(folder)
    slower = max(forms, key=lambda name: timings[name].median)
    options = ["--threads", setting.cores, "--precision", setting.precision, "--runs", 3]
    print(f"\nWhere the time goes, beside {fastest_peer(timings)}:")
    print(output_of([KERF, "bench", *forms[slower], *options, "--profile"]), flush=True)


def speed_rows(folders: list[Path], setting: Setting) -> list[Row]:
    print(f"\n== {setting.precision} on {cores_text(setting)}", flush=True)
    rows = []
    with started_peers(PEERS, setting) as peers:
        for folder in folders:
            timings = time_all(folder, peers, setting)
            report(folder, timings, setting.peak)
            what = f"{folder.name}, {setting.precision}, {cores_text(setting)}"
            kerf = f"{kerf_time(timings):,.1f}"
            rows.append(Row(what, kerf, timings, targets(folder, timings, setting)))
            if not rows[-1].held:
                print_profile(folder, timings, setting)
    return rows


def time_process(arguments: list[object]) -> float:
    output_of([KERF, "run", *arguments])
    start = time.perf_counter()
    output_of([KERF, "run", *arguments])
    return 1e3 * (time.perf_counter() - start)


def time_start(key: str, folder: Path, setting: Setting) -> float:
    with started_peers([key, key], setting) as (earlier, peer):
        for each in earlier, peer:
            each.ask("import onnxruntime")
        earlier.ask(f"start {folder}")
        earlier.close()
        return float(peer.ask(f"start {folder}"))


def start_row(folder: Path, setting: Setting) -> Row:
    """Each is a new process, right after one that has read the same files and freed its memory.

    kerf's time is its whole process's. ONNX Runtime's leaves out Python and the imports.
    """
    contenders = {
        name: functools.partial(time_process, arguments)
        for name, arguments in kerf_forms(folder).items()
    }
    for key in "ort", "ort-fused":
        contenders[PEERS[key][0]] = functools.partial(time_start, key, folder, setting)
    timings = interleave(contenders, STARTS)
    kerf, fastest = kerf_time(timings), fastest_peer(timings)
    ratio = timings[fastest].median / kerf
    target = ratio >= 3, f"{ratio:.2f} times {fastest}, against 3.00"
    what = f"{folder.name}, start to first result, {cores_text(setting)}"
    return Row(what, f"{kerf:,.1f}", timings, [target])


def memory_row(folder: Path) -> Row:
    forms = kerf_forms(folder).values()
    reports = [kerf_json(["bench", *arguments, "--runs", 1]) for arguments in forms]
    peak = max(report["ranks"][0]["max_rss_bytes"] for report in reports) / 1e6
    weights = (folder / "weights.safetensors").stat().st_size / 1e6
    limit = 1.1 * weights + 50
    target = peak <= limit, f"{weights:.0f} MB of weights, against {limit:.0f} MB"
    return Row(f"{folder.name}, peak memory", f"{peak:.0f} MB", {}, [target])


def all_rows(folders: list[Path], core_peak: float, rounds: int, isa: str) -> list[Row]:
    def on(count: int, precision: str = "f32") -> Setting:
        os.sched_setaffinity(0, cores[:count])
        return Setting(count, precision, rounds, count * core_peak)

    cores, rows = all_physical_cores(), []
    for count in sorted({1, len(cores)}):
        rows += speed_rows(folders, on(count))
    for folder in (folder for folder in folders if folder.name == STARTING_WORKLOAD):
        rows += [start_row(folder, on(count)) for count in sorted({1, len(cores)})]
        rows.append(memory_row(folder))
    narrow = [folder for folder in folders if folder.name == NARROW_WORKLOAD]
    for precision, endings in NATIVE.items() if narrow else ():
        # Without instructions for it, the peers' bf16 would take minutes.
        if precision == "int8" or isa.endswith(endings):
            rows += speed_rows(narrow, on(1, precision))
    return rows


def main() -> bool:
    parser = argparse.ArgumentParser(prog="bench/compare --table", description=__doc__)
    parser.add_argument("--peak", required=True, help="the program that measures the FMA peak")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("folders", nargs="+", type=Path)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("there is at least one round")
    peak = float(output_of([args.peak]))
    first_form = next(iter(kerf_forms(args.folders[0]).values()))
    isa = kerf_json(["bench", *first_form, "--runs", 1])["isa"]
    rows = all_rows(args.folders, peak, args.rounds, isa)
    heads = ["Workload", "kerf", *(name for name, _ in PEERS.values()), "Figures", "Target"]
    print(f"\n{isa}; a core's FMA peak is {peak:.1f} GFLOP/s. Times are medians, in ms.\n")
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}", *rows, sep="\n")
    return all(row.held for row in rows)


if __name__ == "__main__":
    sys.exit(not main())
