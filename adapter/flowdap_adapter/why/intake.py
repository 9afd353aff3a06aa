"""Turns what agents say that they have touched into entries of the profile."""

from collections.abc import Iterator

from flowdap.agent.footprints import FAILED, HAD
from flowdap.wire import messages
from flowdap_adapter.recording.profile import Clues, Entry, Process, Touch

_SHELLS_OWN = frozenset({"_", "OLDPWD", "PWD", "SHLVL"})


class Intake:
    def __init__(self) -> None:
        self._drivers_variables: set[str] = set()
        self.has_clues = False
        self._known: set[int] = set()

    def entries(self, process: Process, time: float, message: messages.Touched) -> Iterator[Entry]:
        """A message is about one task, at one time."""
        (task, _, _, position, first), *_ = message.touches
        deeds = [each[2:] for each in message.touches if each[4] not in (FAILED, HAD)]
        had = {name for *_, name, how in message.touches if how == HAD}
        if first == FAILED:
            lacking = (
                [] if process.is_driver else sorted(self._drivers_variables - had - _SHELLS_OWN)
            )
            self.has_clues |= bool(deeds)
            yield Clues(task, time, int(position), deeds, lacking)
            return
        if process.is_driver:
            changes = [(name, how) for kind, name, how in deeds if kind == "env"]
            self._drivers_variables |= had | {name for name, how in changes if how == "wrote"}
            self._drivers_variables -= {name for name, how in changes if how == "removed"}
        if deeds and task == process.id and task not in self._known:
            self._known.add(task)
            yield process
        yield from (Touch(task, time, *deed) for deed in deeds)
