"""Workloads from machine learning. Each is a function of a Net alone."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from net import Array, Net, attend, rope


def llama_prefill(n: Net) -> Array:
    seq, heads, shared, inner = n.size((509, 9, 3, 1536), (333, 14, 2, 2432))
    x, at = n.weight(8000, heads * 64, scale=1)[n.ints(0, 8000, 1, seq)], jnp.arange(seq)
    for _ in range(2):
        y = n.rms(x)
        q, k, v = (n.heads(y, count, bias=False) for count in (heads, shared, shared))
        y = nn.dot_product_attention(rope(q, at), rope(k, at), v, is_causal=True)
        x += n.dense(y.reshape(x.shape), x.shape[-1], False)
        x += n.swiglu(n.rms(x), inner)
    return n.dense(n.rms(x[:, -1]), 8000, False)


def llama_decode(n: Net) -> Array:
    room, heads, shared, inner = n.size((1900, 14, 2, 4864), (3001, 16, 4, 2816))
    x, at, caches = n.floats(1, 1, heads * 64), n.ints(room // 2, room, 1), []
    for _ in range(3):
        y = n.rms(x)
        q, k, v = (n.heads(y, count, bias=False) for count in (heads, shared, shared))
        for new in (rope(k, at), v):
            old = n.floats(1, room, shared, 64)
            caches.append(lax.dynamic_update_slice_in_dim(old, new, at[0], 1))
        y = nn.dot_product_attention(rope(q, at), *caches[-2:], key_value_seq_lengths=at + 1)
        x += n.dense(y.reshape(x.shape), x.shape[-1], False)
        x += n.swiglu(n.rms(x), inner)
    return n.dense(n.rms(x), 8000, False), caches


def sliding_window(n: Net) -> Array:
    seq, heads = n.size((2048, 4), (1777, 6))
    x, at = n.floats(1, seq, heads * 64), jnp.arange(seq)
    q, k, v = jnp.split(n.heads(n.norm(x), 3 * heads, bias=False), 3, 2)
    band = jnp.where(jnp.abs(at[:, None] - at) <= 64, 0, -1e9)
    x += n.dense(attend(rope(q, at), rope(k, at), v, band).reshape(x.shape), heads * 64, False)
    value, gate = jnp.split(n.dense(n.norm(x), heads * 192, False), 2, -1)
    return x + n.dense(nn.gelu(value, False) * gate, heads * 64, False)


def relative_bias(n: Net) -> Array:
    """T5's bucketed bias, and then DeBERTa's content-to-position term."""
    batch, seq, heads = n.size((2, 317, 6), (3, 203, 8))
    x, gap = n.floats(batch, seq, heads * 64), jnp.arange(seq) - jnp.arange(seq)[:, None]
    far = 8 + (jnp.log(jnp.maximum(abs(gap), 1) / 8 + 1e-3) / math.log(16) * 8).astype(int)
    bucket = 16 * (gap > 0) + jnp.where(abs(gap) < 8, abs(gap), jnp.minimum(far, 15))
    x = n.block(x, bias=n.weight(32, heads, scale=1)[bucket].transpose(2, 0, 1))
    q, k, v = (n.heads(x, heads) for _ in range(3))
    table = jnp.einsum("bqhd,phd->bhqp", q, n.weight(256, heads, 64))
    bias = jnp.take_along_axis(table, jnp.clip(gap + 128, 0, 255)[None, None], -1)
    return n.norm(x + n.dense(attend(q, k, v, bias).reshape(x.shape), heads * 64))


def vit(n: Net) -> Array:
    batch, side, width = n.size((2, 224, 384), (3, 272, 192))
    x = n.conv(n.floats(batch, side, side, 3), width, 16, 16).reshape(batch, -1, width)
    x = jnp.concatenate([jnp.tile(n.weight(1, 1, width), (batch, 1, 1)), x], 1)
    x += n.weight(*x.shape[1:])
    return n.dense(n.norm(n.block(n.block(n.block(x))))[:, 0], 1000)


def swin(n: Net) -> Array:
    batch, cells, width = n.size((2, 8, 96), (3, 5, 128))
    x, (row, column) = n.floats(batch, cells * 7, cells * 7, width), np.divmod(np.arange(49), 7)
    offset = (row[:, None] - row + 6) * 13 + column[:, None] - column + 6
    for shift in (0, 3):
        y = jnp.roll(x, -shift, (1, 2)).reshape(batch, cells, 7, cells, 7, width).swapaxes(2, 3)
        bias = n.weight(169, width // 32, scale=1)[offset].transpose(2, 0, 1)
        y = n.block(y.reshape(-1, 49, width), 32, bias).reshape(y.shape)
        x = jnp.roll(y.swapaxes(2, 3).reshape(x.shape), shift, (1, 2))
    return x


def mobilenet(n: Net) -> Array:
    x = nn.hard_swish(n.conv(n.floats(*n.size((2, 224, 224, 3), (3, 180, 204, 3))), 16, 3, 2))
    blocks = [(64, 24, 3, 2), (72, 24, 3, 1), (72, 40, 5, 2), (120, 40, 5, 1), (240, 80, 3, 2)]
    blocks += [(480, 112, 3, 1), (672, 112, 3, 1), (672, 160, 5, 2), (960, 160, 5, 1)]
    for inner, width, size, stride in blocks:
        y = nn.hard_swish(n.conv(nn.hard_swish(n.conv(x, inner, 1)), inner, size, stride, inner))
        y *= nn.hard_sigmoid(n.mlp(y.mean((1, 2), keepdims=True), [inner // 4, inner], nn.relu))
        y = n.conv(y, width, 1)
        x = x + y if x.shape == y.shape else y
    return n.mlp(x.mean((1, 2)), [1280, 1000], nn.hard_swish)


def convnext(n: Net) -> Array:
    x = n.floats(*n.size((1, 224, 224, 3), (2, 152, 184, 3)))
    for width, stride in ((96, 4), (192, 2), (384, 2)):
        x = n.norm(n.conv(x, width, stride, stride))
        for _ in range(2):
            y = n.norm(n.conv(x, width, 7, groups=width))
            x += n.mlp(y, [4 * width, width], nn.gelu) * n.bias(x)
    return n.dense(n.norm(x.mean((1, 2))), 1000)


def unet(n: Net) -> Array:
    x, skips = n.floats(*n.size((1, 104, 120, 3), (2, 68, 92, 4))), []
    for width in (32, 64):
        skips.append(nn.silu(n.group_norm(n.conv(x, width, 3), 8)))
        x = n.conv(skips[-1], 2 * width, 3, 2)
    for skip, method in zip(skips[::-1], ("nearest", "bilinear"), strict=True):
        x = jnp.concatenate([jax.image.resize(x, (*skip.shape[:3], x.shape[3]), method), skip], 3)
        x = nn.silu(n.group_norm(n.conv(x, skip.shape[3], 3), 8))
    return n.conv(x, 3, 1)


def conv3d(n: Net) -> Array:
    x = n.floats(*n.size((1, 22, 44, 52, 4), (2, 14, 38, 46, 1)))
    for width in (16, 48):
        x = nn.relu(n.conv(nn.relu(n.conv(x, width, 3)), width, 3))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 2, 1), (1, 2, 2, 2, 1), "VALID")
    return x


def wav2vec(n: Net) -> Array:
    samples, width = n.size((36_001, 256), (19_333, 384))
    x = nn.gelu(n.group_norm(n.conv(n.floats(1, samples, 1), width, 10, 5), width), False)
    for size in (3, 3, 3, 3, 2, 2):
        x = nn.gelu(n.conv(x, width, size, 2), False)
    x = n.dense(n.norm(x), 768)
    return x + nn.gelu(n.conv(x, 768, 128, groups=16), False)


def lstm(n: Net) -> Array:
    steps, batch, width = n.size((151, 5, 320), (403, 1, 250))
    xs = n.floats(steps, batch, 80)
    wx, wh, b = n.weight(80, 4 * width), n.weight(width, 4 * width), n.weight(4 * width)

    def cell(state: Array, x: Array) -> Array:
        i, f, g, o = jnp.split(x @ wx + state[0] @ wh + b, 4, -1)
        c = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * jnp.tanh(g)
        h = nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return n.dense(lax.scan(cell, (jnp.zeros((batch, width)),) * 2, xs)[1], 29)


def moe(n: Net) -> Array:
    """Top-2 routing into a buffer of fixed capacity for each expert."""
    tokens, width, experts = n.size((601, 384, 8), (950, 256, 12))
    x, room = n.floats(tokens, width), 5 * tokens // (2 * experts)
    gate, expert = lax.top_k(nn.softmax(n.dense(x, experts)), 2)
    expert = expert.ravel()
    chosen = nn.one_hot(expert, experts, dtype=int)
    slot = (jnp.cumsum(chosen, 0) * chosen).sum(1) - 1
    y = jnp.zeros((experts, room, width)).at[expert, slot].set(jnp.repeat(x, 2, 0), mode="drop")
    y = nn.silu(y @ n.weight(experts, width, 1024)) @ n.weight(experts, 1024, width, scale=0.3)
    y = y.at[expert, slot].get(mode="fill", fill_value=0)
    return x + (y.reshape(tokens, 2, width) * gate[..., None]).sum(1)


def dlrm(n: Net) -> Array:
    batch, bag, width = n.size((1001, 30, 64), (1500, 17, 48))
    first = n.mlp(n.floats(batch, 13), [256, width], nn.relu)
    bags = [n.weight(40_009, width, scale=0.1)[n.ints(0, 40_009, batch, bag)] for _ in range(8)]
    x = jnp.stack([first, *(rows.sum(1) for rows in bags)], 1)
    pairs = jnp.einsum("bid,bjd->bij", x, x)[(slice(None), *np.triu_indices(9, 1))]
    return nn.sigmoid(n.mlp(jnp.concatenate([first, pairs], 1), [512, 256, 1], nn.relu))


def gnn(n: Net) -> Array:
    """Graph attention: a softmax over each node's incoming edges."""
    nodes, edges, width = n.size((9001, 90_017, 64), (15_013, 70_001, 48))
    x, (source, target) = n.floats(nodes, width), n.ints(0, nodes, 2, edges)
    for _ in range(2):
        y = n.dense(x, width)
        score = nn.leaky_relu(n.dense(y, 1)[source] + n.dense(y, 1)[target])
        score = jnp.exp(score - jax.ops.segment_max(score, target, nodes)[target])
        score /= jax.ops.segment_sum(score, target, nodes)[target]
        x = nn.elu(x + jax.ops.segment_sum(y[source] * score, target, nodes))
    return x


