"""What may be said of a deed outside its process."""

import os
import sys
from collections.abc import Iterable

from flowdap import origins
from flowdap.cpython import raw_environment
from flowdap.wire.messages import Deed
from flowdap.wording import encodable

_LONGEST_NAME = 4096
"""No path is longer. Such a name is data, which the job tried as a path or as a variable."""
_SHORTEST_SECRET = 6


def published(deeds: Iterable[Deed]) -> list[Deed]:
    """Those about the job's own data, as every process would name them."""
    named = (_of_file(*e[1:]) if e[0] == "file" else e for e in deeds if len(e[1]) <= _LONGEST_NAME)
    return [(kind, encodable(name), how) for kind, name, how in filter(None, named)]


def variables() -> list[str]:
    return [encodable(os.fsdecode(name)) for name in raw_environment()]


def _of_file(path: str, how: str) -> Deed | None:
    """A folder ends with a slash."""
    if "://" in path or path.startswith((":memory:", "file:")) or not path:
        return None  # a URL may hold a password
    path = os.path.realpath(_without_secrets(path))
    if path.startswith(_system_folders()) or "/site-packages/" in path:
        return None
    if how.endswith(" folder") or os.path.isdir(path):
        path = os.path.join(path, "")
    return "file", path, how.removesuffix(" folder")


def _without_secrets(path: str) -> str:
    """A job may name a file after a token, or try a key to see whether it is the path of one."""
    raw = os.fsencode(path)
    for name, value in raw_environment().items():
        if len(value) >= _SHORTEST_SECRET and value in raw and not os.path.exists(value):
            from flowdap.replay.secrets import looks_secret

            if looks_secret(name, os.fsdecode(value)):
                raw = raw.replace(value, b"$" + name)
    return os.fsdecode(raw)


def _system_folders() -> tuple[str, ...]:
    libraries = (os.path.join(each, "") for each in origins.library_folders())
    return "/proc/", "/sys/", os.devnull, os.path.join(sys.base_prefix, "lib", ""), *libraries
