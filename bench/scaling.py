"""Measures how well two ranks share a checkpoint.

They split each layer at batch 1 and 128 tokens, form a pipeline at batch 32, or split the tokens of
one long text.

usage: scaling.py efficiency|overlap|pipeline|sequence CHECKPOINT
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measure import interleave, kerf_json, physical_cores, verdict

RANKS = 2
INPUTS = ("--input", "input_ids=1x128xi64", "--input", "attention_mask=1x128xi64=1")
MESH = ("--mesh", f"model={RANKS}")
PAYLOAD_SHARE = 0.956  # Of a link's rate, after the headers of Ethernet and TCP.


def bench(checkpoint: str, launcher: Sequence[object], *options: object) -> Any:
    return kerf_json(["bench", checkpoint, *INPUTS, "--threads", 1, *options], launcher)


def efficiency(checkpoint: str) -> bool:
    """One rank's time while N copies run at once, over N times the sharded time."""
    cores = physical_cores(RANKS)
    resident: list[int] = []

    def one_copy(core: int) -> float:
        return float(bench(checkpoint, ["taskset", "-c", core], "--runs", 10)["median_ms"])

    def copies() -> float:
        with ThreadPoolExecutor(RANKS) as pool:
            return statistics.mean(pool.map(one_copy, cores))

    def sharded() -> float:
        launcher = ["mpirun", "-n", RANKS, "--bind-to", "none"]
        result = bench(checkpoint, launcher, *MESH, "--runs", 20)
        resident.extend(rank["max_rss_bytes"] for rank in result["ranks"])
        return float(result["median_ms"])

    os.sched_setaffinity(0, cores)
    whole, split = interleave({"copies": copies, "sharded": sharded}, rounds=7).values()
    print(f"one rank, beside a copy of itself: {whole}\n{RANKS} model-parallel ranks: {split}")
    share = whole.median / (RANKS * split.median)
    weights = kerf_json(["plan", checkpoint, *INPUTS, "--devices", 1])["ranks"][0]["weight_bytes"]
    limit = 0.65 * weights + 80e6
    fast = verdict(share >= 0.9, f"efficiency {share:.1%}; the bar is 90%")
    small = verdict(
        max(resident) <= limit,
        f"a rank's peak memory is {max(resident) / 1e6:.0f} MB; the bar is {limit / 1e6:.0f} MB, "
        f"for {weights / 1e6:.0f} MB of weights",
    )
    return fast and small


def split_efficiency(
    request: Sequence[object], launcher: Sequence[object], mesh: str, rounds: int
) -> bool:
    """Times one run over `mesh`, beside copies of one rank that each do all of it."""
    cores = physical_cores(RANKS)

    def time_ms(prefix: Sequence[object], *options: object) -> float:
        command = ["bench", *request, "--threads", 1, "--runs", 1, *options]
        return float(kerf_json(command, prefix)["median_ms"])

    def copies() -> float:
        with ThreadPoolExecutor(RANKS) as pool:
            return statistics.mean(pool.map(time_ms, [["taskset", "-c", core] for core in cores]))

    os.sched_setaffinity(0, cores)
    contenders = {"copies": copies, "split": lambda: time_ms(launcher, "--mesh", mesh)}
    whole, split = interleave(contenders, rounds=rounds).values()
    print(f"one rank, beside a copy of itself: {whole}\n{mesh}: {split}")
    share = whole.median / (RANKS * split.median)
    return verdict(share >= 0.85, f"efficiency {share:.1%}; the bar is 85%")


def pipeline(checkpoint: str) -> bool:
    """As `efficiency`, for two stages."""
    inputs = ("--input", "input_ids=32x128xi64", "--input", "attention_mask=32x128xi64=1")
    launcher = ["mpirun", "-n", RANKS, "--bind-to", "none"]
    return split_efficiency([checkpoint, *inputs], launcher, f"stage={RANKS}", rounds=3)


