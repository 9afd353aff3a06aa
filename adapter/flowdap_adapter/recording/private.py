"""Files that only their owner can read, whatever the umask, and that a kill cannot tear."""

import os
import tempfile
from pathlib import Path


def make_folder(path: Path) -> None:
    path.mkdir(0o700, parents=True, exist_ok=True)
    path.chmod(0o700)


def write(path: Path, data: bytes, *, syncs: bool = True) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, 0o600)
            file.write(data)
            file.flush()
            if syncs:
                os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
    if syncs:
        sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
