"""Holds each family to Transformers, in padded and in packed batches. See docs/models.md."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
import transformers
from cases import FAMILIES, HEADS, WORDS, make_model, save
from safetensors.numpy import load_file, save_file

TOLERANCE = 1e-4  # Of the largest expected value.
LENGTHS = [130, 1, 17, 5, 64, 9]
Array: TypeAlias = np.ndarray[Any, Any]
Comparison = tuple[str, Array, Array]


def results_of(model: Any, function: str, inputs: dict[str, Array]) -> list[Array]:
    tensors = {name: torch.tensor(value) for name, value in inputs.items()}
    has_head = any(word in type(model).__name__ for word in ("Classification", "Answering"))
    if function == "main" and not has_head:
        output = model.base_model(**tensors)
        names = ["last_hidden_state"] + ["pooler_output"] * (model is model.base_model)
    else:
        output = model(**tensors)
        names = ["logits", "prediction_logits", "start_logits", "end_logits"]
    return [output[name].numpy() for name in names if name in output]


def padded(kerf: list[str], flags: list[str], model: Any, folder: Path) -> Iterator[Comparison]:
    """The rows are full, padded on the right, and padded on the left."""
    mask = np.ones((3, 110), np.int64)
    mask[1, 7:] = mask[2, :80] = 0
    random = np.random.default_rng(2)
    ids = np.where(mask, random.integers(2, len(WORDS), mask.shape), model.config.pad_token_id)
    inputs = {"input_ids": ids, "attention_mask": mask}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = random.integers(0, 2, mask.shape)
    given, output = folder / "in.safetensors", folder / "out.safetensors"
    save_file(inputs, given)
    has_logits = type(model).__name__.endswith(("LM", "PreTraining"))
    for function in ["main"] + ["logits"] * has_logits:
        options = ["--function", function, "--input", given, "--output", output]
        run([*kerf, "run", folder / "model", *flags, *options])
        got = load_file(output)
        for i, want in enumerate(results_of(model, function, inputs)):
            kept = mask > 0 if want.shape[:2] == mask.shape else ...
            yield f"{function} {i}", got[f"result{i}"][kept], want[kept]


def packed(kerf: list[str], flags: list[str], model: Any, folder: Path) -> Iterator[Comparison]:
    """Each text is held to Transformers' result for it alone."""
    random = np.random.default_rng(3)
    rows = [random.integers(2, len(WORDS), (1, length)) for length in LENGTHS]
    texts = [part for row in rows for part in ("--text", "".join(WORDS[i] for i in row[0]))]
    states = [model.base_model(torch.tensor(row)).last_hidden_state[0].numpy() for row in rows]
    modules = [
        {"path": path, "type": f"sentence_transformers.models.{kind}"}
        for path, kind in (("", "Transformer"), ("pool", "Pooling"))
    ]
    (folder / "model/modules.json").write_text(json.dumps(modules))
    (folder / "model/pool").mkdir(exist_ok=True)
    for mode, part in {"mean": slice(None), "cls": slice(1), "lasttoken": slice(-1, None)}.items():
        (folder / "model/pool/config.json").write_text(json.dumps({"pooling_mode": mode}))
        command = [*kerf, "embed", folder / "model", *flags, *texts, "--output", folder / "out.npy"]
        run(command)
        got = np.load(folder / "out.npy")
        yield mode, got, np.stack([state[part].mean(0) for state in states])
        run([*command, "--batch-tokens", "1"])
        if not np.array_equal(got, np.load(folder / "out.npy")):
            raise RuntimeError(f"the bits of {mode} depend on the batch")


def run(command: list[Any]) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"status {done.returncode}: {done.stderr}")


def worst_error(kerf: list[str], flags: list[str], model: Any, embeds: bool) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save(model, folder / "model")
        try:
            pairs = [*padded(kerf, flags, model, folder)]
            pairs += packed(kerf, flags, model, folder) if embeds else []
        except RuntimeError as error:
            return np.inf, str(error)
    return max(
        (np.nan_to_num(np.abs(got - want).max() / np.abs(want).max(), nan=np.inf), what)
        for what, got, want in pairs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerf")
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--mesh")
    parser.add_argument("--few", action="store_true", help="only each family's first config")
    args = parser.parse_args()
    launcher = ["mpirun", "--oversubscribe", "-n", str(args.ranks)] * (args.ranks > 1)
    flags = ["--mesh", args.mesh] if args.mesh else []
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    failures = 0
    for family in args.families:
        errors = []
        variations: list[dict[str, Any]] = [{}, *([] if args.few else FAMILIES[family][1])]
        for changes in variations:
            for head in HEADS[:1] if "rope_parameters" in changes else HEADS:
                if not (model := make_model(family, changes, head)):
                    continue
                error, what = worst_error([*launcher, args.kerf], flags, model, not head)
                errors.append(error)
                if error > TOLERANCE:
                    failures += 1
                    print(f"FAILED {type(model).__name__} {changes}: {error:.1e} in {what}")
        print(f"{family}: {len(errors)} checkpoints, worst error {max(errors):.1e}", flush=True)
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
