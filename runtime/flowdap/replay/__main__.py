"""`python -m flowdap.replay RUN`: runs each recorded call through today's code."""

import multiprocessing
import os
import sys
import traceback

from flowdap import origins, udfs
from flowdap.replay import Unavailable, evidence, replay
from flowdap.replay.folder import Entry, Recording, RecordingError, inert, obstacle, title

_PASSES = "passes"
_NOT_REPRODUCED = "does not reproduce, though no recorded source has changed"


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: python -m flowdap.replay RUN", file=sys.stderr)
        return 2
    try:
        recording = Recording.open(arguments[0])
    except RecordingError as error:
        print(inert(str(error)), file=sys.stderr)
        return 2
    failures, passed, unexplained = recording.failures, 0, 0
    for number, failure in enumerate(failures, 1):
        outcome = (_outcome_apart if failure.get("action") == "died" else _outcome)(
            recording, failure
        )
        passed += outcome == _PASSES
        unexplained += outcome == _NOT_REPRODUCED
        if failure.get("operator_is_earlier"):
            outcome += " (with the operator of an earlier failure)"
        print(inert(f"{number}. {title(failure)}: {outcome}"), flush=True)
    note = " The recording is partial." if recording.is_partial else ""
    print(f"{passed} of {len(failures)} recorded calls pass.{note}")
    if unexplained:
        print(f"{unexplained} did not reproduce. {evidence.WHY_NOT_REPRODUCED}")
    udfs.flush()
    # Not a failure: the repair may have been to a data file.
    return int(passed + unexplained < len(failures))


def _outcome_apart(recording: Recording, failure: Entry) -> str:
    """A call that killed its worker may do so again, and must not take the other calls along."""
    context = multiprocessing.get_context("fork")
    outcomes = context.SimpleQueue()
    process = context.Process(target=lambda: outcomes.put(_outcome(recording, failure)))
    process.start()
    process.join()
    return (
        f"still dies, with status {process.exitcode}" if outcomes.empty() else str(outcomes.get())
    )


def _outcome(recording: Recording, failure: Entry) -> str:
    cwd = recording.job.get("cwd") or os.getcwd()
    moved = None if os.path.isdir(cwd) else (cwd, os.getcwd())
    try:
        blobs = recording.blobs(failure)
        if reason := obstacle(failure, blobs):
            raise Unavailable(reason)
        replay(
            blobs["operator"],
            blobs["input"],
            name=failure.get("udf"),
            iterates=failure.get("iterates", False),
            program=os.path.join(cwd, recording.job.get("program") or ""),
            moved=moved,
        )
    except (Unavailable, RecordingError) as error:
        return f"cannot be replayed: {error}"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # its message may quote the row
        stack = traceback.extract_tb(error.__traceback__)
        lines = [f" at {f.filename}:{f.lineno}" for f in stack if origins.is_users(f.filename)]
        return f"still fails with {type(error).__name__}{lines[-1] if lines else ''}"
    return _NOT_REPRODUCED if evidence.is_unchanged(evidence.failed_on(failure), moved) else _PASSES


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
