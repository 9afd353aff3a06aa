"""One job for all that is planted: a quick engine starts a session for each test."""

from tests.support.debugger import Script


def test_a_poisoned_file_and_a_variable_lead_to_the_udf_that_wrote_them(recorded, tmp_path):
    script = Script(
        tmp_path / "job.py",
        f"""
        import json, os, pathlib

        def stock_up(n):
            pathlib.Path({str(tmp_path)!r}, f"{{n}}.json").write_text("{{" if n == 2 else str(n))
            return n

        def draw_on(n):
            return json.loads(pathlib.Path({str(tmp_path)!r}, f"{{n}}.json").read_text())

        def misconfigure(n):
            if n == 1:
                os.environ["WHY_SCALE"] = "etavirp"[::-1]
                try:
                    return int(os.environ["WHY_SCALE"])
                finally:
                    del os.environ["WHY_SCALE"]
            return n

        if __name__ == "__main__":
            import engine
            for udf in stock_up, draw_on, misconfigure:
                print(sorted(engine.run(udf, 4)))
        """,
    )
    stop = recorded.run(script).stop()
    _, suspect = recorded.command("%why").split("\n\n")[:2]
    assert suspect.startswith(f"1. draw_on failed reading file {tmp_path}/2.json, which stock_up ")
    assert "\n" not in suspect
    recorded.command("%return 2")

    stop = recorded.stop()
    assert stop.names[0] == "misconfigure"
    _, suspect = recorded.command("%why").split("\n\n")[:2]
    assert suspect.startswith("1. misconfigure failed reading variable WHY_SCALE, which misconfig")
    assert "\n" not in suspect
    recorded.command("%return 1")
    assert recorded.finish().splitlines() == ["[0, 1, 2, 3]"] * 3
    assert "private" not in (recorded.folder / "run" / "profile.jsonl").read_text()
