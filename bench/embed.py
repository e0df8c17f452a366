"""Measures kerf embed on lines of mixed length.

speed    beside sentence-transformers on PyTorch and ONNX Runtime, on the same cores
scaling  on two pretend hosts of one core each
memory   the peak for some lines, and for ten times as many
"""

import argparse
import functools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measure import KERF, Timing, interleave, kerf_json, physical_cores, verdict
from texts import mixed_lines, write_lines

BATCH_SIZES = (4, 8, 16, 32)  # The last is the default of sentence-transformers.


def embed(args: Any, lines: Path, output: Path, launcher: Sequence[object], threads: int) -> Any:
    options = ["--input", lines, "--output", output, "--threads", threads]
    return kerf_json(["embed", args.model, *options], launcher)


def rate(timing: Timing, lines: int) -> str:
    rates = [1e3 * lines / ms for ms in (timing.median, max(timing.rounds), min(timing.rounds))]
    return "{:.1f} lines/s ({:.1f} to {:.1f})".format(*rates)


class Peer:
    def __init__(self, python: str, *arguments: object) -> None:
        command = [python, Path(__file__).with_name("embed_peer.py"), *arguments]
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.reply()

    def reply(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()) or sys.exit("a peer failed")

    def time_ms(self, batch_size: int) -> float:
        assert self.process.stdin
        print(batch_size, file=self.process.stdin, flush=True)
        return float(self.reply())


def speed(args: Any, folder: Path) -> bool:
    os.sched_setaffinity(0, physical_cores(args.cores))
    lines, vectors = write_lines(folder / "lines", mixed_lines(args.lines)), folder / "v.npy"
    report = embed(args, lines, vectors, [], args.cores)
    print(
        f"{args.lines} lines of {report['tokens'] / args.lines:.1f} tokens on average, on "
        f"{args.cores} core(s); kerf pads {report['padded_tokens'] / report['tokens'] - 1:.1%}"
    )
    contenders = {"kerf": lambda: 1e3 * embed(args, lines, vectors, [], args.cores)["seconds"]}
    for backend, python in (("torch", args.python), ("onnx", args.onnx_python)):
        peer = Peer(python, args.model.removeprefix("hf:"), backend, args.cores, lines, vectors)
        for size in BATCH_SIZES:
            contenders[f"{backend}, batches of {size}"] = functools.partial(peer.time_ms, size)
    timings = interleave(contenders, args.rounds)
    own = timings["kerf"].median
    for name, timing in timings.items():
        print(f"{name:22}{rate(timing, args.lines):36}{timing.median / own:.2f}")
    best = min((name for name in timings if name != "kerf"), key=lambda name: timings[name].median)
    ratio = timings[best].median / own
    return verdict(ratio >= 1.3, f"{ratio:.2f} times {best}, the fastest; the bar is 1.3")


def scaling(args: Any, folder: Path) -> bool:
    """One rank's time while two copies run at once, over twice the time of two hosts."""
    cores = physical_cores(2)
    os.sched_setaffinity(0, cores)
    lines = write_lines(folder / "lines", mixed_lines(args.lines))

    def time_ms(launcher: Sequence[object], name: object) -> float:
        return 1e3 * float(embed(args, lines, folder / f"{name}.npy", launcher, 1)["seconds"])

    def copies() -> float:
        with ThreadPoolExecutor(2) as pool:
            return statistics.mean(pool.map(time_ms, [["taskset", "-c", c] for c in cores], cores))

    cluster = ["tests/tools/cluster", 2, "--rate", "1gbit", "--"]
    contenders = {"copies": copies, "hosts": lambda: time_ms(cluster, "hosts")}
    whole, split = interleave(contenders, args.rounds).values()
    print(f"one rank, beside a copy of itself: {rate(whole, args.lines)}")
    print(f"two hosts at 1 Gbit/s: {rate(split, args.lines)}")
    same = (folder / "hosts.npy").read_bytes() == (folder / f"{cores[0]}.npy").read_bytes()
    share = whole.median / (2 * split.median)
    fast = verdict(share >= 0.95, f"efficiency {share:.1%}; the bar is 95%")
    return verdict(same, "two hosts give one rank's bits") and fast


def memory(args: Any, folder: Path) -> bool:
    peaks = []
    for count in (args.lines, 10 * args.lines):
        lines = write_lines(folder / "lines", mixed_lines(count))
        command = [KERF, "embed", args.model, "--input", lines, "--output", folder / "v.npy"]
        # Started from here, the process would count this script's memory as its own.
        timed = ["/usr/bin/time", "-f", "%M", *map(str, command), "--json"]
        done = subprocess.run(timed, capture_output=True, text=True, check=True)
        peaks.append(int(done.stderr.split()[-1]) * 1024 / 1e6)
        print(f"{count} lines: {peaks[-1]:.1f} MB")
    growth = peaks[1] / peaks[0] - 1
    return verdict(growth <= 0.02, f"ten times the lines take {growth:+.1%}; the bar is +2%")


if __name__ == "__main__":
    measures = {"speed": speed, "scaling": scaling, "memory": memory}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--model", default="hf:sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--lines", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cores", type=int, default=1, help="for speed")
    parser.add_argument("--python", default=sys.executable, help="that has sentence-transformers")
    parser.add_argument("--onnx-python", default=sys.executable, help="that has its onnx extra")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not measures[arguments.measure](arguments, Path(scratch)))
