"""Follows lines from one text of a file to another."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

_MOST_PAIRS_COMPARED = 2_500
_MOST_PAIRS_DIFFED = 250_000


class LineMap:
    def __init__(self, old: bytes, new: bytes) -> None:
        before, after = _lines(old), _lines(new)
        self._length = max(len(after), 1)
        self._forward = {i + 1: j + 1 for i, j in _align(before, after)}
        self._survivors = sorted(self._forward)

    def forward(self, line: int) -> int | None:
        """Where the line is now, or what replaced it. None if it was deleted."""
        return self._forward.get(line)

    def nearest(self, line: int) -> int:
        """A deleted line goes to the next one that is left."""
        index = bisect_left(self._survivors, line)
        if index == len(self._survivors):
            return self._length
        return self._forward[self._survivors[index]]


line_map = lru_cache(maxsize=64)(LineMap)


def _lines(content: bytes) -> list[bytes]:
    return [line.strip() for line in content.removeprefix(b"\xef\xbb\xbf").splitlines()]


def _align(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    """A patience diff: lines that occur once on each side cut the problem into small ones."""
    in_old, in_new = Counter(old), Counter(new)
    at = {line: j for j, line in enumerate(new) if line and in_old[line] == in_new[line] == 1}
    unique = [(i, at[line]) for i, line in enumerate(old) if line in at]
    top = left = 0
    for bottom, right in [*_longest_rising(unique), (len(old), len(new))]:
        for i, j in _diff(old[top:bottom], new[left:right]):
            yield top + i, left + j
        top, left = bottom + 1, right + 1
    yield from unique  # last, as those that moved past others override a guess


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _diff(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    start, bottom, right = 0, len(old), len(new)
    while start < min(bottom, right) and old[start] == new[start]:
        yield start, start
        start += 1
    while start < min(bottom, right) and old[bottom - 1] == new[right - 1]:
        bottom, right = bottom - 1, right - 1
        yield bottom, right
    old, new = old[start:bottom], new[start:right]
    if not (old and new):
        return
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_PAIRS_DIFFED)
    for _, top, bottom, left, right in matcher.get_opcodes():
        for i, j in _replacements(old[top:bottom], new[left:right]):
            yield start + top + i, start + left + j


def _replacements(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    if len(old) == len(new) or not 0 < len(old) * len(new) <= _MOST_PAIRS_COMPARED:
        yield from ((i, min(i, len(new) - 1)) for i in range(len(old)) if new)
        return
    for i, line in enumerate(old):
        likeness = [SequenceMatcher(None, line, other).ratio() for other in new]
        yield i, likeness.index(max(likeness))
