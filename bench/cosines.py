"""Holds each sentence's vector in a lower precision to its cosine with the vector in f32.

usage: cosines.py CHECKPOINT ORG/NAME SCRATCH_FOLDER
"""

import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from compare import LEAST_COSINES
from measure import KERF, kerf_json, output_of, verdict
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer
from workloads import Array

LONGEST = 40  # In tokens.
# Model-written. The shortest texts fare worst, since few tokens average their errors.
TEXTS = """hi|dog|No.|?|the|42|OK thanks|Thank you|12345 67890|New York|café au lait
東京|Привет, мир
:-)|The cat sat on the mat.|What is the capital of France?|How do I reset my password?
A man is playing a guitar on stage.|The stock market fell sharply after the announcement.
Preheat the oven to 180 degrees and bake for forty minutes.|I did not enjoy this film at all!!!
Mitochondria turn nutrients into the energy that a cell uses.|cheap flights to lisbon in march
for (int i = 0; i < n; i++) sum += x[i];|The patient reported chest pain and shortness of breath.
She scored twice in the second half, and the visitors won 3-1.|very very very very very very good"""


def write_inputs(repository: str, path: Path) -> Array:
    """Adds the sentences of the licence to TEXTS. Returns the mask."""
    licence = re.split(r"(?<=[.;])\s+", Path("LICENSE").read_text())
    tokenizer = Tokenizer.from_pretrained(repository)
    tokenizer.enable_padding(length=LONGEST)
    tokenizer.enable_truncation(LONGEST)
    encodings = tokenizer.encode_batch(re.split(r"[|\n]", TEXTS) + licence)
    ids = np.array([encoding.ids for encoding in encodings])
    mask = np.array([encoding.attention_mask for encoding in encodings])
    save_file({"input_ids": ids, "attention_mask": mask}, path)
    return mask


def write_narrow_copy(checkpoint: Path, dtype: str, folder: Path) -> None:
    import safetensors.torch
    import torch

    folder.mkdir(exist_ok=True)
    shutil.copy(checkpoint / "config.json", folder)
    weights = safetensors.torch.load_file(checkpoint / "model.safetensors")
    narrow = {k: w.to(getattr(torch, dtype)) for k, w in weights.items() if w.is_floating_point()}
    safetensors.torch.save_file(narrow, folder / "model.safetensors")


def main(checkpoint: Path, repository: str, scratch: Path) -> bool:
    inputs, output = scratch / "inputs.safetensors", scratch / "output.safetensors"
    mask = write_inputs(repository, inputs)

    def vectors(model: Path, options: Sequence[str] = (), launcher: Sequence[str] = ()) -> Array:
        output_of([*launcher, KERF, "run", model, "--input", inputs, "--output", output, *options])
        sums = (load_file(output)["result0"].astype(np.float64) * mask[:, :, None]).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def weight_bytes(model: Path) -> int:
        return int(kerf_json(["plan", model, "--devices", 1])["ranks"][0]["weight_bytes"])

    exact = vectors(checkpoint)

    def is_close(name: str, got: Array, least: float) -> bool:
        cosines = (got * exact).sum(axis=1)
        text = f"{name}: least of {len(cosines)} {cosines.min():.5f}, mean {cosines.mean():.5f}"
        return verdict(bool(cosines.min() >= least), f"{text}, against {least}")

    held = True
    two_ranks = ["mpirun", "--oversubscribe", "-n", "2"]
    for precision, least in LEAST_COSINES.items():
        option = ["--precision", precision]
        alone = vectors(checkpoint, option)
        held &= is_close(precision, alone, least)
        portable = vectors(checkpoint, option, ["env", "KERF_ISA=generic"])
        held &= is_close(f"{precision}, generic", portable, least)
        split = vectors(checkpoint, [*option, "--mesh", "model=2"], two_ranks)
        held &= is_close(f"{precision}, model=2", split, least)
        halves = vectors(checkpoint, [*option, "--mesh", "data=2"], two_ranks)
        held &= verdict(np.array_equal(halves, alone), f"{precision}, data=2: the same bits")
    for dtype in ("bfloat16", "float16"):
        write_narrow_copy(checkpoint, dtype, scratch / dtype)
        held &= is_close(f"saved as {dtype}", vectors(scratch / dtype), LEAST_COSINES["bf16"])
        share = weight_bytes(scratch / dtype) / weight_bytes(checkpoint)
        held &= verdict(share < 0.52, f"saved as {dtype}: {share:.0%} of f32's memory")
    return held


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
