"""Times kerf beside XLA on many kinds of JAX workload, after checking kerf's answers.

Each workload has two sizes, a and b. It is exported to FOLDER/NAME-SIZE, unless it is there.
"""

import argparse
import json
import math
import os
import subprocess
import timeit
from inspect import isfunction
from pathlib import Path
from typing import Any

import fields
import jax
import networks
import numpy as np
from net import Array, Net
from safetensors.numpy import save_file

GROUPS = {
    module.__name__: {
        name: f
        for name, f in vars(module).items()
        if isfunction(f) and list(f.__annotations__) == ["n", "return"] and name != "key_of"
    }
    for module in (networks, fields)
}
WORKLOADS = GROUPS["networks"] | GROUPS["fields"]
TOLERANCES = {"bf16": 5e-2, "f64": 1e-12}  # By the end of a name; parts of the largest value.


def lower(name: str, variant: str) -> tuple[Any, list[Array], list[Array]]:
    """A workload as JAX lowers it, with its weights and its inputs."""
    jax.config.update("jax_enable_x64", name.endswith("64"))
    probe = Net(variant)
    jax.eval_shape(lambda: WORKLOADS[name](probe))
    model = jax.jit(lambda *given: WORKLOADS[name](Net(variant, given)), keep_unused=True)
    return model.lower(*probe.made), *probe.made


def make(folder: Path, name: str, variant: str) -> None:
    lowered, weights, inputs = lower(name, variant)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.mlir").write_text(lowered.as_text(debug_info=True))
    results = jax.tree.leaves(lowered.compile()(weights, inputs))
    for file, arrays in (("weights", weights), ("inputs", inputs), ("expected", results)):
        prefix, first = "result" if arrays is results else "arg", len(weights) * (arrays is inputs)
        named = {f"{prefix}{i}": np.array(a, order="C") for i, a in enumerate(arrays, first)}
        save_file(named, folder / f"{file}.safetensors")


def kerf(args: argparse.Namespace, command: str, folder: Path, *options: object) -> Any:
    """Returns kerf's report. Raises RuntimeError if kerf fails or its answer differs."""
    words = [args.kerf, command, folder / "model.mlir", "--threads", args.cores, "--json", *options]
    words += ["--weights", folder / "weights.safetensors", "--input", folder / "inputs.safetensors"]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError((done.stderr or done.stdout).strip()[-300:])
    return json.loads(done.stdout)


def measure(args: argparse.Namespace, folder: Path, name: str) -> float:
    """Prints a workload's row, and returns XLA's least time over kerf's."""
    checks = ["--expect", folder / "expected.safetensors", "--runs", 1, "--profile"]
    tolerance = TOLERANCES.get(name.rpartition("_")[2], 1e-4)
    report = kerf(args, "bench", folder, *checks, "--tolerance", tolerance)
    lowered, *arrays = lower(name, args.size)
    arrays, compiled = jax.block_until_ready(jax.device_put(arrays)), lowered.compile()
    ours, theirs = report["min_ms"], math.inf
    timer = timeit.Timer(lambda: jax.block_until_ready(compiled(*arrays)))
    for _ in range(args.rounds):
        ours = min(ours, kerf(args, "bench", folder, "--runs", math.ceil(args.ms / ours))["min_ms"])
        theirs = min(theirs, 1e3 * min(timer.repeat(3 + int(args.ms / theirs), 1)))
    rows = report["profile"]["kernels"]
    slow = sum(r["ms"] for r in rows if r["is_reference"]) / sum(r["ms"] for r in rows)
    predicted = kerf(args, "plan", folder)["predicted_ms"]
    print(
        f"{name:15}{ours:9.2f}{theirs:9.2f}{theirs / ours:9.2f}{slow:11.1%}{predicted / ours:10.2f}"
    )
    return float(theirs / ours)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerf", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--size", choices=["a", "b"], default="a")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ms", type=float, default=400, help="each side's time in a round")
    args = parser.parse_args()
    # XLA sizes its thread pool by the affinity at its first use, and kerf inherits it.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-args.cores :])
    print(f"{'':17}kerf ms   XLA ms XLA/kerf  reference  plan/run")
    names, ratios = args.names or list(WORKLOADS), {}
    for name in names:
        folder = args.folder / f"{name}-{args.size}"
        if not (folder / "expected.safetensors").exists():
            make(folder, name, args.size)
        try:
            ratios[name] = measure(args, folder, name)
        except RuntimeError as error:
            print(f"{name:15}FAILED: {error}")
    for group, workloads in GROUPS.items():
        if own := {name: ratio for name, ratio in ratios.items() if name in workloads}:
            worst, mean = min(own, key=own.__getitem__), np.exp(np.log([*own.values()]).mean())
            print(f"{group}: geometric mean {mean:.2f}; worst {worst}, {own[worst]:.2f}")
    return int(len(ratios) < len(names))


if __name__ == "__main__":
    raise SystemExit(main())
