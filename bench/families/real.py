"""Holds real checkpoints of the newer families, and SPLADE, to sentence-transformers."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import torch
import transformers
from measure import KERF, output_of, verdict
from sentence_transformers import SparseEncoder
from texts import mixed_lines

TEXTS = [
    *(line for line in mixed_lines(12) if line),
    "naïve café, 中文 and 🙂!  Two  spaces\tand 12345.678 don't",
    " def f(x):\n\n    return x**2  # [MASK] <|im_end|>",
    " ".join(mixed_lines(20, seed=1)),
]


def embed(model: object, ranks: int, *options: str) -> list[Any]:
    launcher = ["mpirun", "--oversubscribe", "-n", ranks] * (ranks > 1)
    texts = [f"--text={text}" for text in TEXTS]
    command = [*launcher, KERF, "embed", model, *texts, "--mesh", f"model={ranks}", *options]
    return [json.loads(line)["embedding"] for line in output_of(command).splitlines()]


def holds(name: str, gots: list[Any], wants: list[Any]) -> bool:
    error = max(
        np.abs(got - want).max() / np.abs(want).max() if np.shape(got) == want.shape else np.inf
        for got, want in zip(gots, wants, strict=True)
    )
    return verdict(error <= 1e-4, f"{name}: error {error:.1e}")


def check_tokens(name: str) -> bool:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    wants = [model(**tokenizer(text, return_tensors="pt"))[0][0].numpy() for text in TEXTS]
    runs = {n: embed(f"hf:{name}", n, "--per-token", "--prompt=") for n in (1, 2, 3)}
    return all([holds(f"{name} on {n} rank(s)", gots, wants) for n, gots in runs.items()])


def check_splade() -> bool:
    model = SparseEncoder("distilbert/distilbert-base-uncased")
    wants = model.encode(TEXTS, batch_size=1).to_dense().numpy()
    gots = np.zeros_like(wants)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        for got, row in zip(gots, embed(folder, 1), strict=True):
            got[row["indices"]] = row["values"]
    return holds("SPLADE", list(gots), list(wants))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    names = "answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
    sys.exit(not all([*map(check_tokens, names), check_splade()]))
