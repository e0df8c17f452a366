"""Times kerf and its peers in interleaved rounds. bench/compare prepares and runs this."""

import argparse
import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import KERF, Timing, interleave, kerf_json, output_of, physical_cores, verdict
from peers import PEERS
from safetensors.numpy import load_file
from workloads import Workload

TURN_MS = 300  # A contender's turn in a round is about this long, or one run.
OWN_F32 = "f32 of kerf"
F32_TOLERANCE = "1e-4"  # Of the largest expected value.
# Of each row of the result with the expected row. 0.99 is an error of 14% of the row's length.
LEAST_COSINES = {"bf16": 0.999, "int16": 1 - 2e-6, "int8": 0.99}


@dataclass(frozen=True)
class Setting:
    cores: int
    precision: str
    rounds: int
    peak: float  # Of all the cores, in GFLOP/s.


class Peer:
    """A process of peers.py. Between its turns it is stopped, since its idle threads spin."""

    def __init__(self, key: str, cores: int, precision: str) -> None:
        self.name = PEERS[key][0]
        command = [sys.executable, "-Wignore", "bench/peers.py", key, str(cores), precision]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def ask(self, request: str) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline() or sys.exit(f"{self.name} failed at '{request}'")
        self.process.send_signal(signal.SIGSTOP)
        return str(reply).strip()

    def time(self, runs: int) -> float:
        # A run that fills a turn does not notice that another program has had the caches.
        return float(self.ask(f"time {runs} {2 if runs > 1 else 0}"))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def started_peers(keys: Iterable[str], setting: Setting) -> Iterator[list[Peer]]:
    """No peer has a narrower arithmetic that is as accurate as int16, so there they use f32."""
    precision = "f32" if setting.precision == "int16" else setting.precision
    with contextlib.ExitStack() as stack:
        peers = (Peer(key, setting.cores, precision) for key in keys)
        yield [stack.enter_context(contextlib.closing(peer)) for peer in peers]


def kerf_forms(folder: Path) -> dict[str, list[object]]:
    """Returns kerf's arguments for each form in which the workload was written."""
    exported = [folder / "model.mlir", "--weights", folder / "weights.safetensors"]
    forms: dict[str, list[object]] = {
        "kerf, StableHLO": [*exported, "--input", folder / "inputs.safetensors"]
    }
    if (folder / "checkpoint").exists():
        inputs = folder / "named_inputs.safetensors"
        forms["kerf, checkpoint"] = [folder / "checkpoint", "--input", inputs]
    return forms


def time_kerf(arguments: list[object], runs: int) -> float:
    return float(kerf_json(["bench", *arguments, "--runs", runs])["median_ms"])


def check_answer(arguments: list[object], expected: Path, precision: str) -> None:
    if precision == "f32":
        output_of([KERF, "run", *arguments, "--expect", expected, "--tolerance", F32_TOLERANCE])
        return
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "got.safetensors")
        output_of([KERF, "run", *arguments, "--output", output])
        got, want = (load_file(path)["result0"].astype(float) for path in (output, expected))
    lengths = np.linalg.norm(got, axis=-1) * np.linalg.norm(want, axis=-1)
    least = float(((got * want).sum(axis=-1) / lengths).min())
    if not least >= LEAST_COSINES[precision]:
        sys.exit(f"{precision} has a cosine of {least:.7f}, against {LEAST_COSINES[precision]}")


def time_all(folder: Path, peers: list[Peer], setting: Setting) -> dict[str, Timing]:
    runs = max(round(TURN_MS * setting.peak / (1e3 * Workload.parse(folder.name).gflop())), 1)
    contenders: dict[str, Callable[[], float]] = {}
    for name, arguments in kerf_forms(folder).items():
        arguments += ["--threads", setting.cores]
        chosen = [*arguments, "--precision", setting.precision]
        check_answer(chosen, folder / "expected.safetensors", setting.precision)
        contenders[name] = functools.partial(time_kerf, chosen, runs)
    if setting.precision != "f32":
        contenders[OWN_F32] = functools.partial(time_kerf, arguments, runs)
    for peer in peers:
        if peer.ask(f"load {folder}") == "ready":
            contenders[peer.name] = functools.partial(peer.time, runs)
    return interleave(contenders, setting.rounds)


