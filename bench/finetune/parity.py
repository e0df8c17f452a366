"""Holds kerf finetune's losses to PyTorch's, on the same batches and without dropout.

Transformers, or sentence-transformers, must then load the output and find PyTorch's weights there.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import torch
import transformers
from measure import KERF, output_of, verdict
from sentence_transformers import SentenceTransformer
from texts import mixed_lines

MINILM, TOLERANCE, SEED, BATCH = "sentence-transformers/all-MiniLM-L6-v2", 1e-3, 42, 4
SETTINGS = ["--warmup", 5, "--weight-decay", 0.01, "--dropout", 0, "--batch", BATCH, "--keep-order"]
Row = dict[str, Any]
# For each case: the head, its labels, the task, and the fields that it takes besides the text.
CASES: dict[str, tuple[str, int, str, str]] = {
    "classify": ("ForSequenceClassification", 3, "classify", "--label-field kind"),
    "many": ("ForSequenceClassification", 3, "classify", "--label-field kinds"),
    "number": ("ForSequenceClassification", 1, "classify", "--label-field share"),
    "rerank": ("ForSequenceClassification", 1, "rerank", "--label-field share --pair-field pair"),
    "tag": ("ForTokenClassification", 3, "tag", "--label-field tags"),
    "embed": ("", 0, "embed", "--pair-field pair"),
    "mlm": ("ForMaskedLM", 0, "mlm", ""),
    "modernbert": ("ForSequenceClassification", 3, "classify", "--label-field kind"),
}


def make_rows(count: int) -> list[Row]:
    chance, rows = random.Random(0), []
    for line in mixed_lines(count):
        words = [*line.split()[: chance.randint(4, 14)], "it"]
        rows.append(
            {
                "text": " ".join(words),
                "pair": " ".join(chance.sample(words, len(words) // 2 + 1)),
                "kind": len(words[0]) % 3,
                "kinds": sorted({len(word) % 3 for word in words[:2]}),
                "share": (len(words) + 0.5) / 16,
                "tags": [0 if len(word) < 6 else 1 + len(word) % 2 for word in words],
            }
        )
    return rows


def random_bits(state: int) -> int:
    """SplitMix64, as base/random.h has it."""
    z = (state + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def mask_as_kerf_does(inputs: Any, first: int, tokenizer: Any, words: int) -> Any:
    ids, labels = inputs["input_ids"], torch.full_like(inputs["input_ids"], -100)
    for row, length in enumerate(inputs["attention_mask"].sum(1).tolist()):
        key = random_bits(random_bits(SEED) + first + row)
        for at in range(1, length - 1):
            state = random_bits(random_bits(key) + at)
            chance = (random_bits(state) >> 11) * 2**-53 / 0.15
            swapped = random_bits(state + 2 * 0x9E3779B97F4A7C15) % words
            if chance < 1:
                labels[row, at] = ids[row, at]
            if chance < 0.9:
                ids[row, at] = tokenizer.mask_token_id if chance < 0.8 else swapped
    return labels


def loss_of(case: str, model: Any, tokenizer: Any, rows: list[Row], first: int) -> Any:
    encode: Callable[..., Any] = lambda *keys, **options: tokenizer(  # noqa: E731
        *([row[key] for row in rows] for key in keys), padding=True, return_tensors="pt", **options
    )
    if case == "embed":
        vectors = []
        for inputs in encode("text"), encode("pair"):
            sums = (model(**inputs)[0] * inputs["attention_mask"][..., None]).sum(1)
            vectors.append(torch.nn.functional.normalize(sums))
        return torch.nn.functional.cross_entropy(
            20 * vectors[0] @ vectors[1].T, torch.arange(len(rows))
        )
    inputs, shares = encode("text"), torch.tensor([row["share"] for row in rows])
    if case == "rerank":
        logits = model(**encode("text", "pair")).logits[:, 0]
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, shares)
    labels: Any = torch.tensor([row["kind"] for row in rows])
    if case == "many":
        labels = torch.tensor([[float(k in row["kinds"]) for k in range(3)] for row in rows])
    elif case == "number":
        labels = shares
    elif case == "mlm":
        labels = mask_as_kerf_does(inputs, first, tokenizer, model.config.vocab_size)
    elif case == "tag":
        rows = [row | {"text": row["text"].split()} for row in rows]
        inputs = encode("text", is_split_into_words=True)
        labels = torch.full_like(inputs["input_ids"], -100)
        for i, row in enumerate(rows):
            for word, tag in enumerate(row["tags"]):
                labels[i, inputs.word_to_tokens(i, word).start] = tag
    return model(**inputs, labels=labels).loss.nan_to_num()


def make_model(case: str, folder: Path) -> tuple[Any, Any]:
    head, labels, _, _ = CASES[case]
    maker, options = getattr(transformers, "AutoModel" + head), {"num_labels": labels or 2}
    torch.manual_seed(0)
    if case == "modernbert":
        sizes = {
            "hidden_size": 96,
            "intermediate_size": 144,
            "num_hidden_layers": 4,
            "local_attention": 8,
        }
        config = transformers.AutoConfig.for_model("modernbert", pad_token_id=0, **sizes, **options)
        model = maker.from_config(config)
    else:
        model = maker.from_pretrained(MINILM, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval(), tokenizer


def train(case: str, model: Any, tokenizer: Any, rows: list[Row]) -> list[float]:
    groups = [
        {
            "params": [p for p in model.parameters() if (p.dim() > 1) == decays],
            "weight_decay": 0.01 * decays,
        }
        for decays in (True, False)
    ]
    optimizer, losses = torch.optim.AdamW(groups, 5e-5, fused=True), []
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 5, len(rows) // BATCH)
    for first in range(0, len(rows), BATCH):
        loss = loss_of(case, model, tokenizer, rows[first : first + BATCH], first)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def check(case: str, ways: list[str], steps: int, work: Path) -> bool:
    rows, held = make_rows(steps * BATCH), True
    (work / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    model, tokenizer = make_model(case, work / "base")
    start = torch.cat([p.detach().flatten() for p in model.parameters()])
    want = np.array(train(case, model, tokenizer, rows))
    end = torch.cat([p.detach().flatten() for p in model.parameters()])
    for number, way in enumerate(ways):
        launcher = ["mpirun", "--oversubscribe", "-n", 2] * ("--mesh" in way)
        job = ["--task", CASES[case][2], "--field", "text", *CASES[case][3].split(), *way.split()]
        files = [
            "--input",
            work / "in.jsonl",
            "--log",
            work / "log",
            "--output",
            work / str(number),
        ]
        output_of(
            [*launcher, KERF, "finetune", work / "base", *job, *files, *SETTINGS, "--epochs", 1]
        )
        got = np.array(
            [json.loads(line)["loss"] for line in (work / "log").read_text().splitlines()]
        )
        tuned, report = type(model).from_pretrained(work / str(number), output_loading_info=True)
        if case == "embed":
            tuned = SentenceTransformer(str(work / str(number)))[0].auto_model
        moved = (torch.cat([p.detach().flatten() for p in tuned.parameters()]) - end).norm() / (
            end - start
        ).norm()
        error = np.abs(got - want).max() / max(1, np.abs(want).max())
        text = (
            f"{case} {way}: losses within {error:.1e}, weights within {moved:.1e} of their change"
        )
        held &= verdict(error <= TOLERANCE and moved < 0.02 and not any(report.values()), text)
    return held


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--way", action="append", help="options; with a mesh it runs on two ranks")
    args = parser.parse_args()
    meshes = ["data=2", "model=2", "stage=2", "data=2 --shard-state"]
    ways = args.way or ["", *(f"--mesh {mesh}" for mesh in meshes)]
    transformers.logging.set_verbosity_error()
    held = True
    for case in args.cases:
        with tempfile.TemporaryDirectory() as work:
            held &= check(case, ways, args.steps, Path(work))
    return held


if __name__ == "__main__":
    sys.exit(not main())
