"""Workers that the job did not start: they share no disk with it, and need not have flowdap.

With `listen`, what the driver pickles for them holds a `door`, through which a `guest` agent gets
into their process. Only this much is imported by a job that uses no such workers.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowdap import udfs
from flowdap.wire.handshake import Ticket

if TYPE_CHECKING:
    from flowdap.abroad.passports import Passport

passport: Passport | None = None
"""Once it is set, all that this process ships can be unpickled anywhere."""

_out_of_reach: list[str] = []


def prepare() -> bool:
    """For a cluster that other machines may yet join. False unless the run listens."""
    assert udfs.debugger is not None
    if passport is None and (ticket := Ticket.find(udfs.debugger.run_folder)):
        from flowdap.abroad.passports import issue

        issue(ticket)
    return passport is not None


def reach(cluster: str) -> bool:
    """Whether UDFs can be debugged on a cluster that the job did not start. If not, it says so."""
    assert udfs.debugger is not None
    if prepare():
        udfs.debugger.note_cluster(cluster)
        return True
    udfs.debugger.notify(
        f"UDFs run undebugged on {cluster}. To debug them, let its workers dial in: add "
        '--listen 0.0.0.0, or "listen" in launch.json or flowdap.enable().'
    )
    if cluster not in _out_of_reach:
        _out_of_reach.append(cluster)
        if udfs.debugger.count_edits():
            udfs.debugger.notify(_limit_of_edits(cluster))
    return False


def notes_on_edits() -> list[str]:
    return list(map(_limit_of_edits, _out_of_reach))


def _limit_of_edits(cluster: str) -> str:
    return (
        f"Without `listen`, edits reach {cluster} only in the script's functions that are shipped "
        "afterwards. Its workers run the old code of the rest, and of the modules that they import."
    )
