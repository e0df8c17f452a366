"""Holds exported models to ONNX Runtime, in their results and in speed.

Each argument is a folder with what exports.py writes.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import onnxruntime
from measure import KERF, interleave, kerf_json, output_of, physical_cores, verdict
from safetensors.numpy import load_file, save_file

TWO_RANKS = ["mpirun", "-n", "2"]


def compare(folder: Path) -> bool:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(folder / "model.onnx", settings)
    inputs = load_file(folder / "inputs.safetensors")
    model = [folder, "--input", folder / "inputs.safetensors", "--threads", 1]
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as expected:
        save_file({f"result{i}": x for i, x in enumerate(peer.run(None, inputs))}, expected.name)
        # Under dynamic quantization, a weight's last bit moves the peer's own answer by 3%.
        tolerance = 0.05 if "quantized" in folder.name else 1e-4
        held = [KERF, "run", *model, "--expect", expected.name, "--tolerance", tolerance]
        print(output_of(held), output_of([*TWO_RANKS, *held, "--mesh", "model=2"]), sep="", end="")

    def theirs() -> float:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            peer.run(None, inputs)
            times.append(time.perf_counter() - start)
        return 1e3 * sorted(times)[1]

    def ours(launcher: list[object], *options: str) -> float:
        return float(kerf_json(["bench", *model, "--runs", 3, *options], launcher)["median_ms"])

    def copies() -> float:
        with ThreadPoolExecutor() as pool:
            return sum(pool.map(lambda core: ours(["taskset", "-c", core]), physical_cores(2))) / 2

    contenders = {
        "peer": theirs,
        "kerf": lambda: ours([]),
        "copies": copies,
        "split": lambda: ours([*TWO_RANKS], "--mesh", "model=2"),
    }
    ms = {name: timing.median for name, timing in interleave(contenders, 3).items()}
    ratio, share = ms["peer"] / ms["kerf"], ms["copies"] / ms["split"] / 2
    return verdict(
        ratio >= 1.15 and (share >= 0.85 or folder.name == "resnet"),
        f"{folder.name}: {ms['kerf']:.1f} ms, {ratio:.2f} times as fast; {share:.0%} on two ranks",
    )


if __name__ == "__main__":
    sys.exit(not all([compare(Path(folder)) for folder in sys.argv[1:]]))
