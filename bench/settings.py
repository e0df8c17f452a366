"""Changes one setting of a checkpoint at a time, and holds kerf to sentence-transformers.

usage: settings.py compare KERF NAME...   real models of the hub
       settings.py record                 rewrites tests/formats/data/settings/, which CI replays

A case is a set of edits: each file's object is merged in, a list replaces the file, and null
deletes it. kerf must give the peer's answer or, where the case names a refusal, say that word.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import peft
import sentence_transformers as st
import torch
import transformers

DATA = Path(__file__).parent.parent / "tests/formats/data"
TEXTS = [
    "She is Living in Berlin [SEP] and </s> the dogs aren't in the Café.",
    "the quick brown fox jumps over the lazy dog, " * 100 + "and then she lives in Paris.",
]
QUERY = "Where is The dog [SEP] living?"
TOKENIZER, SENTENCE = "tokenizer_config.json", "sentence_bert_config.json"
MODEL, ADAPTER = "config_sentence_transformers.json", "adapter_config.json"
Edits = dict[str, Any]
Case = tuple[str, Edits, str | None]  # Its name, its edits, and the word of its refusal.


def modules(*names: str) -> list[dict[str, Any]]:
    """Each name is a module's folder, such as 1_Pooling."""
    kinds = {"": "Transformer"} | {name: name.split("_")[1] for name in names}
    return [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for i, (path, kind) in enumerate(kinds.items())
    ]


def output(name: Any, feature: str) -> Edits:
    text = {"method": "forward", "method_output_name": name}
    return {SENTENCE: {"modality_config": {"text": text}, "module_output_name": feature}}


def processing(**settings: Any) -> Edits:
    return {SENTENCE: {"processing_kwargs": {"text": settings}}}


def tokenizer_cases(folder: Path) -> Iterator[Case]:
    token = {"content": "in", "special": False, "normalized": True}
    for key, value in {
        "truncation_side": "left",
        "model_max_length": 12,
        "add_prefix_space": True,
        "do_lower_case": False,
        "strip_accents": False,
        "split_special_tokens": True,
        "model_input_names": ["input_ids", "attention_mask"],
        "added_tokens_decoder": {"9000": token},
        "additional_special_tokens": ["in"],
        "extra_special_tokens": ["the"],
        "image_token": "in",
        "never_split": ["Living"],
        "unused": float("nan"),
    }.items():
        yield key, {TOKENIZER: {key: value}}, None
        yield f"tokenizer_args {key}", {SENTENCE: {"tokenizer_args": {key: value}}}, None
    # The older files count only without added_tokens_decoder. The peer needs one of the two.
    bare = {TOKENIZER: None} if (folder / "tokenizer.json").exists() else {}
    yield "added_tokens.json", {**bare, "added_tokens.json": {"in": 9000}}, None
    special_map = {"special_tokens_map.json": {"additional_special_tokens": ["in"]}}
    yield "special_tokens_map.json", {**bare, **special_map}, None
    yield "padding_side", {TOKENIZER: {"padding_side": "left"}}, "padding_side"
    yield "no mask", {TOKENIZER: {"model_input_names": ["input_ids"]}}, "model_input_names"
    yield "other class", {TOKENIZER: {"tokenizer_class": "T5Tokenizer"}}, "T5Tokenizer"
    if not (folder / "tokenizer.json").exists():
        return
    cut = {"direction": "Left", "max_length": 9, "strategy": "LongestFirst", "stride": 0}
    yield "truncation of tokenizer.json", {"tokenizer.json": {"truncation": cut}}, None
    yield "class by default", {TOKENIZER: None, "tokenizer.json": {"normalizer": None}}, None
    for name in ("PreTrainedTokenizerFast", "OurOwnTokenizer"):
        yield name, {TOKENIZER: {"tokenizer_class": name, "pad_token": "a"}}, None


