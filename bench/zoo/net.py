"""What a workload is written with: seeded weights and inputs, and the usual layers."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax, nn

Array = Any


class Net:
    """Hands out weights and inputs in order: seeded new ones, or else the given ones."""

    def __init__(self, variant: str, given: tuple[list[Array], ...] = ()) -> None:
        self.variant, self.rng = variant, np.random.default_rng(0)
        self.made: tuple[list[Array], list[Array]] = ([], [])
        self.given = [iter(group) for group in given]

    def size(self, a: Any, b: Any) -> Any:
        return a if self.variant == "a" else b

    def take(self, group: int, make: Callable[[], Array]) -> Array:
        if self.given:
            return next(self.given[group])
        self.made[group].append(make())
        return jnp.zeros(self.made[group][-1].shape, self.made[group][-1].dtype)

    def normal(self, group: int, shape: tuple[int, ...], scale: float, dtype: Any) -> Array:
        return self.take(group, lambda: (self.rng.standard_normal(shape) * scale).astype(dtype))

    def weight(self, *shape: int, scale: float = 0, dtype: Any = np.float32) -> Array:
        return self.normal(0, shape, scale or math.prod(shape[:-1]) ** -0.5, dtype)

    def floats(self, *shape: int, dtype: Any = np.float32) -> Array:
        return self.normal(1, shape, 1, dtype)

    def ints(self, low: int, high: int, *shape: int, dtype: Any = np.int32) -> Array:
        return self.take(1, lambda: self.rng.integers(low, high, shape, dtype))

    def bias(self, x: Array) -> Array:
        return self.weight(x.shape[-1], scale=0.1, dtype=x.dtype)

    def gain(self, x: Array) -> Array:
        return self.take(0, lambda: self.rng.uniform(0.8, 1.2, x.shape[-1]).astype(x.dtype))

    def dense(self, x: Array, width: int, bias: bool = True) -> Array:
        y = x @ self.weight(x.shape[-1], width, dtype=x.dtype)
        return y + self.bias(y) if bias else y

    def conv(self, x: Array, width: int, size: int, stride: int = 1, groups: int = 1) -> Array:
        rank, axes = x.ndim - 2, "DHW"[5 - x.ndim :]
        w = self.weight(*(size,) * rank, x.shape[-1] // groups, width)
        layout = (f"N{axes}C", f"{axes}IO", f"N{axes}C")
        y = lax.conv_general_dilated(x, w, (stride,) * rank, "SAME", None, None, layout, groups)
        return y + self.bias(y)

    def norm(self, x: Array) -> Array:
        return nn.standardize(x.astype("f4")).astype(x.dtype) * self.gain(x) + self.bias(x)

    def rms(self, x: Array) -> Array:
        return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * self.gain(x)

    def group_norm(self, x: Array, groups: int) -> Array:
        y = nn.standardize(x.reshape(x.shape[0], -1, groups, x.shape[-1] // groups), (1, 3))
        return y.reshape(x.shape) * self.gain(x) + self.bias(x)

    def heads(self, x: Array, count: int, depth: int = 64, bias: bool = True) -> Array:
        return self.dense(x, count * depth, bias).reshape(*x.shape[:-1], count, depth)

    def mlp(self, x: Array, widths: list[int], act: Callable[[Array], Array]) -> Array:
        for width in widths[:-1]:
            x = act(self.dense(x, width))
        return self.dense(x, widths[-1])

    def block(self, x: Array, depth: int = 64, bias: Array = 0) -> Array:
        """A pre-norm encoder layer."""
        y, width = self.norm(x), x.shape[-1]
        q, k, v = (self.heads(y, width // depth, depth) for _ in range(3))
        x += self.dense(attend(q, k, v, bias).reshape(x.shape), width)
        return x + self.mlp(self.norm(x), [4 * width, width], nn.gelu)

    def swiglu(self, x: Array, inner: int) -> Array:
        y = nn.silu(self.dense(x, inner, False)) * self.dense(x, inner, False)
        return self.dense(y, x.shape[-1], False)


def attend(q: Array, k: Array, v: Array, bias: Array) -> Array:
    scores = jnp.einsum("...qhd,...khd->...hqk", q, k) * q.shape[-1] ** -0.5 + bias
    return jnp.einsum("...hqk,...khd->...qhd", nn.softmax(scores), v)


def rope(x: Array, positions: Array) -> Array:
    angles = positions[:, None, None] * 1e4 ** -jnp.linspace(0, 1, x.shape[-1] // 2, False)
    cos, sin, (a, b) = jnp.cos(angles), jnp.sin(angles), jnp.split(x, 2, -1)
    return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], -1)
