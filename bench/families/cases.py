"""Small seeded checkpoints of each family, with each switch of its config varied."""

import copy
import string
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models

Settings = dict[str, Any]
WORDS = string.ascii_letters[:40]  # Each letter is a token.
COMMON: Settings = {
    "vocab_size": len(WORDS),
    "hidden_size": 24,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "intermediate_size": 18,
    "max_position_embeddings": 160,
    "pad_token_id": 0,
    "bos_token_id": None,
    "eos_token_id": None,
    "num_labels": 2,
}
TRAINED = {"original_max_position_embeddings": 16}
ROPES: list[Settings] = [
    {"rope_type": "default", "rope_theta": 50.0},
    {"rope_type": "linear", "factor": 3.0},
    {"rope_type": "dynamic", "factor": 2.0},
    {"rope_type": "yarn", "factor": 10.0, **TRAINED},
    {"rope_type": "yarn", "factor": 10.0, "mscale": 0.7, "mscale_all_dim": 1.1, **TRAINED},
    {"rope_type": "longrope", "short_factor": [1.0, 1.5], "long_factor": [2.0, 5.0], **TRAINED},
    {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 0.01,
        "high_freq_factor": 4.0,
        **TRAINED,
    },
]
FLAT_ROPES = [{"rope_parameters": rope} for rope in ROPES]
NESTED_ROPES = [
    {"rope_parameters": {"full_attention": rope, "sliding_attention": ROPES[0]}} for rope in ROPES
]
LAYER_TYPES = {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}
GROUPED = {"num_key_value_heads": 3}
SLIDING = {"use_sliding_window": True, "sliding_window": 5}

# For each family, the settings of all its cases, and then what each further case changes.
FAMILIES: dict[str, tuple[Settings, list[Settings]]] = {
    "bert": ({}, [{"tie_word_embeddings": False}]),
    "distilbert": ({"hidden_dim": 18}, []),
    "roberta": ({"pad_token_id": 1}, []),
    "mpnet": ({"pad_token_id": 1}, []),
    "electra": ({"embedding_size": 8}, [{"embedding_size": 24, "hidden_act": "relu"}]),
    "albert": ({"embedding_size": 8}, [{"num_hidden_groups": 2, "inner_group_num": 2}]),
    "mobilebert": (
        {"embedding_size": 8, "intra_bottleneck_size": 12, "num_feedforward_networks": 2},
        [
            {"use_bottleneck": False, "num_feedforward_networks": 1},
            {"use_bottleneck_attention": True, "trigram_input": False},
            {"key_query_shared_bottleneck": False, "intra_bottleneck_size": 24},
            {"normalization_type": "layer_norm", "layer_norm_eps": 0.01},
            {"classifier_activation": False, "hidden_act": "gelu"},
        ],
    ),
    "deberta-v2": (
        {**RELATIVE, "position_buckets": 16, "share_att_key": True, "norm_rel_ebd": "layer_norm"},
        [
            {"position_biased_input": False, "type_vocab_size": 2, "legacy": False},
            {"conv_kernel_size": 3, "conv_act": "gelu", "embedding_size": 8},
            {"conv_kernel_size": 5, "conv_groups": 2, "num_hidden_layers": 1},
            {"position_buckets": -1, "max_relative_positions": 9, "norm_rel_ebd": "none"},
            {"pos_att_type": "c2p", "share_att_key": False, "pooler_hidden_act": "tanh"},
            {"pos_att_type": ["p2c"], "share_att_key": False},
            {"relative_attention": False},
        ],
    ),
    "modernbert": (
        {"local_attention": 8, "global_attn_every_n_layers": 2},
        [
            {"attention_bias": True, "mlp_bias": True, "norm_bias": True, "classifier_bias": True},
            {"classifier_pooling": "mean", "decoder_bias": False, "norm_eps": 0.01},
            {"hidden_activation": "silu", "classifier_activation": "relu", **LAYER_TYPES},
            *NESTED_ROPES,
        ],
    ),
    "nomic_bert": ({}, [{"head_dim": 8, "hidden_act": "gelu"}, *FLAT_ROPES[:3]]),
    "gte": ({}, [{"type_vocab_size": 0}, {"type_vocab_size": 2}, *FLAT_ROPES[:2]]),
    "llama": (
        GROUPED,
        [
            {"attention_bias": True, "mlp_bias": True, "head_dim": 8, "tie_word_embeddings": True},
            {"num_key_value_heads": 6, "rms_norm_eps": 0.01, "is_causal": False},
            {"num_key_value_heads": 1, "token_classification_bias": False},
            *FLAT_ROPES,
        ],
    ),
    "mistral": ({**GROUPED, "sliding_window": 5}, [{"sliding_window": None}, {"is_causal": False}]),
    "qwen2": (GROUPED, [{**SLIDING, "max_window_layers": 1}, {**SLIDING, **LAYER_TYPES}]),
    "qwen3": ({**GROUPED, "head_dim": 8}, [{"attention_bias": True, **SLIDING, **LAYER_TYPES}]),
    "gemma3_text": (
        {**GROUPED, "head_dim": 4, "sliding_window": 6, "sliding_window_pattern": 2},
        [
            {"use_bidirectional_attention": True, "query_pre_attn_scalar": 7},
            {"attention_bias": True, "final_logit_softcapping": 2.0, **LAYER_TYPES},
            *NESTED_ROPES[:4],
        ],
    ),
}
HEADS = [
    "",
    "ForMaskedLM",
    "ForCausalLM",
    "ForPreTraining",
    "ForSequenceClassification",
    "ForTokenClassification",
    "ForQuestionAnswering",
]


def make_model(family: str, changes: Settings, head: str) -> Any:
    """Gives None if Transformers has no such head. Every weight is random, those of norms too."""
    settings = {**COMMON, **FAMILIES[family][0], **changes}
    if family == "distilbert":
        del settings["intermediate_size"]
    config = transformers.AutoConfig.for_model(family, **copy.deepcopy(settings))
    maker = getattr(transformers, "AutoModel" + head)
    is_decoder = hasattr(config, "num_key_value_heads")
    if type(config) not in maker._model_mapping or (head == "ForCausalLM" and not is_decoder):
        return None
    torch.manual_seed(1)
    model = maker.from_config(config).eval()
    for name, weight in model.named_parameters():
        is_scale = weight.dim() == 1 and name.endswith("weight") and family != "gemma3_text"
        weight.data = (is_scale + 0.2 * torch.randn_like(weight)).half().float()
    return model


def save(model: Any, folder: Path) -> None:
    """The tokenizer takes each of WORDS to its index, and adds no tokens."""
    model.save_pretrained(folder)
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}\n')
