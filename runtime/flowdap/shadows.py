"""A `queue.py` beside the script is the job's `queue`, and must never be flowdap's."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile

from flowdap import cpython

_LIBRARY = os.path.dirname(os.__file__)
_OURS = os.path.dirname(__file__)
_LOADED_ON_DEMAND = ("agent", "edits", "probes", "replay", "snapshots", "values")


def give_way(already_imported: set[str], *coming: str) -> None:
    """To what is on the path, or is `coming` to it. `already_imported` was there before flowdap."""
    ahead = [*coming, *takewhile(_LIBRARY.__ne__, sys.path)]
    shadowed = {name for folder in ahead for name in _modules_in(folder)} & sys.stdlib_module_names
    if not (shadowed := shadowed - {*already_imported, *sys.builtin_module_names}):
        return
    path, unfit = sys.path[:], _unfit(shadowed) - already_imported
    set_aside = {name: sys.modules.pop(name) for name in _loaded(unfit)}
    sys.path[:0] = _LIBRARY, os.path.join(_LIBRARY, "lib-dynload")
    try:  # while it still can, flowdap imports all that it may ever need
        for package in _LOADED_ON_DEMAND:
            _import_all(f"flowdap.{package}", os.path.join(_OURS, package))
    finally:
        sys.path[:] = path
        for name in _loaded(shadowed | unfit):
            del sys.modules[name]
        sys.modules.update(set_aside)


def _unfit(shadowed: set[str]) -> set[str]:
    """The standard names of what is half imported, or is the job's own."""
    under_way = (e for e in cpython.stack(cpython.get_frame()) if e.f_code.co_name == "<module>")
    names = [str(frame.f_globals.get("__name__")) for frame in under_way]
    for name in shadowed & sys.modules.keys():
        if not (getattr(sys.modules[name], "__file__", None) or "").startswith(_LIBRARY):
            names.append(name)
    return {name.partition(".")[0] for name in names} & sys.stdlib_module_names


def _loaded(packages: set[str]) -> list[str]:
    return [name for name in list(sys.modules) if name.partition(".")[0] in packages]


def _import_all(package: str, folder: str) -> None:
    for name in _modules_in(folder) - {"__init__", "__main__"}:
        import_module(f"{package}.{name}")
    for name in os.listdir(folder):
        if os.path.isfile(os.path.join(folder, name, "__init__.py")):
            _import_all(f"{package}.{name}", os.path.join(folder, name))


def _modules_in(folder: str) -> set[str]:
    """Of packages, only those with a standard name."""
    with suppress(OSError):
        entries = set(os.listdir(folder or os.curdir))
        packages = entries & sys.stdlib_module_names
        return {each.removesuffix(".py") for each in entries if each.endswith(".py")} | {
            each for each in packages if os.path.isfile(os.path.join(folder, each, "__init__.py"))
        }
    return set()
