"""An inquiry's results, in plain words and as JSON. No row or value is in either."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from flowdap.replay.folder import Entry, inert
from flowdap.wording import counted
from flowdap_adapter.recording.profile import Touch
from flowdap_adapter.why.cast import Cast
from flowdap_adapter.why.inquiry import Inquiry, Suspect

_MOST_LISTED = 5
_MOST_LINKS = 4
_MOST_VARIABLES = 20

_NOUNS = {"env": "variable", "file": "file", "column": "column"}
_VERBS = {
    ("env", "wrote"): "set",
    ("env", "removed"): "unset",
    ("env", "tried"): "tried to set",
    ("file", "tried"): "tried to write",
    ("column", "wrote"): "set",
    ("column", "fed"): "contributed to",
    ("column", "removed"): "dropped",
}


def as_json(inquiry: Inquiry) -> dict[str, Any]:
    cast = inquiry.cast

    def describe(touch: Touch) -> dict[str, Any]:
        who = {"udf": cast.udf_of(touch.task), "worker": cast.worker_of(touch.task)}
        return who | {"kind": touch.kind, "name": touch.name, "how": touch.how}

    return {
        "suspects": [
            describe(each.chain[-1])
            | {
                "failed": each.lead.failure.get("udf"),
                "text": " ".join(_sentences(each, cast)),
                "chain": list(map(describe, each.chain)),
            }
            for each in inquiry.suspects
        ],
        "failures": len(inquiry.failures),
        "lacking": inquiry.lacking,
    }


def as_text(inquiry: Inquiry) -> str:
    lines = [*_failures(inquiry), ""]
    said: set[str] = set()
    for number, suspect in enumerate(inquiry.suspects, 1):
        *way, end = _sentences(suspect, inquiry.cast)
        first, *rest = [*dropwhile(said.__contains__, way), end]
        said |= {*way, end}
        label = f"{number}. "
        lines += [label + first, *(" " * len(label) + each for each in rest)]
    if inquiry.has_more:
        lines.append("Less likely suspects are left out.")
    if not inquiry.suspects:
        lines += _no_evidence(inquiry)
    told = {each.chain[0].name for each in inquiry.suspects}
    if lacking := [name for name in inquiry.lacking if name not in told]:
        more = len(lacking[_MOST_VARIABLES:])
        names = ", ".join(lacking[:_MOST_VARIABLES]) + (f" and {more} more" if more else "")
        lines += ["", f"The driver has variables that the worker lacks: {names}."]
    return "\n".join(map(inert, lines))


def _failures(inquiry: Inquiry) -> Iterator[str]:
    causes = Counter(map(_cause, inquiry.failures))
    for cause, count in causes.most_common(_MOST_LISTED):
        yield f"{cause}{'' if count == 1 else f', {count:,} times'}."
    if len(causes) > _MOST_LISTED:
        yield f"And {counted(len(causes) - _MOST_LISTED, 'other failure')}."


def _cause(failure: Entry) -> str:
    path, error = failure.get("path"), failure.get("error")
    place = f" at {os.path.basename(str(path))}:{failure.get('line')}" if path else ""
    if failure.get("action") == "died":
        return f"A worker died in {failure.get('udf')}{place}: {error}"
    return f"{failure.get('udf')} raised {error}{place}"


def _no_evidence(inquiry: Inquiry) -> Iterator[str]:
    yield "No evidence of a cause upstream: no earlier task was seen to write what it read."
    reads = [lead.read for lead in inquiry.leads if not lead.is_earlier]
    if things := list(dict.fromkeys(_thing(e) for e in reads if e.kind != "env"))[:_MOST_LISTED]:
        yield f"It read {', '.join(things)}."
    if any(e.kind == "column" for e in reads):
        yield "Columns are compared in a sample of calls, so a change to a few rows may go unseen."


def _sentences(suspect: Suspect, cast: Cast) -> Iterator[str]:
    lead, chain = suspect.lead, suspect.chain
    verb = "died" if lead.failure.get("action") == "died" else "failed"
    if lead.read.how != "read":
        verb += " for lack of" if lead.read.how == "needed" else " after finding no"
    else:
        verb += " after reading" if lead.is_earlier else " reading"
    opening = f"{lead.failure.get('udf')} {verb}"
    if len(chain) == 1:
        origin = "the driver has and the worker lacks" if lead.is_lacking else _nobody(chain[0])
        yield f"{opening} {_thing(chain[0])}, which {origin}."
    links = list(zip(chain[::2], chain[1::2], strict=False))
    links[1:] = [(read, write) for read, write in links[1:] if read.task != write.task]  # drafts
    if (skipped := len(links) - _MOST_LINKS) > 0:
        del links[_MOST_LINKS - 1 : -1]
    for number, (read, write) in enumerate(links):
        if number == _MOST_LINKS - 1 and skipped > 0:
            yield f"({counted(skipped, 'more step')})"
        if number:
            opening = (
                f"{cast.name_of(read.task)} had {'read' if read.how == 'read' else 'found no'}"
            )
        yield f"{opening} {_thing(read)}, {_origin(read, write, cast)}."


def _origin(read: Touch, write: Touch, cast: Cast) -> str:
    who, worker = cast.name_of(write.task), cast.worker_of(write.task)
    verb = _VERBS.get((write.kind, write.how), write.how)
    where = f" on worker {worker}" if worker and write.kind != "column" else ""
    if write.name.startswith(read.name) and write.name != read.name:
        return f"in which {who} {verb} {write.name.removeprefix(read.name)}{where}"
    if write.name != read.name:
        deed = "removed" if write.how == "removed" else "wrote to"
        return f"whose folder {write.name} {who} {deed}{where}"
    if read.how != "read" and write.how not in ("removed", "tried"):
        where += _why_missing(read, write, cast)
    return f"which {who} {verb}{where}"


def _why_missing(read: Touch, write: Touch, cast: Cast) -> str:
    if write.kind == "env" and cast.process_of(write.task) != cast.process_of(read.task):
        is_drivers = cast.name_of(write.task) == "the driver"
        return ", and the worker lacks" if is_drivers else ", but in another process"
    if cast.machine_of(write.task) != cast.machine_of(read.task):
        return ", but on another machine"
    if write.time > read.time:
        return ", but only later"
    return f", and no task was seen to {'unset' if write.kind == 'env' else 'remove'}"


def _nobody(read: Touch) -> str:
    return f"no task was seen to {'set' if read.kind == 'env' else 'write'}"


def _thing(touch: Touch) -> str:
    is_folder = touch.kind == "file" and touch.name.endswith("/")
    return f"{'folder' if is_folder else _NOUNS[touch.kind]} {touch.name}"
