from tests.support.gates import eventually


def test_a_worker_in_native_code_is_shown_with_its_stack(debugger, launch, gates, tmp_path):
    job = launch("""
        import gates, os
        from multiprocessing import Pool

        def work(pipe):
            os.mkfifo(pipe)
            gates.open("reading"); return open(pipe).read()  # @read

        if __name__ == "__main__":
            with Pool(1) as pool:
                print(pool.map(work, [os.path.join(os.path.dirname(__file__), "pipe")]))
    """)
    debugger.start()
    gates.wait("reading")

    debugger.request("pause", threadId=0)
    stop = debugger.stop()

    assert (stop.names, stop.line) == (["work"], job.line("read"))
    assert stop["row.endswith('pipe')"] == "True"
    (tmp_path / "pipe").write_text("done")
    stop.resume().finish()
    assert debugger.output() == "['done']\n"


def test_with_pause_worker_the_others_run_on(debugger, launch, gates):
    job = launch(
        """
        import gates
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            gates.wait("go")  # @stop
            gates.open(f"ended_{n}")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(work, range(5)))
        """,
        pause="worker",
    )
    debugger.break_at(job, "stop", condition="n == 0")
    stop = debugger.start().stop()
    gates.open("go")
    gates.wait("ended_4")

    assert not stop.body["allThreadsStopped"]
    assert not gates.is_open("ended_0")
    assert stop.step().resume().finish() == 0


def test_a_worker_between_rows_is_held_before_its_next(debugger, launch, gates):
    job = launch("""
        import gates
        from concurrent.futures import ThreadPoolExecutor

        def work(n):
            gates.open(f"began_{n}")  # @first

        with ThreadPoolExecutor(1) as pool:
            submit = lambda n: pool.submit(work, n)
            submit(1).result()
            pass  # @stop
    """)
    debugger.break_at(job, "stop")
    stop = debugger.start().stop()
    (worker,) = set(debugger.threads()) - {stop.thread}

    stop.evaluate("submit(2)")

    assert eventually(lambda: stop.on_thread(worker).names) == ["work (before its next row)"]
    assert stop.on_thread(worker)["row"] == "2"
    assert not gates.is_open("began_2")
    assert stop.resume().finish() == 0
    assert gates.is_open("began_2")
