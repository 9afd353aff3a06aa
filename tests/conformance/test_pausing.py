import re

from tests.support.gates import eventually

RACE = """
    import gates

    def work(n):
        gates.meet()
        doubled = n * 2  # @race
        return doubled  # @after
"""


def other_worker(debugger, stop):
    """The one that is in a row, as workers of earlier scripts may still be around."""
    others = [stop.on_thread(each) for each in debugger.threads() if each != stop.thread]
    (other,) = (each for each in others if "work" in each.names)
    return other


def test_racing_workers_lose_no_hit(debugger, job):
    script = job(RACE, rows=30)
    debugger.break_at(script, "race")

    hits = [(int(stop["n"]), stop.thread) for stop in debugger.run(script).each_stop()]

    assert sorted(n for n, _ in hits) == list(range(30))
    assert len({thread for _, thread in hits}) == 2


def test_a_waiting_hit_is_dropped_with_its_breakpoint(debugger, job):
    script = job(
        """
        import gates

        def work(n):
            return n * 2  # @race
        """,
        rows=2,
    )
    # Meeting inside the condition leaves no line at which the pause could hold the later one.
    debugger.break_at(script, "race", condition="__import__('gates').meet() or True")
    stop = debugger.run(script).stop()
    eventually(lambda: "waiting" in debugger.command("%workers"))

    debugger.break_at(script)

    assert stop.resume().finish() == "[0, 2]"


def test_no_row_begins_while_the_job_is_stopped(debugger, job, gates, tmp_path):
    script = job(
        """
        import gates

        def work(n):
            gates.open(f"began_{n}")
            gates.meet()
            if n != 0:
                gates.open("other_is_waiting"); gates.wait("go")
                gates.open("other_moved")  # @held
            gates.wait("other_is_waiting")
            gates.open(f"ended_{n}")  # @stop
            return n
        """,
        rows=6,
    )
    debugger.break_at(script, "stop", condition="n == 0")
    stop = debugger.run(script).stop()
    began = set(tmp_path.glob("began_*"))

    gates.open("go")
    eventually(lambda: other_worker(debugger, stop).line == script.line("held"))
    stop = stop.step()

    assert not gates.is_open("other_moved")
    assert set(tmp_path.glob("began_*")) == began
    assert len(began) == 2
    assert re.fullmatch(r"work\S* \(worker \d+\)", debugger.threads()[stop.thread])
    assert stop.resume().finish() == "[0, 1, 2, 3, 4, 5]"


def test_pause_finds_an_endless_loop(debugger, job, gates):
    script = job(
        """
        import gates

        def work(n):
            gates.open("looping")
            while n == 0: pass  # @loop
            return n
        """,
        rows=1,
    )
    debugger.run(script)
    gates.wait("looping")

    debugger.request("pause", threadId=0)
    stop = debugger.stop()

    assert (stop.reason, stop.names) == ("pause", ["work"])
    if stop.line != script.line("loop"):
        stop = stop.step()
    assert stop.line == script.line("loop")
    stop.evaluate("n = 7")
    assert stop.resume().finish() == "[7]"
