"""Workloads from other fields. A name that ends in 64 has JAX's 64-bit types."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from net import Array, Net


def key_of(n: Net) -> Array:
    return jax.random.wrap_key_data(n.ints(0, 2**32, 2, dtype=np.uint32))


def nbody_f64(n: Net) -> Array:
    count = n.size(901, 1203)
    x, v = n.floats(count, 3, dtype=np.float64), n.floats(count, 3, dtype=np.float64)

    def step(_: Array, state: Array) -> Array:
        gap = state[0][None] - state[0][:, None]
        pull = (gap * lax.rsqrt((gap * gap).sum(-1, keepdims=True) + 0.01) ** 3).sum(1)
        return state[0] + 1e-3 * state[1], state[1] + 1e-3 * pull

    return lax.fori_loop(0, 2, step, (x, v))


def particles_f64(n: Net) -> Array:
    """Particle in cell: deposit the charge, integrate the field, and interpolate it back."""
    count, cells = n.size((400_009, 4096), (250_007, 10_000))
    x = jnp.abs(n.floats(count, dtype=np.float64)) * 0.2 % 1 * cells
    cell, part = jnp.floor(x).astype(int), x - jnp.floor(x)
    charge = jnp.zeros(cells).at[cell].add(1 - part).at[(cell + 1) % cells].add(part)
    field = jnp.cumsum(charge - charge.mean())
    return jnp.sin(x) + field[cell] * (1 - part) + field[(cell + 1) % cells] * part


def monte_carlo(n: Net) -> Array:
    """Prices lookback and Asian options from random paths."""
    paths, steps = n.size((4001, 252), (12_007, 64))
    price = jnp.exp(jnp.cumsum(0.01 * jax.random.normal(key_of(n), (paths, steps)), 1))
    drawdown = (1 - price / lax.cummax(price, 1)).max(1)
    return drawdown, nn.relu(price.mean(1) - 1).mean()


def kmeans(n: Net) -> Array:
    rows, width, k = n.size((30_011, 16, 32), (20_021, 24, 50))
    x = n.ints(-8, 8, rows, width).astype("f4")

    def step(_: Array, centers: Array) -> Array:
        nearest = ((centers * centers).sum(1) - 2 * x @ centers.T).argmin(1)
        sizes = jax.ops.segment_sum(jnp.ones(rows), nearest, k)
        return jnp.round(jax.ops.segment_sum(x, nearest, k) * 8 / (2 * sizes + 1)[:, None]) / 4

    return lax.fori_loop(0, 4, step, x[:k])


def image_bytes(n: Net) -> Array:
    """Equalizes a histogram, finds edges, and takes a median, all in narrow integers."""
    image = n.ints(0, 256, *n.size((601, 803), (480, 1001)), dtype=np.uint8)
    ranks = jnp.cumsum(jnp.bincount(image.ravel(), length=256))
    x = (ranks * 255 // image.size).astype("u1")[image]
    wide = x.astype("i2")
    edges = abs(wide[2:, 1:-1] - wide[:-2, 1:-1]) + abs(wide[1:-1, 2:] - wide[1:-1, :-2])
    median = jnp.sort(jnp.stack([x[:, :-4], x[:, 1:-3], x[:, 2:-2], x[:, 3:-1], x[:, 4:]], -1))
    brightest = lax.reduce_window(x, np.uint8(0), lax.max, (3, 3), (1, 1), "SAME")
    return jnp.minimum(edges, 255).astype("u1"), median[..., 2], brightest


def hash_join_64(n: Net) -> Array:
    rows, probes = n.size((60_013, 200_003), (90_001, 120_011))

    def mix(x: Array) -> Array:
        x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        return (x ^ x >> 27) * np.uint64(0x94D049BB133111EB) >> 1

    keys = jnp.sort(mix(n.ints(0, 2**17, rows, dtype=np.uint64)))
    wanted = mix(n.ints(0, 2**17, probes, dtype=np.uint64))
    found = keys[jnp.searchsorted(keys, wanted)] == wanted
    return found, jnp.zeros(1021, int).at[wanted % 1021].max((wanted >> 40).astype(int))


def stacked_layers(n: Net) -> Array:
    layers, rows, width = n.size((8, 24, 384), (12, 5, 320))

    def layer(x: Array, w: Array) -> Array:
        return x + nn.gelu(nn.standardize(x) @ w[0]) @ w[1], None

    up = n.weight(layers, width, 4 * width, scale=width**-0.5)
    down = n.weight(layers, 4 * width, width, scale=0.02)
    return lax.scan(layer, n.floats(rows, width), (up, down))[0]


def viterbi(n: Net) -> Array:
    steps, batch, states = n.size((300, 16, 48), (801, 7, 33))
    moves, emissions = n.weight(states, states, scale=1), n.floats(steps, batch, states)

    def forward(best: Array, emission: Array) -> Array:
        scores = best[:, :, None] + moves
        return scores.max(1) + emission, scores.argmax(1)

    def backward(state: Array, pointers: Array) -> Array:
        return jnp.take_along_axis(pointers, state[:, None], 1)[:, 0], state

    best, pointers = lax.scan(forward, jnp.zeros((batch, states)), emissions)
    return lax.scan(backward, best.argmax(1), pointers, reverse=True)[1]


def rigid_bodies(n: Net) -> Array:
    count = n.size(60_013, 45_007)
    turn, inertia, spin = n.floats(count, 3, 3), n.floats(count, 3, 3), n.floats(count, 3)
    world = turn @ inertia @ turn.swapaxes(1, 2)
    torque = jnp.cross(spin, jnp.einsum("bij,bj->bi", world, spin))
    return world, torque / (1 + jnp.linalg.norm(torque, axis=1, keepdims=True))


def state_space(n: Net) -> Array:
    """A selective state-space layer as a parallel scan, and then sampling from its logits."""
    steps, width = n.size((1024, 192), (1501, 128))
    x = n.floats(steps, width)
    decay = jnp.exp(-nn.softplus(n.dense(x, width)))
    _, y = lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (decay, x))
    logits = n.dense(y[-16:], 20_000)
    best = lax.top_k(logits, 40)[0]
    return y, best + jax.random.gumbel(key_of(n), best.shape), lax.cumlogsumexp(x, 0)
