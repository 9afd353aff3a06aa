"""Describes a row in flight: one that hangs here or, in the driver, one from a worker's batch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from flowdap import cpython
from flowdap.agent import calls
from flowdap.copies import originals
from flowdap.replay.capture import capture
from flowdap.replay.privacy import Censor, shape
from flowdap.udfs import Found
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent


def answer(agent: Agent, identifier: int, question: messages.Inquiry) -> None:
    """On a thread of its own: unpickling and reprs run the user's code, which may never return."""

    def reply() -> None:
        body = None
        with agent.threads.current(), suppress(BaseException):  # its message may quote the row
            if isinstance(question, messages.FindRow):
                body = _find(question)
            else:
                body = _look(agent, question)
        agent.send(messages.Answer(identifier, body))

    try:
        cpython.run_in_background(reply)
    except RuntimeError:  # the process is exiting
        reply()


def _look(agent: Agent, question: messages.LookAtRow) -> messages.Testimony | None:
    thread = agent.threads.get(question.thread)
    if thread is None or thread.held_at:
        return None
    stack = list(agent.threads.stack(agent.threads.top_frame(thread)))
    if (call := calls.find_call(stack)) is None:
        return None
    frames = [
        (originals[frame.f_code.co_filename], frame.f_lineno, frame.f_code.co_name)
        for frame in stack[: stack.index(call.frame)]
        if agent.reactions.is_shown(frame.f_code)
    ]
    outline = ", ".join(map(shape, [*call.args, *call.kwargs.values()][:8])) or "nothing"
    text = _text(call.args, call.kwargs) if question.with_value else None
    return messages.Testimony({"shape": outline}, text, frames)


def _find(question: messages.FindRow) -> messages.Testimony | None:
    module, function = question.finder.split(":")
    finder = getattr(import_module(module), function)
    found: Found | None = finder(question.payload, question.udf, question.index, *question.hints)
    if found is None:
        return None
    text = _text(found.args, found.kwargs) if question.with_value else None
    facts, blobs = capture(found.function, found.args, found.kwargs, [], iterates=found.iterates)
    if found.lacks:
        blobs.pop("operator", None)
        facts["missing"]["operator"] = found.lacks
    return messages.Testimony(facts, text, blobs=list(blobs.items()))


def _text(args: Sequence[object], kwargs: Mapping[str, object]) -> str:
    row: Any = (*args, dict(kwargs)) if kwargs else args[0] if len(args) == 1 else tuple(args)
    return Censor.of_row(row).show("row", row)
