"""Writes the models of this folder, and what TensorFlow computes with them. Run it here.

Each NAME.mlir has a NAME.safetensors of FUNCTION.argN and FUNCTION.resultN. It needs tensorflow and
keras; the files were made with 2.22 and 3.16.
"""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from op_cases import CASES, real, whole

mlir = tf.mlir.experimental
layers = keras.layers
PLAIN = "func.func(tf-executor-to-functional-conversion)"
DTYPES = {
    "int8": "I8",
    "float32": "F32",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "bool": "BOOL",
}


def save(path: str, tensors: dict[str, Any]) -> None:
    header, data = {}, b""
    for name, tensor in tensors.items():
        array = np.asarray(tensor)
        offsets = [len(data), len(data) + array.nbytes]
        dtype = DTYPES[array.dtype.name]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header, separators=(",", ":")).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def numbered(prefix: str, values: Any) -> dict[str, Any]:
    return {f"{prefix}{n}": value for n, value in enumerate(tf.nest.flatten(values))}


def record(name: str, inputs: Any, results: Any) -> dict[str, Any]:
    return numbered(f"{name}.arg", inputs) | numbered(f"{name}.result", results)


def convert(function: Any, name: str, pipeline: str) -> str:
    """Gives the entry function `name`, and leaves out the empty `device`s to save space."""
    text = mlir.convert_function(function, pass_pipeline=pipeline).replace(' {device = ""}', "")
    return re.sub(r"func\.func @\S+?\(", f"func.func @{name}(", text, count=1)


def write(name: str, parts: list[str], tensors: dict[str, Any]) -> None:
    Path(f"{name}.mlir").write_text("// -----\n".join(parts))
    save(f"{name}.safetensors", tensors)


def make_ops() -> None:
    parts: list[str] = []
    tensors: dict[str, Any] = {}
    for name, (function, inputs) in CASES.items():
        specs = [tf.TensorSpec(None if name == "shapes" else x.shape, x.dtype) for x in inputs]
        traced = tf.function(function).get_concrete_function(*specs)
        try:
            results = traced(*map(tf.constant, inputs))
        except tf.errors.OpError:  # The CPU's own kernels lack some layouts.
            results = tf.function(function, jit_compile=True)(*inputs)
        parts.append(convert(traced, name, PLAIN))
        tensors |= record(name, inputs, results)
        if name == "control":
            regions = "tf-standard-pipeline,tf-functional-control-flow-to-regions,inline"
            parts.append(convert(traced, "control_regions", regions))
            tensors |= record("control_regions", inputs, results)
    write("ops", parts, tensors)


def randomized(inputs: Any, outputs: Any) -> Any:
    model = keras.Model(inputs, outputs)
    for v in model.variables:
        if v.dtype == "float32":
            v.assign(real(*v.shape) ** 2 + 0.5 if "variance" in v.name else real(*v.shape) / 2)
    return model


def cnn() -> Any:
    image = keras.Input((12, 12, 3), name="image")
    x = layers.Conv2D(4, 3, padding="same")(layers.Rescaling(0.5)(image))
    x = layers.MaxPool2D()(layers.ReLU(6.0)(layers.BatchNormalization()(x)))
    x = x + layers.SeparableConv2D(4, 3, padding="same", dilation_rate=2, activation="swish")(x)
    x = layers.Conv2DTranspose(2, 2, strides=2)(layers.ZeroPadding2D(1)(x))
    x = layers.Dropout(0.5)(layers.Flatten()(layers.AveragePooling2D(4)(x)))
    return randomized(image, layers.Dense(5, activation="softmax")(x))


def transformer() -> Any:
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(20, 8)(ids)
    for causal in (False, True):
        x += layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=causal)
        x = layers.LayerNormalization()(x)
        x = layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(12, "gelu")(x)))
    return randomized(ids, layers.Dense(3, "tanh")(x[:, -1]))


def traced_with_weights(model: Any, x: Any) -> tuple[Any, list[Any]]:
    """The weights are resource arguments, whose types say nothing of them."""
    spec = tf.TensorSpec(model.input_shape, x.dtype)
    traced = tf.function(lambda x: model(x)).get_concrete_function(spec)
    variables = {id(v.handle): v for v in traced.variables}
    return traced, [variables.get(id(each), each).numpy() for each in traced.captured_inputs]


def make_traced(name: str, model: Any, x: Any, pipeline: str) -> None:
    traced, weights = traced_with_weights(model, x)
    answers = record("main", [x, *weights], model(x).numpy())
    write(name, [convert(traced, "main", pipeline)], answers)


def make_saved_models(model: Any, x: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, verbose=False)
        texts = {
            "saved_model": mlir.convert_saved_model(folder, "serve"),
            "initialized": mlir.convert_saved_model_v1(folder, "serve", "serve", False, True),
        }
    for name, text in texts.items():
        write(name, [text], record("serve", x, model(x).numpy()))


def make_replicated() -> None:
    """TensorFlow traces this without TPUs but cannot run it, so the sum is written out."""

    def step(x: Any) -> Any:
        return x * tf.compat.v1.tpu.cross_replica_sum(tf.tanh(x))

    def both(a: Any, b: Any) -> Any:
        return tf.compat.v1.tpu.replicate(step, [[a], [b]])

    inputs = [real(3), real(3)]
    traced = tf.function(both).get_concrete_function(*map(tf.constant, inputs))
    results = [x * tf.add_n([tf.tanh(each) for each in inputs]) for x in inputs]
    write("replicated", [convert(traced, "main", "")], record("main", inputs, results))


def make_convolution_step() -> None:
    """The unsharded answer for examples/tensorflow/convolution_step.mlir."""
    x, w = tf.constant(real(4, 6, 6, 2)), tf.constant(real(3, 3, 2, 4))
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        loss = tf.nn.l2_loss(tf.nn.conv2d(x, w, 2, "SAME"))
    dx, dw = tape.gradient(loss, [x, w])
    next_w = w - 0.01 * dw
    stem = "../../../../../examples/tensorflow/convolution_step"
    save(f"{stem}_inputs.safetensors", {"x": x, "w0": w, "w1": w})
    answer = {"result0": loss, "result1": dx, "w0": next_w, "w1": next_w}
    save(f"{stem}_expected.safetensors", answer)


if __name__ == "__main__":
    make_ops()
    network, images = cnn(), real(2, 12, 12, 3)
    make_traced("cnn", network, images, "")
    make_saved_models(network, images)
    make_traced("transformer", transformer(), whole(0, 20, 2, 6), "tf-standard-pipeline")
    make_replicated()
    make_convolution_step()
