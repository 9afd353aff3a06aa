"""Everything that a worker saves of a failing call."""

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, NamedTuple

from flowdap import origins
from flowdap.callables import Function
from flowdap.replay import reuse
from flowdap.replay.homes import home_of
from flowdap.replay.privacy import Censor, shape
from flowdap.replay.saving import NotSaved, Saver
from flowdap.values.static import first, type_name

MAX_FRAMES = 20
MAX_VARIABLES = 50
MAX_LITERAL = 10_000


class Capture(NamedTuple):
    facts: dict[str, Any]
    blobs: dict[str, bytes]


def capture(
    function: Function,
    args: Sequence[object],
    kwargs: Mapping[str, object],
    frames: list[tuple[FrameType, int]],
    *,
    iterates: bool,
    error: BaseException | None = None,
    cause: Hashable = None,
) -> Capture:
    """`frames` are the user's, innermost first. Never raises: `facts["missing"]` says why not.

    With a `cause`, a large operator may be the one that was saved at an earlier failure.
    """
    saver = Saver()
    missing: dict[str, str] = {}
    row = tuple(args), dict(kwargs)

    def attempt(part: str, save: Callable[[], Any], otherwise: object = None) -> Any:
        try:
            return save()
        except NotSaved as problem:
            missing[part] = str(problem)
        except BaseException as problem:
            missing[part] = f"saving it raised {type_name(problem)}"
        return otherwise

    # The input first: the operator's globals include those that its classes' methods use.
    blobs = {"input": attempt("input", lambda: _input(saver, *row))}
    operator = attempt("operator", lambda: reuse.operator(saver, function, cause))
    operator = operator or reuse.Operator(b"", saver.homes, saver.keys())
    blobs["operator"] = operator.blob
    if blobs["input"] and len(blobs["input"]) <= MAX_LITERAL:
        blobs["literal"] = attempt("literal", lambda: _literal(row))
    censor = attempt("frames", lambda: _censor(frames[:MAX_FRAMES], *row))
    views = attempt("frames", lambda: _views(frames[:MAX_FRAMES], censor), []) if censor else []
    files = {*operator.homes.values(), *(view["path"] for view in views)}
    facts = {
        "iterates": iterates,
        "shape": attempt("shape", lambda: _shape(operator.keys, *row), "unknown"),
        "frames": views,
        "omitted_frames": len(frames) - len(views),
        "sources": sorted(filter(None, files)),
        "missing": missing,
    }
    if error is not None:
        facts["error"] = type_name(error)
        facts["message"] = attempt("message", lambda: censor.message(error), "")
    if operator.digest:
        facts["operator_digest"] = operator.digest
    if operator.is_earlier:
        facts["operator_is_earlier"] = True
    return Capture(facts, {name: blob for name, blob in blobs.items() if blob})


def _input(saver: Saver, args: tuple[object, ...], kwargs: dict[str, object]) -> bytes:
    if any(issubclass(type(value), Iterator) for value in (*args, *kwargs.values())):
        raise NotSaved("it is an iterator, whose items are gone once drawn")
    return saver.dumps((args, kwargs))


def _literal(row: object) -> bytes | None:
    """Source code for the row, if that gives an equal row of the same types."""
    pending: list[Any] = [row]
    seen: set[int] = set()
    for value in pending:
        if type(value) in (list, dict, set):
            if id(value) in seen:  # a literal cannot say that two parts are one
                return None
            seen.add(id(value))
        if type(value) in (list, dict, set, tuple):
            pending += [*value, *value.values()] if type(value) is dict else value
        elif type(value) not in (str, bytes, int, float, bool, type(None)):
            return None
    try:
        ast.literal_eval(text := repr(row))
    except (ValueError, SyntaxError):  # nan, or nested too deeply
        return None
    return text.encode()


def _shape(keys: frozenset[str], args: tuple[object, ...], kwargs: dict[str, object]) -> str:
    return ", ".join(shape(value, keys) for value in [*args, *kwargs.values()][:8]) or "nothing"


def _censor(
    frames: list[tuple[FrameType, int]], args: tuple[object, ...], kwargs: dict[str, object]
) -> Censor:
    censor = Censor.of_frames([frame for frame, _ in frames])
    censor.learn([*enumerate(args), *kwargs.items()])  # no frame may hold the row any more
    return censor


def _views(frames: list[tuple[FrameType, int]], censor: Censor) -> list[dict[str, object]]:
    def view(frame: FrameType, line: int) -> dict[str, object]:
        code = frame.f_code
        home = home_of(frame.f_globals, code)
        variables = {} if frame.f_locals is frame.f_globals else frame.f_locals
        named = (item for item in variables.items() if str(item[0]).isidentifier())
        return {
            "name": code.co_qualname,
            "path": home[1] if home else origins.real_path(code.co_filename),
            "line": line,
            "variables": {n: censor.show(n, value) for n, value in first(named, MAX_VARIABLES)},
        }

    return [view(frame, line) for frame, line in frames]
