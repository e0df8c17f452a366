"""Saves one corpus in many ways with other programs, and has them read what kerf writes."""

import gzip
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

import datasets
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from measure import KERF, output_of, verdict
from texts import mixed_lines

MODEL = "hf:sentence-transformers/all-MiniLM-L6-v2"
FIELDS = ["--field", "title", "--field", "text", "--id-field", "id"]
Save = Callable[[Any, Path], object]


def retyped(table: Any, kind: Any) -> Any:
    return table.cast(pa.schema([("id", pa.int64()), ("title", kind), ("text", kind)]))


def save_jsonl(table: Any, path: Path) -> None:
    lines = "".join(json.dumps(row) + "\n" for row in table.to_pylist())
    path.write_bytes(gzip.compress(lines.encode()))


def save_csv(table: Any, path: Path) -> None:
    with pa.CompressedOutputStream(path, "zstd") as stream:
        stream.write(table.to_pandas().to_csv(index=False).encode())


WAYS: dict[str, Save] = {
    "snappy.parquet": lambda t, path: pq.write_table(t, path, row_group_size=50),
    "zstd.parquet": lambda t, path: pq.write_table(t, path, compression="zstd"),
    "plain.parquet": lambda t, path: pq.write_table(t, path, use_dictionary=False),
    "large.parquet": lambda t, path: pq.write_table(retyped(t, pa.large_string()), path),
    "dictionary.parquet": lambda t, path: pq.write_table(
        retyped(t, pa.dictionary(pa.int32(), pa.string())), path
    ),
    "pandas.parquet": lambda t, path: t.to_pandas().to_parquet(path),
    "pandas-zstd.parquet": lambda t, path: t.to_pandas().to_parquet(path, compression="zstd"),
    "json.jsonl.gz": save_jsonl,
    "pandas.csv.zst": save_csv,
}
READERS: dict[str, Callable[[Path], Any]] = {
    "pandas": lambda path: pd.read_parquet(path).to_dict("records"),
    "Polars": lambda path: pl.read_parquet(path).to_dicts(),
    "DuckDB": lambda path: duckdb.read_parquet(str(path)).to_arrow_table().to_pylist(),
    "datasets": lambda path: datasets.Dataset.from_parquet(
        [str(file) for file in sorted(path.glob("part*")) or [path]], cache_dir=path.parent / "c"
    ).to_list(),
}


def make_corpus() -> Any:
    texts: list[str | None] = [line[:80] for line in mixed_lines(600)]
    texts[3:7] = [None, "", 'a "quote", and\ntwo lines', "naïve 中文 🙂"]
    titles = [None if i % 5 == 0 else f"title {i % 7}" for i in range(len(texts))]
    return pa.table({"id": [2**62 - i for i in range(len(texts))], "title": titles, "text": texts})


def embed(source: Path, *options: object) -> str:
    return output_of([KERF, "embed", MODEL, "--input", source, *FIELDS, *options])


def essence(rows: list[Any]) -> list[object]:
    return [(r["index"], r["id"], np.array(r["embedding"], np.float32).tobytes()) for r in rows]


def is_named_when_damaged(path: Path, want: str) -> bool:
    """Parquet has no checksums, so a changed byte there may give another text."""
    whole, held = path.read_bytes(), True
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes(b ^ 0x55 for b in whole[middle:][:8]) + whole[middle + 8 :]
    for data in [whole[:middle], whole[:-1]] + [flipped] * (path.suffix == ".gz"):
        path.write_bytes(data)
        command = [str(word) for word in (KERF, "embed", MODEL, "--input", path.parent, *FIELDS)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        held &= done.returncode == 2 and path.name in done.stderr and want.startswith(done.stdout)
    return held


def main(work: Path) -> bool:
    table, held, want = make_corpus(), True, ""
    for name, save in WAYS.items():
        save(table, work / name)
        (folder := work / f"{name}.shards").mkdir()
        for first in range(0, len(table), 250):
            save(table.slice(first, 250), folder / f"{first:04}-{name}")
        want = want or embed(work / name)
        same = want == embed(work / name) == embed(folder)
        held &= verdict(same, f"{name}, and a folder of it, give the same rows")
        held &= verdict(is_named_when_damaged(folder / f"0250-{name}", want), "  damage is named")
    rows = essence([json.loads(line) for line in want.splitlines()])
    held &= verdict([row[1] for row in rows] == table["id"].to_pylist(), "the ids are whole")  # type: ignore[index]
    embed(work / "zstd.parquet", "--output", work / "out.parquet")
    embed(work / "json.jsonl.gz", "--output", f"{work}/out/", "--output-format", "parquet")
    for reader, read in READERS.items():
        same = essence(read(work / "out.parquet")) == rows == essence(read(work / "out"))
        held &= verdict(same, f"{reader} reads a file and a folder")
    return held


if __name__ == "__main__":
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(Path(name)))
