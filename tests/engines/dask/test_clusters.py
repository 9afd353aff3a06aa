def test_an_edit_is_not_hidden_by_a_result_that_the_cluster_holds(debugger, launch, script):
    helper = script("def work(n):\n    return n + 1\n", "helper.py")
    job = launch("""
        import dask.bag, dask.dataframe, pandas
        from cluster import Client, start_cluster
        from helper import work

        pure = dask.delayed(work, pure=True)

        def submit(client):
            column = dask.dataframe.from_pandas(pandas.Series([1]), npartitions=1)
            graphs = (
                pure(1),
                dask.bag.from_sequence([1]).map(work).sum(),
                column.map(work, meta=(None, "int64")).sum(),
            )
            futures = [client.submit(work, 1), *client.map(work, [1]), *map(client.compute, graphs)]
            print(*client.gather(futures))
            return futures

        if __name__ == "__main__":
            with start_cluster(n_workers=1) as cluster, Client(cluster) as client:
                held = submit(client)
                submit(client)  # @again
    """)
    debugger.break_at(job, "again")
    stop = debugger.start().stop()
    helper.edit("n + 1", "n + 100")

    assert stop.resume().finish() == 0
    assert debugger.output().splitlines() == ["2 2 2 2 2", "101 101 101 101 101"]


def test_time_limits_are_lifted_and_closing_on_a_running_task_is_no_death(debugger, launch):
    job = launch("""
        import gates
        from cluster import Client, start_cluster

        def work(n):
            gates.open("began")
            gates.wait("never")

        if __name__ == "__main__":
            limits = {"worker_ttl": "1 hour", "idle_timeout": "1 hour"}
            cluster = start_cluster(n_workers=1, scheduler_kwargs=limits)
            with cluster, Client(cluster) as client:
                future = client.submit(work, 1)
                gates.wait("began")
                scheduler = cluster.scheduler
                (worker,) = scheduler.workers.values()

                async def check_after_a_day():
                    worker.last_seen -= 86400
                    await scheduler.check_worker_ttl()

                client.sync(check_after_a_day)
                print(list(scheduler.workers.values()) == [worker], scheduler.idle_timeout)
                (nanny,) = cluster.workers.values()
                client.sync(nanny.kill, timeout=2)
            print("closed")  # @closed
    """)
    debugger.break_at(job, "closed")
    assert debugger.start().stop().resume().finish() == 0

    assert debugger.output() == "True None\nclosed\n"
    console = debugger.output("console")
    assert console.count("worker-ttl and distributed.scheduler.idle-timeout") == 1
    assert "Died" not in console


def test_a_cluster_of_someone_elses_runs_undebugged(debugger, launch, script, start_undebugged):
    host = script(
        """
        import sys

        sys.modules["flowdap"] = None  # as if it were not installed; workers load this file too

        if __name__ == "__main__":
            from cluster import start_cluster
            with start_cluster(n_workers=1) as cluster:
                print(cluster.scheduler_address, flush=True)
                sys.stdin.read()
        """,
        "host.py",
    )
    address = start_undebugged(host).stdout.readline().strip()
    job = launch(
        """
        import sys, dask.bag
        from cluster import Client

        def double(n):
            return n * 2  # @double

        with Client(sys.argv[1]) as client:
            print(client.submit(double, 4).result())
            print(dask.bag.from_sequence([1, 2]).map(double).compute())
        """,
        args=[address],
    )
    debugger.break_at(job, "double")

    assert debugger.start().finish() == 0
    assert debugger.output() == "8\n[2, 4]\n"
    assert debugger.output("console").count(f"run undebugged on the Dask cluster at {address}") == 1


def test_a_cluster_of_threads_is_known_by_any_spelling_of_its_address(debugger, launch):
    job = launch("""
        from cluster import Client, start_cluster

        def double(n):
            return n * 2  # @double

        with start_cluster(processes=False, preload=[]) as cluster:
            with Client(cluster.scheduler_address.replace("127.0.0.1", "localhost")) as client:
                print(client.gather(client.map(double, range(4), key=list("abcd"))))
    """)
    debugger.break_at(job, "double", condition="row == 2")
    stop = debugger.start().stop()

    assert stop.values("Row")["task"] == "'c'"
    assert stop.resume().finish() == 0
    assert debugger.output() == "[0, 2, 4, 6]\n"


def test_a_udf_that_cannot_reach_its_workers_is_explained(debugger, launch, script):
    script("def check(row): return row", "lib/rules.py")
    launch("""
        import contextlib, os, sys, threading
        import dask.bag
        from cluster import Client, start_cluster

        lock = threading.Lock()

        def submitted(row): return lock
        def mapped(row): return lock
        def spawned(row): return lock

        if __name__ == "__main__":
            rows = dask.bag.from_sequence([1])
            with contextlib.suppress(TypeError):
                rows.map(spawned).compute(scheduler="processes", num_workers=1)
            with start_cluster(n_workers=1) as cluster, Client(cluster) as client:
                with contextlib.suppress(TypeError):
                    client.submit(submitted, 1, pure=False)
                with contextlib.suppress(TypeError):
                    rows.map(mapped).compute()
                sys.path.append(os.path.abspath("lib"))
                import rules
                with contextlib.suppress(Exception):
                    client.run(rules.check, 1)
    """)
    assert debugger.start().finish() == 0

    console = debugger.output("console")
    for udf in "spawned", "submitted", "mapped":
        assert console.count(f"workers: {udf} → lock is a _thread.lock.") == 1
    assert "A worker cannot import rules" in console
