"""Turns what agents say that they have touched into entries of the profile."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from flowdap.wire import messages
from flowdap.wire.handshake import RUN_VARIABLE
from flowdap_adapter.recording.profile import Clues, Columns, Entry, Process, Touch

_NOT_THE_JOBS = frozenset({"_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES", RUN_VARIABLE})


class Intake:
    def __init__(self, since_start: Callable[[float], float]) -> None:
        self.has_clues = False
        self._since_start = since_start
        self._drivers_variables: set[str] = set()
        self._known: set[int] = set()
        self._plans: dict[str, Columns] = {}
        self._made_columns: set[str] = set()

    def entries(self, sender: Process, message: messages.Footprint) -> Iterator[Entry]:
        match message:
            case messages.HasVariables(names) if sender.is_driver:
                self._drivers_variables.update(names)
            case messages.Touched(task, time, deeds):
                if sender.is_driver:
                    self._follow_drivers_variables(deeds)
                if task == sender.id and task not in self._known:
                    self._known.add(task)
                    yield sender
                yield from (Touch(task, self._since_start(time), *deed) for deed in deeds)
                yield from self._note_made(
                    name for kind, name, how in deeds if kind == "column" and how != "read"
                )
            case messages.PlannedColumns(udf, time, uses):
                yield from self._note_made(name for name, how, _ in uses if how != "read")
                self._plans[udf] = Columns(udf, self._since_start(time), uses)
                yield self._without_unmade(self._plans[udf])
            case messages.Clues(task, time, position, reads, variables):
                expected = set() if sender.is_driver else self._drivers_variables - _NOT_THE_JOBS
                lacking = sorted(expected.difference(variables))
                self.has_clues |= bool(reads or self._plans)
                yield Clues(task, self._since_start(time), position, reads, lacking)

    def _note_made(self, columns: Iterable[str]) -> Iterator[Columns]:
        """Gives again the plans that have waited for one of them."""
        if news := set(columns) - self._made_columns:
            self._made_columns |= news
            for plan in self._plans.values():
                if not news.isdisjoint(name for name, *_ in plan.uses):
                    yield self._without_unmade(plan)

    def _without_unmade(self, plan: Columns) -> Columns:
        """A column that has only passed through a batch may be named after a literal."""
        return replace(plan, uses=[each for each in plan.uses if each[0] in self._made_columns])

    def _follow_drivers_variables(self, deeds: list[messages.Deed]) -> None:
        for kind, name, how in deeds:
            if (kind, how) == ("env", "wrote"):
                self._drivers_variables.add(name)
            elif (kind, how) == ("env", "removed"):
                self._drivers_variables.discard(name)
