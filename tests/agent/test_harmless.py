"""Unusual jobs give the same result with a breakpoint that never fires."""

import subprocess
import sys

import pytest

from tests.support.dap import PATIENCE_SECONDS

POOL = "from concurrent.futures import ThreadPoolExecutor\n"

JOBS = {
    "a static __call__": """
        class Scale:
            @staticmethod
            def __call__(x, factor=10):
                return x, factor  # @here
        print(list(ThreadPoolExecutor(1).map(Scale(), range(2))))
        """,
    "a subclass of partial": """
        from functools import partial
        class Rounded(partial):
            def __call__(self, x):
                return round(super().__call__(x), 1)
        def divide(by, x):
            return x / by  # @here
        print(list(ThreadPoolExecutor(1).map(Rounded(divide, 3), range(2))))
        """,
    "a partial whose keywords change": """
        from functools import partial
        def scale(x, by):
            udf.keywords["by"] += 1
            return x * by  # @here
        udf = partial(scale, by=1)
        print(list(ThreadPoolExecutor(1).map(udf, range(4))))
        """,
    "a signal handler that raises during the condition": """
        import signal
        def time_out(*_):
            raise TimeoutError
        def work(x):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002)
                while True:
                    x += 1  # @here
            except TimeoutError:
                return "timed out"
        signal.signal(signal.SIGALRM, time_out)
        print([work(100) for _ in range(20)])
        """,
    "a blocked signal": """
        import os, signal
        def work(x):
            signal.pthread_sigmask(signal.SIG_BLOCK, {x})
            os.kill(os.getpid(), x)
            return signal.sigwait({x})  # @here
        print(work(signal.SIGUSR1))
        """,
    "closing every descriptor": """
        import os, socket
        def work(x):
            return x  # @here
        ThreadPoolExecutor(1).submit(work, 0).result()
        os.closerange(3, 1024)
        pairs = [socket.socketpair() for _ in range(8)]
        print(list(ThreadPoolExecutor(1).map(work, range(2))))
        for one, other in pairs:
            one.send(b"a"), other.send(b"b")
            print(one.recv(99), other.recv(99))
        """,
    "a row that is freed at once": """
        import gc, weakref
        class Row:
            pass
        def work(row, x=0):
            return x  # @here
        gc.disable()
        with ThreadPoolExecutor(1) as pool:
            alive = weakref.ref(row := Row())
            pool.submit(work, row).result()
        del row
        print(alive())
        """,
}


@pytest.mark.parametrize("condition", ["x == 99", "len(str(x)) < 0"])
@pytest.mark.parametrize("name", JOBS)
def test_the_result_is_unchanged(debugger, script, name, condition):
    job = script(f"\n        {POOL}{JOBS[name]}")
    debugger.launch(job).break_at(job, "here", condition=condition)
    assert debugger.start().finish() == 0
    assert (debugger.output(), debugger.output("stderr")) == (job.run_undebugged().stdout, "")


def test_a_stop_after_the_script_has_ended(debugger, script):
    job = script("""
        import threading
        def work(x):
            threading.main_thread().join()
            print(x)  # @here
        threading.Thread(target=work, args=[[range(2)]]).start()
        """)
    debugger.launch(job).break_at(job, "here")
    stop = debugger.start().stop()
    assert stop.values("Locals") == {"x": "[range(0, 2)]"}
    assert stop.resume().finish() == 0


def test_a_worker_forked_in_the_middle_of_an_import_can_repeat_it(debugger, script):
    script(
        """
        import os, __main__
        if os.getpid() == __main__.driver:
            __main__.importing.set()
            __main__.forked.wait()
        VALUE = 7
        """,
        "slow.py",
    )
    job = script("""
        import os, threading
        driver, importing, forked = os.getpid(), threading.Event(), threading.Event()
        threading.Thread(target=__import__, args=["slow"]).start()
        importing.wait()
        if not os.fork():
            import slow
            os._exit(slow.VALUE)
        forked.set()
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        """)
    assert debugger.launch(job).start().finish() == 0
    assert debugger.output() == "7\n"


def test_namesakes_are_told_apart(debugger, script):
    job = script("""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor
        def traced(function):
            def wrapper(x):
                return function(x)
            return wrapper
        one, two = lambda x: 1, lambda x: 2
        def awaited(x):
            pass
        class Parsed:
            def __init__(self, x):
                pass
        async def main():
            await asyncio.get_running_loop().run_in_executor(pool, awaited, 0)
        with ThreadPoolExecutor(1) as pool:
            for udf in one, two, one, traced(one), traced(two), traced(one), Parsed:
                pool.submit(udf, 0)
            asyncio.run(main())
            breakpoint()
        """)
    debugger.launch(job).start().stop()
    counts = {each["name"]: each["rows"] for each in debugger.request("flowdap/progress")["udfs"]}
    lambdas, wrappers = {"lambda_7": 2, "lambda_7_2": 1}, {"wrapper": 2, "wrapper_2": 1}
    assert counts == lambdas | wrappers | {"Parsed": 1, "awaited": 1}


def test_to_list_the_threads_outlasts_a_collection_and_leaves_the_collector_as_it_was(script):
    job = script("""
        import gc, threading
        from flowdap import cpython

        def look(depth):
            return look(depth - 1) if depth else cpython.frames_by_thread()

        for threshold in range(1, 50):
            gc.collect()
            gc.set_threshold(threshold)
            cycle = [threading.local()]  # which locks the list of threads as it is freed
            cycle.append(cycle)
            del cycle
            assert threading.get_ident() in look(1)

        for switch in gc.disable, gc.enable:
            switch()
            look(1)
            print(gc.isenabled())
    """)
    output = subprocess.check_output([sys.executable, job.path], timeout=PATIENCE_SECONDS)
    assert output == b"False\nTrue\n"


def test_the_collector_stays_on_whatever_happens_in_an_audit_hook_as_threads_are_listed(script):
    job = script("""
        import contextlib, gc, queue, sys, threading
        from flowdap import cpython

        inside, onward = queue.SimpleQueue(), queue.SimpleQueue()
        second = threading.Thread(target=cpython.frames_by_thread)

        def hook(event, _):
            if event != "sys._current_frames":
                return
            if threading.current_thread() is second:  # it comes in later, and leaves later
                inside.put(None)
                onward.get()
            elif second.ident:
                raise KeyboardInterrupt
            else:
                second.start()
                inside.get()

        sys.addaudithook(hook)
        cpython.frames_by_thread()
        onward.put(None)
        second.join()
        print(gc.isenabled())
        gc.enable()
        with contextlib.suppress(KeyboardInterrupt):
            cpython.frames_by_thread()
        print(gc.isenabled())
    """)
    output = subprocess.check_output([sys.executable, job.path], timeout=PATIENCE_SECONDS)
    assert output == b"True\nTrue\n"
