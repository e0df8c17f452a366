"""kerf finetune on two ranks: its efficiency, and its bits after kills."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from measure import output_of, physical_cores, verdict
from trainer import command, write_records

HOSTS = ["tests/tools/cluster", 2, "--rate", "1gbit", "--"]
KILLS = 20


def seconds(work: Path, launcher: list[object], options: list[object]) -> float:
    report = json.loads(output_of([*launcher, *command(work, 1, 1), "--threads", 1, *options]))
    return float(report["step"] / report["steps_per_second"])


def check_efficiency(work: Path, count: int, batch: int) -> bool:
    write_records(work, count, 1)
    options: list[object] = ["--batch", batch]
    with ThreadPoolExecutor() as pool:
        alone = (
            sum(
                pool.map(
                    lambda core: seconds(work, ["taskset", "-c", core], options), physical_cores(2)
                )
            )
            / 2
        )
    held = True
    for mesh, target in ("data=2", 0.9), ("stage=2", 0.85):
        both = seconds(work, HOSTS, [*options, "--mesh", mesh])
        held &= verdict(
            alone / both / 2 >= target,
            f"{mesh}: {both:.1f} s, and {alone:.1f} alone: {alone / both / 2:.0%}",
        )
    return held


def check_kills(work: Path) -> bool:
    write_records(work, 1200, 1)
    options = ["--shard-state", "--threads", 1, "--max-tokens", 12, "--freeze", "*.layer.{0..3}.*"]
    unbroken, resumed = (
        ["mpirun", "--oversubscribe", "-n", 2, *command(work, 1, 1), *options] for _ in range(2)
    )
    want = json.loads(output_of(unbroken))["output"]
    resumed += ["--checkpoint", work / "saved", "--checkpoint-every", 1, "--resume"]
    for _ in range(KILLS):
        with subprocess.Popen(list(map(str, resumed)), stderr=subprocess.PIPE, text=True) as job:
            assert job.stderr and any(line.startswith("step ") for line in job.stderr)
            ranks = list(map(int, output_of(["pgrep", "-P", job.pid]).split()))
            time.sleep(random.uniform(0, 0.15))
            for rank in random.sample(ranks, random.choice([2, 2, 2, 1])):
                os.kill(rank, signal.SIGKILL)
            assert job.wait() != 0, "the run ended before it was killed"
    report = json.loads(output_of(resumed))
    files = [Path(folder, "model.safetensors").read_bytes() for folder in (want, report["output"])]
    text = f"the same bits after {KILLS} kills, the last at step {report['first_step']}"
    return verdict(files[0] == files[1] and report["first_step"] > 0, text)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["efficiency", "kills"])
    parser.add_argument("--count", type=int, default=2560)
    parser.add_argument("--batch", type=int, default=128)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if args.check == "kills":
            return check_kills(Path(work))
        return check_efficiency(Path(work), args.count, args.batch)


if __name__ == "__main__":
    sys.exit(not main())
