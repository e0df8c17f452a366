"""Times attention as JAX spells it: a causal mask against none, and a window at growing lengths.

usage: attention.py KERF
"""

import json
import subprocess
import sys
import tempfile
from typing import Any

import jax

HEADS, DEPTH, WINDOW = 8, 64, 128


def milliseconds(kerf: str, length: int, **mask: Any) -> float:
    x = jax.ShapeDtypeStruct((1, length, HEADS, DEPTH), "f4")
    function = jax.jit(lambda q, k, v: jax.nn.dot_product_attention(q, k, v, **mask))
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as model:
        model.write(function.lower(x, x, x).as_text())
        model.flush()
        command = [kerf, "bench", model.name, "--threads", "1", "--runs", "5", "--json"]
        report = subprocess.run(command, capture_output=True, check=True).stdout
    return float(json.loads(report)["min_ms"])


def main(kerf: str) -> bool:
    whole, causal = milliseconds(kerf, 2048), milliseconds(kerf, 2048, is_causal=True)
    print(f"2,048 tokens: {whole:.1f} ms, and {causal:.1f} ms if causal ({causal / whole:.0%})")
    per_token = []
    for length in 1024, 2048, 4096, 8192:
        ms = milliseconds(kerf, length, local_window_size=WINDOW // 2)
        per_token.append(ms / length)
        print(f"{length:,} tokens in a window of {WINDOW}: {ms:.1f} ms")
    return causal <= 0.6 * whole and per_token[-1] <= 1.25 * per_token[0]


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
