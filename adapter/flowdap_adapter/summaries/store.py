"""The folder of summaries. Only its owner can read it, and it holds few."""

import json
import os
from contextlib import suppress
from zlib import crc32

import msgspec

from flowdap_adapter.summaries.format import Summary

STATE_VARIABLE = "FLOWDAP_STATE_DIR"
MOST_SUMMARIES = 32
_MOST_BYTES = 8 * 2**20
SUFFIX = ".json"


def folder() -> str:
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(os.environ.get(STATE_VARIABLE) or os.path.join(home, "flowdap"), "runs")


def save(summary: Summary) -> None:
    """Replaces what the same run, and earlier runs of its main file, have left."""
    os.makedirs(runs := folder(), 0o700, exist_ok=True)
    if os.stat(runs).st_uid != os.getuid():
        raise PermissionError(runs)
    os.chmod(runs, 0o700)
    job = f"{crc32(os.fsencode(summary.paths[0])):08x}-"
    name = f"{job}{summary.started:.6f}-{summary.pid}{SUFFIX}"
    path = os.path.join(runs, name)
    is_first = not os.path.exists(path)
    with open(os.open(f"{path}.draft", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as draft:
        # Not msgspec's JSON, which refuses a path that is not UTF-8.
        draft.write(json.dumps(msgspec.to_builtins(summary)))
    os.replace(f"{path}.draft", path)
    if is_first:
        _make_room(runs, job, name)


def load(path: str) -> Summary | None:
    """None for anything but a summary of this user's."""
    with suppress(OSError, ValueError, RecursionError, msgspec.MsgspecError):
        if os.path.isfile(path) and os.stat(path).st_uid == os.getuid():
            with open(path, "rb") as file:
                return msgspec.convert(json.loads(file.read(_MOST_BYTES)), Summary)
    return None


def stamps() -> dict[str, tuple[int, int]]:
    """By path, what changes whenever a file of the folder does. The oldest file comes first."""
    found = {}
    with suppress(OSError), os.scandir(folder()) as entries:
        for entry in entries:
            with suppress(OSError):  # another run may be making room
                found[entry.path] = entry.stat().st_mtime_ns, entry.inode()
    return dict(sorted(found.items(), key=lambda item: item[1]))


def _make_room(runs: str, job: str, newest: str) -> None:
    names = [os.path.basename(path) for path in stamps()]
    earlier = [name for name in names if name.startswith(job) and name < newest]
    others = [name for name in names if name not in earlier]
    for name in earlier + others[:-MOST_SUMMARIES]:
        with suppress(OSError):
            os.unlink(os.path.join(runs, name))
