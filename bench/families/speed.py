"""Times real checkpoints in kerf, PyTorch, ONNX Runtime and OpenVINO, on the same cores.

The peers get texts sorted by length, in batches of each size, and their best time counts. That is
what sentence-transformers does on those back ends, without its own overhead.
"""

import argparse
import functools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It would call home.
# ruff: noqa: E402

import numpy as np
import onnxruntime
import openvino
import torch
import transformers
from measure import interleave, kerf_json, physical_cores, verdict
from texts import mixed_lines

Feed = dict[str, Any]
Backend = Callable[[Feed], object]
BATCH_SIZES = (4, 16)
# For each: the model, the class that runs it, and the target for each precision of kerf's.
JOBS: dict[str, tuple[str, str, dict[str, float]]] = {
    "embed": ("sentence-transformers/all-MiniLM-L6-v2", "", {"f32": 1.35, "int16": 2}),
    "rerank": ("cross-encoder/ms-marco-MiniLM-L6-v2", "ForSequenceClassification", {"f32": 1.5}),
    "128": ("answerdotai/ModernBERT-base", "", {"f32": 1.2}),
    "4096": ("answerdotai/ModernBERT-base", "", {"f32": 2}),
}


class FirstResult(torch.nn.Module):
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *args: Any) -> Any:
        return self.model(**dict(zip(self.names, args, strict=True)))[0]


def backends(job: str, example: Feed, folder: Path, cores: int) -> dict[str, Backend]:
    name, head, _ = JOBS[job]
    model = getattr(transformers, "AutoModel" + head).from_pretrained(name, dtype=torch.float32)
    module, path = FirstResult(model, list(example)).eval(), folder / "model.onnx"
    axes = {} if job.isdigit() else {name: {0: "rows", 1: "tokens"} for name in example}
    inputs = tuple(map(torch.tensor, example.values()))
    torch.onnx.export(
        module, inputs, path, dynamo=False, input_names=list(example), dynamic_axes=axes
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(path, options)
    settings = {"INFERENCE_NUM_THREADS": cores, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return {
        "PyTorch": lambda feed: module(*map(torch.tensor, feed.values())),
        "ONNX Runtime": lambda feed: session.run(None, feed),
        "OpenVINO": lambda feed: request.infer(feed, share_inputs=True, share_outputs=True),
    }


def milliseconds(work: Callable[[], object], repeats: int = 1) -> float:
    """It ends with a pause, in which the peer's idle threads stop spinning."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1e3 * (time.perf_counter() - start))
    time.sleep(0.3)
    return min(times)


def contenders_for_shape(job: str, folder: Path, cores: int) -> dict[str, Callable[[], float]]:
    feed = {"input_ids": np.random.default_rng(0).integers(1000, 30000, (1, int(job)))}
    runs = 1 + 512 // int(job)
    options = ["--input", f"input_ids=1x{job}xi64", "--threads", cores, "--runs", runs]
    command = ["bench", "hf:" + JOBS[job][0], *options]
    found: dict[str, Callable[[], float]] = {"kerf f32": lambda: kerf_json(command)["min_ms"]}
    for name, backend in backends(job, feed, folder, cores).items():
        found[name] = functools.partial(milliseconds, functools.partial(backend, feed), runs)
    return found


def contenders_for_texts(job: str, folder: Path, cores: int) -> dict[str, Callable[[], float]]:
    lines = mixed_lines(400)
    rows = [[line] for line in lines]
    if job == "rerank":
        rows = [[" ".join(lines[i - 1].split()[:8]), line] for i, line in enumerate(lines)]
    records = (json.dumps({"a": row[0], "b": row[-1]}) + "\n" for row in rows)
    (folder / "in.jsonl").write_text("".join(records))
    tokenizer = transformers.AutoTokenizer.from_pretrained(JOBS[job][0])
    limit = 512 if job == "rerank" else 256

    def encode(batch: list[list[str]]) -> Feed:
        columns = map(list, zip(*batch, strict=True))
        options = {"padding": True, "truncation": True, "max_length": limit}
        return dict(tokenizer(*columns, **options, return_tensors="np"))

    def run_peer(backend: Backend, size: int) -> None:
        ordered = sorted(rows, key=lambda row: sum(map(len, row)))
        for first in range(0, len(ordered), size):
            backend(encode(ordered[first : first + size]))

    def run_kerf(precision: str) -> float:
        command = ["predict", "--pair-field", "b"] if job == "rerank" else ["embed"]
        files = ["--input", folder / "in.jsonl", "--field", "a", "--output", folder / "out.jsonl"]
        options = ["--threads", cores, "--precision", precision]
        return 1e3 * float(kerf_json([*command, "hf:" + JOBS[job][0], *files, *options])["seconds"])

    found: dict[str, Callable[[], float]] = {
        f"kerf {precision}": functools.partial(run_kerf, precision) for precision in JOBS[job][2]
    }
    for name, backend in backends(job, encode(rows[:2]), folder, cores).items():
        for size in BATCH_SIZES:
            work = functools.partial(run_peer, backend, size)
            found[f"{name}, batches of {size}"] = functools.partial(milliseconds, work)
    return found


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, physical_cores(args.cores))
    torch.set_num_threads(args.cores)
    torch.set_grad_enabled(False)
    held = True
    for job in args.jobs:
        with tempfile.TemporaryDirectory() as folder:
            make = contenders_for_shape if job.isdigit() else contenders_for_texts
            timings = interleave(make(job, Path(folder), args.cores), args.rounds)
        print(
            f"\n{job} on {args.cores} core(s)",
            *(f"{k:30}{v}" for k, v in timings.items()),
            sep="\n",
        )
        best = min((t.median, name) for name, t in timings.items() if not name.startswith("kerf"))
        for precision, target in JOBS[job][2].items():
            ratio = best[0] / timings[f"kerf {precision}"].median
            text = f"{precision} is {ratio:.2f} times {best[1]}, against {target}"
            held &= verdict(ratio >= target, text)
    return held


if __name__ == "__main__":
    sys.exit(not main())
