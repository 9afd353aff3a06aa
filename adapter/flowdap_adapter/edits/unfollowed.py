"""Saves that cannot reach the job: of a library, or of a file that it runs some other copy of."""

import os
from collections.abc import Iterable

from flowdap import origins


def reason(path: str, copies: Iterable[str]) -> str | None:
    """None for a file that the job has yet to import, and will read as it is saved."""
    if not origins.is_users(path):
        return (
            f"{os.path.basename(path)} is library code, which takes no edits once it is loaded. "
            "Put the fix in your own code, or restart"
        )
    return other_copy(path, copies)


def other_copy(path: str, copies: Iterable[str]) -> str | None:
    for copy in sorted(copies):
        if copy != path and _tail(copy) == _tail(path):
            return (
                f"The job runs {copy}, which did not match {path}, and so does not take its edits. "
                "Ship the file again, and restart"
            )
    return None


def _tail(path: str) -> list[str]:
    parts = path.split(os.sep)
    return parts[-2:] if parts[-1] == "__init__.py" else parts[-1:]
