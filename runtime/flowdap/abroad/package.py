"""flowdap's runtime as bytes, for a worker that lacks it. `door.Package` imports from them."""

import json
import zlib
from collections.abc import Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

import flowdap
from flowdap.cpython import blake2b

_CARRIER = flowdap.__spec__ and flowdap.__spec__.loader


@cache
def files() -> dict[str, str]:
    if carried := getattr(_CARRIER, "files", None):
        return dict(carried)
    return dict(sorted(_read(resources.files(flowdap), "flowdap")))


@cache
def packed() -> bytes:
    return getattr(_CARRIER, "packed", None) or zlib.compress(json.dumps(files()).encode())


@cache
def digest() -> str:
    return blake2b(json.dumps(files()).encode(), digest_size=8).hexdigest()


def _read(folder: Traversable, name: str) -> Iterator[tuple[str, str]]:
    """The folder may be in a zip."""
    for each in folder.iterdir():
        if each.is_dir():
            yield from _read(each, f"{name}/{each.name}")
        elif each.name.endswith(".py"):
            yield f"{name}/{each.name}", each.read_text(encoding="utf-8")
