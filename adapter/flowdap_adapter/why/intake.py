"""Turns what agents say that they have touched into entries of the profile."""

from collections.abc import Callable, Iterator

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
        self._has_columns = False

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
            case messages.PlannedColumns(udf, time, deeds):
                self._has_columns = True
                yield Columns(udf, self._since_start(time), [deed[1:] for deed in deeds])
            case messages.Clues(task, time, position, reads, variables):
                expected = set() if sender.is_driver else self._drivers_variables - _NOT_THE_JOBS
                lacking = sorted(expected.difference(variables))
                self.has_clues |= bool(reads) or self._has_columns
                yield Clues(task, self._since_start(time), position, reads, lacking)

    def _follow_drivers_variables(self, deeds: list[messages.Deed]) -> None:
        for kind, name, how in deeds:
            if (kind, how) == ("env", "wrote"):
                self._drivers_variables.add(name)
            elif (kind, how) == ("env", "removed"):
                self._drivers_variables.discard(name)
