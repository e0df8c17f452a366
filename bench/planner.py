"""Holds the planner to its promises.

usage: planner.py speed|memory|scale WORK_FOLDER
"""

import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from measure import KERF, interleave, kerf_json, output_of, physical_cores, verdict

HAND_WRITTEN = ("data=2", "model=2", "stage=2")
HOSTS = {
    "one host": ["mpirun", "-n", 2, "--bind-to", "none"],
    "two hosts at 1 Gbit/s": ["tests/tools/cluster", 2, "--rate", "1gbit", "--"],
}
LARGE_ENCODER = {
    "architectures": ["BertModel"],
    "model_type": "bert",
    "hidden_act": "gelu",
    "hidden_size": 12288,
    "intermediate_size": 49152,
    "num_attention_heads": 96,
    "num_hidden_layers": 96,
    "vocab_size": 50257,
    "max_position_embeddings": 2048,
    "type_vocab_size": 2,
}
LARGE_CLUSTER = """version: 1
ranks:
  - {count: 1024, per_host: 8, matmul_gflops: 1200, memory_gb_per_s: 40, memory_gib: 64}
within_host: {latency_us: 1, gb_per_s: 10}
between_hosts: {latency_us: 5, gb_per_s: 12.5}
"""


def crowd(ranks: int) -> list[object]:
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks]


def bert(work: Path, batch: int) -> list[object]:
    inputs = [f"input_ids={batch}x128xi64", f"attention_mask={batch}x128xi64=1"]
    return [work / "bert-base-uncased", "--input", inputs[0], "--input", inputs[1]]


def describe(plan: Any) -> str:
    mesh = ",".join(f"{axis}={size}" for axis, size in plan["mesh"].items())
    return mesh + (f" x{plan['microbatches']}" if plan["microbatches"] > 1 else "")


def race(name: str, model: Sequence[object], launcher: Sequence[object], runs: int) -> bool:
    """Runs each distinct plan; one that the planner chose too is timed once, under both names."""

    def median_ms(options: Sequence[str]) -> float:
        return float(kerf_json(["bench", *model, *options, "--runs", runs], launcher)["median_ms"])

    options = {"planner": [], **{mesh: ["--mesh", mesh] for mesh in HAND_WRITTEN}}
    plans = {key: kerf_json(["plan", *model, *more], launcher) for key, more in options.items()}
    chosen = plans["planner"]
    same = ("mesh", "microbatches", "ranks", "variables", "collectives")
    twins = [key for key in HAND_WRITTEN if all(plans[key][f] == chosen[f] for f in same)]
    timed = {key: partial(median_ms, more) for key, more in options.items() if key not in twins}
    timings = interleave(timed, rounds=int(os.environ.get("ROUNDS", "1")))
    measured = {key: timings.get(key, timings["planner"]).median for key in options}
    for key, plan in plans.items():
        print(
            f"        {name}, {key}: {describe(plan)}, predicted {plan['predicted_ms']:.0f} ms, "
            f"measured {measured[key]:.0f} ms"
        )
    ratio = measured["planner"] / min(measured[key] for key in HAND_WRITTEN)
    error = chosen["predicted_ms"] / measured["planner"] - 1
    fallbacks = sum(len(plan["fallbacks"]) for plan in plans.values())
    return verdict(
        ratio <= 1.1 and abs(error) <= 0.25 and not fallbacks,
        f"{name}: {ratio:.2f} of the best hand-written plan's time, prediction off by "
        f"{error:+.0%}, {fallbacks} fallbacks",
    )


def speed(work: Path) -> bool:
    os.sched_setaffinity(0, physical_cores(2))
    resnet = work / "workloads/resnet50-1"
    models = {
        "BERT-base 1x128": (bert(work, 1), 7),
        "ResNet-50": ([resnet / "model.mlir", "--weights", resnet / "weights.safetensors"], 9),
        "BERT-base 32x128": (bert(work, 32), 1),
    }
    held = True
    for place, launcher in HOSTS.items():
        cluster = work / "planner-cluster.yaml"
        kerf_json(["devices", "--threads", 1, "--measure", cluster], launcher)
        print(f"{place}:\n{cluster.read_text()}")
        for name, (model, runs) in models.items():
            arguments = [*model, "--threads", 1, "--cluster", cluster]
            held &= race(f"{name} on {place}", arguments, launcher, runs)
    return held


def memory(work: Path) -> bool:
    weights = kerf_json(["plan", *bert(work, 1), "--devices", 1])["ranks"][0]["weight_bytes"]
    limit = int(0.4 * weights)
    answers = work / "answers/bert-base-uncased"
    checked = ["--input", answers / "inputs-1.safetensors"]
    checked += ["--expect", answers / "expected-1.safetensors", "--memory-limit", limit]
    output_of([*crowd(4), KERF, "run", work / "bert-base-uncased", *checked])
    limited = [*bert(work, 1), "--memory-limit", limit]
    plan = kerf_json(["plan", *limited], crowd(4))
    ranks = kerf_json(["bench", *limited, "--runs", 1], crowd(4))["ranks"]
    resident = max(rank["max_rss_bytes"] for rank in ranks)
    peak = max(rank["peak_bytes"] for rank in plan["ranks"])
    held = verdict(
        max(peak, resident) <= limit,
        f"four ranks, as {describe(plan)}, keep to {limit / 1e6:.0f} MB: {peak / 1e6:.0f} MB "
        f"planned, {resident / 1e6:.0f} MB resident",
    )
    for options in ([], ["--mesh", "data=2,model=4"], ["--mesh", "stage=2,data=2,model=2"]):
        model = [*bert(work, 4), *options]
        plan = kerf_json(["plan", *model], crowd(8))
        predicted = [rank["sent_bytes"] for rank in plan["ranks"]]
        ranks = kerf_json(["bench", *model, "--runs", 1], crowd(8))["ranks"]
        sent = [rank["sent_bytes"] for rank in ranks]
        held &= verdict(sent == predicted, f"{describe(plan)} sends {sent}; predicted {predicted}")
    return held


def scale(_: Path) -> bool:
    held = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps(LARGE_ENCODER))
        (folder / "cluster.yaml").write_text(LARGE_CLUSTER)
        cluster = ["--cluster", folder / "cluster.yaml"]
        batch = ["--input", "1024x512xi64"]
        for options in (
            [],
            cluster,
            [*cluster, *batch],
            [*cluster, *batch, "--goal", "throughput"],
        ):
            start = time.monotonic()
            plan = kerf_json(["plan", folder, "--devices", 1024, *options])
            seconds = time.monotonic() - start
            resident = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
            held &= verdict(
                seconds < 5 and resident < 500e6,
                f"{describe(plan)} in {seconds:.1f} s and at most {resident / 1e6:.0f} MB",
            )
        for ranks in (16, 32, 64, 128, 256, 512, 1024):
            for shape in ("1x512", "256x512"):
                inputs = ["--input", f"{shape}xi64"]
                plan = kerf_json(["plan", folder, "--devices", ranks, *cluster, *inputs])
                print(f"{ranks} ranks, {shape}: {describe(plan)}, {plan['predicted_ms']:.0f} ms")
    return held


if __name__ == "__main__":
    checks = {"speed": speed, "memory": memory, "scale": scale}
    if len(sys.argv) != 3 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    sys.exit(0 if checks[sys.argv[1]](Path(sys.argv[2])) else 1)