def kerf_time(timings: dict[str, Timing]) -> float:
    """Of its slower form."""
    return max(timing.median for name, timing in timings.items() if name.startswith("kerf"))


def fastest_peer(timings: dict[str, Timing]) -> str:
    rivals = [name for name, _ in PEERS.values() if name in timings]
    return min(rivals, key=lambda name: timings[name].median)


def report(folder: Path, timings: dict[str, Timing], peak: float) -> None:
    gflop = Workload.parse(folder.name).gflop()
    kerf = kerf_time(timings)
    print(f"\n{folder.name}: {gflop:.2f} GFLOP, {1e3 * gflop / peak:.1f} ms at the FMA peak")
    print(f"{'':20}{'median (range of rounds)':>30}{'GFLOP/s':>9}{'of peak':>9}{'/ kerf':>8}")
    for name, timing in timings.items():
        rate = 1e3 * gflop / timing.median
        print(f"{name:20}{timing!s:>30}{rate:9.1f}{rate / peak:9.0%}{timing.median / kerf:8.2f}")
    sys.stdout.flush()


def targets(folder: Path, timings: dict[str, Timing], setting: Setting) -> list[tuple[bool, str]]:
    """Returns whether each of the workload's targets is met, and the figure beside it."""
    family, kerf, fastest = folder.name.split("-")[0], kerf_time(timings), fastest_peer(timings)
    one_core_f32 = setting.cores == 1 and setting.precision == "f32"
    margin = 1.15 if one_core_f32 and family == "minilm" else 1
    margin = {"int16": 1.6, "int8": 2}.get(setting.precision, margin)
    ratio = timings[fastest].median / kerf
    found = [(ratio > margin, f"{ratio:.2f} times {fastest}, against {margin:.2f}")]
    if one_core_f32 and family == "bert":
        share = 1e3 * Workload.parse(folder.name).gflop() / kerf / setting.peak
        found.append((share >= 0.8, f"{share:.0%} of the FMA peak, against 80%"))
    if least := {"int16": 1.5, "int8": 2.2}.get(setting.precision):
        gain = timings[OWN_F32].median / kerf
        found.append((gain >= least, f"{gain:.2f} times kerf's f32, against {least:.2f}"))
    return found


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    parser.add_argument("--peak", required=True, help="the program that measures the FMA peak")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precision", choices=["f32", *LEAST_COSINES], default="f32")
    parser.add_argument("--peers", default=",".join(PEERS), help="time only these")
    parser.add_argument("--match", default="", help="fail if kerf is slower than these peers")
    parser.add_argument("--targets", action="store_true", help="fail if kerf misses a target")
    parser.add_argument("folders", nargs="+", type=Path)
    args = parser.parse_args()
    args.peers, args.match = args.peers.split(","), [key for key in args.match.split(",") if key]
    if min(args.cores, args.rounds) < 1 or not set(args.match) <= set(args.peers) <= PEERS.keys():
        parser.error(f"the counts are at least 1, and the peers are {', '.join(PEERS)}")
    return args


def main() -> bool:
    args = parse_arguments()
    os.sched_setaffinity(0, physical_cores(args.cores))
    peak = args.cores * float(output_of([args.peak]))
    setting = Setting(args.cores, args.precision, args.rounds, peak)
    print(f"{args.precision} on {args.cores} core(s); the f32 FMA peak is {peak:.1f} GFLOP/s")
    held = True
    with started_peers(args.peers, setting) as peers:
        for folder in args.folders:
            timings = time_all(folder, peers, setting)
            report(folder, timings, peak)
            for name in (PEERS[key][0] for key in args.match if PEERS[key][0] in timings):
                level = kerf_time(timings) <= timings[name].median
                held &= verdict(level, f"kerf is at least level with {name}")
            for target in targets(folder, timings, setting) if args.targets else []:
                held &= verdict(*target)
    return held


if __name__ == "__main__":
    sys.exit(not main())
