"""Times a call from Python on a tiny model, and Embedder.encode beside `kerf embed`."""

import sys
import tempfile
import time
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import kerf
import numpy as np
from measure import KERF, interleave, output_of, verdict

MODEL = "hf:sentence-transformers/all-MiniLM-L6-v2"
TINY = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.add %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""


def main(work: Path) -> bool:
    (work / "tiny.mlir").write_text(TINY)
    model, x = kerf.Model(work / "tiny.mlir"), np.ones(4, np.float32)
    cost = min(timeit.repeat(lambda: model.run(x), number=10_000, repeat=5)) * 100
    texts = [
        f"Report {i} says that {'the river rose again and ' * (i % 9)}it rained"
        for i in range(2000)
    ]
    (work / "texts.txt").write_text("\n".join(texts))

    def package() -> float:
        start = time.perf_counter()
        kerf.Embedder(MODEL).encode(texts)
        return 1e3 * (time.perf_counter() - start)

    def program() -> float:
        start = time.perf_counter()
        output_of([KERF, "embed", MODEL, "--input", work / "texts.txt", "--output", work / "v.npy"])
        return 1e3 * (time.perf_counter() - start)

    ours, theirs = interleave({"package": package, "program": program}, 3).values()
    return verdict(cost < 20, f"a call takes {cost:.1f} us") & verdict(
        ours.median <= 1.03 * theirs.median, f"encode takes {ours}, and the program {theirs}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