def shared_cases(folder: Path) -> Iterator[Case]:
    yield "as it is", {}, None
    yield from tokenizer_cases(folder)
    yield "max_seq_length", {SENTENCE: {"max_seq_length": 11}}, None
    lower = {SENTENCE: {"do_lower_case": True}, TOKENIZER: {"do_lower_case": False}}
    yield "do_lower_case of the module", lower, None
    yield "max_length", processing(max_length=10), None
    yield "add_special_tokens", processing(add_special_tokens=False), None
    yield "return_token_type_ids", processing(return_token_type_ids=False), None
    yield "split_special_tokens of a call", processing(split_special_tokens=True), None
    yield "common", {SENTENCE: {"processing_kwargs": {"common": {"max_length": 13}}}}, None
    yield "only_second", processing(truncation="only_second"), "only_second"
    yield "is_split_into_words", processing(is_split_into_words=True), "is_split_into_words"
    yield "config_args", {SENTENCE: {"config_args": {"hidden_act": "relu"}}}, "hidden_act"
    yield "model_args", {SENTENCE: {"model_args": {"attn_implementation": "eager"}}}, None
    yield "prompt", {MODEL: {"prompts": {"q": "the dog: "}, "default_prompt_name": "q"}}, None
    yield "Infinity", {"config.json": {"unused": float("inf"), "large": 10**30}}, None
    for name in ("use_dora", "lora_bias"):
        yield name, {ADAPTER: {name: True}}, name
    yield "LoRA beside its base", {ADAPTER: {}}, None
    yield "rsLoRA", {ADAPTER: {"use_rslora": True, "alpha_pattern": {"value": 3}}}, None
    own_class = type(transformers.AutoTokenizer.from_pretrained(folder)).__name__
    alone = {
        "config.json": None,
        "model.safetensors": None,
        TOKENIZER: {"tokenizer_class": own_class},
    }
    yield "LoRA alone", {ADAPTER: {"base_model_name_or_path": "base"}, **alone}, None


def embedder_cases(folder: Path) -> Iterator[Case]:
    yield from shared_cases(folder)
    yield "class name", {"config.json": {"architectures": ["PassageEncoder"]}}, None
    causal = {"config.json": {"architectures": ["BertForCausalLM"]}, "modules.json": None}
    yield "causal class name", causal, None
    yield "no modules.json", {"modules.json": None, SENTENCE: {"max_seq_length": 7}}, None
    yield "chat", {"modules.json": None, TOKENIZER: {"chat_template": "x"}}, "chat_template"
    yield "hidden_states", output(["hidden_states", -2], "token_embeddings"), None
    yield "attentions", output("attentions", "token_embeddings"), "modality_config"
    pooled = {"modules.json": modules(), **output("pooler_output", "sentence_embedding")}
    if b"pooler.dense" in (folder / "model.safetensors").read_bytes():
        yield "pooler_output", pooled, None
    for name, order in (
        ("before", ("9_Normalize", "1_Pooling")),
        ("after", ("1_Pooling", "9_Normalize")),
    ):
        edits = {"9_Normalize/config.json": {"module_input_name": "token_embeddings"}}
        yield f"tokens normalized {name} pooling", {"modules.json": modules(*order), **edits}, None
    own = modules("1_Pooling")
    own[1]["type"] = "custom.Pooling"
    yield "a module of the model's own", {"modules.json": own}, "custom.Pooling"


def reranker_cases(folder: Path) -> Iterator[Case]:
    yield from shared_cases(folder)
    for name in ("Sigmoid", "Identity", "Tanh", "ReLU", "Softplus"):
        refusal = name if name == "Softplus" else None
        yield name, {MODEL: {"activation_fn": f"torch.nn.{name}"}}, refusal


def base_edits(folder: Path, reranks: bool) -> Edits:
    """The files of sentence-transformers that the checkpoint lacks."""
    if (folder / "modules.json").exists():
        return {}
    if reranks:
        task = {"transformer_task": "sequence-classification"}
        return {"modules.json": modules(), MODEL: {"model_type": "CrossEncoder"}, SENTENCE: task}
    width = json.loads((folder / "config.json").read_text())["hidden_size"]
    pooling = {"embedding_dimension": width, "pooling_mode": "mean"}
    return {"modules.json": modules("1_Pooling"), "1_Pooling/config.json": pooling}


def write_adapter(base: Path, reranks: bool, folder: Path) -> None:
    torch.manual_seed(0)
    auto = transformers.AutoModelForSequenceClassification if reranks else transformers.AutoModel
    config = peft.LoraConfig(
        r=2, target_modules=["query", "value", "word_embeddings"], init_lora_weights=False
    )
    model = peft.get_peft_model(auto.from_pretrained(base), config)
    for name, weight in model.named_parameters():
        if ".lora_" in name:
            torch.nn.init.normal_(weight, std=0.05)
    model.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink()
    kept = {"peft_type": "LORA", "r": 2, "lora_alpha": 8, "base_model_name_or_path": "base"}
    targets = {"target_modules": sorted(config.target_modules)}
    (folder / ADAPTER).write_text(json.dumps(kept | targets) + "\n")


