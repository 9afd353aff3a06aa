"""Puts the data, the page and its libraries in one file, which may load nothing else."""

import base64
import errno
import gzip
import hashlib
import html
import json
import re
from pathlib import Path
from string import Template

from flowdap_adapter.recording import private
from flowdap_adapter.report.runs import Json

_PAGE = Path(__file__).with_name("page")
_THIRD_PARTY = Path(__file__).with_name("third_party")

_SHARED = "text", "dom", "theme", "model", "state", "series", "charts", "lanes", "picture"
_VIEWS = "header", "findings", "operators", "layout", "graph", "detail", "plan", "flow", "timeline"
_SCRIPTS = *_SHARED, *_VIEWS, "counters", "main"
"""They become one module, so each sees the names of the others."""


def render(data: Json) -> str:
    style = "\n".join(_read(path) for path in sorted(_PAGE.glob("*.css")))
    script = "\n".join(_read(_PAGE / f"{name}.js") for name in _SCRIPTS)
    libraries = "\n".join(_read(path) for path in sorted(_THIRD_PARTY.glob("*.js")))
    libraries = re.sub(r"//# sourceMappingURL=\S+", "", libraries)
    licences = sorted(_THIRD_PARTY.glob("*.[LN]*"))
    # In base64, no name or row can end its element.
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 4, mtime=0)
    return Template(_read(_PAGE / "page.html")).substitute(
        policy="default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_hash(style)}; script-src {_hash(libraries)} {_hash(script)}",
        style=style,
        data=base64.b64encode(packed).decode(),
        libraries=libraries,
        script=script,
        licences=html.escape("\n\n".join(f"{path.name}\n\n{_read(path)}" for path in licences)),
    )


def save(path: Path, page: str) -> None:
    """Only its owner can read it. Raises `OSError`."""
    if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
        raise OSError(errno.EINVAL, "it is no ordinary file")
    private.write(path, page.encode(), syncs=False)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
