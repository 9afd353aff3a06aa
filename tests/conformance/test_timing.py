"""Only bounds that hold however loaded the machine is."""

import time

import pytest

HELD_SECONDS = 0.6


def test_rows_and_seconds_are_exact_and_a_pause_is_left_out(recorded, job):
    script = job(
        """
        import time
        def dozing(n):
            time.sleep(0.5 if n == 5 else 0.01)
            return n  # @return
        """,
        udf="dozing",
        rows=8,
    )
    recorded.break_at(script, "return", condition="n == 2")
    stop = recorded.run(script).stop()
    assert stop["n"] == "2"
    time.sleep(HELD_SECONDS)  # this is the pause to be left out, and no wait
    stop.resume()
    assert recorded.finish() == str(list(range(8)))

    tasks, profile = recorded.profile("dozing")
    assert sum(task.rows_in for task in tasks) == sum(task.rows_out for task in tasks) == 8
    assert all(task.start <= task.first_call <= task.last_return <= task.end for task in tasks)
    assert {task.worker for task in tasks} <= profile.workers.keys() - {0}
    compute = sum(task.compute for task in tasks)
    assert compute >= 0.57
    spans = sum(task.end - task.start for task in tasks)
    assert compute + sum(task.transfer for task in tasks) <= spans - HELD_SECONDS + 0.001
    assert profile.pauses[-1].end - profile.pauses[-1].start >= HELD_SECONDS

    node = recorded.node("dozing")
    assert node["computeSeconds"] == pytest.approx(compute, abs=0.001)
    assert node["errors"] == 0
    assert "compute" in recorded.command("%graph")
    assert "== 5" in recorded.command("%slowest")
