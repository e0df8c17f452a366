"""Runs StableHLO text as JAX operations, so that JAX can differentiate an exported model."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp
from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

jax.config.update("jax_enable_x64", True)
TYPES = {"i1": "bool", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "f16": "float16"}
RENAMED = {
    "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "cosine": "cos", "sine": "sin",
    "divide": "div", "multiply": "mul", "subtract": "sub", "negate": "neg", "power": "pow",
    "exponential": "exp", "exponential_minus_one": "expm1", "log_plus_one": "log1p",
    "maximum": "max", "minimum": "min", "remainder": "rem",
}  # fmt: skip


def dtype_of(value: Any) -> Any:
    name = str(value.type.element_type)
    return jnp.dtype(TYPES.get(name) or name.replace("i", "int"))


def constant(op: Any) -> Any:
    value, dtype = op.attributes["value"], dtype_of(op.result)
    if dtype == jnp.bfloat16:
        return jnp.full(op.result.type.shape, value.get_splat_value().value, dtype)
    return jnp.broadcast_to(np.array(value, dtype), op.result.type.shape)


def pairs(op: Any, name: str, rank: int) -> Any:
    if name not in op.attributes:
        return [(0, 0)] * rank
    return np.broadcast_to(np.array(op.attributes[name]), (rank, 2)).tolist()


def body_name(op: Any) -> str:
    """Of the one op that a region applies, or else of its return."""
    ops = list(op.regions[0].blocks[0])
    return str(ops[0].name.split(".")[1]) if len(ops) <= 2 else ""


class Interpreter:
    def __init__(self, text: str) -> None:
        self.module = ir.Module.parse(text, mlir.make_ir_context())
        self.functions = {f.attributes["sym_name"].value: f for f in self.module.body}

    def call(self, name: str, args: Any) -> list[Any]:
        return self.run(self.functions[name].regions[0], args, {})

    def run(self, region: Any, args: Any, outer: dict[Any, Any]) -> list[Any]:
        values = outer | dict(zip(region.blocks[0].arguments, args, strict=True))
        *ops, last = region.blocks[0]
        for op in (view.operation for view in ops):
            made = self.apply(op, [values[x] for x in op.operands], values)
            results = made if isinstance(made, list | tuple) else [made]
            values.update(zip(op.results, results, strict=True))
        return [values[x] for x in last.operands]

    def apply(self, op: Any, x: list[Any], values: dict[Any, Any]) -> Any:
        name, a = op.name.split(".")[1], op.attributes
        if name == "while":
            while self.run(op.regions[0], x, values)[0]:
                x = self.run(op.regions[1], x, values)
            return x
        if name == "select" and "erfc" in str(op.location):
            # JAX gives NaN for the expansion of erfc. Its last select tests the argument's size.
            size = op.operands[0].owner.operands[0].owner
            if size.operation.name == "stablehlo.abs":
                return lax.erfc(values[size.operands[0]])

        def ints(key: str, default: Any = ()) -> Any:
            return tuple(a[key]) if key in a else default

        def body(*args: Any) -> Any:
            return tuple(self.run(op.regions[0], jax.tree.leaves(args), values))

        shape: Any = op.results[0].type.shape if op.results else ()
        forms: dict[str, Callable[[], Any]] = {
            "call": lambda: self.call(a["callee"].value, x),
            "constant": lambda: constant(op),
            "iota": lambda: lax.broadcasted_iota(
                dtype_of(op.result), shape, a["iota_dimension"].value
            ),
            "convert": lambda: x[0].astype(dtype_of(op.result)),
            "bitcast_convert": lambda: lax.bitcast_convert_type(x[0], dtype_of(op.result)),
            "compare": lambda: getattr(
                lax, stablehlo.ComparisonDirectionAttr(a["comparison_direction"]).value.lower()
            )(*x),
            "select": lambda: jnp.where(*x),
            "broadcast_in_dim": lambda: lax.broadcast_in_dim(
                x[0], shape, ints("broadcast_dimensions")
            ),
            "dynamic_broadcast_in_dim": lambda: lax.broadcast_in_dim(
                x[0], x[1].tolist(), ints("broadcast_dimensions")
            ),
            "reshape": lambda: x[0].reshape(shape),
            "dynamic_reshape": lambda: x[0].reshape(x[1].tolist()),
            "get_dimension_size": lambda: jnp.int32(x[0].shape[a["dimension"].value]),
            "transpose": lambda: x[0].transpose(ints("permutation")),
            "reverse": lambda: lax.rev(x[0], ints("dimensions")),
            "concatenate": lambda: lax.concatenate(x, a["dimension"].value),
            "slice": lambda: lax.slice(
                x[0], ints("start_indices"), ints("limit_indices"), ints("strides")
            ),
            "dynamic_slice": lambda: lax.dynamic_slice(x[0], x[1:], shape),
            "dynamic_update_slice": lambda: lax.dynamic_update_slice(x[0], x[1], x[2:]),
            "top_k": lambda: lax.top_k(x[0], shape[-1]),
            "custom_call": lambda: lax.top_k(x[0], shape[-1]) if shape else [],
            "sort": lambda: lax.sort(x, a["dimension"].value),
            "reduce": lambda: reduce(op, x, ints("dimensions"), body),
            "reduce_window": lambda: pool(op, x[0], ints),
            "dot_general": lambda: dot(op, x),
            "convolution": lambda: convolve(op, x, ints),
            "gather": lambda: gather(op, x, ints("slice_sizes")),
            "scatter": lambda: scatter(op, x),
        }
        return forms[name]() if name in forms else getattr(lax, RENAMED.get(name, name))(*x)


def reduce(op: Any, x: list[Any], dims: Any, body: Callable[..., Any]) -> Any:
    usual = {"add": jnp.sum, "maximum": jnp.max, "minimum": jnp.min}.get(body_name(op))
    if usual:
        return usual(x[0], dims).astype(x[0].dtype)
    x = lax.stop_gradient(x)  # It is an argmax, or on booleans.
    return lax.reduce(tuple(x[: len(x) // 2]), tuple(x[len(x) // 2 :]), body, dims)


def pool(op: Any, x: Any, ints: Callable[..., Any]) -> Any:
    least = -np.inf if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo(x.dtype).min
    start, combine = (0, lax.add) if body_name(op) == "add" else (least, lax.max)
    window = ints("window_dimensions"), ints("window_strides", (1,) * x.ndim)
    return lax.reduce_window(
        x, np.array(start, x.dtype), combine, *window, pairs(op, "padding", x.ndim)
    )


def dot(op: Any, x: list[Any]) -> Any:
    d = stablehlo.DotDimensionNumbers(op.attributes["dot_dimension_numbers"])
    summed = d.lhs_contracting_dimensions, d.rhs_contracting_dimensions
    batch = d.lhs_batching_dimensions, d.rhs_batching_dimensions
    return lax.dot_general(*x, (summed, batch), preferred_element_type=dtype_of(op.result))


def convolve(op: Any, x: list[Any], ints: Callable[..., Any]) -> Any:
    d, rank = stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]), x[0].ndim - 2
    numbers = lax.ConvDimensionNumbers(
        (d.input_batch_dimension, d.input_feature_dimension, *d.input_spatial_dimensions),
        (
            d.kernel_output_feature_dimension,
            d.kernel_input_feature_dimension,
            *d.kernel_spatial_dimensions,
        ),
        (d.output_batch_dimension, d.output_feature_dimension, *d.output_spatial_dimensions),
    )
    strides, *dilations = (
        ints(key, (1,) * rank) for key in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    groups = op.attributes["feature_group_count"].value
    return lax.conv_general_dilated(
        *x,
        strides,
        pairs(op, "padding", rank),
        *dilations,
        numbers,
        groups,
        preferred_element_type=dtype_of(op.result),
    )


def gather(op: Any, x: list[Any], sizes: Any) -> Any:
    d = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
    parts = d.offset_dims, d.collapsed_slice_dims, d.start_index_map
    batch = d.operand_batching_dims, d.start_indices_batching_dims
    return lax.gather(
        *x, lax.GatherDimensionNumbers(*map(tuple, parts + batch)), sizes, mode="clip"
    )


def scatter(op: Any, x: list[Any]) -> Any:
    d = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
    parts = d.update_window_dims, d.inserted_window_dims, d.scattered_dims_to_operand_dims
    batch = d.input_batching_dims, d.scatter_indices_batching_dims
    apply = {"add": lax.scatter_add, "return": lax.scatter}[body_name(op)]
    return apply(*x, lax.ScatterDimensionNumbers(*map(tuple, parts + batch)), mode="drop")
