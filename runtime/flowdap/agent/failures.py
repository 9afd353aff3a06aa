"""Exceptions: which of them stop the job, and which are reported for the record."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from flowdap import cpython, origins
from flowdap.agent import calls, verdicts
from flowdap.agent.threads import JobThread
from flowdap.copies import originals
from flowdap.wire import messages
from flowdap.wording import abridged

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
        self._agent = agent
        self._reports_failures = False
        self._only_counted: set[Hashable] = set()
        self._recorded_operators: set[str] = set()

    @property
    def reports_failures(self) -> bool:
        return self._reports_failures

    @reports_failures.setter
    def reports_failures(self, value: bool) -> None:
        self._reports_failures = value
        self._only_counted.clear()  # those rulings were under another policy
        self._recorded_operators.clear()

    def on_udf_error(self, thread: JobThread, call: calls.Call, error: BaseException) -> None:
        # Interruptions and cancellations are the engine's own doing.
        if not isinstance(error, Exception | SystemExit) or call.preparation is None:
            return
        if call.tap and call.tap.has_raised(error):
            return
        if isinstance(error, call.route.udf.signals):
            return
        if call.seat:
            call.seat.errors += 1
        is_quiet = self._agent.traffic.orders.mode == messages.Mode.QUIET
        if self.reports_failures and not is_quiet and self._report(thread, call, error):
            call.notes.verdict = calls.SKIP
            return
        self._stop_for(error, "udf", thread, self._frames_of(error), call)

    def on_uncaught(self, thread: JobThread, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._stop_for(error, "uncaught", thread, self._frames_of(error), None)

    def on_raise(self, thread: JobThread, frame: FrameType, error: BaseException) -> None:
        # The event comes again in each frame that the exception passes through.
        has_been_seen = any(each is not frame for each, _ in self._frames_of(error)[:1])
        if not isinstance(error, _CONTROL_FLOW) and not has_been_seen:
            call = calls.find_call(cpython.stack(frame))
            self._stop_for(error, "raised", thread, [(frame, frame.f_lineno)], call)

    def is_on(
        self, name: str, frame: FrameType, call: calls.Call | None, **evidence: object
    ) -> bool:
        """Whether the filter would stop here."""
        if name not in self.filters or self._agent.traffic.orders.mode == messages.Mode.QUIET:
            return False
        if (condition := self.filters.get(name)) is None:
            return True
        try:
            return bool(calls.evaluate(condition, frame, call, **evidence))
        except (Exception, SystemExit) as problem:
            from flowdap import values

            self._agent.send(messages.FilterFailed(name, values.describe_error(problem)))
            return False

    def stop(
        self,
        name: str,
        thread: JobThread,
        call: calls.Call | None,
        place: messages.Place,
        chain: list[messages.Raised],
        frames: Frames,
        **evidence: object,
    ) -> None:
        """For a filter. But for `raised`, the frames have ended, and are shown post mortem."""
        generation = call.preparation.generation if call and call.preparation else 0
        failure = messages.Failure(name, place, chain, generation)
        if name == "raised":
            held_at, frames = frames[0][0], []
        else:
            held_at = call.frame if call else cpython.get_frame(1)
        thread.evidence, thread.post_mortem = evidence, frames
        try:
            self._agent.traffic.stop(thread, held_at, "exception", failure=failure)
        finally:
            thread.evidence, thread.post_mortem = {}, []

    def capture(
        self,
        thread: JobThread,
        call: calls.Call,
        frames: Frames,
        error: BaseException | None,
        cause: Hashable = None,
    ) -> messages.Captured:
        from flowdap.replay.capture import capture  # most workers never fail

        udf = call.route.udf
        frames = _users(frames)
        args, kwargs = call.as_recorded()
        captured = capture(
            call.function, args, kwargs, frames, iterates=udf.iterates, error=error, cause=cause
        )
        facts = captured.facts | self._whereabouts(call, frames) | {"position": call.position}
        if stint := self._agent.timekeeper and self._agent.timekeeper.stint_of(call.seat):
            facts["task"] = stint.id
        if udf.locate:
            facts["location"] = dict(udf.locate())
        places = [self._agent.place_of(frame.f_code, line) for frame, line in frames]
        versions = [(place.path, place.version) for place in places]
        facts["versions"] = dict(versions)  # `%test` has only the facts
        return messages.Captured(thread.number, facts, list(captured.blobs.items()), versions)

    def _report(self, thread: JobThread, call: calls.Call, error: BaseException) -> bool:
        """Whether the row is to be skipped."""
        frames = _users(self._frames_of(error))
        facts = self._whereabouts(call, frames) | {"error": type(error).__name__}
        cause = tuple(facts.values())
        if cause in self._only_counted:
            self._agent.send(messages.FailedAgain(facts))
            return False
        # At a stop, the time that saving takes does not matter.
        captured = self.capture(
            thread, call, frames, error, None if "udf" in self.filters else cause
        )
        digest = captured.facts.get("operator_digest")
        if digest in self._recorded_operators:
            captured.blobs = [each for each in captured.blobs if each[0] != "operator"]
        if self._agent.timekeeper:
            self._agent.flush()  # the engine may end this process next
        why_not = _why_fatal(error) or verdicts.why_not_skip(call, whole_batch=False)
        ruling = self._agent.request(messages.Failed(captured, why_not))
        if not isinstance(ruling, messages.Ruling):  # the coordinator has gone
            return False
        if digest and ruling.is_recorded:
            self._recorded_operators.add(digest)
        if ruling.has_enough:
            self._only_counted.add(cause)
        return ruling.skips

    def _whereabouts(self, call: calls.Call, frames: Frames) -> dict[str, Any]:
        facts: dict[str, Any] = {"udf": call.route.udf.name}
        for frame, line in frames[:1]:
            place = self._agent.place_of(frame.f_code, line)
            facts |= {"path": place.path, "line": place.line}
        return facts

    def _stop_for(
        self,
        error: BaseException,
        name: str,
        thread: JobThread,
        frames: Frames,
        call: calls.Call | None,
    ) -> None:
        if frames:
            frame, line = frames[0]
            code = frame.f_code
        elif call and (entry := call.route.anatomy.entry) and self._is_shown(entry.__code__):
            # The arguments did not fit, or a library's decorator raised.
            frame, code, line = call.frame, entry.__code__, entry.__code__.co_firstlineno
        else:
            return
        if self.is_on(name, frame, call, error=error):
            chain = [self._describe(each) for each in _chain_of(error)]
            place = self._agent.place_of(code, line)
            self.stop(name, thread, call, place, chain, frames, error=error)

    def _frames_of(self, error: BaseException) -> Frames:
        return [each for each in cpython.traceback_frames(error) if self._is_shown(each[0].f_code)]

    def _is_shown(self, code: CodeType) -> bool:
        return self._agent.reactions.is_shown(code)

    def _describe(self, error: BaseException) -> messages.Raised:
        frames = [
            f'  File "{_path_of(frame.f_code)}", line {line}, in {frame.f_code.co_name}\n'
            for frame, line in cpython.traceback_frames(error)[:MAX_STACK_FRAMES]
            if not origins.is_ours(frame.f_code.co_filename)
        ]
        kind = type(error)
        return messages.Raised(
            kind.__name__, kind.__module__, _message_of(error), "".join(frames[::-1])
        )


def _path_of(code: CodeType) -> str:
    return originals[code.co_filename] if originals.is_copy(code.co_filename) else code.co_filename


def _users(frames: Frames) -> Frames:
    return [each for each in frames if origins.is_users(each[0].f_code.co_filename)]


def _why_fatal(error: BaseException) -> str | None:
    """These say nothing about the row, and skipping would drop good ones."""
    if isinstance(error, SystemExit):
        return "it raised SystemExit, which asks for the job to end"
    if isinstance(error, MemoryError):
        return "it ran out of memory, which may be no fault of the row"
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_why_fatal, error.exceptions)), None)
    return None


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
    return abridged(message, MAX_MESSAGE_CHARACTERS)