def knn(n: Net) -> Array:
    rows, width, queries, k = n.size((100_003, 128, 13, 10), (120_011, 96, 7, 50))
    return lax.top_k(n.floats(queries, width) @ n.weight(rows, width, scale=1).T, k)


def sorting(n: Net) -> Array:
    """Nucleus sampling's sort and cumulative sum, an argmax, and an argsort."""
    rows, words, keys = n.size((3, 50_257, 100_003), (5, 32_003, 77_777))
    logits = n.floats(rows, words)
    mass = jnp.cumsum(nn.softmax(jnp.sort(logits, descending=True)), -1)
    return mass, logits.argmax(-1), jnp.argsort(n.floats(keys))


def mlp_f64(n: Net) -> Array:
    rows, width = n.size((2003, 200), (701, 360))
    return n.mlp(n.floats(rows, 37, dtype=np.float64), [width] * 3 + [5], jnp.tanh)


def stencil_f64(n: Net) -> Array:
    def step(_: Array, u: Array) -> Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].add(0.2 * (around - 4 * u[1:-1, 1:-1]))

    return lax.fori_loop(0, 10, step, n.floats(*n.size((515, 770), (901, 403)), dtype=np.float64))


def closure(n: Net) -> Array:
    rows, width = n.size((100_003, 32), (131_101, 20))
    return nn.softplus(n.mlp(n.floats(rows, 9), [width, width, 3], jnp.tanh))


