"""Exceptions: which of them stop the job, and which are reported for the record."""

from __future__ import annotations

from collections.abc import Iterator
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from flowdap import cpython, origins
from flowdap.agent import calls, verdicts
from flowdap.agent.threads import JobThread
from flowdap.probes import expressions
from flowdap.wire import messages

if TYPE_CHECKING:
    from flowdap.agent.agent import Agent

MAX_CHAIN = 10
MAX_MESSAGE_CHARACTERS = 10_000
MAX_STACK_FRAMES = 50

Frames = list[tuple[FrameType, int]]

_CONTROL_FLOW = (StopIteration, StopAsyncIteration, GeneratorExit, verdicts.Abandoned)


class Failures:
    def __init__(self, agent: Agent) -> None:
        self.filters: dict[str, str | None] = {}
        """The condition of each filter that is on."""
        self.reports_failures = False
        self._agent = agent

    def on_udf_error(self, thread: JobThread, call: calls.Call, error: BaseException) -> None:
        # Interruptions and cancellations are the engine's own doing.
        if not isinstance(error, Exception | SystemExit) or call.preparation is None:
            return
        if self.reports_failures and self._agent.traffic.orders.mode != messages.Mode.QUIET:
            why_not = verdicts.why_not_skip(call, whole_batch=False)
            captured = self.capture(thread, call, self._frames_of(error), error)
            if self._agent.request(messages.Failed(captured, why_not)):
                call.notes.verdict = calls.SKIP
                return
        self._stop("udf", thread, call.frame, error, self._frames_of(error), call)

    def on_uncaught(self, thread: JobThread, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._stop("uncaught", thread, cpython.get_frame(), error, self._frames_of(error), None)

    def on_raise(self, thread: JobThread, frame: FrameType, error: BaseException) -> None:
        # The event comes again in each frame that the exception passes through.
        has_been_seen = any(each is not frame for each, _ in self._frames_of(error)[:1])
        if not isinstance(error, _CONTROL_FLOW) and not has_been_seen:
            call = calls.find_call(cpython.stack(frame))
            self._stop("raised", thread, frame, error, [(frame, frame.f_lineno)], call)

    def capture(
        self, thread: JobThread, call: calls.Call, frames: Frames, error: BaseException | None
    ) -> messages.Captured:
        from flowdap.replay.capture import capture  # most workers never fail

        udf = call.route.udf
        frames = [each for each in frames if origins.is_users(each[0].f_code.co_filename)]
        args, kwargs = call.notes.input.as_arrived()
        captured = capture(call.function, args, kwargs, frames, iterates=udf.iterates)
        facts = captured.facts | {"udf": udf.name, "position": call.position}
        places = [self._agent.place_of(frame.f_code, line) for frame, line in frames]
        if places:
            facts |= {"path": places[0].path, "line": places[0].line}
        if error is not None:
            facts |= {"error": type(error).__name__, "message": _message_of(error)}
        if udf.locate:
            facts["location"] = dict(udf.locate())
        versions = [(place.path, place.version) for place in places]
        return messages.Captured(thread.number, facts, list(captured.blobs.items()), versions)

    def _stop(
        self,
        name: str,
        thread: JobThread,
        held_at: FrameType,
        error: BaseException,
        frames: Frames,
        call: calls.Call | None,
    ) -> None:
        agent = self._agent
        if name not in self.filters or agent.traffic.orders.mode == messages.Mode.QUIET:
            return
        if frames:
            frame, line = frames[0]
            code = frame.f_code
        elif call and (entry := call.route.anatomy.entry) and self._is_shown(entry.__code__):
            # The arguments did not fit, or a library's decorator raised.
            frame, code, line = held_at, entry.__code__, entry.__code__.co_firstlineno
        else:
            return
        if not self._holds(name, frame, error, call):
            return
        generation = call.preparation.generation if call and call.preparation else 0
        chain = [self._describe(each) for each in _chain_of(error)]
        failure = messages.Failure(name, agent.place_of(code, line), chain, generation)
        thread.error, thread.post_mortem = error, [] if name == "raised" else frames
        try:
            agent.traffic.stop(thread, held_at, "exception", failure=failure)
        finally:
            thread.error, thread.post_mortem = None, []

    def _holds(
        self, name: str, frame: FrameType, error: BaseException, call: calls.Call | None
    ) -> bool:
        if (condition := self.filters.get(name)) is None:
            return True
        find_row = (lambda _: call.row) if call else calls.find_row
        try:
            return bool(expressions.evaluate(condition, frame, find_row, error=error))
        except (Exception, SystemExit) as problem:
            from flowdap import values

            self._agent.send(messages.FilterFailed(name, values.describe_error(problem)))
            return False

    def _frames_of(self, error: BaseException) -> Frames:
        return [each for each in cpython.traceback_frames(error) if self._is_shown(each[0].f_code)]

    def _is_shown(self, code: CodeType) -> bool:
        return self._agent.reactions.is_shown(code)

    def _describe(self, error: BaseException) -> messages.Raised:
        frames = [
            f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}\n'
            for frame, line in cpython.traceback_frames(error)[:MAX_STACK_FRAMES]
            if not origins.is_ours(frame.f_code.co_filename)
        ]
        kind = type(error)
        return messages.Raised(
            kind.__name__, kind.__module__, _message_of(error), "".join(frames[::-1])
        )


def _chain_of(error: BaseException) -> Iterator[BaseException]:
    pending = [error]
    seen: set[int] = set()
    while pending and len(seen) < MAX_CHAIN:
        if id(error := pending.pop(0)) in seen or isinstance(error, verdicts.Abandoned):
            continue
        seen.add(id(error))
        yield error
        if isinstance(error, BaseExceptionGroup):
            pending += error.exceptions[:MAX_CHAIN]
        cause = error.__cause__ if error.__suppress_context__ else error.__context__
        pending += [] if cause is None else [cause]


def _message_of(error: BaseException) -> str:
    from flowdap import values

    try:
        message = values.Budget().run(lambda: str(error))
    except BaseException as problem:
        return f"<str() failed: {type(problem).__name__}>"
    # Engines put the worker's traceback in front of the part that matters.
    half = MAX_MESSAGE_CHARACTERS // 2
    return message if len(message) <= 2 * half else f"{message[:half]} … {message[-half:]}"
