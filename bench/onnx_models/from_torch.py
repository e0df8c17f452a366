"""Holds kerf.from_torch to PyTorch at two shapes, and places its layers by their names."""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kerf
import numpy as np
import torch
from exports import MODELS, FirstResult
from measure import verdict

RULES = """
devices: {{front: "/task:0/device:CPU:0", back: "/task:1/device:CPU:0"}}
place:
  - {{match: "*.{0}.{{0..1}}.*", device: front}}
  - {{match: "*.{0}.*", device: back}}
"""


def holds(name: str) -> bool:
    module, (_, sizes, inputs_of) = FirstResult(name), MODELS[name]
    first, second = (tuple(inputs_of(size).values()) for size in reversed(sizes))
    open_sizes = tuple(
        {d: torch.export.Dim.DYNAMIC for d in range(a.ndim) if a.shape[d] != b.shape[d]}
        for a, b in zip(first, second, strict=True)
    )
    model = kerf.from_torch(module, first, (open_sizes,), threads=1)
    gaps = []
    for inputs in first, second:
        with torch.no_grad():
            want = module(*inputs).numpy()
        gaps.append(np.abs(model.run(*inputs)[0] - want).max() / np.abs(want).max())

    stack = {"gpt2": "h", "t5": "block", "resnet": "stages"}.get(name, "layers")
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        config.write(RULES.format(stack))
        config.flush()
        plan = kerf.Model(model.path, config=config.name).plan(*second, devices=2)
    places = [
        int(int(found[1]) > 1) in variable["ranks"]
        for variable in plan.figures["variables"]
        if (found := re.search(rf"\.{stack}\.(\d+)\.", variable["name"])) and variable["ranks"]
    ]
    return verdict(
        max(gaps) <= 1e-4 and bool(places) and all(places),
        f"{name}: within {max(gaps):.1e}; {sum(places)} of {len(places)} variables are in place",
    )


if __name__ == "__main__":
    sys.exit(not all([holds(name) for name in sys.argv[1:] or MODELS]))
