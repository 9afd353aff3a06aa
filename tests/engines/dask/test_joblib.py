import pytest


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing", "sequential"])
def test_a_failure_is_fixed_and_retried_on_each_backend(debugger, launch, backend):
    job = launch(f"""
        from joblib import Parallel, delayed

        def work(n, *, scale):
            return scale // n  # @divide

        if __name__ == "__main__":
            tasks = [delayed(work)(n, scale=6) for n in range(4)] + [delayed(abs)(-9)]
            print(Parallel(2, backend={backend!r})(tasks))
    """)
    stop = debugger.start().stop()
    assert (stop.names[0], stop.line) == ("work", job.line("divide"))
    assert stop["tuple(row)"] == "(0, 6)"
    assert [each["name"] for each in debugger.request("flowdap/graph")["nodes"]] == ["work"]
    job.edit("scale // n", "scale // n if n else -1")
    debugger.command("%retry")

    assert debugger.finish() == 0
    assert debugger.output() == "[-1, 6, 3, 2, 9]\n"


def test_the_timeout_is_lifted_and_an_abort_is_no_death(debugger, launch):
    launch("""
        import gates
        from joblib import Parallel, delayed

        def work(n):
            gates.meet()
            if n:
                gates.wait("never")
            raise ValueError

        try:
            Parallel(2, timeout=1e-6)(delayed(work)(n) for n in range(2))
        except Exception as error:
            print(type(error).__name__)
    """)
    assert debugger.start().stop().resume().finish() == 0

    assert debugger.output() == "ValueError\n"
    assert debugger.output("console").count("turned off the timeout") == 1
    assert "Died" not in debugger.output("console")


def test_the_cache_of_an_undebugged_run_is_shared(debugger, launch, undebugged, tmp_path):
    job = launch(f"""
        import sys
        from joblib import Memory, Parallel, delayed

        def work(n):
            return n * 2  # @work

        cached = Memory({str(tmp_path / "cache")!r}, verbose=0).cache(work)
        print(Parallel(2)(delayed(cached)(n) for n in range(2 if sys.argv[1:] else 3)))
        print([cached.check_call_in_cache(n) for n in range(4)])
    """)
    assert undebugged(job, "fewer").stdout == "[0, 2]\n[True, True, False, False]\n"
    debugger.break_at(job, "work")

    assert [stop["n"] for stop in debugger.start().each_stop()] == ["2"]
    assert undebugged(job, "fewer").stdout == "[0, 2]\n[True, True, True, False]\n"
