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


def errors(gots: list[Any], wants: list[Any]) -> Any:
    return np.array(
        [
            np.abs(got - want).max() / np.abs(want).max() if np.shape(got) == want.shape else np.inf
            for got, want in zip(gots, wants, strict=True)
        ]
    )


def check_tokens(name: str) -> bool:
    """The answers are Transformers' in f64.

    A text on which its own f32 misses them by over 1e-4 is ill-conditioned. There kerf may be twice
    as far off as that.
    """
    inputs = [
        transformers.AutoTokenizer.from_pretrained(name)(t, return_tensors="pt") for t in TEXTS
    ]
    models = [
        transformers.AutoModel.from_pretrained(name, dtype=t) for t in (torch.double, torch.float)
    ]
    wants, peers = ([model(**row)[0][0].numpy() for row in inputs] for model in models)
    own, held = errors(peers, wants), True
    is_ill = own > 1e-4
    for ranks in 1, 2, 3:
        got = errors(embed(f"hf:{name}", ranks, "--per-token", "--prompt="), wants)
        text = f"{name} on {ranks} rank(s): error {got[~is_ill].max():.1e}"
        text += "".join(
            f"; {a:.1e} where PyTorch has {b:.1e}"
            for a, b in zip(got[is_ill], own[is_ill], strict=True)
        )
        held &= verdict(all(got <= np.where(is_ill, 2 * own, 1e-4)), text)
    return held


def check_splade() -> bool:
    model = SparseEncoder("distilbert/distilbert-base-uncased")
    wants = model.encode(TEXTS, batch_size=1).to_dense().numpy()
    gots = np.zeros_like(wants)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        for got, row in zip(gots, embed(folder, 1), strict=True):
            got[row["indices"]] = row["values"]
    error = errors(list(gots), list(wants)).max()
    return verdict(error <= 1e-4, f"SPLADE: error {error:.1e}")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    names = "answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
    sys.exit(not all([*map(check_tokens, names), check_splade()]))
