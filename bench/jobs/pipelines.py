"""Holds kerf predict to Transformers' pipelines, in its findings and in its rate on two cores.

The pipelines get the texts sorted by length, and their best batch size counts. The one for
questions is only in Transformers 4.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import torch
import transformers
from measure import kerf_json, verdict
from texts import mixed_lines

JOBS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "labels": (
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "text-classification",
        {"top_k": None, "truncation": True},
    ),
    "entities": ("dslim/bert-base-NER", "token-classification", {"aggregation_strategy": "first"}),
    "answers": ("distilbert/distilbert-base-cased-distilled-squad", "question-answering", {}),
    "pairs": ("cross-encoder/ms-marco-MiniLM-L6-v2", "text-classification", {"top_k": None}),
    "masks": ("distilbert/distilbert-base-uncased", "fill-mask", {}),
}
NAMES = ["Angela Merkel", "the United Nations", "São Paulo", "Siemens AG", "Lake Titicaca"]
TOLERANCE, TARGET, SAMPLE = 2e-4, 1.5, 200
Finding = tuple[Any, float]


def make_rows(job: str, count: int) -> list[tuple[str, str]]:
    chance, rows = random.Random(1), []
    for line in mixed_lines(count):
        words = line.split()[:100] or ["it"]
        words.insert(chance.randrange(len(words)), chance.choice(NAMES))
        question = "Who or what " + " ".join(words[len(words) // 2 :][:5]) + "?"
        if job == "masks":
            words[chance.randrange(len(words))] = "[MASK]"
        rows.append((question, " ".join(words)))
    return sorted(rows, key=lambda row: len(row[1]))


def run_peer(job: str, pipe: Any, rows: list[tuple[str, str]], size: int) -> tuple[Any, float]:
    keys = {"answers": ("question", "context"), "pairs": ("text", "text_pair")}.get(job)
    inputs = [dict(zip(keys, row, strict=True)) if keys else row[1] for row in rows]
    options = {"function_to_apply": "none"} if job == "pairs" else {}
    start = time.perf_counter()
    results = pipe(inputs, batch_size=size, **JOBS[job][2], **options)
    return results, len(rows) / (time.perf_counter() - start)


def findings(job: str, entries: Any) -> list[Finding]:
    return [
        (
            (
                e.get("label", e.get("entity_group", e.get("token_str"))),
                *((e["start"], e["end"]) if job in ("entities", "answers") else ()),
            ),
            float(e["score"]),
        )
        for e in (entries if isinstance(entries, list) else [entries])
    ]


def agree(got: list[Finding], want: list[Finding]) -> bool:
    return [key for key, _ in got] == [key for key, _ in want] and all(
        abs(a[1] - b[1]) <= TOLERANCE for a, b in zip(got, want, strict=True)
    )


def check(job: str, count: int, work: Path) -> bool:
    model, task, _ = JOBS[job]
    rows, pipe = make_rows(job, count), transformers.pipeline(task, model, dtype=torch.float32)
    # Late releases of Transformers 4 add up spans that have the same words. kerf scores one span.
    pipe.get_answer = lambda *_: None
    sample = rows[:: max(1, count // SAMPLE)]
    size = max((8, 32), key=lambda size: run_peer(job, pipe, sample, size)[1])
    wants, peer_rate = run_peer(job, pipe, rows, size)
    (work / "in.jsonl").write_text("".join(json.dumps({"q": q, "t": t}) + "\n" for q, t in rows))
    fields = ["q", "--pair-field", "t"] if job in ("answers", "pairs") else ["t"]
    files = ["--input", work / "in.jsonl", "--output", work / "out.jsonl"]
    rate = kerf_json(["predict", f"hf:{model}", *files, "--field", *fields])["texts_per_second"]
    lines = (work / "out.jsonl").read_text().splitlines()
    gots = [list(json.loads(line).values())[1] for line in lines]
    pairs = zip(gots, wants, strict=True)
    wrong = [
        (got, want) for got, want in pairs if not agree(findings(job, got), findings(job, want))
    ]
    text = f"{job}: {count - len(wrong)} of {count} agree" + "".join(f"; {w}" for w in wrong[:2])
    speed = f"{job}: {rate:.0f} texts/s, {rate / peer_rate:.2f} times batches of {size}"
    return verdict(not wrong, text) & verdict(rate >= TARGET * peer_rate, speed)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--count", type=int, default=2000)
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as work:
        return all([check(job, args.count, Path(work)) for job in args.jobs])


if __name__ == "__main__":
    sys.exit(not main())
