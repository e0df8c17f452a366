"""With a model that costs nothing: how a folder of shards scales, its memory, and 20 kills."""

import gzip
import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import transformers
from measure import KERF, interleave, output_of, verdict
from texts import mixed_lines

SHARDS, ROWS = 16, 25000
# Each rank leaves its seconds of CPU and its peak memory in kB.
MEASURED = 'exec /usr/bin/time -f "%U %S %M" -o "$0/rank-$OMPI_COMM_WORLD_RANK" "$@"'


def make_inputs(work: Path) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    config = transformers.AutoConfig.for_model(
        "bert", hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.AutoModel.from_config(config).save_pretrained(work / "model")
    tokenizer.save_pretrained(work / "model")
    lines = [line[:150] for line in mixed_lines(ROWS)]
    for name, rows in ("large", ROWS), ("small", ROWS // 10), ("none", 1):
        (work / name).mkdir()
        for shard in range(SHARDS):
            records = (json.dumps({"id": f"{shard}-{i}", "text": lines[i]}) for i in range(rows))
            data = "\n".join(records).encode()
            (work / name / f"{shard:02}.jsonl.gz").write_bytes(gzip.compress(data, 1))


def command(work: Path, ranks: int, corpus: str, output: str = "out/") -> list[str]:
    launcher = f"mpirun -n {ranks} --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
    job = f"embed {work}/model --input {work}/{corpus} --field text --id-field id --threads 1"
    words = [*launcher.split(), "bash", "-c", MEASURED, work, KERF, *job.split()]
    return [*map(str, words), "--output", f"{work}/{output}", "--json"]


def usage(work: Path, ranks: int, corpus: str, output: str = "out/") -> list[list[float]]:
    output_of(command(work, ranks, corpus, output))
    return [list(map(float, (work / f"rank-{r}").read_text().split())) for r in range(ranks)]


def milliseconds(work: Path, ranks: int) -> float:
    """Of the whole command, less what it takes with nothing to do."""
    times = []
    for corpus in "none", "large":
        start = time.perf_counter()
        output_of(command(work, ranks, corpus, f"{corpus}-out/"))
        times.append(1e3 * (time.perf_counter() - start))
    return times[1] - times[0]


def digest(folder: Path) -> bytes:
    parts = sorted(path for path in folder.iterdir() if path.stat().st_size)
    return hashlib.sha256(b"".join(part.read_bytes() for part in parts)).digest()


def outlives_kills(work: Path) -> bool:
    chance = random.Random(0)
    for _ in range(20):
        done = len(list(work.glob("killed/*.jsonl"))) + chance.randint(1, 6)
        job = [*command(work, chance.randint(1, 4), "large", "killed/"), "--resume"]
        process = subprocess.Popen(job, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while len(list(work.glob("killed/*.jsonl"))) < done and process.poll() is None:
            time.sleep(0.005)
        time.sleep(chance.random() / 50)
        for timer in output_of(["pgrep", "-P", process.pid]).split():
            for rank in Path(f"/proc/{timer}/task/{timer}/children").read_text().split():
                os.kill(int(rank), signal.SIGKILL)
        if process.wait() == 0:
            return False
    output_of([*command(work, 2, "large", "killed/"), "--resume"])
    return digest(work / "killed") == digest(work / "large-out")


def main(work: Path) -> bool:
    make_inputs(work)
    times = interleave({"1": lambda: milliseconds(work, 1), "2": lambda: milliseconds(work, 2)}, 3)
    gain, rate = times["1"].median / times["2"].median, 1e3 * SHARDS * ROWS / times["1"].median
    held = verdict(gain >= 1.8, f"one rank does {rate:.0f} texts/s, and two {gain:.2f} times that")
    pairs = zip(usage(work, 8, "large"), usage(work, 8, "none"), strict=True)
    seconds = [sum(busy[:2]) - sum(idle[:2]) for busy, idle in pairs]
    share = seconds[0] / sum(seconds)
    held &= verdict(share < 1.25 / 8, f"rank 0 has {share:.1%} of the work of 8 ranks")
    for output in "out/", "out.jsonl":
        small, large = (usage(work, 2, corpus, output)[0][2] for corpus in ("small", "large"))
        text = f"{output}: rank 0 has {small / 1e3:.0f} MB, and {large / 1e3:.0f} at 10 times"
        held &= verdict(large < 1.1 * small, text)
    return held & verdict(outlives_kills(work), "killed 20 times, it gives the same rows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(Path(name)))
