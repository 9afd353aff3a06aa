"""Keeps a job that fails often from paying for a large operator at every failure."""

import weakref
from collections.abc import Hashable
from contextlib import suppress
from time import monotonic, thread_time
from typing import NamedTuple

from flowdap.callables import Function, dissect
from flowdap.replay.folder import digest_of
from flowdap.replay.saving import Saver

LARGE_BYTES = 64 << 10
SLOW_SECONDS = 0.05
FIRST_WAIT = 1.0
PATIENCE = 20
"""The job runs at least this many times as long as saving took, before it is saved again."""
_MAX_KEPT = 8


class Operator(NamedTuple):
    blob: bytes
    homes: dict[str, str]
    keys: frozenset[str]
    digest: str | None = None
    """Only of one that is kept."""
    is_earlier: bool = False


class _Kept(NamedTuple):
    operator: Operator
    owners: list[weakref.ref[object]]
    """An id may pass to another object, and a strong reference would delay a `__del__`."""
    causes: frozenset[Hashable]
    wait: float
    until: float


_kept: dict[Hashable, _Kept] = {}


def operator(saver: Saver, function: Function, cause: Hashable) -> Operator:
    """Saved anew if it is small, if `cause` is None or new, or once a wait that doubles is over."""
    anatomy = dissect(function)
    state = anatomy.parts
    key = anatomy.name, *map(id, state), saver.noted()  # the input's classes bring globals too
    kept = _kept.get(key)
    if kept and any(owner() is None for owner in kept.owners):
        kept = None
    if kept and cause in kept.causes and monotonic() < kept.until:
        return kept.operator
    start = thread_time()
    saved = Operator(saver.operator(function), saver.homes, saver.keys())
    seconds = thread_time() - start
    if cause is None or (len(saved.blob) < LARGE_BYTES and seconds < SLOW_SECONDS):
        return saved
    saved = saved._replace(digest=digest_of(saved.blob))
    wait = max(2 * kept.wait if kept else FIRST_WAIT, PATIENCE * seconds)
    causes = frozenset([cause, *(kept.causes if kept else ())])
    _kept.pop(key, None)
    earlier = saved._replace(is_earlier=True)
    _kept[key] = _Kept(earlier, _owners(function, state), causes, wait, monotonic() + wait)
    for oldest in list(_kept)[:-_MAX_KEPT]:
        _kept.pop(oldest, None)
    return saved


def _owners(function: Function, state: list[object]) -> list[weakref.ref[object]]:
    for owners in (state, [function]):
        with suppress(TypeError):
            return [weakref.ref(each) for each in owners]
    return []
