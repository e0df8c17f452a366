"""Models from PyTorch and JAX, through the frameworks' own exporters."""

import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kerf.model import Model


def exported(write: Callable[[Path], None], options: dict[str, Any]) -> Model:
    folder = tempfile.TemporaryDirectory(prefix="kerf-")
    write(Path(folder.name))
    model = Model(folder.name, **options)
    model._export = folder
    return model


def from_torch(module: Any, example_args: Any, dynamic_shapes: Any = None, **options: Any) -> Model:
    """`example_args` is a tensor, a tuple or a dict. `dynamic_shapes` is torch.export's."""
    import torch

    named = example_args if isinstance(example_args, dict) else {}
    args = (
        ()
        if named
        else tuple(example_args)
        if isinstance(example_args, tuple | list)
        else (example_args,)
    )

    def write(folder: Path) -> None:
        # The optimizer would fold parameters into constants, and lose their names.
        torch.onnx.export(
            module,
            args,
            folder / "model.onnx",
            kwargs=named,
            dynamic_shapes=dynamic_shapes,
            dynamo=True,
            optimize=False,
            verbose=False,
        )

    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        return exported(write, options)
    finally:
        for part, mode in modes:
            part.training = mode


def from_jax(
    function: Callable[..., Any],
    params: Any,
    *args: Any,
    dynamic_shapes: Any = None,
    **options: Any,
) -> Model:
    """Exports `function(params, *args)`. `dynamic_shapes` is one for each arg, as "b, ..."."""
    import jax
    from safetensors.numpy import save_file

    if dynamic_shapes is not None:
        args = jax.export.symbolic_args_specs(
            args, tuple(dynamic_shapes) if isinstance(dynamic_shapes, list) else dynamic_shapes
        )
    first = next(iter(inspect.signature(function).parameters.values()))
    root = first.name + ".0" * (first.kind == first.VAR_POSITIONAL)

    def write(folder: Path) -> None:
        export = jax.export.export(jax.jit(function, keep_unused=True))(params, *args)
        (folder / "model.mlir").write_text(export.mlir_module())
        weights = {
            f"{root}.{jax.tree_util.keystr(path, simple=True, separator='.')}".rstrip(
                "."
            ): np.asarray(jax.numpy.asarray(leaf), order="C")
            for path, leaf in jax.tree.leaves_with_path(params)
        }
        save_file(weights, folder / "weights.safetensors")

    return exported(write, options)
