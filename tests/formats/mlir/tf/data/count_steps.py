"""Holds kerf's results to those of a folder that make_quantized.py wrote: FOLDER RESULTS."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np


def load_int8(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = json.loads(data[8:start])
    return {
        name: np.frombuffer(data[start:], np.int8)[slice(*tensor["data_offsets"])].astype(int)
        for name, tensor in tensors.items()
        if tensor.get("dtype") == "I8"
    }


def main(folder: Path, results: Path) -> int:
    got, wanted = load_int8(results), load_int8(folder / "expected.safetensors")
    ops = re.findall(r'%result\d+ = "?([\w.]+)', (folder / "model.mlir").read_text())
    steps = {name: np.abs(got[name] - wanted[name]) for name in wanted}
    far = [name for name in steps if steps[name].max() > 1]
    for name in far:
        print(f"{name} ({ops[int(name.removeprefix('result'))]}) is {steps[name].max()} steps off")
    equal = np.mean(np.concatenate(list(steps.values())) == 0)
    print(f"{len(steps) - len(far)} of {len(steps)} ops within a step; {equal:.2%} of values equal")
    return bool(far) or not steps


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
