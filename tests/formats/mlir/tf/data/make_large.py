"""Writes models of real sizes, with seeded weights and TensorFlow's answers, into a folder."""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from make_small import convert, numbered, save, traced_with_weights
from op_cases import real, whole

layers = keras.layers


def image_model(name: str) -> Any:
    """Calibrates the batch norms on one batch, so that the logits depend on the image."""
    options = {"weights": None, "input_shape": (96, 96, 3), "classifier_activation": None}
    model = getattr(keras.applications, name)(**options)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(64 * real(8, 96, 96, 3), training=True)
    return model


def encoder() -> Any:
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(1000, 256, mask_zero=True)(ids)
    for _ in range(4):
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(4, 64)(x, x)]))
        y = layers.Dense(256)(layers.Dense(1024, "gelu")(x))
        x = layers.LayerNormalization()(layers.Add()([x, y]))
    return keras.Model(ids, x)


def write(folder: Path, model: Any, x: Any) -> None:
    folder.mkdir()
    traced, weights = traced_with_weights(model, x)
    (folder / "model.mlir").write_text(convert(traced, "main", "tf-standard-pipeline"))
    save(f"{folder}/weights.safetensors", {f"arg{n}": w for n, w in enumerate(weights, 1)})
    save(f"{folder}/inputs.safetensors", {"arg0": x})
    save(f"{folder}/expected.safetensors", numbered("result", traced(tf.constant(x))))


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    out = Path(sys.argv[1])
    for name in ("ResNet50", "MobileNetV3Small", "EfficientNetB0"):
        write(out / name, image_model(name), 64 * real(2, 96, 96, 3))
    tokens = whole(1, 1000, 2, 48) * (np.arange(48) < [[48], [30]])
    write(out / "encoder", encoder(), tokens)
