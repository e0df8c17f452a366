"""Tests of the installed package, alone or under mpirun. It needs JAX, PyTorch and mpi4py."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import kerf
import numpy as np
import pytest
from mpi4py import MPI

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "tests/formats/data/text"
LABELS = MODELS / "distilbert-labels"
PROGRAM = Path(sys.executable).with_name("kerf")
COMM = MPI.COMM_WORLD
TEXTS = ["the cat sat", "", "a dog\u2028by the river"]
alone = pytest.mark.skipif(COMM.size > 1, reason="it starts a program, or is for one rank")


@pytest.fixture
def product(tmp_path):
    (tmp_path / "m.mlir").write_text("""
        func.func @main(%x: tensor<?xf32> loc("x"), %y: tensor<?xf32> loc("y")) -> tensor<?xf32> {
          %z = stablehlo.subtract %x, %y : tensor<?xf32>
          return %z : tensor<?xf32>
        }""")
    return kerf.Model(tmp_path / "m.mlir", comm=COMM)


def on_rank_0(results):
    assert len(results) == 0 or COMM.rank == 0
    return COMM.bcast(results)


def test_results_are_the_callers_own_at_any_shape(product):
    x = np.arange(8, dtype=np.float32)
    first = product.run(x, x / 2)
    second = product.run(y=x[::2], x=x[:4])
    product.run(x, x)
    assert np.array_equal(on_rank_0(first)[0], x / 2)
    assert np.array_equal(on_rank_0(second)[0], -x[:4])


def test_errors_reach_all_ranks_and_leave_the_model_usable(product):
    x = np.ones(2, np.float32)
    with pytest.raises(kerf.Error, match="the model takes"):
        product.run(x, x.astype(np.int32))
    with pytest.raises(kerf.Error, match="y"):
        product.run(x)
    with pytest.raises((TypeError, kerf.Error), match="no element type"):
        product.run(x, x.astype(">f4"))
    assert not on_rank_0(product.run(x, x))[0].any()
    product.close()
    with pytest.raises(ValueError, match="closed"):
        product.run(x, x)
    with pytest.raises(TypeError, match="unknown options: mush"):
        kerf.Model(ROOT / "examples/bert-tiny", mush="model=2")


def test_ranks_give_what_one_gives():
    assert np.array_equal(
        on_rank_0(kerf.Embedder(LABELS, comm=COMM).encode(TEXTS)),
        kerf.Embedder(LABELS).encode(TEXTS),
    )
    assert on_rank_0(kerf.Predictor(LABELS, comm=COMM).predict(TEXTS)) == kerf.Predictor(
        LABELS
    ).predict(TEXTS)
    with pytest.raises((TypeError, kerf.Error), match="list of strings"):
        kerf.Embedder(LABELS, comm=COMM).encode("one text")


@alone
def test_rows_are_the_programs(tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    command = ["predict", LABELS, "--input", tmp_path / "in.jsonl", "--field", "text"]
    rows = subprocess.check_output([PROGRAM, *command], env=os.environ).splitlines()
    assert kerf.Predictor(LABELS).predict(TEXTS) == [json.loads(row) for row in rows]


@alone
def test_ctrl_c_stops_a_job_and_leaves_the_model_usable():
    embedder = kerf.Embedder(LABELS)
    texts = ["the cat sat by the river " * 40] * 3_000_000
    timer = threading.Timer(6, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        embedder.encode(texts)
    assert len(embedder.encode(TEXTS)) == len(TEXTS)


def test_finetune_learns(tmp_path):
    work = COMM.bcast(tmp_path)
    data = work / "train.csv"
    if COMM.rank == 0:
        data.write_text("text,label\n" + "the cat sat,pet\nriver boat,place\n" * 16)
    scores = kerf.finetune(
        LABELS,
        task="classify",
        input=data,
        field="text",
        label_field="label",
        eval=data,
        output=work / "tuned",
        learning_rate=3e-3,
        dropout=0,
        epochs=8,
        comm=COMM,
    )
    assert on_rank_0(scores)[-1]["accuracy"] == 1
    assert (
        kerf.Predictor(work / "tuned").predict(["river boat"])[0]["labels"][0]["label"] == "place"
    )


@alone
def test_from_torch_keeps_names_and_open_sizes(tmp_path):
    import torch

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(
                torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.Linear(8, 4)
            )

        def forward(self, x, shift):
            return self.layers(x) + shift

    net, batch = Net(), {0: torch.export.Dim("batch")}
    model = kerf.from_torch(net, (torch.randn(2, 4), torch.randn(2, 4)), (batch, batch))
    assert net.training
    x = torch.randn(5, 4)
    assert np.allclose(model.run(x, shift=x)[0], net.eval()(x, x).detach(), atol=1e-6)
    model.save(tmp_path / "saved")
    assert "layers.2.weight" in subprocess.check_output(
        [PROGRAM, "inspect", tmp_path / "saved"], text=True, env=os.environ
    )
    plan = model.plan(x, x, devices=2)
    assert plan.figures["predicted_ms"] > 0 and "layers." in plan._repr_html_()


def test_from_jax_keeps_names_and_open_sizes():
    import jax.numpy as jnp

    def forward(params, x, shift):
        return jnp.fft.irfft(jnp.fft.rfft(x @ params["dense"]["w"]) ** 2) + shift

    params = {"dense": {"w": np.eye(4, 6, dtype=np.float32) + 0.5}, "unused": np.ones(2)}
    x, shift = np.arange(20, dtype=np.float32).reshape(5, 4), np.ones(6, np.float32)
    model = kerf.from_jax(forward, params, x[:2], shift, dynamic_shapes=("b, _", None), comm=COMM)
    assert np.allclose(on_rank_0(model.run(x, shift))[0], forward(params, x, shift), rtol=1e-5)
