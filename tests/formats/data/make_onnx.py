"""Writes the small models of onnx/, with ONNX Runtime's answers for them."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent / "onnx"
HEAD = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1, "local": 1]>\n'
RANDOM = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


# For each: its text, its inputs and its weights.
MODELS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "encoder": (
        """g (int64[b, s] input_ids, int64[b, s] attention_mask) => (float[b, s, 8] y) {
          x = Gather(table, input_ids)
          mask = Cast<to = 6>(attention_mask)
          mixed = com.microsoft.Attention<num_heads = 2>(x, qkv, qkv_bias, mask)
          normed = com.microsoft.SkipLayerNormalization(mixed, x, gain, shift)
          wide = MatMul(normed, up)
          biased = Add(wide, qkv_bias)
          gate, value = Split<axis = -1, num_outputs = 2>(biased)
          open = Gelu(gate)
          bent = Mul(open, value)
          narrow = MatMul(bent, down)
          y = LayerNormalization(narrow, gain, shift)
        }""",
        {
            "input_ids": np.array([[2, 9, 3], [2, 3, 0]]),
            "attention_mask": np.array([[1, 1, 1], [1, 1, 0]]),
        },
        {
            "table": floats(64, 8),
            "qkv": floats(8, 24),
            "qkv_bias": floats(24),
            "gain": floats(8),
            "shift": floats(8),
            "up": floats(8, 24),
            "down": floats(12, 8),
        },
    ),
    "coarse": (
        """g (int64[b, s] input_ids, int64[b, s] attention_mask) => (float[b, s, 8] y) {
          x = Gather(table, input_ids)
          q, scale, offset = DynamicQuantizeLinear(x)
          y = DequantizeLinear(q, scale, offset)
        }""",
        {"input_ids": np.array([[2, 7, 3]]), "attention_mask": np.array([[1, 1, 1]])},
        {"table": floats(8, 8) * np.arange(8, dtype=np.float32)[:, None]},
    ),
    "images": (
        """g (float[b, 2, 6, 6] x) => (float[] y) <float[4] scales = {1, 1, 1.5, 2}> {
          features = Conv<pads = [1, 0, 1, 2], group = 2>(x, w)
          pooled = AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(features)
          larger = Resize<mode = "linear">(pooled, , scales)
          y = ConvTranspose<strides = [2, 1]>(larger, w)
        }""",
        {"x": floats(2, 2, 6, 6)},
        {"w": floats(4, 1, 3, 3)},
    ),
    "loops": (
        """g (float[4, 2, 3] x, int64 trips, int64[2] shape)
          => (float[] y, float[] steps) <bool yes = {1}> {
          states = LSTM<hidden_size = 2, direction = "bidirectional">(x, w, r)
          flat = Reshape(states, shape)
          y, steps = Loop(trips, yes, flat) <body = b (int64 i, bool go, float[] a)
              => (bool on, float[] next, float[] seen) {
            on = Identity(go)
            two = Constant<value_int = 2>()
            early = Less(i, two)
            next = If(early) <then_branch = t () => (float[] p) { p = local.Twice(a) },
                              else_branch = e () => (float[] q) { q = Tanh(a) }>
            seen = ReduceSum(a)
          }>
        }
        <domain: "local", opset_import: ["": 21]> Twice (a) => (b) { b = Add(a, a) }""",
        {"x": floats(4, 2, 3), "trips": np.array(3), "shape": np.array([8, -1])},
        {"w": floats(2, 8, 3), "r": floats(2, 8, 2)},
    ),
    "quantized": (
        """g (float[b, 8] x) => (float[] y) <float step = {0.05}, int8 zero = {3}> {
          q, scale, offset = DynamicQuantizeLinear(x)
          sums = MatMulInteger(q, w, offset, zero)
          real = Cast<to = 1>(sums)
          scaled = Mul(real, scale)
          stored = QuantizeLinear(x, step, zero)
          coarse = DequantizeLinear(stored, step, zero)
          y = Add(scaled, coarse)
        }""",
        {"x": floats(4, 8)},
        {"w": RANDOM.integers(-60, 60, (8, 8), np.int8)},
    ),
    "spectrum": (
        "g (float[2, 12, 2] x) => (float[] y) { y = DFT(x) }",
        {"x": floats(2, 12, 2)},
        {},
    ),
}
UNSUPPORTED = "g (float[2, 2] x) => (float a, float[] b) { a = Det(x) b = Unique(x) }"


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, (text, inputs, weights) in MODELS.items():
        model = onnx.parser.parse_model(HEAD + text)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(w, key) for key, w in weights.items()
        )
        (folder := FOLDER / name).mkdir(parents=True)
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
        onnx.save(
            model,
            folder / "model.onnx",
            save_as_external_data=name == "encoder",
            location="weights.data",
            size_threshold=500,
        )
        save_file(inputs, folder / "inputs.safetensors")
        save_file({f"result{i}": x for i, x in enumerate(results)}, folder / "expected.safetensors")
    onnx.save(onnx.parser.parse_model(HEAD + UNSUPPORTED), FOLDER / "unsupported.onnx")


if __name__ == "__main__":
    main()
