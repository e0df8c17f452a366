"""Writes a tiny classifier of each newer family, with Transformers' answers, for the tests."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from cases import WORDS, make_model, save
from safetensors.numpy import save_file

FAMILIES = "electra albert mobilebert deberta-v2 modernbert nomic_bert gte llama qwen3 gemma3_text"


def record(family: str, folder: Path) -> None:
    changes = {"num_hidden_layers": 2} if family != "gemma3_text" else {}
    model = make_model(family, changes, "ForSequenceClassification")
    ids = np.random.default_rng(2).integers(2, len(WORDS), (2, 30))
    mask = np.ones_like(ids)
    ids[1, 7:], mask[1, 7:] = model.config.pad_token_id, 0
    logits = model(torch.tensor(ids), attention_mask=torch.tensor(mask)).logits
    # MobileBERT's last token also sees the padding after it, so a text's scores are for it alone.
    alone = [
        model(torch.tensor(row[kept > 0])[None]).logits[0]
        for row, kept in zip(ids, mask, strict=True)
    ]
    save(model.half(), folder)  # The weights are exact in f16.
    save_file({"input_ids": ids, "attention_mask": mask}, folder / "inputs.safetensors")
    save_file({"result0": logits.numpy()}, folder / "expected.safetensors")
    with (folder / "texts.jsonl").open("w") as out:
        for row, kept, scores in zip(
            ids, mask, torch.stack(alone).softmax(1).tolist(), strict=True
        ):
            text = "".join(WORDS[i] for i in row[kept > 0])
            print(json.dumps({"text": text, "scores": scores}), file=out)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for name in FAMILIES.split():
        record(name, Path(sys.argv[1]) / name)