def lay_out(base: Path, adapter: Path, all_edits: list[Edits], work: Path) -> None:
    shutil.rmtree(work / "model", ignore_errors=True)
    shutil.copytree(base, work / "model", copy_function=lambda a, b: Path(b).symlink_to(a))
    if ADAPTER in all_edits[-1]:
        shutil.copytree(adapter, work / "model", dirs_exist_ok=True)
    for name, edit in (item for edits in all_edits for item in edits.items()):
        path = work / "model" / name
        old = json.loads(path.read_text()) if path.exists() and isinstance(edit, dict) else {}
        path.unlink(missing_ok=True)
        path.parent.mkdir(exist_ok=True)
        if edit is not None:
            path.write_text(json.dumps(old | edit if isinstance(edit, dict) else edit))


def peer_answer(reranks: bool) -> list[float]:
    if reranks:
        answer = st.CrossEncoder("model", device="cpu").predict([(QUERY, t) for t in TEXTS])
    else:
        answer = st.SentenceTransformer("model", device="cpu").encode(TEXTS, batch_size=1)
    return [float(f"{x:.6g}") for x in np.ravel(answer)]


def run_cases(base: Path, adapter: Path) -> Iterator[dict[str, Any]]:
    """Lays each case out as `model` in the current folder, and gives the peer's answer to it."""
    reranks = "ForSequenceClassification" in (base / "config.json").read_text()
    write_adapter(base, reranks, adapter)
    Path("base").unlink(missing_ok=True)
    Path("base").symlink_to(base)
    start = base_edits(base, reranks)
    # Without this, the peer would take RoBERTa's two unused positions for room.
    if json.loads((base / "config.json").read_text())["max_position_embeddings"] < 512:
        start[SENTENCE] = start.get(SENTENCE, {}) | {"max_seq_length": 40}
    for name, edits, refusal in (reranker_cases if reranks else embedder_cases)(base):
        lay_out(base, adapter, [start, edits], Path())
        case = {"name": name, "reranks": reranks, "edits": [start, edits]}
        yield case | ({"refusal": refusal} if refusal else {"want": peer_answer(reranks)})


def holds(kerf: Path, case: dict[str, Any]) -> bool:
    if case["reranks"]:
        words = ["run", "model", "--json", f"--text={QUERY}", *(f"--text-pair={t}" for t in TEXTS)]
    else:
        words = ["embed", "model", *(f"--text={text}" for text in TEXTS)]
    done = subprocess.run([kerf, *words], capture_output=True, text=True, check=False)
    if "refusal" in case or done.returncode:
        good = done.returncode == 2 and case.get("refusal", "\0") in done.stderr
        outcome = done.stderr.strip()[-150:]
    else:
        if case["reranks"]:
            got = [row["labels"][0]["score"] for row in json.loads(done.stdout)["results"]]
        else:
            got = [x for line in done.stdout.splitlines() for x in json.loads(line)["embedding"]]
        error = np.abs(np.subtract(got, case["want"])).max() / max(np.abs(case["want"]).max(), 1e-9)
        good, outcome = bool(error <= 1e-4), f"off by {error:.1e}"
    print(f"{'ok    ' if good else 'FAILED'} {case['name']}: {outcome}", flush=True)
    return good


def compare(kerf: Path, names: list[str]) -> bool:
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "vocab.txt", "model.safetensors"]
    verdicts = []
    for name in names:
        base = Path(snapshot_download(name, allow_patterns=wanted))
        verdicts += [holds(kerf, case) for case in run_cases(base, Path("adapter").absolute())]
    print(f"{sum(verdicts)} of {len(verdicts)} cases hold")
    return all(verdicts)


def record() -> None:
    for name in ("bert-entities", "roberta-reranker", "xlm-roberta-sentences"):
        cases = run_cases(DATA / "text" / name, DATA / "settings" / name)
        lines = [json.dumps(case, separators=(",", ":")) + "\n" for case in cases]
        (DATA / "settings" / f"{name}.jsonl").write_text("".join(lines))
    (DATA / "settings/texts.txt").write_text("".join(f"{text}\n" for text in (QUERY, *TEXTS)))


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    DATA, program = DATA.absolute(), Path(*sys.argv[2:3]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        match sys.argv[1:]:
            case ["compare", _, *models]:
                sys.exit(not compare(program, models))
            case ["record"]:
                record()
            case _:
                sys.exit(__doc__)