def dropout(n: Net) -> Array:
    x = n.floats(*n.size((7, 301, 384), (5, 419, 312)))
    keep, noise = jax.random.split(jax.random.wrap_key_data(n.ints(0, 2**32, 2, dtype=np.uint32)))
    x = jnp.where(jax.random.bernoulli(keep, 0.9, x.shape), n.dense(x, x.shape[-1]) / 0.9, 0)
    return x + 0.1 * jax.random.normal(noise, x.shape)


def train_adam(n: Net) -> Array:
    batch, seq, width = n.size((5, 77, 256), (3, 141, 192))
    ids, labels = n.ints(0, 3001, 2, batch, seq)

    def loss(m: Net) -> Array:
        x = m.block(m.block(m.weight(3001, width, scale=1)[ids]))
        scores = nn.log_softmax(m.dense(m.norm(x), 3001))
        return -jnp.take_along_axis(scores, labels[..., None], -1).mean()

    probe = Net(n.variant)
    jax.eval_shape(lambda: loss(probe))
    weights = [n.take(1, w.copy) for w in probe.made[0]]
    value, gradients = jax.value_and_grad(lambda w: loss(Net(n.variant, (w, []))))(weights)
    results = [value]
    for w, g in zip(weights, gradients, strict=True):
        mean = 0.9 * n.normal(1, w.shape, 1e-3, np.float32) + 0.1 * g
        square = 0.999 * n.take(1, np.full(w.shape, 1e-6, "f4").copy) + 0.001 * g * g
        results += [w - 1e-3 * mean / (jnp.sqrt(square) + 1e-8), mean, square]
    return results


def encoder_bf16(n: Net) -> Array:
    x = n.floats(*n.size((3, 139, 384), (2, 211, 320)), dtype=jnp.bfloat16)
    return n.norm(n.block(n.block(x)))
