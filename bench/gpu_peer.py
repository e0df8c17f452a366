"""Times BERT-base in 16 bits on a CUDA GPU: kerf beside torch.compile and sentence-transformers.

Both get the same seeded weights and end with mean-pooled vectors on the host. The status is 1 if
kerf's answers differ from PyTorch's f32 ones or a target is missed, and 2 if a timing failed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from texts import mixed_lines, write_lines
from transformers import BertConfig, BertModel

LEAST_COSINE = 0.999  # bf16 keeps 8 bits of each value.
LINES, PEER_BATCHES = 60_000, (64, 256, 1024)
# The second mode tunes every kernel, which can take minutes, so it runs only as time allows.
MODES = ("reduce-overhead", "max-autotune")


def verdict(holds: bool, text: str) -> bool:
    print(f"  {'met   ' if holds else 'MISSED'} {text}", flush=True)
    return holds


def least_cosine(a: Any, b: Any) -> float:
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return float(((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min())


def kerf(args: Any, *words: object) -> Any:
    command = ["kerf", *map(str, words), "--device", "cuda", "--precision", "bf16", "--json"]
    environment = {**os.environ, "LD_LIBRARY_PATH": args.kerf_libraries}
    return json.loads(subprocess.check_output(command, env=environment))


def write_model(folder: Path, lines: list[str]) -> Any:
    torch.manual_seed(0)
    model = BertModel(BertConfig()).eval()
    model.save_pretrained(folder)
    words = sorted(set(re.findall(r"\w+|\S", " ".join(lines).lower())))
    write_lines(folder / "vocab.txt", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    return model.cuda()


def pooled(model: Any, input_ids: Any, attention_mask: Any) -> Any:
    hidden = model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
    kept = attention_mask[..., None].float()
    return (hidden.float() * kept).sum(1) / kept.sum(1)


def median_ms(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(55):
        start = time.perf_counter()
        call().cpu()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[5:])


def inputs_of(batch: str) -> dict[str, Any]:
    """Random tokens. The last text is padded, so that neither side can drop the mask."""
    rows, length = map(int, batch.split("x"))
    mask = torch.ones(rows, length, dtype=torch.int32)
    mask[-1, length - 7 :] = 0
    ids = torch.randint(5, 30522, (rows, length), dtype=torch.int32)
    return {"input_ids": ids, "attention_mask": mask}


def compare_embedding(args: Any, folder: Path, lines: list[str]) -> bool:
    words = ["embed", folder, "--input", write_lines(folder / "lines.txt", lines)]
    words += ["--output", folder / "vectors.npy"]
    cold, warm = (len(lines) / kerf(args, *words)["seconds"] for _ in range(2))
    peer = SentenceTransformer(str(folder), device="cuda").half()
    peer.encode(lines[:2048], batch_size=256)
    rates = {}
    for size in PEER_BATCHES:
        start = time.perf_counter()
        vectors = peer.encode(lines, batch_size=size)
        rates[size] = len(lines) / (time.perf_counter() - start)
    size = max(rates, key=rates.__getitem__)
    print(
        f"Embedding, in texts a second: kerf {warm:.0f} ({cold:.0f} with an empty kernel cache); "
        f"sentence-transformers in f16 {rates[size]:.0f}, at its best batch of {size}"
    )
    cosine = least_cosine(vectors, np.load(folder / "vectors.npy"))
    right = verdict(cosine >= LEAST_COSINE, f"the least cosine is {cosine:.6f}")
    return verdict(warm >= 2 * rates[size], f"{warm / rates[size]:.2f} times, for 2") and right


def compare_batches(args: Any, folder: Path, model: Any, deadline: float) -> bool:
    good, own, inputs = True, {}, {}
    for batch in args.batches:
        tensors = inputs_of(batch)
        save_file(tensors, folder / "in.safetensors")
        files = ["--input", folder / "in.safetensors", "--output", folder / "out.npy"]
        report = kerf(args, "bench", folder, "--function", "embed", "--runs", 50, *files)
        own[batch] = report["median_ms"]
        inputs[batch] = {name: tensor.cuda() for name, tensor in tensors.items()}
        cosine = least_cosine(pooled(model, **inputs[batch]).cpu(), np.load(folder / "out.npy"))
        good &= verdict(cosine >= LEAST_COSINE, f"{batch}: the least cosine is {cosine:.6f}")
    model.bfloat16()
    peer = {b: {"eager": median_ms(partial(pooled, model, **inputs[b]))} for b in args.batches}
    longest = 0.0
    for mode in MODES:
        for batch in args.batches:
            start = time.monotonic()
            if start + 2 * longest > deadline:
                print(f"  no time was left for {mode} at {batch}")
                continue
            torch.compiler.reset()
            compiled = torch.compile(partial(pooled, model), mode=mode, dynamic=False)
            peer[batch][mode] = median_ms(partial(compiled, **inputs[batch]))
            longest = max(longest, time.monotonic() - start)
    print(f"BERT-base in bf16 beside PyTorch {torch.__version__}, in ms")
    for batch, times in peer.items():
        listed = ", ".join(f"{mode} {ms:.3f}" for mode, ms in times.items())
        is_ahead = own[batch] < min(times.values()) and len(times) > 1
        good &= verdict(is_ahead, f"{batch}: kerf {own[batch]:.3f}; {listed}")
    return good


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", help="as 32x128")
    parser.add_argument("--kerf-libraries", default=os.environ.get("LD_LIBRARY_PATH", ""))
    parser.add_argument("--seconds", type=float, default=3600, help="for all of it")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    torch.set_grad_enabled(False)
    lines = mixed_lines(LINES)
    with tempfile.TemporaryDirectory() as scratch:
        model = write_model(Path(scratch), lines)
        embeds = compare_embedding(args, Path(scratch), lines)
        return compare_batches(args, Path(scratch), model, deadline) and embeds


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
