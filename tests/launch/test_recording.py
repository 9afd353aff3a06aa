"""The `record` and `replay` keys."""

from flowdap.replay.folder import Recording

JOB = """
    from flowdap import Workflow

    def invert(n):
        return 1 / n

    if __name__ == "__main__":
        Workflow().source([1, 0]).map(invert).collect()
"""


def test_a_restart_sets_the_recording_aside_and_both_replay(new_debugger, script, tmp_path):
    debugger = new_debugger().launch(script(JOB), record="rows")
    debugger.start().stop()
    debugger.request("restart")
    assert debugger.stop().resume().finish() == 1
    assert "rows.1" in debugger.output("console")
    for folder in ("rows", "rows.1"):
        assert len(Recording.open(tmp_path / folder).failures) == 1

    replayer = new_debugger().launch(replay="rows.1", record="rows", cwd=str(tmp_path))
    stop = replayer.start().stop()
    assert (stop.reason, stop.names, stop["n"]) == ("exception", ["invert"], "0")
    assert stop.resume().finish() == 1
