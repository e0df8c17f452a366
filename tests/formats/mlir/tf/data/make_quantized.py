"""Writes int8 CNNs as TensorFlow Lite's converter makes them, with its interpreter's answers.

Each model gets two folders. `whole` is the model. In `ops` every op is a result of its own, and
reads the interpreter's values of its operands, so that no op inherits another's error.
"""

import re
import sys
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from make_large import image_model
from make_small import numbered, save
from op_cases import real
from tensorflow.compiler.mlir.lite.python import _pywrap_converter_api as converter_api

layers = keras.layers
BATCH = 2
CONSTANTS = ("pseudo_const", "pseudo_qconst", "no_value", "arith.constant")


def assorted_layers() -> Any:
    """What the MobileNets lack."""
    image = keras.Input((96, 96, 3))
    x = layers.Conv2D(8, 5, strides=(2, 3), activation="tanh")(layers.Rescaling(1 / 64)(image))
    x = layers.PReLU("glorot_uniform", shared_axes=[1, 2])(layers.MaxPool2D(3, 2, "same")(x))
    wide = layers.Conv2D(6, 3, dilation_rate=2, padding="same", activation="gelu")(x)
    deep = layers.DepthwiseConv2D((3, 2), padding="same", depth_multiplier=2)(x)
    x = layers.AvgPool2D(3, 2, "same")(layers.Concatenate()([wide, layers.LeakyReLU()(deep)]))
    x = layers.Conv2DTranspose(4, 3, 2, "same", bias_initializer="glorot_uniform")(x)
    x = layers.Subtract()([x, layers.Activation("sigmoid")(x)])
    x = layers.UpSampling2D(interpolation="bilinear")(layers.Cropping2D(((1, 2), (0, 3)))(x))
    x = layers.Permute((2, 1, 3))(x)
    x = layers.Dense(5, "relu", bias_initializer="glorot_uniform")(x)
    return keras.Model(image, layers.Dense(10, "softmax")(layers.Flatten()(x)))


def images() -> Any:
    return 64 * real(BATCH, 96, 96, 3)


def quantize(model: Any) -> bytes:
    image = keras.Input(batch_shape=images().shape)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, model(image)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([images()] for _ in range(4))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def interpret(flatbuffer: bytes, x: Any) -> list[Any]:
    """Returns the result of each op, by the reference kernels."""
    interpreter = tf.lite.Interpreter(
        model_content=flatbuffer,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return [interpreter.get_tensor(op["outputs"][0]) for op in interpreter._get_ops_details()]


def each_op_alone(text: str) -> str:
    """Makes the result of each op an argument, and returns what the ops give instead."""
    image = re.search(r"%arg0: tensor<[^>]*>", text)
    assert image
    body, arguments, types = [], [image[0]], list[str]()
    for name, op in re.findall(r"^ +(%\w+) = (.*)$", text, re.MULTILINE):
        if not any(constant in op[:30] for constant in CONSTANTS):
            types.append(op[op.rindex("tensor<") :])
            arguments.append(f"{name}: {types[-1]}")
            name = f"%result{len(types)}"
        body.append(f"  {name} = {op}")
    results = ", ".join(f"%result{n + 1}" for n in range(len(types)))
    head = f"func.func @main({', '.join(arguments)}) -> ({', '.join(types)}) {{"
    return "\n".join([head, *body, f"  return {results} : {', '.join(types)}", "}\n"])


def write(folder: Path, text: str, inputs: list[Any], expected: list[Any]) -> None:
    folder.mkdir(parents=True)
    (folder / "model.mlir").write_text(text)
    save(f"{folder}/inputs.safetensors", numbered("arg", inputs))
    save(f"{folder}/expected.safetensors", numbered("result", expected))


def write_model(folder: Path, model: Any) -> None:
    flatbuffer, x = quantize(model), images()
    text, values = converter_api.FlatBufferToMlir(flatbuffer, False), interpret(flatbuffer, x)
    write(folder / "whole", text, [x], values[-1:])
    write(folder / "ops", each_op_alone(text), [x, *values], values)
    (folder / "model.tflite").write_bytes(flatbuffer)


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    out = Path(sys.argv[1])
    write_model(out / "assorted", assorted_layers())
    for application in ("MobileNet", "MobileNetV2", "MobileNetV3Small"):
        write_model(out / application, image_model(application))
