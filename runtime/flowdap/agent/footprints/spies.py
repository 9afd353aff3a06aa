"""Stand-ins for the functions that reach files and environment variables.

An audit hook would see more files, but it is also called for each `id()` and `sys._getframe()`,
which makes `copy.deepcopy` and `logging` a fifth to a half slower.
"""

import builtins
import errno
import functools
import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from time import time
from types import BuiltinFunctionType, ModuleType
from typing import Any

from flowdap import hooks
from flowdap.agent.footprints import patches
from flowdap.agent.footprints.stand_in import StandIn, call_from, uncounted
from flowdap.callables import Function
from flowdap.cpython import get_frame, hide_current_frame
from flowdap.wire.messages import Deed

Note = Callable[[Deed, float], None]
"""Takes a deed and when it began, or 0 for now. It never raises."""

_Effects = Iterable[tuple[object, str]]

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR

# Native code opens these files. Each has the name of its argument, its position, and how.
_LIBRARIES = {
    # `to_parquet` calls it before a native open. A spy on that would misplace pandas' warnings.
    "pandas.io.parquet": {"check_parent_directory": ("path", 0, "wrote")},
    "pyarrow": {"memory_map": ("path", 0, "opened")},
    "pyarrow.csv": {
        "read_csv": ("input_file", 0, "read"),
        "open_csv": ("input_file", 0, "read"),
        "write_csv": ("output_file", 1, "wrote"),
    },
    "pyarrow.dataset": {
        "dataset": ("source", 0, "read"),
        "write_dataset": ("base_dir", 1, "wrote folder"),
    },
    "pyarrow.feather": {
        "read_table": ("source", 0, "read"),
        "write_feather": ("dest", 1, "wrote"),
    },
    "pyarrow.json": {"read_json": ("input_file", 0, "read")},
    "pyarrow.parquet": {
        "read_table": ("source", 0, "read"),
        "ParquetFile.__init__": ("source", 1, "read"),
        "ParquetWriter.__init__": ("where", 1, "wrote"),
    },
    "sqlite3": {"connect": ("database", 0, "opened")},
    "sqlite3.dbapi2": {"connect": ("database", 0, "opened")},
}

habits: set[str] = set()
"""Variables whose reads need no note for now."""

_note: Note
_is_installed = False


def report_to(note: Note) -> None:
    """A forked process inherits the spies, and only has them report elsewhere."""
    global _note, _is_installed
    _note = note
    if not _is_installed:
        _is_installed = True
        _spy_on_open()
        _spy_on_system_calls()
        _spy_on_environment(type(os.environb))  # a job may have put a dict in place of `environ`
        for name in _LIBRARIES:
            if name in sys.modules:
                _spy_on_library(name, sys.modules[name])
            else:
                _await_import(name)


def withdraw() -> None:
    """For a process that outlives the job. A spy that some module has kept only passes calls on."""
    global _note, _is_installed
    _note, _is_installed = lambda deed, when: None, False
    patches.undo_all()


@functools.cache
def _await_import(name: str) -> None:
    hooks.when_imported(name, functools.partial(_spy_on_library, name))


def _spelling_of(path: Any) -> str | None:
    """It runs no `__fspath__` a second time that could do something, such as fetch the file."""
    kind = type(path)
    if issubclass(kind, str):
        return str.__str__(path)
    is_inert = kind in (bytes, os.DirEntry) or str(kind.__module__).partition(".")[0] == "pathlib"
    return os.fsdecode(path) if is_inert else None


def _note_file(path: object, how: str, when: float = 0) -> None:
    if (name := _spelling_of(path)) is not None:
        _note(("file", name, how), when)


def _note_error(path: object, error: BaseException) -> None:
    if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
        how = "missed" if isinstance(error, FileNotFoundError) else "read"
        _note_file(_spelling_of(path) or error.filename, how)


def _spy_on_open() -> None:
    original, always_warns = io.open, sys.flags.warn_default_encoding

    def spy(*args: Any, **kwargs: Any) -> object:
        mode = args[1] if len(args) > 1 else kwargs.get("mode", "r")
        began = 0 if mode == "r" or mode == "rb" else time()
        try:
            if always_warns or (args[2] if len(args) > 2 else kwargs.get("buffering")) == 1:
                file: Any = call_from(get_frame(1), original, args, kwargs)
            else:
                file = original(*args, **kwargs)
        except BaseException as error:
            _note_error(args[0] if args else kwargs.get("file"), error)
            hide_current_frame(error)
            raise
        if not began and args and type(args[0]) is str:
            _note(("file", args[0], "read"), 0)
        elif "opener" not in kwargs:  # `tempfile`'s opens another file than the one that is named
            if "r" in mode:
                _note_file(file.name, "read")
            if "r" not in mode or "+" in mode:
                _note_file(file.name, "wrote", began)
        return file

    patches.put(io, "open", StandIn(io, "open", spy))
    if builtins.open is original:  # or the job has one of its own
        patches.put(builtins, "open", io.open)
    if original.__module__ == "io":  # where pickle would no longer find it
        patches.put(original, "__module__", "_io")


