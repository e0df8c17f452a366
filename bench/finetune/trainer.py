"""Fine-tunes MiniLM to tell the subjects of fortune cookies, in kerf and in Transformers' Trainer.

The texts are those of Debian's package `fortunes`, and a text's label is the file that it is in.
"""

import argparse
import json
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

from measure import KERF, output_of, physical_cores, verdict

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = ["computers", "food", "law", "politics", "science", "startrek"]
BEST = {"train_sampling_strategy": "group_by_length", "optim": "adamw_torch_fused"}


def write_records(work: Path, count: int, held_out: int, words: int | None = None) -> None:
    rows = [
        {"text": " ".join(text.split()[:words]), "label": label}
        for label in LABELS
        for text in Path("/usr/share/games/fortunes", label).read_text().split("\n%\n")
        if text.strip()
    ]
    random.Random(0).shuffle(rows)
    for name, part in ("train", rows[:count]), ("eval", rows[-held_out:]):
        (work / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in part))


def run_trainer(work: Path, seed: int, epochs: int, settings: dict[str, Any]) -> dict[str, float]:
    import torch
    import transformers

    transformers.set_seed(seed)
    torch.set_num_threads(len(os.sched_getaffinity(0)) // int(os.environ.get("WORLD_SIZE", 1)))
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        MODEL, num_labels=len(LABELS)
    )
    train, held_out = (
        [
            {**tokenizer(row["text"], truncation=True), "label": LABELS.index(row["label"])}
            for row in map(json.loads, (work / f"{name}.jsonl").read_text().splitlines())
        ]
        for name in ("train", "eval")
    )
    options = {"seed": seed, "num_train_epochs": epochs, "save_strategy": "no", "use_cpu": True}
    arguments = transformers.TrainingArguments(
        str(work / "peer"), disable_tqdm=True, **options, **settings
    )
    trainer = transformers.Trainer(
        model, arguments, train_dataset=train, processing_class=tokenizer
    )
    start = time.perf_counter()
    trainer.train()
    seconds, megabytes = (
        time.perf_counter() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    )
    found = trainer.predict(sorted(held_out, key=lambda row: len(row["input_ids"])))
    accuracy = float((found.predictions.argmax(1) == found.label_ids).mean())
    return {"seconds": seconds, "megabytes": megabytes, "accuracy": accuracy}


def peer(work: Path, seed: int, epochs: int, settings: dict[str, Any], ranks: int = 1) -> Any:
    """In processes of its own, for their peak memory. Each rank takes Trainer's batch."""
    ddp = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    job = json.dumps(
        [str(work), seed, epochs, settings | ({"ddp_backend": "gloo"} if ranks > 1 else {})]
    )
    output_of([sys.executable, *ddp * (ranks > 1), __file__, "--peer", job])
    return json.loads((work / "peer.json").read_text())


def command(work: Path, seed: int, epochs: int) -> list[object]:
    job = f"--task classify --field text --label-field label --seed {seed} --epochs {epochs} --json"
    files = ["--input", work / "train.jsonl", "--output", tempfile.mkdtemp(dir=work)]
    return [KERF, "finetune", f"hf:{MODEL}", *job.split(), *files]


def kerf(work: Path, seed: int, epochs: int, *options: object, ranks: int = 1) -> dict[str, float]:
    launcher = [
        "/usr/bin/time",
        "-f",
        "%M",
        "-o",
        work / "peak",
        *["mpirun", "-n", ranks] * (ranks > 1),
    ]
    report = json.loads(
        output_of([*launcher, *command(work, seed, epochs), "--batch", 8 * ranks, *options])
    )
    return {
        "seconds": report["step"] / report["steps_per_second"],
        "megabytes": int((work / "peak").read_text()) / 1e3,
        "accuracy": report["scores"][-1]["accuracy"] if report["scores"] else 0,
    }


def check_speed(work: Path, count: int, ranks: int) -> bool:
    os.sched_setaffinity(0, physical_cores(ranks))
    write_records(work, count, 1)
    own, held = kerf(work, 1, 1, ranks=ranks), True
    for name, settings, target in ("its defaults", {}, 2), ("its best", BEST, 1.4):
        other = peer(work, 1, 1, settings, ranks)
        ratio, share = other["seconds"] / own["seconds"], own["megabytes"] / other["megabytes"]
        text = (
            f"{ranks} rank(s): {own['seconds']:.1f} s, {ratio:.2f} times Trainer's speed at {name}"
        )
        held &= verdict(ratio >= target, text)
        held &= verdict(share <= 0.7, f"  in {own['megabytes']:.0f} MB, {share:.0%} of its memory")
    return held


def check_score(work: Path, count: int, epochs: int) -> bool:
    write_records(work, count, 1000, words=20)
    own = [
        kerf(work, seed, epochs, "--eval", work / "eval.jsonl")["accuracy"] for seed in (1, 2, 3)
    ]
    other = [peer(work, seed, epochs, {})["accuracy"] for seed in (1, 2, 3)]
    gap = statistics.mean(own) - statistics.mean(other)
    return verdict(gap > -0.01, f"held-out accuracy {own}, and Trainer's {other}")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", nargs="?", choices=["speed", "score"])
    parser.add_argument("--count", type=int, default=1600)
    parser.add_argument("--epochs", type=int, default=3, help="of the score")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 1], help="of the speed")
    parser.add_argument("--peer", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        figures = run_trainer(Path(args.peer[0]), *args.peer[1:])
        if os.environ.get("RANK", "0") == "0":
            Path(args.peer[0], "peer.json").write_text(json.dumps(figures))
        return True
    with tempfile.TemporaryDirectory() as work:
        if args.check == "speed":
            return all([check_speed(Path(work), args.count, ranks) for ranks in args.ranks])
        return check_score(Path(work), args.count, args.epochs)


if __name__ == "__main__":
    sys.exit(not main())
