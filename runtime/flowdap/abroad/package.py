"""flowdap's runtime as bytes, for a worker that lacks it. `door.Package` imports from them."""

import json
import zlib
from functools import cache
from pathlib import Path

import flowdap
from flowdap.cpython import blake2b

_CARRIER = flowdap.__spec__ and flowdap.__spec__.loader


@cache
def files() -> dict[str, str]:
    if carried := getattr(_CARRIER, "files", None):
        return dict(carried)
    folder = Path(flowdap.__file__).parent
    return {
        str(path.relative_to(folder.parent)): path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*.py"))
    }


@cache
def packed() -> bytes:
    return getattr(_CARRIER, "packed", None) or zlib.compress(json.dumps(files()).encode())


@cache
def digest() -> str:
    return blake2b(json.dumps(files()).encode(), digest_size=8).hexdigest()
