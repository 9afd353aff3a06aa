"""A process's black box: two files in the run's folder that can be read after it has died.

The box is mapped into the process. It holds a header, the counts of each seat, a ledger of the
tasks that have yet to be sent, and the batch in hand with the counts as they were when it came. The
other file takes Python's stack dumps.
"""

import os
import struct
from contextlib import suppress

from flowdap.wire.briefs import BRIEF

BOX, STACKS = ".box", ".stacks"

SLOTS = 1024
BEGUN, ENDED, ROWS_IN, ROWS_OUT = range(COUNTS := 4)
"""A seat counts its calls, and its rows where those are another number."""
SWEEPING = 1 << 62
"""As BEGUN: one call is always in flight, and only ENDED moves. A sweep that skims adds the
position of its last row, as its ENDED moves only with each report."""
SLOT = struct.Struct(f"{COUNTS}q")
SIZES = struct.Struct("3q")
"""Of the batch's earlier counts, its label and its payload, which follow each other."""
MAX_BATCH_BYTES = 8 << 20
LEDGER_HEAD = struct.Struct("2q")
SERIAL, SIZE = range(2)
"""What the ledger will be sent under, and the bytes of its stints, which come next."""
BRIEFS_BYTES = 4096 * BRIEF.size
"""The ledger's last part. Up to 16,000 tasks a second, it lasts from one report to the next. That
matters because each sending wakes the coordinator."""
LEDGER_BYTES = (16 << 10) + BRIEFS_BYTES

DISMISSED_AT, SIZES_AT, COUNTS_AT = 0, 8, 64
LEDGER_AT = COUNTS_AT + SLOTS * SLOT.size
BATCH_AT = LEDGER_AT + LEDGER_BYTES
BOX_BYTES = BATCH_AT + MAX_BATCH_BYTES

FATAL = "Fatal Python error: "
"""faulthandler's heading."""
EXITED = "Called os._exit: "


def stem(run_folder: str, pid: int) -> str:
    return os.path.join(run_folder, str(pid))


def dismiss(run_folder: str, pid: int) -> None:
    """Notes that the process is being ended on purpose, whatever it has in flight."""
    with suppress(OSError), open(stem(run_folder, pid) + BOX, "r+b", buffering=0) as box:
        box.seek(DISMISSED_AT)
        box.write(b"\1")


def pids(run_folder: str) -> list[int]:
    with suppress(OSError):
        names = (name.removesuffix(BOX) for name in os.listdir(run_folder))
        return [int(name) for name in names if name.isdigit()]
    return []
