"""Finds the user's modules, and has `import` give them as `Source`s for the length of a replay."""

import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from flowdap import origins
from flowdap.replay.homes import MAIN, Home
from flowdap.replay.modules import Source
from flowdap.replay.standins import Unavailable

_SCRIPT = "__replayed_main__"


class Project(Loader):
    def __init__(self, homes: dict[str, str], program: str, moved: tuple[str, str] | None) -> None:
        self.recorded: defaultdict[str, dict[str, Callable[[], Any]]] = defaultdict(dict)
        homes = {**homes, MAIN: homes.get(MAIN) or program}
        self._files = {name: locate(file, moved) for name, file in homes.items() if file}

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Leaves no trace, since other tests in the process may import the same modules."""
        path = sys.path[:]
        packages = {name.partition(".")[0] for name in self._files} - {MAIN}
        names = [name for name in sys.modules if name.partition(".")[0] in packages]
        set_aside = {name: sys.modules.pop(name) for name in names}
        sys.path[:0] = [_root(name, file) for name, file in self._files.items()]
        sys.path.append(os.getcwd())
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            sys.path[:] = path
            for name, module in list(sys.modules.items()):
                if isinstance(module, ModuleType) and Source.of(module):
                    del sys.modules[name]
            sys.modules.update(set_aside)

    def source(self, home: Home) -> Source:
        name = home[0]
        try:
            module = self._script() if name == MAIN else importlib.import_module(name)
        except ModuleNotFoundError:
            module = None
        if source := Source.of(module):
            return source
        raise Unavailable(f"the source of module {name} is gone")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None and os.path.isfile(self._files.get(name, "")):
            spec = ModuleSpec(name, self, origin=self._files[name])
        if spec and spec.origin and spec.origin.endswith(".py") and origins.is_users(spec.origin):
            spec.loader = self
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        Source(module, str(module.__spec__.origin), self.recorded[module.__name__])

    def _script(self) -> ModuleType | None:
        if _SCRIPT not in sys.modules and MAIN in self._files:
            file, module = self._files[MAIN], ModuleType(_SCRIPT)
            # Run with -m, it may have relative imports.
            folder = Path(file).parent
            while (folder / "__init__.py").is_file() and folder != folder.parent:
                folder = folder.parent
            module.__package__ = ".".join(Path(file).parent.relative_to(folder).parts)
            sys.path.append(str(folder))
            Source(module, file, self.recorded[MAIN])
            sys.modules[_SCRIPT] = module
        return sys.modules.get(_SCRIPT)


def locate(file: str, moved: tuple[str, str] | None) -> str:
    if moved:
        then, now = moved
        if os.path.isfile(path := os.path.join(now, os.path.relpath(file, then))):
            return os.path.realpath(path)
    return file


def _root(name: str, file: str) -> str:
    """The folder that the module was imported from."""
    depth = name.count(".") + (os.path.basename(file) == "__init__.py")
    return os.path.normpath(os.path.join(file, *[os.pardir] * (depth + 1)))
