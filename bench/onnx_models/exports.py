"""Exports well-known models from PyTorch, with their real weights, and makes inputs for them."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file


def ids(count: int) -> Any:
    return torch.randint(1000, 20000, (1, count))


# For each: its name on the hub, and its inputs at a size. The first size is the one that is timed.
MODELS: dict[str, tuple[str, tuple[int, int], Callable[[int], dict[str, Any]]]] = {
    "vit": (
        "google/vit-base-patch16-224",
        (1, 2),
        lambda n: {"pixel_values": torch.randn(n, 3, 224, 224)},
    ),
    "resnet": (
        "microsoft/resnet-50",
        (1, 2),
        lambda n: {"pixel_values": torch.randn(n, 3, 224, 224)},
    ),
    "detr": (
        "facebook/detr-resnet-50",
        (1, 2),
        lambda n: {"pixel_values": torch.randn(n, 3, 320, 416)},
    ),
    "whisper": (
        "openai/whisper-tiny",
        (1, 2),
        lambda n: {"input_features": torch.randn(n, 80, 3000)},
    ),
    "wav2vec2": (
        "facebook/wav2vec2-base-960h",
        (48000, 20000),
        lambda n: {"input_values": torch.randn(1, n)},
    ),
    "t5": (
        "google-t5/t5-small",
        (128, 37),
        lambda n: {"input_ids": ids(n), "decoder_input_ids": ids(n)},
    ),
    "gpt2": ("distilbert/distilgpt2", (128, 37), lambda n: {"input_ids": ids(n)}),
}

PUBLISHED = {"minilm": "onnx/model.onnx", "minilm-quantized": "onnx/model_quantized.onnx"}


class FirstResult(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.keys = list(MODELS[name][2](1))
        # PyTorch cannot export the fused attention of T5.
        model = transformers.AutoModel.from_pretrained(
            MODELS[name][0],
            dtype=torch.float32,
            attn_implementation="eager" if name == "t5" else None,
        )
        model.config.use_cache = False
        self.model = model.encoder if name == "whisper" else model
        self.eval()

    def forward(self, *inputs: Any) -> Any:
        return self.model(**dict(zip(self.keys, inputs, strict=True)))[0]


def export(name: str, path: Path) -> None:
    if name in PUBLISHED:
        shutil.copy(
            hf_hub_download("Xenova/all-MiniLM-L6-v2", PUBLISHED[name]), path / "model.onnx"
        )
        tokens = ids(128)
        inputs = {
            "input_ids": tokens,
            "attention_mask": tokens * 0 + 1,
            "token_type_ids": tokens * 0,
        }
    else:
        inputs = MODELS[name][2](MODELS[name][1][0])
        torch.onnx.export(
            FirstResult(name),
            tuple(inputs.values()),
            path / "model.onnx",
            input_names=list(inputs),
            verbose=False,
        )
    save_file(inputs, path / "inputs.safetensors")


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
