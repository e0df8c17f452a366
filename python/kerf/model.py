"""A model on tensors."""

import html
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kerf._library import (
    Error,
    Session,
    StrPath,
    check,
    ffi,
    lib,
    refuse_rest,
    take_options,
    text_of,
    to_c,
)

# In the order of kerf_dtype. NumPy knows bfloat16 once ml_dtypes is imported.
DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
]
TENSOR, BYTES = ffi.typeof("kerf_tensor *"), ffi.typeof("char[]")
codes: dict[Any, int] = {}


def array_of(x: Any) -> Any:
    """It copies only what is not dense, row-major and aligned."""
    if not isinstance(x, np.ndarray):
        x = (
            np.asarray(x)
            if hasattr(x, "__array__") or not hasattr(x, "__dlpack__")
            else np.from_dlpack(x)
        )
    return x if x.flags.c_contiguous and x.flags.aligned else x.copy()


def code_of(dtype: Any) -> int:
    if dtype not in codes:
        if dtype.name not in DTYPES or not dtype.isnative:
            raise TypeError(f"kerf has no element type for {dtype}")
        codes[dtype] = DTYPES.index(dtype.name)
    return codes[dtype]


def tensor_of(x: Any) -> Any:
    data = ffi.from_buffer(BYTES, x if x.dtype.kind != "V" else x.view(np.uint16))
    return ffi.new(TENSOR, ((code_of(x.dtype), (x.ndim, x.shape)), data))


@dataclass(frozen=True)
class Plan:
    """`figures` is what `kerf plan --json` prints. A notebook shows the web page."""

    figures: dict[str, Any]
    page: str

    def __repr__(self) -> str:
        return json.dumps(self.figures)

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox width="100%" height="700" srcdoc="{html.escape(self.page)}"></iframe>'
        )


class Model(Session):
    """`options` are the fields of kerf_session_options and kerf_runner_options, such as `mesh`."""

    def __init__(
        self, path: StrPath, weights: StrPath | None = None, *, comm: Any = None, **options: Any
    ) -> None:
        self._plan_options = {
            k: options.get(k)
            for k in ("function", "mesh", "config", "goal", "cluster", "precision")
        }
        self._plan_options["weights"] = weights
        self._export: tempfile.TemporaryDirectory[str] | None = None
        super().__init__(comm, options)
        given = take_options("kerf_runner_options", options, self._kept)
        refuse_rest(options)
        found = ffi.new("const char **")
        check(lib.kerf_fetch_model(self._session, to_c(path, self._kept), found))
        self.path = Path(os.fsdecode(ffi.string(found[0]))).absolute()
        module = self._make("module", lib.kerf_module_load, self._session, found[0])
        self._runner = self._make("runner", lib.kerf_runner_create, module, given)
        if weights is not None:
            check(lib.kerf_runner_load_weights(self._runner, to_c(weights, self._kept), ffi.NULL))
        self._results = range(lib.kerf_runner_result_count(self._runner))

    def _set_inputs(self, inputs: Sequence[Any], named: dict[str, Any], kept: list[Any]) -> None:
        for name, x in (
            *((k.encode(), v) for k, v in named.items()),
            *((ffi.NULL, x) for x in inputs),
        ):
            kept.append(array_of(x))
            check(lib.kerf_runner_set_input(self._runner, name, tensor_of(kept[-1])))

    def _give_results(self, results: list[Any]) -> None:
        for index in self._results:
            if layout := lib.kerf_runner_result_layout(self._runner, index):
                kind = layout.type
                shape = kind.shape
                results.append(np.empty(ffi.unpack(shape.dims, shape.rank), DTYPES[kind.dtype]))
                check(lib.kerf_runner_set_result(self._runner, index, tensor_of(results[-1])))

    def run(self, /, *inputs: Any, **named: Any) -> list[Any]:
        """Rank 0 gives the inputs, and gets the results as NumPy arrays. Other ranks get none."""
        kept: list[Any] = []
        results: list[Any] = []
        with self._lock:
            self._require_open()
            try:
                self._on_rank_0(self._set_inputs, inputs, named, kept)
                check(lib.kerf_runner_compile(self._runner))
                self._on_rank_0(self._give_results, results)
                check(lib.kerf_runner_run(self._runner))
            finally:
                check(lib.kerf_runner_let_go(self._runner))
        return results

    def plan(self, /, *inputs: Any, devices: int, **named: Any) -> Plan:
        """How so many ranks would run the model, for inputs of these shapes."""
        program = shutil.which("kerf", path=sysconfig.get_path("scripts")) or "kerf"
        command = [program, "plan", str(self.path), f"--devices={devices}", "--json"]
        command += [f"--{name}={value}" for name, value in self._plan_options.items() if value]
        for prefix, x in (*((f"{k}=", v) for k, v in named.items()), *(("", x) for x in inputs)):
            element = text_of(lib.kerf_dtype_name(code_of(array_of(x).dtype)))
            command.append(
                f"--input={prefix}{''.join(f'{size}x' for size in np.shape(x))}{element}"
            )
        # The program would otherwise take itself for a rank of this job.
        alone = {
            k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMI", "SLURM_"))
        }
        with tempfile.TemporaryDirectory() as work:
            done = subprocess.run(
                [*command, f"--html={work}/plan.html"], capture_output=True, text=True, env=alone
            )
            if done.returncode:
                raise Error(done.stderr.strip())
            return Plan(json.loads(done.stdout), Path(work, "plan.html").read_text())

    def save(self, folder: StrPath) -> None:
        """Writes what `from_torch` or `from_jax` exported into a new folder, from rank 0."""
        if self._export is None:
            raise ValueError(f"only an exported model can be saved; this one is {self.path}")
        if self.rank == 0:
            Path(folder).mkdir(parents=True)
            for file in self.path.iterdir():
                shutil.copyfile(file, Path(folder, file.name))
