"""What the timing scripts share. It needs only the standard library."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERF = os.environ.get("KERF", "build/kerf")


@dataclass(frozen=True)
class Timing:
    """One figure in milliseconds from each round."""

    rounds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        return f"{self.median:.1f} ms ({min(self.rounds):.1f} to {max(self.rounds):.1f})"


def interleave(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, Timing]:
    """Times the contenders in turn, so that a slow spell of the machine falls on all of them."""
    timings = {name: Timing([]) for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            timings[name].rounds.append(measure())
    return timings


def output_of(command: Sequence[object]) -> str:
    """Ends the script if the command fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)}: status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def kerf_json(arguments: Sequence[object], launcher: Sequence[object] = ()) -> Any:
    return json.loads(output_of([*launcher, KERF, *arguments, "--json"]))


@contextlib.contextmanager
def server(model: object) -> Iterator[str]:
    """Gives the address of a kerf server on this machine."""
    command = [KERF, "serve", str(model), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def all_physical_cores() -> list[int]:
    """Returns one allowed CPU of each core."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values())


def physical_cores(count: int) -> list[int]:
    cores = all_physical_cores()
    if len(cores) < count:
        print(f"skipped: it needs {count} cores, and there are {len(cores)}")
        sys.exit(77)
    return cores[:count]


def verdict(held: bool, text: str) -> bool:
    print(f"{'ok' if held else 'FAILED':8}{text}", flush=True)
    return held
