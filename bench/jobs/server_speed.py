"""Times kerf serve beside llama.cpp's server, both with MiniLM in f32 on one core.

wrk makes the load, from another core.
"""

import argparse
import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from measure import KERF, output_of, physical_cores, verdict
from safetensors.numpy import load_file
from texts import mixed_lines

MODEL, PATH, TARGET = "sentence-transformers/all-MiniLM-L6-v2", "/v1/embeddings", 1.5
SCRIPT = """
local bodies, sent = {}, 0
function init(args) for line in io.lines(args[1]) do bodies[#bodies + 1] = line end end
function request()
  sent = sent + 1
  local headers = {["Content-Type"] = "application/json"}
  return wrk.format("POST", nil, headers, bodies[sent % #bodies + 1])
end
function done(all, latency)
  print(all.requests * 1e6 / all.duration, latency:percentile(99) / 1e3, all.errors.status)
end
"""


def write_gguf(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    out = gguf.GGUFWriter(path, "bert")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(config["num_attention_heads"])
    out.add_layer_norm_eps(config["layer_norm_eps"])
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)
    out.add_tokenizer_model("bert")
    out.add_token_type_count(config["type_vocab_size"])
    words = (folder / "vocab.txt").read_text().split("\n")[:-1]
    out.add_token_list(
        [w[2:] if w[:2] == "##" else w if w[-1] == "]" and w[1:] else "▁" + w for w in words]
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if not name.startswith(("pooler", "embeddings.position_ids")):
            out.add_tensor(names.get_name(name, (".weight", ".bias")), tensor)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def vector_from(url: str) -> Any:
    body = json.dumps({"input": "A cat sits on the mat"}).encode()
    with urllib.request.urlopen(url + PATH, body) as answer:
        return json.load(answer)["data"][0]["embedding"]


@contextlib.contextmanager
def server(command: str, core: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["taskset", "-c", str(core), *command.split(), "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                time.sleep(0.2)
                with contextlib.suppress(OSError):
                    vector_from(f"http://127.0.0.1:{port}")
                    break
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def main(work: Path) -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_server")
    parser.add_argument("--seconds", type=int, default=8)
    args = parser.parse_args()
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    write_gguf(folder, work / "model.gguf")
    (work / "load.lua").write_text(SCRIPT)
    lines = [" ".join(line.split()[:120]) or "a" for line in mixed_lines(800)]
    loads: dict[str, list[Any]] = {
        "short single texts": [" ".join(line.split()[:8]) for line in lines],
        "mixed batches of 4": [lines[i : i + 4] for i in range(0, len(lines), 4)],
    }
    llama = f"{args.llama_server} -m {work}/model.gguf --embeddings -t 1 -tb 1 --log-disable"
    commands = {"kerf": f"{KERF} serve {folder} --threads 1"} | {
        f"llama.cpp, {n} slots": f"{llama} -np {n} -c {512 * n} -b 512 -ub 512" for n in (1, 8)
    }
    own, other = physical_cores(2)
    held = True
    for load, clients in ((load, clients) for load in loads for clients in (1, 64)):
        (work / "bodies").write_text("".join(json.dumps({"input": x}) + "\n" for x in loads[load]))
        figures, vectors = {}, []
        for name, command in commands.items():
            with server(command, own) as url:
                vectors.append(vector_from(url))
                options = f"-t 1 -c {clients} -d {args.seconds} --timeout 60 -s {work}/load.lua"
                wrk = ["taskset", "-c", other, "wrk", *options.split(), url + PATH, work / "bodies"]
                rate, slowest, errors = map(float, output_of(wrk).splitlines()[-1].split())
            assert not errors and np.dot(vectors[0], vectors[-1]) > 0.9999, name
            figures[name] = rate, slowest
        ours = figures.pop("kerf")
        rate, slowest = max(f[0] for f in figures.values()), min(f[1] for f in figures.values())
        held &= verdict(
            ours[0] >= TARGET * rate and ours[1] < slowest,
            f"{load}, {clients} client(s): {ours[0]:.0f} requests/s, {ours[0] / rate:.2f} times "
            f"the peer; 99th percentile {ours[1]:.1f} ms against {slowest:.1f}",
        )
    return held


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(Path(name)))
