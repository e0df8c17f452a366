"""Runs the node tests that the onnx package generates, but for random ops and rare types.

Each must give the expected outputs, or else be refused with status 2. A test whose expected
outputs ONNX's own tools contradict in kerf's favour is listed as disputed, and is no pass.
"""

import argparse
import collections
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import onnx
from measure import KERF, verdict
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from onnxruntime import InferenceSession
from safetensors.numpy import load_file, save_file

PLAIN_TYPES = {*range(1, 8), *range(9, 14), onnx.TensorProto.BFLOAT16}
RANDOM = re.compile("bernoulli|random|training_dropout(?!_zero)")


def is_plain(case: Any) -> bool:
    ports = [*case.model.graph.input, *case.model.graph.output]
    return all(p.type.tensor_type.elem_type in PLAIN_TYPES for p in ports) and not RANDOM.search(
        case.name
    )


def array_of(x: Any) -> Any:
    return np.array(
        onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x, order="C"
    )


def agrees(case: Any, got: Any, want: Any) -> bool:
    """ONNX's own tolerances, with two units of rounding for 16-bit floats."""
    if (got.shape, got.dtype) != (want.shape, want.dtype) or want.dtype.kind in "iub":
        return bool(got.dtype == want.dtype and np.array_equal(got, want))
    relative = max(case.rtol, {"bfloat16": 2**-6, "float16": 2**-9}.get(str(want.dtype), 0))
    got, want = got.astype(float), want.astype(float)
    return bool(np.allclose(got, want, relative, case.atol, equal_nan=True))


def other_answers(case: Any, given: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    evaluator = ReferenceEvaluator(case.model)
    yield "ONNX's evaluator", evaluator.run(None, given)
    wide = {name: x.astype(float) if x.dtype.kind == "f" else x for name, x in given.items()}
    yield "ONNX's evaluator in f64", evaluator.run(None, wide)
    yield "ONNX Runtime", InferenceSession(case.model.SerializeToString()).run(None, given)


def outcome(case: Any, launcher: list[str], options: list[str]) -> tuple[str, str]:
    inputs, outputs = ([array_of(x) for x in side] for side in case.data_sets[0])
    with tempfile.TemporaryDirectory() as work:
        onnx.save(case.model, f"{work}/model.onnx")
        save_file({f"arg{i}": x for i, x in enumerate(inputs)}, f"{work}/in.safetensors")
        # Jobs that start at once would race to make one session folder.
        launcher = [*launcher, "--mca", "orte_tmpdir_base", work] if launcher else []
        files = [
            f"{work}/model.onnx",
            f"--output={work}/out.safetensors",
            *[f"--input={work}/in.safetensors"] * bool(inputs),
        ]
        done = subprocess.run(
            [*launcher, KERF, "run", *files, *options], capture_output=True, text=True, check=False
        )
        if done.returncode:
            return "refused" if done.returncode == 2 else "crashed", " ".join(
                done.stderr.split()[2:]
            )[:200]
        gots = load_file(f"{work}/out.safetensors")
    for i, want in enumerate(outputs):
        if not agrees(case, got := gots[f"result{i}"], want):
            given = {port.name: x for port, x in zip(case.model.graph.input, inputs, strict=True)}
            for judge, answers in other_answers(case, given):
                if agrees(case, got, np.asarray(answers[i]).astype(want.dtype)):
                    return "disputed", f"{judge} gives kerf's answer, and not the test's"
            gap = (
                np.abs(got.astype(float) - want.astype(float)).max()
                if got.shape == want.shape
                else None
            )
            return (
                "wrong",
                f"result{i} is {got.dtype}{got.shape} for {want.dtype}{want.shape}, off by {gap}",
            )
    return "passed", ""


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    args, options = parser.parse_known_args()
    warnings.simplefilter("ignore")
    cases = [
        case
        for case in collect_testcases(None)
        if is_plain(case) and re.search(args.match, case.name)
    ]
    launcher = f"mpirun --oversubscribe --bind-to none --mca pml ob1 -n {args.ranks}".split() * (
        args.ranks > 1
    )
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = list(pool.map(lambda case: outcome(case, launcher, options), cases))
    for case, (kind, why) in zip(cases, outcomes, strict=True):
        if kind != "passed":
            print(kind, case.name, why)
    counts = collections.Counter(kind for kind, _ in outcomes)
    held = counts["passed"] >= 0.9 * len(cases) and not counts["wrong"] and not counts["crashed"]
    return verdict(held, f"of {len(cases)}: {dict(counts)}")


if __name__ == "__main__":
    sys.exit(not main())
