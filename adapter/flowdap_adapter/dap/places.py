"""Files and lines as the client spells them, and as the job does."""

import os
from collections.abc import Sequence
from pathlib import PurePath, PureWindowsPath

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.launch.config import PathMapping


class Places:
    def __init__(self) -> None:
        self.first_line = self.first_column = 1
        self._roots: list[tuple[PurePath, PurePath]] = []
        self._folders: dict[str, str] = {}
        self._files: dict[str, str] = {}

    def use_mappings(self, mappings: Sequence[PathMapping], cwd: str) -> None:
        self._roots = [
            (
                _pure(each.local_root),
                PurePath(os.path.realpath(os.path.join(cwd, each.remote_root))),
            )
            for each in mappings
            if each.local_root and each.remote_root
        ]

    def to_job(self, spelled: str) -> str:
        """Remembers the spelling, or an editor would open a symlinked file a second time."""
        path, mapped = _pure(spelled), spelled
        for local, remote in self._roots:
            if path.is_relative_to(local):
                mapped = str(remote.joinpath(*path.parts[len(local.parts) :]))
                break
        real = os.path.realpath(mapped)
        if mapped == spelled:
            self.remember(spelled)
        return real

    def remember(self, spelled: str) -> None:
        spelled = os.path.abspath(spelled)
        self._files[os.path.realpath(spelled)] = spelled
        self._folders[os.path.realpath(os.path.dirname(spelled))] = os.path.dirname(spelled)

    def source(self, real: str) -> Json:
        return {"name": os.path.basename(real), "path": self._to_client(real)}

    def line_to_job(self, line: int) -> int:
        return line + 1 - self.first_line

    def line_to_client(self, line: int) -> int:
        return line - 1 + self.first_line

    def _to_client(self, real: str) -> str:
        path = PurePath(real)
        for local, remote in self._roots:
            if path.is_relative_to(remote):
                return str(local / path.relative_to(remote))
        if real in self._files:
            return self._files[real]
        for parent in path.parents:
            if folder := self._folders.get(str(parent)):
                return str(folder / path.relative_to(parent))
        return real


def _pure(path: str) -> PurePath:
    """The client may be on Windows while the job is not."""
    return PureWindowsPath(path) if PureWindowsPath(path).drive else PurePath(path)
