"""Jobs on texts."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kerf._library import Session, StrPath, ffi, lib, refuse_rest, take_options, text_of, to_c

Texts = Iterable[str]


class TextRunner(Session):
    """`options` are the fields of the C API's options for a session, a runner and texts."""

    _task: int

    def __init__(self, model: StrPath, *, comm: Any = None, **options: Any) -> None:
        super().__init__(comm, options)
        runner = take_options("kerf_runner_options", options, self._kept)
        given = take_options(
            "kerf_text_options",
            options,
            self._kept,
            task=self._task,
            runner=runner,
            stopper=self._stopper,
        )
        refuse_rest(options)
        self._runner = self._make(
            "text_runner",
            lib.kerf_text_runner_create,
            self._session,
            to_c(model, self._kept),
            given,
        )

    def _arrays(self, texts: Texts, pairs: Texts | None, kept: list[Any]) -> tuple[Any, Any, int]:
        sides: list[Any] = []

        def convert() -> None:
            for side in [texts] if pairs is None else [texts, pairs]:
                items = list(side)
                if isinstance(side, str) or not all(isinstance(item, str) for item in items):
                    raise TypeError("texts must be a list of strings")
                sides.append(to_c(items, kept))
            if len(sides[0]) != len(sides[-1]):
                raise ValueError(f"there are {len(sides[0])} texts and {len(sides[-1])} pairs")

        self._require_open()
        self._on_rank_0(convert)
        first, second, *_ = *sides, ffi.NULL, ffi.NULL
        return first, second, len(first) if sides else 0


class Embedder(TextRunner):
    _task = lib.KERF_TASK_EMBED

    def encode(self, texts: Texts) -> Any:
        """A row of float32 for each text, on rank 0. Other ranks get no rows."""
        kept: list[Any] = []
        with self._lock:
            array, _, count = self._arrays(texts, None, kept)
            vectors = np.empty((count, lib.kerf_text_runner_width(self._runner)), np.float32)
            self._run_long(
                lib.kerf_embed, self._runner, array, count, ffi.from_buffer("float[]", vectors)
            )
        return vectors


class Predictor(TextRunner):
    _task = lib.KERF_TASK_PREDICT

    def predict(self, texts: Texts, pairs: Texts | None = None) -> list[dict[str, Any]]:
        """The rows of `kerf predict`, on rank 0. Other ranks get none."""
        kept: list[Any] = []
        lines = ffi.new("const char **")
        with self._lock:
            self._run_long(
                lib.kerf_text_rows, self._runner, *self._arrays(texts, pairs, kept), lines
            )
            return [json.loads(line) for line in ffi.string(lines[0]).splitlines()]


def finetune(
    model: StrPath,
    *,
    task: str,
    input: StrPath | Sequence[StrPath],
    field: str | Sequence[str],
    output: StrPath,
    freeze: str | Sequence[str] = (),
    comm: Any = None,
    **options: Any,
) -> list[dict[str, float]]:
    """Does what `kerf finetune` does. Returns the scores on `eval` after each epoch, on rank 0."""
    history: list[dict[str, float]] = []

    def keep_scores(_: Any, step: int, scores: Any, count: int) -> None:
        history.append({"step": step} | {text_of(s.name): s.value for s in scores[0:count]})

    session = Session(comm, options)
    kept = session._kept
    own: dict[str, Any] = {"task": task, "output": output}
    for name, count, value in (
        ("inputs", "input_count", input),
        ("fields", "field_count", field),
        ("freeze", "freeze_count", freeze),
    ):
        own[name] = [value] if isinstance(value, str | os.PathLike) else list(value)
        own[count] = len(own[name])
    options |= {
        name: lib.KERF_ZERO
        for name in ("learning_rate", "clip", "dropout", "seed")
        if options.get(name) == 0
    }
    own["on_scores"] = ffi.callback("void(void *, int64_t, const kerf_score *, int)", keep_scores)
    try:
        given = take_options("kerf_finetune_options", options, kept, **own)
        given.runner = take_options("kerf_runner_options", options, kept)
        unused = dict.fromkeys(("state", "data", "data_count", "shuffle", "loss"))
        given.train = take_options(
            "kerf_train_options", options, kept, stopper=session._stopper, **unused
        )
        refuse_rest(options)
        session._run_long(lib.kerf_finetune, session._session, to_c(model, kept), given)
    finally:
        session.close()
    return history
