"""Times a training step of a MiniLM-sized encoder, with 8 x 128 tokens on each rank.

usage: train.py FOLDER MEASURE...

FOLDER holds `minilm`, `minilm-16` and `cnn` as train_workloads.py writes them.
ROUNDS=N sets the rounds.

  core   one core, against JAX and PyTorch
  cnn    the same for a step of the CNN, on 16 images of 64 x 64
  ddp    two ranks, against PyTorch's DistributedDataParallel on Gloo
  hosts  two hosts, on a link that takes half the compute's time for the gradients
"""

import json
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from measure import interleave, kerf_json, output_of, physical_cores, verdict
from scaling import PAYLOAD_SHARE

RANKS = 2
STEPS = 5
ROUNDS = int(os.environ.get("ROUNDS", "3"))
PEERS = (sys.executable, Path(__file__).with_name("train_peers.py"))


def train(folder: Path, launcher: Sequence[object], *options: object) -> Any:
    files = ("--state", folder / "state.safetensors", "--data", folder / "data.safetensors")
    command = ["train", folder / "model.mlir", *files, "--steps", STEPS, "--threads", 1, *options]
    return kerf_json(command, launcher)


def kerf_ms(folder: Path, launcher: Sequence[object], *options: object) -> float:
    return float(train(folder, launcher, *options)["median_ms"])


def peer_ms(launcher: Sequence[object], *arguments: str) -> float:
    times = json.loads(output_of([*launcher, *PEERS, *arguments]).splitlines()[-1])
    return float(statistics.median(times))


def is_fastest(contenders: dict[str, Any]) -> bool:
    timings = interleave(contenders, ROUNDS)
    ours = timings.pop("kerf")
    print(f"kerf: {ours}")
    verdicts = [
        verdict(t.median >= ours.median, f"{name}: {t}, {t.median / ours.median:.2f} times kerf's")
        for name, t in timings.items()
    ]
    return all(verdicts)


def core(workload: str, torch: Sequence[str], folder: Path) -> bool:
    pinned = ("taskset", "-c", physical_cores(1)[0])
    return is_fastest(
        {
            "kerf": partial(kerf_ms, folder / workload, pinned),
            "JAX": partial(peer_ms, pinned, "jax", workload),
            "PyTorch": partial(peer_ms, pinned, *torch),
        }
    )


def ddp(folder: Path) -> bool:
    os.sched_setaffinity(0, physical_cores(RANKS))
    launcher = ("mpirun", "-n", RANKS, "--bind-to", "none")
    return is_fastest(
        {
            "kerf": partial(kerf_ms, folder / "minilm-16", launcher, "--mesh", f"data={RANKS}"),
            "DDP": partial(peer_ms, launcher, "ddp"),
        }
    )


def hosts(folder: Path) -> bool:
    """Efficiency is one rank's time for the whole batch, beside a copy of itself, over twice the
    time of two."""
    cores = physical_cores(RANKS)
    os.sched_setaffinity(0, cores)
    whole = folder / "minilm-16"

    def on_hosts(*rate: str) -> list[object]:
        return ["tests/tools/cluster", RANKS, *rate, "--"]

    def copies() -> float:
        with ThreadPoolExecutor(RANKS) as pool:
            launchers = [("taskset", "-c", core) for core in cores]
            return statistics.mean(pool.map(partial(kerf_ms, whole), launchers))

    mesh = ("--mesh", f"data={RANKS}")
    unlimited = train(whole, on_hosts(), *mesh)["ranks"]
    sent_bits = 8 * max(rank["sent_bytes"] for rank in unlimited)
    compute_ms = min(rank["compute_ms"] for rank in unlimited)
    rate = sent_bits / (compute_ms / 2e3) / PAYLOAD_SHARE
    print(
        f"{sent_bits / 8e6:.1f} MB a step, {compute_ms:.0f} ms of compute: {rate / 1e6:.0f} Mbit/s"
    )
    slow = on_hosts("--rate", f"{rate:.0f}bit")
    contenders = {t: partial(kerf_ms, whole, slow, *mesh, "--transport", t) for t in ("mpi", "ofi")}
    timings = interleave({"one rank": copies, **contenders}, ROUNDS)
    alone = timings.pop("one rank")
    print(f"one rank, beside a copy of itself: {alone}")
    verdicts = []
    for name, timing in timings.items():
        share = alone.median / (RANKS * timing.median)
        verdicts.append(verdict(share >= 0.85, f"{name}: {timing}, efficiency {share:.1%} of 85%"))
    return all(verdicts)


if __name__ == "__main__":
    measures: dict[str, Callable[[Path], bool]] = {
        "core": partial(core, "minilm", ["torch"]),
        "cnn": partial(core, "cnn", ["torch", "cnn"]),
        "ddp": ddp,
        "hosts": hosts,
    }
    if len(sys.argv) < 3 or not measures.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    outcomes = [measures[name](Path(sys.argv[1])) for name in sys.argv[2:]]
    sys.exit(not all(outcomes))
