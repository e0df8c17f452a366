"""Holds kerf's gradients to JAX's under a random cotangent, on each workload of the zoo."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import jax
import numpy as np
from net import Array, Net
from safetensors.numpy import load_file
from zoo import WORKLOADS, lower, make

TOLERANCES = {"bf16": 5e-2, "f64": 1e-10}  # By the end of a name; parts of the largest gradient.


def answers(name: str, folder: Path) -> dict[str, Array]:
    """Writes the cotangent too. It is empty if the first result is not floats."""
    _, weights, inputs = lower(name, "a")

    def first_result(*given: list[Array]) -> Array:
        return jax.tree.leaves(WORKLOADS[name](Net("a", given)))[0]

    first = jax.eval_shape(first_result, weights, inputs)
    if not jax.numpy.issubdtype(first.dtype, jax.numpy.floating):
        return {}
    cotangent = np.random.default_rng(0).normal(size=first.shape).astype(first.dtype)
    np.save(folder / "cotangent.npy", cotangent)
    back = jax.jit(lambda *given: jax.vjp(first_result, *given)[1](cotangent))
    gradients = enumerate(jax.tree.leaves(back(weights, inputs)))
    return {f"grad.arg{i}": np.array(g) for i, g in gradients if g.dtype != jax.dtypes.float0}


def check(kerf: str, name: str, ranks: list[int], folder: Path) -> bool:
    make(folder, name, "a")
    try:
        wants = answers(name, folder)
    except ValueError as refusal:
        wants = {}
        print(f"{name:15}JAX has no gradient: {str(refusal)[:80]}")
    largest = max((np.abs(want.astype(float)).max() for want in wants.values()), default=0)
    held, text = True, ""
    for count in ranks if largest else []:
        launcher = ["mpirun", "--oversubscribe", "-n", count] * (count > 1)
        files = [f"--weights={folder}/weights.safetensors", f"--input={folder}/inputs.safetensors"]
        files += [f"--cotangent={folder}/cotangent.npy", f"--output={folder}/got.safetensors"]
        words = [
            *launcher,
            kerf,
            "run",
            folder / "model.mlir",
            "--gradient",
            "*",
            *files,
            "--mesh",
            f"model={count}",
        ]
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
        if done.returncode:
            held, text = False, text + done.stderr[:300]
            break
        gots = load_file(folder / "got.safetensors")
        error = (
            max(np.abs(gots[k].astype(float) - wants[k].astype(float)).max() for k in wants)
            / largest
        )
        held &= error <= TOLERANCES.get(name.rpartition("_")[2], 1e-4)
        text += f"{error:10.1e}"
    print(f"{name:15}{text or 'nothing to differentiate'}{'' if held else '  FAILED'}", flush=True)
    return held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerf")
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4])
    args = parser.parse_args()
    held = True
    for name in args.names:
        with tempfile.TemporaryDirectory() as folder:
            held &= check(args.kerf, name, args.ranks, Path(folder))
    return not held


if __name__ == "__main__":
    raise SystemExit(main())
