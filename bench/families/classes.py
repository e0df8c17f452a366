"""Holds the tokenizer classes of the newer families to Transformers, on vocabularies made here."""

import json
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import transformers
from cases import make_model
from measure import server, verdict
from real import TEXTS
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

SPECIALS = "<unk> <s> </s> <pad> <bos> <eos> <mask> [CLS] [SEP] [PAD] [UNK] [MASK] <|endoftext|>"
MORE = [
    "",
    " ",
    "  lead and trail  ",
    "A\u0301 ﬁ ① ``quoted'' <s>x</s> [SEP]",
    "I'LL\r\n\r\nGO 1234567",
]


def make_tokenizer(name: str) -> Any:
    is_unigram, is_bytes = name in ("Albert", "DebertaV2"), name in ("GPT2", "Qwen2")
    tokenizer = Tokenizer(models.Unigram() if is_unigram else models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel() if is_bytes else pre_tokenizers.Metaspace()
    trainer = (trainers.UnigramTrainer if is_unigram else trainers.BpeTrainer)(
        vocab_size=900,
        special_tokens=SPECIALS.split() + [f"<0x{byte:02X}>" for byte in range(256)],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if is_bytes else [],
        show_progress=False,
    )
    tokenizer.train_from_iterator(Path("LICENSE").read_text().splitlines(), trainer)
    model = json.loads(tokenizer.to_str())["model"]
    parts = {"vocab": list(map(tuple, model["vocab"])) if is_unigram else model["vocab"]}
    parts |= {} if is_unigram else {"merges": list(map(tuple, model["merges"]))}
    return getattr(transformers, f"{name}Tokenizer")(**parts)


def check(name: str, folder: Path, settings: dict[str, Any]) -> bool:
    make_model("llama", {"vocab_size": 1000}, "").save_pretrained(folder)
    make_tokenizer(name).save_pretrained(folder)
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    texts = TEXTS + MORE
    wants = transformers.AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
    body = json.dumps({"inputs": texts}).encode()
    with server(folder) as url, urllib.request.urlopen(f"{url}/tokenize", body) as answer:
        gots = [[token["id"] for token in row] for row in json.load(answer)]
    wrong = [row for row in zip(texts, gots, wants, strict=True) if row[1] != row[2]]
    return verdict(not wrong, f"{name} {settings} {str(wrong[:1])[:400] if wrong else ''}")


def main() -> bool:
    transformers.logging.set_verbosity_error()
    ends = {"add_bos_token": True, "add_eos_token": True}
    cases: dict[str, list[dict[str, Any]]] = {
        "GPT2": [{"add_prefix_space": True}, ends],
        "Qwen2": [{"add_prefix_space": True}],
        "Llama": [{"legacy": True}, {"add_prefix_space": False}, ends],
        "Gemma": [ends],
        "Albert": [{"do_lower_case": False}, {"keep_accents": True}, {"add_prefix_space": False}],
        "DebertaV2": [{"do_lower_case": True}, {"split_by_punct": True}],
    }
    held = True
    for name, changes in cases.items():
        for settings in [{}, *changes]:
            with tempfile.TemporaryDirectory() as folder:
                held &= check(name, Path(folder), settings)
    return held


if __name__ == "__main__":
    sys.exit(not main())
