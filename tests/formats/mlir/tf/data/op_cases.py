"""The cases of ops.mlir. Each is a function that returns a list of tensors, and its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

Case = tuple[Callable[..., Any], list[Any]]
raw = tf.raw_ops
rng = np.random.default_rng(0)


def real(*shape: int) -> Any:
    return rng.normal(size=shape).astype(np.float32)


def whole(low: int, high: int, *shape: int) -> Any:
    return np.asarray(rng.integers(low, high, size=shape), np.int32)


def with_gradients(function: Callable[..., Any]) -> Callable[..., Any]:
    def both(*inputs: Any) -> list[Any]:
        y = function(*inputs)
        return [y, *tf.gradients(tf.nn.l2_loss(y), inputs)]

    return both


def convolution(x: Any, w: Any, function: Any = tf.nn.conv2d, **options: Any) -> Case:
    return with_gradients(lambda x, w: function(x, w, **options)), [x, w]


def pool(function: Any, x: Any, **options: Any) -> Case:
    return with_gradients(lambda x: function(x, **options)), [x]


def batch_norm(x: Any, **options: Any) -> Case:
    def normalize(x: Any, scale: Any, offset: Any, mean: Any, variance: Any) -> list[Any]:
        out = raw.FusedBatchNormV3(
            x=x, scale=scale, offset=offset, mean=mean, variance=variance, **options
        )
        if not options["is_training"]:
            return [out[0]]
        return [*out[:3], *tf.gradients(tf.reduce_sum(tf.sin(out[0])), [x, scale, offset])]

    return normalize, [x, real(3), real(3), real(3), real(3) ** 2]


def unary(x: Any) -> list[Any]:
    m, nn, inside, positive = tf.math, tf.nn, tf.tanh(x), tf.abs(x) + 1
    anywhere = [m.asinh, m.atan, m.ceil, m.cos, m.cosh, m.erf, m.erfc, m.exp, m.expm1, m.floor]
    anywhere += [m.negative, m.rint, m.round, m.sigmoid, m.sign, m.sin, m.sinh, m.square, m.tan]
    anywhere += [m.reciprocal, m.softplus, nn.elu, nn.selu, nn.softsign, nn.leaky_relu]
    anywhere += [tf.zeros_like, tf.ones_like, tf.stop_gradient, nn.log_softmax]
    results = [f(x) for f in anywhere]
    results += [f(inside) for f in (m.acos, m.asin, m.atanh, m.erfinv)]
    results += [f(positive) for f in (m.acosh, m.digamma, m.lgamma, m.log, m.log1p)]
    return [tf.stack(results), *(f(m.log(tf.floor(x))) for f in (m.is_nan, m.is_inf, m.is_finite))]


def binary(x: Any, y: Any) -> list[Any]:
    m, sparse = tf.math, tf.nn.relu(y)
    plain = [m.add, m.subtract, m.multiply, m.divide, m.maximum, m.minimum, m.atan2, m.floordiv]
    plain += [m.floormod, m.squared_difference, tf.truncatemod]
    results = [f(x, y) for f in plain] + [m.divide_no_nan(x, sparse), m.multiply_no_nan(x, sparse)]
    results += [m.xlogy(sparse, x * x), m.xlog1py(sparse, x * x), m.pow(tf.abs(x), y)]
    results += [tf.where(x > y, x, y), tf.clip_by_value(x + y, -0.5, 0.5), m.add_n([x + y] * 3)]
    tests = [f(x, y) for f in (m.less, m.less_equal, m.greater_equal, m.equal, m.not_equal)]
    logic = [tests[0] & (x > 0), tests[0] | (x > 0), ~tests[0]]
    return [tf.stack(results), tf.stack(tests + logic)]


def integers(x: Any, y: Any) -> list[Any]:
    b = tf.bitwise
    plain = [tf.math.floordiv, tf.math.floormod, b.bitwise_and, b.bitwise_or, b.bitwise_xor]
    shifts = [b.left_shift(x, tf.abs(y)), b.right_shift(x, tf.abs(y)), b.invert(x)]
    return [tf.stack([f(x, y) for f in plain] + shifts), tf.reduce_mean(x)]


def casts(x: Any) -> list[Any]:
    narrow = [
        raw.Cast(x=x, DstT=to, Truncate=truncate)
        for to in (tf.bfloat16, tf.float16)
        for truncate in (False, True)
    ]
    bits = [tf.bitcast(n, tf.int16) for n in narrow]
    return [*bits, tf.cast(x * 9, tf.int32), tf.cast(tf.nn.relu(x), tf.bool)]


def reductions(x: Any) -> list[Any]:
    m = tf.math
    results = [f(x, [0, -1]) for f in (m.reduce_sum, m.reduce_prod, m.reduce_max, m.reduce_min)]
    results += [m.reduce_mean(x, 1, keepdims=True), m.reduce_all(x > -1, 2), m.reduce_any(x > 1)]
    results += [m.argmax(tf.round(x), 1), m.argmin(x, -1, tf.int32), *m.top_k(x, 2)]
    sums = [m.cumsum(x, 1, exclusive=e, reverse=r) for e in (False, True) for r in (False, True)]
    return [*results, *sums, m.cumprod(x, 2)]


def layout(x: Any) -> list[Any]:
    pads = [[0, 1], [2, 1], [0, 0]]
    results = [tf.transpose(x, [2, 0, 1]), tf.reshape(x, [-1, 6]), tf.reverse(x, [0, -1])]
    results += [tf.squeeze(tf.expand_dims(x, -2)), tf.tile(x, [2, 1, 3]), tf.stack([x, -x], -1)]
    results += [tf.broadcast_to(x[:1], [2, 2, 3, 4]), raw.Concat(concat_dim=1, values=[x, x])]
    results += [*tf.unstack(x, axis=1), *tf.split(x, 2, -1), *tf.split(x, [1, -1], 1)]
    results += [tf.pad(x, pads), tf.pad(x, pads, constant_values=7.0)]
    results += [tf.pad(x, pads, mode) for mode in ("REFLECT", "SYMMETRIC")]
    results += [raw.Select(condition=x[:, 0, 0] > x[0, 0, 0], x=x, y=-x)]
    return [*results, tf.linalg.band_part(x, 1, 0), tf.linalg.band_part(x, -1, 1)]


def slices(x: Any, i: Any) -> list[Any]:
    fixed = [x[1], x[..., ::-2], x[None, :, 1:-1, None, -1], x[-9:9, 2:0:-1], x[:, 3:1]]
    moving = [x[i], x[:, -i, 1:], x[:, i : i + 2], tf.slice(x, [0, i, 1], [-1, 2, 2])]
    return [*fixed, tf.slice(x, [1, 0, 1], [1, -1, 2]), *moving]


def indexing(x: Any, i: Any) -> list[Any]:
    results = [tf.gather(x, i, axis=1), tf.gather(x, i, axis=2, batch_dims=1), tf.gather_nd(x, i)]
    results += [tf.one_hot(i, 3), tf.one_hot(i - 1, 4, 5, -5, axis=1)]
    results += [tf.math.unsorted_segment_sum(x, i[0], 3), tf.scatter_nd(i, x[0, :2], [2, 2, 4])]
    return [*results, tf.tensor_scatter_nd_update(x, i[:1], x[0, :1])]


def shapes(x: Any, y: Any) -> list[Any]:
    """Traced without shapes, so that TensorFlow computes them with ops."""
    joined = tf.concat([x * y, tf.transpose(x, tf.range(tf.rank(x)))], 1)
    loss = tf.reduce_sum(tf.reduce_mean(joined, 1) ** 2)
    counts = [tf.range(tf.size(x), 0, -5), tf.range(0.5, tf.cast(tf.shape(x)[1], tf.float32))]
    common = tf.broadcast_dynamic_shape(tf.shape(x), tf.shape(y))
    return [*tf.gradients(loss, [x, y]), *counts, tf.fill(common, y[0, 0])]


def products(a: Any, b: Any) -> list[Any]:
    results = [tf.matmul(a, b), tf.matmul(a, b[0]), tf.matmul(a[0, 0], b), a[:, 0] @ b[:2]]
    results += [tf.matmul(b, a, adjoint_a=True, adjoint_b=True)]
    results += [tf.matmul(b[0], a[0, 0], transpose_a=True, transpose_b=True)]
    return [*results, tf.einsum("...ij,bjk->...bki", a, b), tf.einsum("bjk->kb", b)]


def images(x: Any) -> list[Any]:
    deep = tf.nn.space_to_depth(x, 2)
    first = tf.nn.space_to_depth(tf.transpose(x, [0, 3, 1, 2]), 2, data_format="NCHW")
    batched = tf.space_to_batch(x, [2, 3], [[1, 1], [0, 0]])
    results = [deep, tf.nn.depth_to_space(deep * 2, 2), first, batched]
    results += [tf.batch_to_space(batched, [3, 2], [[0, 1], [1, 0]])]
    for resize in (raw.ResizeBilinear, raw.ResizeNearestNeighbor):
        for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            results.append(resize(images=x, size=[7, 4], **mode))
    return results


def activations(x: Any, bias: Any) -> Any:
    y = tf.nn.bias_add(x, bias, data_format="NCHW")
    return (
        tf.nn.relu(y) + tf.nn.relu6(4 * y) + tf.math.rsqrt(tf.sigmoid(y)) * tf.sqrt(2 + tf.tanh(y))
    )


def soft_activations(x: Any) -> Any:
    return tf.nn.leaky_relu(x, 0.3) + tf.nn.elu(x) + tf.nn.selu(2 * x) + tf.nn.softplus(x)


def losses(x: Any, labels: Any) -> list[Any]:
    dense = raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(x * x))
    return [*dense, *raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)]


def control(x: Any, n: Any) -> list[Any]:
    tf.debugging.assert_positive(n, "n > 0")
    for i in tf.range(n):
        x = x + 1 if i % 2 == 0 else tf.reshape(x * x, tf.shape(x))
    branches = [lambda: x + 1, lambda: x + 2]
    return [tf.switch_case(n, branches), tf.switch_case(n - 3, branches), tf.function(tf.sin)(x)]


EXPLICIT = [[0, 0], [0, 0], [2, 1], [0, 3]]
CASES: dict[str, Case] = {
    "unary": (unary, [real(7)]),
    "binary": (binary, [real(2, 1, 3), real(4, 1)]),
    "integers": (integers, [whole(-50, 50, 8), np.array([3, -3, 4, -4, 1, 7, -7, 2], np.int32)]),
    "casts": (casts, [real(16)]),
    "reductions": (reductions, [real(2, 3, 4)]),
    "layout": (layout, [real(2, 3, 4)]),
    "slices": (slices, [real(2, 4, 4), whole(1, 2)]),
    "indexing": (indexing, [real(2, 3, 4), np.array([[1, 0], [1, 1]], np.int32)]),
    "shapes": (shapes, [real(2, 3, 2), real(3, 1)]),
    "products": (products, [real(2, 1, 3, 4), real(3, 4, 2)]),
    "images": (images, [real(1, 4, 6, 2)]),
    "activations": (with_gradients(activations), [real(2, 3, 2, 2), real(3)]),
    "soft_activations": (with_gradients(soft_activations), [real(8)]),
    "slice_gradient": (with_gradients(lambda x: x[None, 1, ::-2, 1::3]), [real(2, 4, 6)]),
    "local_response": (lambda x: [tf.nn.lrn(x, 1, 2.0, 0.5, 0.75)], [real(1, 2, 2, 5)]),
    "losses": (losses, [real(3, 4), whole(0, 4, 3)]),
    "control": (control, [real(3), whole(3, 4)]),
    "conv_same": convolution(real(2, 6, 5, 2), real(3, 2, 2, 3), strides=2, padding="SAME"),
    "conv_valid": convolution(real(1, 8, 7, 2), real(3, 2, 2, 2), strides=[2, 3], padding="VALID"),
    "conv_dilated": convolution(
        real(1, 6, 6, 2), real(2, 3, 2, 2), strides=1, padding="SAME", dilations=[3, 2]
    ),
    "conv_explicit_nchw": convolution(
        real(2, 2, 4, 5), real(3, 3, 2, 3), strides=[1, 2], padding=EXPLICIT, data_format="NCHW"
    ),
    "conv_grouped": convolution(real(2, 4, 4, 4), real(2, 2, 2, 6), strides=1, padding="SAME"),
    "conv_3d": convolution(
        real(1, 3, 4, 3, 2),
        real(2, 2, 2, 2, 2),
        tf.nn.conv3d,
        strides=[1, 1, 2, 1, 1],
        padding="SAME",
    ),
    "depthwise": convolution(
        real(2, 5, 5, 3),
        real(3, 3, 3, 2),
        tf.nn.depthwise_conv2d,
        strides=[1, 2, 2, 1],
        padding="SAME",
    ),
    "max_pool": pool(tf.nn.max_pool2d, real(1, 5, 6, 2), ksize=3, strides=2, padding="SAME"),
    "max_pool_nchw": pool(
        tf.nn.max_pool2d, real(1, 2, 5, 6), ksize=2, strides=2, padding="VALID", data_format="NCHW"
    ),
    "average_pool": pool(tf.nn.avg_pool2d, real(2, 5, 6, 2), ksize=3, strides=2, padding="SAME"),
    "average_pool_nchw": pool(
        tf.nn.avg_pool2d,
        real(1, 2, 5, 7),
        ksize=[2, 3],
        strides=2,
        padding="VALID",
        data_format="NCHW",
    ),
    "batch_norm": batch_norm(real(2, 3, 2, 2), is_training=False, data_format="NCHW"),
    "batch_norm_training": batch_norm(
        real(2, 2, 2, 3), is_training=True, exponential_avg_factor=0.25
    ),
}