def _spy_on_system_calls() -> None:
    def opening(path: object, flags: int, *_: object, **__: object) -> _Effects:
        if os.path.isdir(_spelling_of(path) or ""):  # to sync it, or for a file with no name
            return []
        return [(path, "wrote" if flags & _WRITE_FLAGS else "read")]

    def moving(src: object, dst: object, **_: object) -> _Effects:
        return [(src, "read"), (src, "removed"), (dst, "wrote")]

    def linking(src: object, dst: object, *_: object, **__: object) -> _Effects:
        return [(dst, "wrote")]

    def removing(path: object, **_: object) -> _Effects:
        return [(path, "removed")]

    def removing_folder(path: object, **_: object) -> _Effects:
        return [(path, "removed folder")]

    def truncating(path: object, length: int) -> _Effects:
        return [(path, "wrote")]

    calls: dict[str, Callable[..., _Effects]] = {"open": opening, "truncate": truncating}
    calls |= dict.fromkeys(("rename", "replace"), moving)
    calls |= dict.fromkeys(("link", "symlink"), linking)
    calls |= dict.fromkeys(("remove", "unlink"), removing) | {"rmdir": removing_folder}
    for name, effects in calls.items():
        patches.put(os, name, StandIn(os, name, _after(getattr(os, name), effects)))


def _after(original: Function, effects: Callable[..., _Effects]) -> Function:
    def spy(*args: Any, **kwargs: Any) -> object:
        began = time()
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            if not _is_relative_to_a_descriptor(kwargs):
                _note_error(args[0] if args else None, error)
            hide_current_frame(error)
            raise
        if not _is_relative_to_a_descriptor(kwargs):
            with suppress(Exception):
                for path, how in effects(*args, **kwargs):
                    _note_file(path, how, began)
        return result

    return spy


def _is_relative_to_a_descriptor(kwargs: dict[str, object]) -> bool:
    return any(name.endswith("dir_fd") and value is not None for name, value in kwargs.items())


def _spy_on_library(library: str, module: ModuleType) -> None:
    if not _is_installed:
        return
    for address, use in _LIBRARIES[library].items():
        holder, _, name = address.rpartition(".")
        owner: Any = getattr(module, holder, None) if holder else module
        if not hasattr(owner, name) or isinstance(original := getattr(owner, name), StandIn):
            continue
        spy = _before(original, *use)
        if holder:
            patches.put(owner, name, functools.wraps(original)(spy))
        elif original.__module__ == module.__name__:  # pickle looks for it here
            patches.put(module, name, functools.wraps(original)(spy))
        else:
            patches.put(module, name, StandIn(module, name, spy))


def _before(original: Function, argument: str, position: int, how: str) -> Function:
    """These calls are long, and the process may not survive them."""
    is_builtin = isinstance(original, BuiltinFunctionType)

    @uncounted
    def spy(*args: Any, **kwargs: Any) -> object:
        path = args[position] if len(args) > position else kwargs.get(argument)
        _note_file(path, how)
        try:
            if is_builtin and len(args) > 1:  # which `sqlite3.connect` warns of
                return call_from(get_frame(1), original, args, kwargs)
            return original(*args, **kwargs)
        except BaseException as error:
            _note_error(path, error)
            hide_current_frame(error)
            raise

    return spy


def _spy_on_environment(kind: Any) -> None:
    """On the class, which leaves `os.environ` itself as it is."""
    environ: Any = os.environ
    get_item, get_plainly = kind.__getitem__, kind.get

    @functools.wraps(get_item)
    def __getitem__(self: Any, key: Any) -> object:
        try:
            value = get_item(self, key)
        except BaseException as error:
            if type(key) is str:
                _note(("env", key, "missed"), 0)
            hide_current_frame(error)
            raise
        if type(key) is str and key not in habits:
            _note(("env", key, "read"), 0)
        return value

    @functools.wraps(get_plainly)
    def get(self: Any, key: Any, default: object = None) -> object:
        """Quicker than the original, which makes up for the note."""
        if self is environ and type(key) is str and key.isascii():
            value = self._data.get(key.encode())
            if value is None or key not in habits:
                _note(("env", key, "missed" if value is None else "read"), 0)
            return default if value is None else self.decodevalue(value)
        try:
            return get_plainly(self, key, default)
        except BaseException as error:
            hide_current_frame(error)
            raise

    def __contains__(self: Any, key: Any) -> bool:
        try:
            return get(self, key) is not None
        except BaseException as error:
            hide_current_frame(error)
            raise

    def change(how: str, original: Function, self: object, key: object, *value: object) -> None:
        original(self, key, *value)
        _note(("env", os.fsdecode(key), how), 0)  # type: ignore[arg-type]

    for name, spy in {"__getitem__": __getitem__, "__contains__": __contains__, "get": get}.items():
        patches.put(kind, name, spy)
    for name, how in {"__setitem__": "wrote", "__delitem__": "removed"}.items():
        with patches.changing(kind, name):
            hooks.around(kind, name, functools.partial(change, how))
