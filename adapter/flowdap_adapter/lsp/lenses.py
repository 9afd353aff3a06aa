"""The lenses on each UDF: one that debugs it, and one with its counts."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from lsprotocol import types

from flowdap.replay.folder import inert
from flowdap.wording import counted
from flowdap_adapter.lsp.documents import Document
from flowdap_adapter.lsp.runs import Run
from flowdap_adapter.summaries.format import UdfCount

DEBUG_COMMAND = "flowdap.debugUdf"
"""The editor's to carry out."""
_SAMPLED_WELL = 2
"""Seconds. Less comes from too few samples to show."""


def lenses_for(document: Document, run: Run | None) -> list[types.CodeLens]:
    lines = {udf.name: udf.line for udf in document.udfs}
    counts: dict[str, UdfCount] = {}
    for name, count, line in _counted(document, run) if run else ():
        counts[name] = count
        if line is not None:  # such as a UDF that another file hands to the engine
            lines.setdefault(name, line)
    program, sharing = _program(document, run), Counter(lines.values())
    lenses = []
    for name, line in sorted(lines.items(), key=lambda item: item[1]):
        where, is_alone = document.text.range_of(line), sharing[line] == 1
        if program:
            title = "Debug this UDF" if is_alone else f"Debug {inert(name)}"
            arguments = [{"program": program, "udf": name}]
            lenses.append(
                types.CodeLens(where, types.Command(title, DEBUG_COMMAND, None, arguments))
            )
        if run and name in counts:
            lenses.append(types.CodeLens(where, types.Command(_describe(counts[name], run), "")))
    return lenses


def _counted(document: Document, run: Run) -> Iterator[tuple[str, UdfCount, int | None]]:
    """Each UDF of the run by today's name, and its line if that is here and unchanged."""
    defined_here = {udf.name for udf in document.udfs if udf.definition}
    for count in run.summary.udfs:
        found, name = run.locate(count.spot, document), count.name
        if lambda_name := re.fullmatch(r"lambda_\d+(_\d+)?", name):
            if found is None:
                continue
            name = f"lambda_{found.line}{lambda_name[1] or ''}"
        if found or name not in defined_here:  # else it is a namesake's
            yield name, count, found.line if found and not found.is_edited else None


def _program(document: Document, run: Run | None) -> str | None:
    """A module is debugged through the script that last used it."""
    program = run.summary.program if run else None
    if program and os.path.isfile(program) and os.path.realpath(program) != document.real_path:
        return program
    return document.path


def _describe(count: UdfCount, run: Run) -> str:
    parts = [counted(count.rows, "row")]
    parts += [f"about {count.seconds:,.0f} s"] if count.seconds >= _SAMPLED_WELL else []
    parts += [counted(count.failures, "failure")] if count.failures else []
    parts += [counted(count.breaches, "contract break")] if count.breaches else []
    return f"{', '.join(parts)} ({run.label})"
