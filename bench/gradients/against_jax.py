"""Holds kerf's gradients to JAX's under a random cotangent.

Each model is a folder with model.mlir and inputs.safetensors, or the name of a workload of the zoo.
The workload `sorting` differs by 1.5e-4 at each row's largest logit: the export has lost the
stop_gradient of its softmax, so 50,000 terms that cancel are added up there.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path += [str(Path(__file__).parent.parent), str(Path(__file__).parent.parent / "zoo")]

import jax
import numpy as np
from measure import KERF, output_of, verdict
from net import Net
from safetensors.numpy import load_file
from stablehlo import Interpreter
from zoo import WORKLOADS, lower, make

TOLERANCES = {"bfloat16": 5e-2, "float64": 1e-10, "float32": 1e-4}  # Parts of the largest gradient.
Job = tuple[Callable[..., Any], list[Any], list[object]]  # JAX's function and arguments; kerf's.


def exported(folder: Path) -> Job:
    given = load_file(folder / "inputs.safetensors")
    model = Interpreter((folder / "model.mlir").read_text())
    args = [jax.numpy.asarray(given[f"arg{i}"]) for i in range(len(given))]
    want = load_file(folder / "expected.safetensors")["result0"].astype(float)
    got = np.array(model.call("main", args)[0], float)
    assert np.abs(got - want).max() <= 0.02 * np.abs(want).max(), "the interpreter is wrong"
    return (
        lambda *x: model.call("main", x)[0],
        args,
        [folder / "model.mlir", "--input", folder / "inputs.safetensors"],
    )


def workload(name: str, work: Path) -> Job:
    make(work, name, "a")
    _, weights, inputs = lower(name, "a")

    def first_result(*x: Any) -> Any:
        given = list(x[: len(weights)]), list(x[len(weights) :])
        return jax.tree.leaves(WORKLOADS[name](Net("a", given)))[0]

    files = ["--weights", work / "weights.safetensors", "--input", work / "inputs.safetensors"]
    return jax.jit(first_result), [*weights, *inputs], [work / "model.mlir", *files]


def check(model: str, ranks: list[int], work: Path) -> bool:
    function, args, words = workload(model, work) if model in WORKLOADS else exported(Path(model))
    floats = [i for i, x in enumerate(args) if jax.numpy.issubdtype(x.dtype, jax.numpy.floating)]
    first = function(*args)
    if not floats or not jax.numpy.issubdtype(first.dtype, jax.numpy.floating):
        return verdict(True, f"{Path(model).name} has nothing to differentiate")

    def of_floats(given: dict[int, Any]) -> Any:
        return function(*(given.get(i, x) for i, x in enumerate(args)))

    cotangent = np.random.default_rng(0).normal(size=first.shape).astype(first.dtype)
    np.save(work / "cotangent.npy", cotangent)
    (wants,) = jax.vjp(of_floats, {i: args[i] for i in floats})[1](cotangent)
    largest, errors = max(np.abs(np.array(want, float)).max() for want in wants.values()), []
    words += [
        "--gradient",
        "*",
        "--cotangent",
        work / "cotangent.npy",
        "--output",
        work / "got.safetensors",
    ]
    for count in ranks:
        launcher = ["mpirun", "--oversubscribe", "-n", count] * (count > 1)
        output_of([*launcher, KERF, "run", *words, "--mesh", f"model={count}"])
        gots = load_file(work / "got.safetensors")
        gaps = (gots[f"grad.arg{i}"].astype(float) - np.array(wants[i], float) for i in floats)
        errors.append(max(np.abs(gap).max() for gap in gaps) / (largest or 1))
    tolerance = max(TOLERANCES[str(args[i].dtype)] for i in floats)
    text = f"{Path(model).name:24}" + "".join(f"{error:10.1e}" for error in errors)
    return verdict(all(error <= tolerance for error in errors), text)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[x for x in WORKLOADS if x != "sorting"])
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4])
    args = parser.parse_args()
    held = True
    for model in args.models:
        with tempfile.TemporaryDirectory() as work:
            held &= check(model, args.ranks, Path(work))
    return held


if __name__ == "__main__":
    sys.exit(not main())
