"""Puts pdb or debugpy in the worker that runs the UDF. As in the paper, no other pays for it."""

import io
import sys
from multiprocessing import current_process

from flowdap.workflow.processes import worker

WORK = worker.main


def install(tracer, connection, *place):
    """For the next run. The worker speaks on the driver's connection, while that is silent."""

    def work(*args):
        if current_process().name.startswith("udf"):
            TRACERS[tracer](connection, *place)
        WORK(*args)

    worker.main = work


def start_pdb(connection, path, line, condition):
    import pdb

    class Reporter(pdb.Pdb):
        def interaction(self, frame, traceback):
            if frame.f_code.co_filename == path:
                connection.send((frame.f_lineno, eval(condition, {}, frame.f_locals)))
            self.set_continue()

    # What `python -m pdb` and `breakpoint()` use, where there is a choice.
    backend = {"backend": "monitoring"} if sys.version_info >= (3, 14) else {}
    debugger = Reporter(stdout=io.StringIO(), nosigint=True, readrc=False, **backend)
    debugger.set_break(path, line, cond=condition)
    debugger.set_trace()


def start_debugpy(connection, *_):
    import debugpy

    connection.send(debugpy.listen(("127.0.0.1", 0)))
    debugpy.wait_for_client()


TRACERS = {"pdb": start_pdb, "debugpy": start_debugpy}
