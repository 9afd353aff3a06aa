"""Imports the agent into a process of the job, whose Python need not have flowdap installed.

The first process leaves the code of every module that it needed in one file. To read that saves
each later process a quarter of its start-up.
"""

import gc
import marshal
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

TYPE_CHECKING = False  # until the path is set, `types` and `typing` may be files of the job's
if TYPE_CHECKING:
    from types import CodeType

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_codes: "dict[str, CodeType]" = {}


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> "CodeType | None":
        if fullname not in _codes and (code := super().get_code(fullname)):
            _codes[fullname] = code
        return _codes.get(fullname)

    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        top, *inner = name.split(".")
        if top != "flowdap":
            return None
        stem = os.path.join(_PACKAGE, *inner)
        is_package = os.path.isdir(stem)
        path = os.path.join(stem, "__init__.py") if is_package else f"{stem}.py"
        if name not in _codes and not os.path.isfile(path):
            return None
        spec = ModuleSpec(name, cls(name, path), origin=path)
        spec.has_location, spec.submodule_search_locations = True, [stem] if is_package else None
        return spec


def start(run_folder: str) -> None:
    already_imported, path = set(sys.modules), sys.path[:]
    bundle = os.path.join(run_folder, f"agent.{sys.implementation.cache_tag}.{sys.flags.optimize}")
    is_bundled = _read(bundle)
    # A `queue.py` on the job's PYTHONPATH is not the one that flowdap means.
    library = os.path.dirname(os.__file__)
    sys.path[:0] = library, os.path.join(library, "lib-dynload")
    sys.meta_path.insert(0, _Loader)
    was_collecting = gc.isenabled()
    gc.disable()  # imports make no garbage worth looking for
    try:
        from flowdap import startup
    finally:
        if was_collecting:
            gc.enable()
        sys.meta_path.remove(_Loader)
        sys.path[:] = path
    if not is_bundled:
        _write(bundle)
    _codes.clear()
    startup.install(run_folder, already_imported)


def _read(bundle: str) -> bool:
    try:
        with open(bundle, "rb") as file:
            _codes.update(marshal.loads(file.read()))
    except OSError:
        return False
    return True


def _write(bundle: str) -> None:
    try:
        with open(draft := f"{bundle}.{os.getpid()}", "wb") as file:
            marshal.dump(_codes, file)
        os.rename(draft, bundle)
    except OSError:  # the run is over, or the disk is full
        pass
