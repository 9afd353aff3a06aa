"""Writes calls as a pytest file. All text from a job enters it through `repr`."""

import ast
import base64
import os
import pprint
import re
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowdap.replay.evidence import failed_on
from flowdap.replay.folder import Entry, Recording, RecordingError, digest_of, obstacle, title
from flowdap_adapter.recording import private

_SEAL = "# Written by flowdap, which replaces this file only while it is unedited: "
_PREAMBLE = '''\
"""Calls that failed in a job. Each test passes once today's code gets through its row.

State was saved after each failure. A call that changed it and then raised may pass with no fix, so
check that a test fails without yours. One that passes on the recorded sources is skipped.

The rows and the operators' state are real data, secrets included: check before sharing.
"""

import base64
import os
import zlib

import pytest

from flowdap.replay import WHY_NOT_REPRODUCED, is_unchanged, replay

# Source files are found relative to this one, so the project can move.
MOVED = ({folder!r}, os.path.dirname(os.path.realpath(__file__)))


def unpack(text):
    return zlib.decompress(base64.b64decode(text))
'''
_CASE = """
def test_{identifier}_{number}():
    {summary!r}
    row = {row}
    replay({operator}, row, {options}, moved=MOVED)
"""
_DOUBT = """\
    if is_unchanged({sources}, MOVED):
        pytest.skip("Does not reproduce. " + WHY_NOT_REPRODUCED)
"""


class Call(NamedTuple):
    failure: Entry
    blobs: Mapping[str, bytes]
    program: str = ""
    """The job's script, as an absolute path."""


def calls_of(recording: Recording) -> list[Call]:
    job = recording.job
    program = os.path.join(job.get("cwd", ""), job["program"]) if job.get("program") else ""
    return [Call(failure, recording.blobs(failure), program) for failure in recording.failures]


def write_test(path: str | os.PathLike[str], calls: Iterable[Call]) -> list[str]:
    """Returns a sentence for each call that had to be left out."""
    path = Path(path).absolute()
    pickles: dict[bytes, str] = {}
    sources: dict[str, str] = {}
    cases, left_out = [], []
    for number, call in enumerate(calls, 1):
        if reason := obstacle(call.failure, dict(call.blobs)):
            left_out.append(f"{title(call.failure)} is left out: {reason}.")
        else:
            cases.append(_case(number, call, pickles))
            if digests := failed_on(call.failure):
                name = sources.setdefault(pprint.pformat(digests), f"SOURCES_{len(sources) + 1}")
                cases[-1] += _DOUBT.format(sources=name)
    if not cases:
        raise RecordingError(" ".join(["There is no call to write as a test.", *left_out[:3]]))
    preamble = _PREAMBLE.format(folder=os.path.realpath(path.parent))
    constants = (_constant(name, data) for data, name in pickles.items())
    hashes = (f"\n{name} = {text}\n" for text, name in sources.items())
    body = "\n".join([preamble, *cases, *hashes, *constants]).encode()
    try:
        if os.path.lexists(path) and not _is_ours(path):
            raise RecordingError(
                f"{path} exists, and is not as flowdap wrote it. Name another file."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        private.write(path, _seal(body) + b"\n" + body)
    except OSError as error:
        raise RecordingError(f"Cannot write {path}: {error.strerror}.") from error
    return left_out


def _case(number: int, call: Call, pickles: dict[bytes, str]) -> str:
    def embedded(part: str) -> str:
        return pickles.setdefault(call.blobs[part], f"{part.upper()}_{len(pickles) + 1}")

    failure = call.failure
    name = str(failure.get("udf", "udf"))
    where = f"{os.path.basename(failure.get('path') or '?')}:{failure.get('line')}"
    options = {"name": name, "iterates": bool(failure.get("iterates")), "program": call.program}
    where += ", with the operator of an earlier failure" * bool(failure.get("operator_is_earlier"))
    return _CASE.format(
        identifier=re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:60],
        number=number,
        summary=f"{title(failure)}: {failure.get('error')} at {where}",
        operator=embedded("operator"),
        row=_literal(call.blobs.get("literal")) or embedded("input"),
        options=", ".join(f"{key}={value!r}" for key, value in options.items() if value),
    )


def _literal(text: bytes | None) -> str | None:
    """Parsed and written anew, so that only a literal gets through."""
    if text:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            row = pprint.pformat(ast.literal_eval(text.decode()), width=88, sort_dicts=False)
            return row.replace("\n", "\n" + " " * 10) + "  # args, kwargs"
    return None


def _constant(name: str, data: bytes) -> str:
    text = base64.b64encode(zlib.compress(data)).decode()
    lines = "".join(f'    "{text[i : i + 88]}"\n' for i in range(0, len(text), 88))
    return f"\n{name} = unpack(\n{lines})\n"


def _seal(body: bytes) -> bytes:
    return (_SEAL + digest_of(body)[:16]).encode()


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    seal, _, body = path.read_bytes().partition(b"\n")
    return seal == _seal(body)
