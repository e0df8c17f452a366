"""The C library, as its own headers declare it."""

import atexit
import logging
import os
import re
import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cffi

FOLDER = Path(__file__).parent
StrPath = str | os.PathLike[str]

ffi = cffi.FFI()
for header in "types", "kerf", "shards", "text", "train", "finetune":
    declarations = (FOLDER / "include" / f"{header}.h").read_text()
    ffi.cdef(re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif|^#[^\n]*", "", declarations))
ffi.cdef("""int atoi(void *);
    kerf_status kerf_session_create_fortran(int, const kerf_session_options *, kerf_session **);""")
lib = ffi.dlopen(str(FOLDER / "libkerf.so"))
libc = ffi.dlopen(None)


class Error(Exception):
    """Its text is kerf's message. `code` is the kind, such as "KERF_INVALID"."""

    code = "KERF_INVALID"


def text_of(pointer: Any) -> str:
    return str(ffi.string(pointer).decode(errors="replace"))


def version() -> str:
    return text_of(lib.kerf_version())


def check(status: Any) -> None:
    if status:
        error = Error(text_of(lib.kerf_status_message(status)))
        error.code = ffi.string(ffi.cast("kerf_code", lib.kerf_status_code(status)))
        lib.kerf_status_free(status)
        raise error


def to_c(value: Any, kept: list[Any]) -> Any:
    """Makes C strings and arrays, which last as long as `kept`."""
    if isinstance(value, str | os.PathLike):
        encoded = os.fsencode(value)
        if b"\0" in encoded:
            raise ValueError(f"a text holds a NUL character: {value!r:.80}")
        kept.append(ffi.new("char[]", encoded))
    elif isinstance(value, list | tuple):
        kept.append(ffi.new("char *[]", [to_c(item, kept) for item in value]))
    else:
        return value
    return kept[-1]


def take_options(struct: str, options: dict[str, Any], kept: list[Any], **own: Any) -> Any:
    """Moves the options that are fields of the struct into a new one."""
    fields = dict(ffi.typeof(struct).fields).keys() - {"size", "flags", *own}
    given = {name: options.pop(name) for name in fields & options.keys()} | own
    values = {name: to_c(value, kept) for name, value in given.items() if value is not None}
    kept.append(ffi.new(f"{struct} *", {"size": ffi.sizeof(struct), **values}))
    return kept[-1]


def refuse_rest(options: Mapping[str, Any]) -> None:
    if options:
        raise TypeError(f"unknown options: {', '.join(options)}")


def notify(_: Any, message: Any) -> None:
    logging.getLogger("kerf").warning(text_of(message))


NOTIFIER = {"notify": ffi.callback("void(void *, const char *)", notify)}


def destroy(owned: list[tuple[Callable[[Any], None], Any]]) -> None:
    while owned:
        destructor, handle = owned.pop()
        destructor(handle)


class Session:
    """Owns a session of the library, and all that is made in it."""

    def __init__(self, comm: Any, options: dict[str, Any]) -> None:
        self._kept: list[Any] = []
        self._owned: list[tuple[Callable[[Any], None], Any]] = []
        self._lock = threading.Lock()
        # The stopper reads this digit without the GIL.
        self._stop = ffi.new("char[]", b"0")
        self._stopper = {"should_stop": libc.atoi, "context": self._stop}
        if comm is None:
            weakref.finalize(self, destroy, self._owned)
        else:  # Closing is collective, so the garbage collector must not decide when.
            atexit.register(destroy, self._owned)
        given = take_options("kerf_session_options", options, self._kept, notifier=NOTIFIER)
        self._session = (
            self._make("session", lib.kerf_session_create, given)
            if comm is None
            else self._make("session", lib.kerf_session_create_fortran, comm.py2f(), given)
        )
        self.rank: int = lib.kerf_session_rank(self._session)
        self._is_alone = lib.kerf_session_size(self._session) == 1

    def _make(self, kind: str, constructor: Callable[..., Any], *arguments: Any) -> Any:
        out = ffi.new(f"kerf_{kind} **")
        check(constructor(*arguments, out))
        self._owned.append((getattr(lib, f"kerf_{kind}_destroy"), out[0]))
        return out[0]

    def _require_open(self) -> None:
        if not self._owned:
            raise ValueError("this has been closed")

    def _on_rank_0(self, function: Callable[..., None], *arguments: Any) -> None:
        """If it raises an exception, all ranks raise one, so that none is left waiting."""
        if self._is_alone:
            return function(*arguments)
        try:
            if self.rank == 0:
                function(*arguments)
        except Exception as error:
            status = lib.kerf_status_new(lib.KERF_INVALID, str(error).encode(errors="replace"))
            lib.kerf_status_free(lib.kerf_session_agree(self._session, status))
            raise
        return check(lib.kerf_session_agree(self._session, ffi.NULL))

    def _run_long(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Calls on another thread, so that this one can take Ctrl-C and stop the job."""
        self._stop[0] = b"0"
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(lambda: check(function(*arguments))).result()
            finally:
                self._stop[0] = b"1"

    def close(self) -> None:
        """Frees the model now. With a communicator, all ranks must call it."""
        with self._lock:
            destroy(self._owned)
