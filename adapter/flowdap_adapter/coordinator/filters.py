"""Exception filters: which there are, which are on, and what a stop for one says."""

from collections.abc import Iterable
from typing import NamedTuple

from flowdap.probes import expressions
from flowdap.wire import messages


class Kind(NamedTuple):
    label: str
    description: str
    is_default: bool
    break_mode: str


KINDS = {
    "udf": Kind("UDF Exceptions", "An exception leaves a UDF.", True, "userUnhandled"),
    "contract": Kind(
        "Broken Contracts",
        "A UDF returns what its engine would null, mangle or reject.",
        True,
        "always",
    ),
    "uncaught": Kind(
        "Uncaught Exceptions", "An exception is about to end the driver.", True, "unhandled"
    ),
    "raised": Kind("Raised Exceptions", "Any exception is raised in your code.", False, "always"),
}


class Filters:
    def __init__(self) -> None:
        self.on = {name: messages.Filter(name) for name, kind in KINDS.items() if kind.is_default}

    def replace(self, wanted: Iterable[messages.Filter]) -> tuple[list[str | None], set[str]]:
        """What is wrong with each, if anything, and the names of those now off or changed."""
        before, self.on = self.on, {}
        problems = []
        for each in wanted:
            problems.append(problem := _problem_with(each))
            if problem is None:
                self.on[each.name] = each
        return problems, {name for name in before if before[name] != self.on.get(name)}


def _problem_with(wanted: messages.Filter) -> str | None:
    if wanted.name not in KINDS:
        return f"There is no filter {wanted.name!r}. There are {', '.join(KINDS)}."
    try:
        if wanted.condition is not None:
            expressions.parse(wanted.condition)
    except SyntaxError as error:
        return f"The condition has a syntax error: {error.msg}"
    return None


def headline(raised: messages.Raised) -> str:
    return f"{raised.kind}: {raised.message}" if raised.message else raised.kind


def cause_of(failure: messages.Failure) -> tuple[str, messages.Place]:
    """Failures of the same kind and line are taken to be one bug."""
    return failure.chain[0].kind, failure.place
