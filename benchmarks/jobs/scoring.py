"""Maps a UDF of about 10 µs over rows, in a pool of one. Answers with the CPU time per row."""

import multiprocessing
import os
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Client

from switches import switch_off

PASSES = 270 if sys.version_info >= (3, 14) else 200  # for about 10 µs


def score(row):
    weight = row["weight"]
    total = 0
    for step in range(PASSES):
        total += step * weight % 7  # @loop
    return total


def score_in_place(row):
    weight = row["weight"]
    total = 0
    for step in range(PASSES):
        total += step * weight % 7
    row["score"] = total
    row["tags"].append("scored")
    return total


def score_with_if(row):
    weight = row["weight"]
    total = 0
    for step in range(PASSES):
        if total == -1:
            breakpoint()
        total += step * weight % 7
    return total


def under_pdb(line, condition):
    import pdb

    debugger = pdb.Pdb(nosigint=True)
    debugger.reset()
    debugger.set_break(__file__, line, cond=condition)
    debugger.botframe = sys._getframe()
    debugger.set_continue()
    sys.settrace(debugger.trace_dispatch)


def under_debugpy():
    import debugpy

    return debugpy.listen(("127.0.0.1", 0))


def wait_for_debugpy():
    import debugpy

    debugpy.wait_for_client()


def serve(pool, connection, udf="score", chunk="1000"):
    def cpu_seconds():
        return time.process_time() + pool.apply(time.process_time)

    while True:
        match connection.recv():
            case str(name), *args:
                connection.send(pool.apply(globals()[name], args))
            case int(count):
                rows = [{"id": n, "weight": n % 13, "tags": ["new"]} for n in range(count)]
                before = cpu_seconds()
                scores = pool.map(globals()[udf], rows, chunksize=int(chunk))
                connection.send(((cpu_seconds() - before) / count, scores[:100]))


if __name__ == "__main__":
    switch_off(os.environ.get("SWITCH_OFF"))
    with multiprocessing.get_context("fork").Pool(1) as pool, suppress(EOFError):
        serve(pool, Client(sys.argv[1]), *sys.argv[2:])
