"""The attributes that spies have taken over, so that they can be given back."""

from collections.abc import Iterator
from contextlib import contextmanager

_INHERITED = object()

_made: list[tuple[object, str, object, object]] = []
"""Owner, name, old value and new."""


@contextmanager
def changing(owner: object, name: str) -> Iterator[None]:
    is_inherited = isinstance(owner, type) and name not in vars(owner)
    old = _INHERITED if is_inherited else getattr(owner, name)
    yield
    _made.append((owner, name, old, getattr(owner, name)))


def put(owner: object, name: str, value: object) -> None:
    with changing(owner, name):
        setattr(owner, name, value)


def undo_all() -> None:
    """What somebody else has put there since stays."""
    while _made:
        owner, name, old, new = _made.pop()
        if getattr(owner, name, None) is not new:
            continue
        if old is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, old)
