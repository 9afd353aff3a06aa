"""A job cannot tell that what it touches is being noted."""

JOB = r"""
    import copy, enum, inspect, io, multiprocessing, os, pathlib, pickle, shutil, sqlite3
    import traceback, warnings
    from concurrent.futures import ThreadPoolExecutor
    from unittest import mock
    import cloudpickle

    class Store:
        opener, move = open, os.replace

    class Opener(enum.Enum):
        PLAIN = open

    class Remote:
        fetched = 0

        def __fspath__(self):
            self.fetched += 1
            return f"remote{os.getpid()}"

    class Scratch:
        def __del__(self, environ=os.environ, remove=os.remove):
            print(environ.get("UNSET"), remove("scratch"))

    def fetches():
        trace(open, remote := Remote())
        open(remote, "wb").close()
        os.close(os.open(remote, os.O_RDONLY))
        os.remove(remote)
        return remote.fetched

    def warned():
        import pyarrow, pyarrow.feather
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            open(__file__, "rb", 1).close()
            open(__file__).close()
            pyarrow.feather.write_feather(pyarrow.table({"n": [1]}), "table", version=1)
            pyarrow.feather.read_table("table")
            sqlite3.connect(":memory:", 1).close()
        return [(e.category, e.filename, e.lineno) for e in caught]

    def trace(function, *args, **kwargs):
        try:
            return function(*args, **kwargs)
        except Exception as error:
            return repr(error), [e.name for e in traceback.extract_tb(error.__traceback__)]

    def observe(n):
        odd = b"caf\xe9-%d" % n
        with Store().opener(file=odd, mode="w") as file:
            file.write("text")
        Store().move(src=odd, dst=pathlib.Path(f"moved{n}"))
        os.makedirs(f"tree{n}/branch")
        shutil.rmtree(f"tree{n}")
        os.environ[f"NAMÉ{n}"] = "é"
        if (child := os.fork()) == 0:
            os._exit(len(open(f"moved{n}").read()))
        with mock.patch("builtins.open", mock.mock_open(read_data="mocked")):
            mocked = open("nothing").read()
        functions = open, os.remove, sqlite3.connect, shutil.rmtree
        return [
            os.waitpid(child, 0)[1],
            mocked, fetches(), [*Opener], inspect.isbuiltin(open), repr(open.__self__),
            type(trace(mock.create_autospec(open))).__name__, trace(open, "absent", "rb", 1),
            os.getenv(f"NAMÉ{n}"), os.environb.get(f"NAMÉ{n}".encode()), os.getenv("PATH"),
            os.environ.get("UNSET", default=3), "UNSET" in os.environ, "PATH" in os.environ,
            os.environ.pop(f"NAMÉ{n}"),
            type(os.environ), sorted(vars(os.environ)),
            cloudpickle.loads(cloudpickle.dumps(os.environ)) == os.environ,
            [pickle.loads(pickle.dumps(e)) is copy.deepcopy(e) is e for e in functions],
            b"flowdap" in cloudpickle.dumps((functions, os.environ.encodekey)),
            open is io.open, repr(open), open.__name__, str(inspect.signature(os.replace)),
            os.open in os.supports_dir_fd, shutil.rmtree.avoids_symlink_attacks,
            trace(open, "absent"), trace(open), trace(open, __file__, mode=3), trace(open, "a\0"),
            trace(os.remove, "absent"), trace(os.rename, "one"), trace(shutil.rmtree, "absent"),
            trace(os.environ.__getitem__, "UNSET"), trace(os.environ.get, 3),
            trace(os.environ.__setitem__, "A", 3), trace(os.environ.__delitem__, "UNSET"),
        ]

    if __name__ == "__main__":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.apply(observe, [1]), sep="\n")
        with ThreadPoolExecutor(1) as threads:
            print(*threads.submit(observe, 2).result(), sep="\n")
        print(*warned(), sep="\n")
        scratch, unclosed = Scratch(), open(1, "w", closefd=False)
        open("scratch", "wb").close()
        unclosed.write("flushed at exit\n")
"""


def test_a_recorded_job_sees_what_a_plain_one_does(flowdap, script, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONWARNDEFAULTENCODING", "1")
    job = script(JOB)
    plain = job.run_undebugged()
    assert plain.returncode == 0, plain.stderr
    assert "flushed at exit" in plain.stdout
    recorded = flowdap("run", "--record", "run", job.path, cwd=tmp_path)
    assert recorded.stdout.splitlines() == plain.stdout.splitlines(), recorded.stderr
    assert r"caf\\udce9-1" in (tmp_path / "run" / "profile.jsonl").read_text()


def test_a_secret_in_a_path_is_kept_as_the_name_of_its_variable(flowdap, script, tmp_path):
    job = script(
        """
        import contextlib, os, multiprocessing.pool

        def sign(n):
            open(f"{os.environ['API_TOKEN']}.cache", "w").close()
            for path in "row " * 2000, os.environ["SIGNING_KEY"]:
                with contextlib.suppress(OSError):
                    open(path)
            raise LookupError

        os.environ.update(API_TOKEN="x1 etavirp"[::-1], SIGNING_KEY="//2x etavirp"[::-1])
        multiprocessing.pool.ThreadPool(1).map(sign, [1])
        """
    )
    flowdap("run", "--record", "run", job.path, cwd=tmp_path)
    profile = (tmp_path / "run" / "profile.jsonl").read_text()
    assert "/$API_TOKEN.cache" in profile
    assert "/$SIGNING_KEY" in profile
    assert "private" not in profile
    assert "row row" not in profile
