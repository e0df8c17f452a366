"""Times single ops on each type, in nanoseconds for each element, to find slow paths.

A star marks an op that ran on its reference loop. With --growth, it times the ops that are not
elementwise at two large sizes, and prints how many times as long ten times the elements take.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from net import Array

TYPES = ["float32", "float64", "bfloat16", "int32", "int64", "uint8"]
WIDTH = 1000
UNARY = """abs neg sign ceil round sqrt rsqrt cbrt exp expm1 log log1p logistic sin tan asin atan
sinh tanh asinh atanh erf erfc erf_inv lgamma digamma bessel_i1e is_finite bitwise_not
population_count clz"""
BINARY = """add mul div rem pow max atan2 nextafter zeta polygamma bitwise_xor shift_left
shift_right_arithmetic lt"""


def scattered(x: Array) -> Array:
    return (jnp.arange(x.size, dtype="u4") * jnp.uint32(2654435761) >> 2).astype("i4") % x.size


def pool(x: Array, window: tuple[int, ...]) -> Array:
    return lax.reduce_window(x, jnp.zeros((), x.dtype), lax.add, window, (1,) * x.ndim, "SAME")


def convolve(x: Array, channels: int) -> Array:
    x = x.reshape(1, -1, WIDTH // channels, channels)
    taps = jnp.ones((3, 3, channels, channels), x.dtype) * x[0, 0, 0]
    return lax.conv_general_dilated(x, taps, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))


def with_reverse(op: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
    return lambda x: op(x, x[::-1])


ELEMENTWISE: dict[str, Callable[[Array], Array]] = {
    **{name: getattr(lax, name) for name in UNARY.split()},
    **{name: with_reverse(getattr(lax, name)) for name in BINARY.split()},
    "reduce_precision": lambda x: lax.reduce_precision(x, 5, 3),
    "to_f16": lambda x: x.astype("f2"),
}
OTHERS: dict[str, Callable[[Array], Array]] = {
    "transpose": lambda x: x.T.ravel(),
    "reverse": lambda x: x[:, ::-1],
    "pad": lambda x: jnp.pad(x, 1),
    "interleave": lambda x: jnp.stack([x, x], -1),
    "sum_rows": lambda x: lax.reduce(x, jnp.zeros((), x.dtype), lax.add, (1,)),
    "max_columns": lambda x: x.max(0),
    "max_fours": lambda x: x.reshape(-1, 4).max(1),
    "argmax": lambda x: x.ravel().argmax(),
    "cumsum": lambda x: lax.cumsum(x.ravel()),
    "cummax_columns": lambda x: lax.cummax(x, 0),
    "cumlogsumexp": lambda x: lax.cumlogsumexp(x, 1),
    "sort": lambda x: jnp.sort(x.ravel()),
    "sort_rows": lambda x: jnp.sort(x.reshape(-1, 50)),
    "top_k": lambda x: lax.top_k(x.ravel(), 100),
    "gather": lambda x: x.ravel()[scattered(x)],
    "scatter_max": lambda x: x.ravel().at[scattered(x)].max(x.ravel()),
    "pool_3x3": lambda x: pool(x, (3, 3)),
    "pool_101": lambda x: pool(x, (1, 101)),
    "unpool": jax.grad(
        lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (2, 2), "VALID").sum()
    ),
    "convolve_1": lambda x: convolve(x, 1),
    "convolve_8": lambda x: convolve(x, 8),
    "dot_16": lambda x: x @ x[:16].T,
    "rng": lambda x: lax.rng_bit_generator(x[0, :2].astype("u8"), x.shape, "u4")[1],
}


def measure(kerf: Path, function: Any, dtype: str, elements: int) -> tuple[float, bool] | None:
    """Returns None if JAX does not have the op for that type."""
    try:
        text = jax.jit(function).lower(jax.ShapeDtypeStruct((elements // WIDTH, WIDTH), dtype))
    except (TypeError, ValueError, OverflowError, NotImplementedError):
        return None
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        print(text.as_text(), file=file, flush=True)
        words = [str(kerf), "bench", file.name, "--threads=1", "--runs=2"]
        report = json.loads(subprocess.check_output([*words, "--profile", "--json"]))
    is_reference = any(row["is_reference"] for row in report["profile"]["kernels"])
    return 1e6 * report["min_ms"] / elements, is_reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerf", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--elements", type=int, default=64_000)
    parser.add_argument("--growth", action="store_true")
    args = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    ops = OTHERS if args.growth else ELEMENTWISE | OTHERS
    print(f"{'':24}" + "".join(f"{name:>10}" for name in (["growth"] if args.growth else TYPES)))
    for name in args.names or ops:
        if args.growth:
            small, large = (measure(args.kerf, ops[name], TYPES[0], n * 10**7) for n in (1, 10))
            cells = [small and large and (10 * large[0] / small[0], large[1])]
        else:
            cells = [measure(args.kerf, ops[name], dtype, args.elements) for dtype in TYPES]
        shown = (f"{cell[0]:9.2f}{' *'[cell[1]]}" if cell else " " * 10 for cell in cells)
        print(f"{name:24}{''.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