def sequence(checkpoint: str) -> bool:
    """As `efficiency`, for 8,192 tokens on two hosts at 1 Gbit/s."""
    ids = ",".join(str(5 + i * i % 31) for i in range(8192))
    inputs = ("--input", f"input_ids=1x8192xi64={ids}", "--input", "attention_mask=1x8192xi64=1")
    hosts = ["tests/tools/cluster", RANKS, "--rate", "1gbit", "--"]
    mesh = ("--mesh", f"sequence={RANKS}")
    with tempfile.TemporaryDirectory() as folder:
        seeded = shutil.copytree("tests/formats/data/families/modernbert", Path(folder, "seeded"))
        config = json.loads((seeded / "config.json").read_text())
        (seeded / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 8192}))
        for model, tolerance in ((seeded, 1e-5), (checkpoint, 1e-4)):
            want = f"{folder}/want.safetensors"
            kerf_json(["run", model, *inputs, "--output", want], [])
            command = ["run", model, *inputs, *mesh, "--expect", want, "--tolerance", tolerance]
            print(f"{model} differs by {kerf_json(command, hosts)['results'][0]['error']:.1e}")

    return split_efficiency([checkpoint, *inputs], hosts, mesh[1], rounds=2)


def compute_ms_of(result: Any) -> float:
    return float(max(rank["compute_ms"] for rank in result["ranks"]))


def overlap_on(checkpoint: str, transport: str) -> bool:
    def run(bits_per_second: float | None, overlap: int) -> Any:
        rate = ["--rate", f"{bits_per_second:.0f}bit"] if bits_per_second else []
        cluster = ["tests/tools/cluster", RANKS, *rate, "--", "-x", f"KERF_OVERLAP={overlap}"]
        return bench(checkpoint, cluster, *MESH, "--transport", transport, "--runs", 9)

    unlimited = run(None, overlap=0)
    sent_bits = 8 * max(rank["sent_bytes"] for rank in unlimited["ranks"])
    least_compute_ms = compute_ms_of(unlimited)  # Noise only adds to it.
    rate = sent_bits / (least_compute_ms / 1e3) / PAYLOAD_SHARE
    # A limited link lets short bursts through, so the rate is corrected by what it then costs.
    for _ in range(5):
        trial = run(rate, overlap=0)
        least_compute_ms = min(least_compute_ms, compute_ms_of(trial))
        ratio = (trial["median_ms"] - compute_ms_of(trial)) / least_compute_ms
        if abs(ratio - 1) < 0.05:
            break
        rate *= min(max(ratio**0.7, 0.7), 1.4)  # Damped, since the bursts are a fixed saving.

    computes: list[float] = []

    def serial_ms() -> float:
        result = run(rate, overlap=0)
        computes.append(compute_ms_of(result))
        return float(result["median_ms"])

    contenders = {"off": serial_ms, "on": lambda: run(rate, overlap=1)["median_ms"]}
    serial, overlapped = interleave(contenders, rounds=3).values()
    compute_ms = statistics.median(computes)
    communication_ms = serial.median - compute_ms
    print(
        f"{transport} at {rate / 1e6:.0f} Mbit/s: compute {compute_ms:.1f} ms, communication "
        f"{communication_ms:.1f} ms\n  without overlap: {serial}\n  with overlap: {overlapped}"
    )
    hidden = (serial.median - overlapped.median) / communication_ms
    return verdict(hidden >= 0.4, f"overlap hides {hidden:.0%} of it; the bar is 40%")


def overlap(checkpoint: str) -> bool:
    os.sched_setaffinity(0, physical_cores(RANKS))
    verdicts = [overlap_on(checkpoint, transport) for transport in ("mpi", "ofi")]
    return all(verdicts)


if __name__ == "__main__":
    measures = {
        "efficiency": efficiency,
        "overlap": overlap,
        "pipeline": pipeline,
        "sequence": sequence,
    }
    if len(sys.argv) != 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    sys.exit(not measures[sys.argv[1]](sys.argv[2]))
