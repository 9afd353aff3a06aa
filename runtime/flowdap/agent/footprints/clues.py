"""What a failing call had read, the likeliest cause first."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from flowdap import cpython, origins
from flowdap.agent.calls import Call
from flowdap.agent.footprints import columns
from flowdap.wire.messages import Deed

_MOST_CLUES = 200
_MOST_ERRORS = 10


def clues_to(error: BaseException, call: Call, deeds: Iterable[Deed]) -> list[Deed]:
    """`deeds` are the call's, the latest first. One that it `needed` is missing, by the error."""
    text = "\n".join(_texts_of(error))
    named, others = [], []
    for kind, name, how in deeds:
        if re.search(rf"(?<!\w){re.escape(os.path.basename(name.rstrip(os.sep)))}(?!\w)", text):
            named.append((kind, name, "needed" if how == "missed" else how))
        else:
            others.append((kind, name, how))
    missing, on_the_line, above = _columns(error, call)
    frames = cpython.traceback_frames(error)
    # A library that raises has more likely choked on a file than on the column that names it.
    if frames and origins.is_users(frames[0][0].f_code.co_filename):
        others = [*on_the_line, *others]
    return list(dict.fromkeys([*named, *missing, *others, *on_the_line, *above]))[:_MOST_CLUES]


def _columns(error: BaseException, call: Call) -> tuple[list[Deed], list[Deed], list[Deed]]:
    """Those that the row lacks, those on a failing line, and those that were read before it."""
    present: Collection[str] = ()
    with suppress(Exception):
        present = glance.columns if (glance := columns.glance_at_input(call)) else ()
    missing: list[Deed] = []
    on_the_line: list[Deed] = []
    above: list[Deed] = []
    key = error.args[0] if isinstance(error, KeyError) and error.args else None
    for frame, line in cpython.traceback_frames(error) if present else ():
        if origins.is_users(frame.f_code.co_filename):
            for name, lines in columns.spelling_of(frame.f_code).lines.items():
                if name in present and min(lines) <= line:
                    (on_the_line if line in lines else above).append(("column", name, "read"))
                elif type(key) is str and name == key:
                    missing.append(("column", name, "needed"))
    return missing, on_the_line, above[::-1]


def _texts_of(error: BaseException | None) -> Iterator[str]:
    """Without `str`, which may be the user's."""
    for _ in range(_MOST_ERRORS):
        if error is None:
            return
        path = error.filename if isinstance(error, OSError) else None
        yield from (each for each in (*error.args, path) if type(each) is str)
        error = error.__cause__ or error.__context__
