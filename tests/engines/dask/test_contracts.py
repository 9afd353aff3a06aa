"""The contracts, against what Dask does with each result when nothing is debugging it."""

import json

CASES = """
    import json, warnings
    import dask.dataframe, numpy, pandas

    warnings.simplefilter("ignore")
    TABLE = pandas.DataFrame({"a": [1, 2], "b": [3, 3]})
    FRAME = dask.dataframe.from_pandas(TABLE, npartitions=1)
    PARTITIONS = {
        "same": TABLE,
        "floats": TABLE * 0.5,
        "reordered": TABLE[["b", "a"]],
        "missing": TABLE[["a"]],
        "extra": TABLE.assign(c=1),
        "numbered": TABLE.set_axis([0, 1], axis=1),
        "text": TABLE.assign(a="x"),
        "empty": TABLE.assign(c=1).iloc[:0],
        "series": TABLE.a,
        "renamed series": TABLE.b,
        "text series": TABLE.a.astype(str),
        "empty series": TABLE.a.iloc[:0],
        "none": None,
    }
    METAS = {
        "frame": {"a": "int64", "b": "int64"},
        "loose frame": {"a": "object", "b": "float64"},
        "series": ("a", "int64"),
        "loose series": ("a", "object"),
    }
    VALUES = {"int": 1, "float": 0.5, "numpy": numpy.int32(1), "none": None, "str": "x"}

    def cases():
        for meta, declared in METAS.items():
            for result, value in PARTITIONS.items():
                yield f"partition/{meta}/{result}", value, (
                    lambda udf: FRAME.map_partitions(udf, meta=declared)
                )
        for result in "same", "extra", "empty":
            yield f"group/{result}", PARTITIONS[result], (
                lambda udf: FRAME.groupby("b").apply(udf, meta=METAS["frame"])
            )
        yield "unenforced", PARTITIONS["extra"], (
            lambda udf: FRAME.map_partitions(udf, meta=METAS["frame"], enforce_metadata=False)
        )
        for dtype in "float64", "object":
            for result, value in VALUES.items():
                meta = "a", dtype
                yield f"apply/{dtype}/{result}", value, lambda f: FRAME.apply(f, axis=1, meta=meta)
                yield f"map/{dtype}/{result}", value, lambda f: FRAME.a.map(f, meta=meta)

    def is_harmed(collection, value):
        try:
            result = collection.compute(scheduler="sync")
        except (ValueError, AttributeError):
            return True
        if result.ndim == 2 and value is None:
            return result.empty
        planned, found = pandas.DataFrame(collection._meta), pandas.DataFrame(result)
        return any(
            isinstance(each, str)
            for position, dtype in enumerate(planned.dtypes)
            if dtype.kind in "iuf"
            for each in found.iloc[:, position]
        )

    def verdict(case, value, build):
        # A line of its own for each, since a break on one line stops only once.
        scope = {"value": value, "case": case}
        source = "\\n" * len(harmed) + "def udf(row): return case and value"
        exec(compile(source, __file__, "exec"), scope)
        return is_harmed(build(scope["udf"]), value)

    harmed = {}
    for case, value, build in cases():
        harmed[case] = verdict(case, value, build)
    print(json.dumps(harmed))
"""


def test_a_contract_stops_just_where_dask_rejects_or_mangles(debugger, launch, undebugged):
    job = launch(CASES)
    stopped = {stop["case"].strip("'") for stop in debugger.start().each_stop()}

    output = undebugged(job).stdout
    harmed = {case for case, is_harmed in json.loads(output).items() if is_harmed}
    assert stopped == harmed
    assert {"partition/frame/reordered", "group/extra", "map/float64/str"} <= harmed
    assert debugger.output() == output


def test_wrong_columns_stop_at_the_return_and_guessed_types_are_no_promise(debugger, launch):
    job = launch("""
        import dask.dataframe, pandas

        def name(n):
            return {5: "five"}.get(n, 0.0)  # a float for Dask's made-up rows

        def widen(frame):
            return frame.assign(b=1)  # @return

        frame = dask.dataframe.from_pandas(pandas.DataFrame({"a": [5]}), npartitions=1)
        print(frame.a.map(name).compute().tolist(), frame.a.apply(name).compute().tolist())
        print(frame.map_partitions(widen, meta={"a": "int64", "c": "int64"}).compute().c.tolist())
    """)
    stop = debugger.start().stop()
    info = debugger.request("exceptionInfo", threadId=stop.thread)

    assert (stop.line, info["exceptionId"]) == (job.line("return"), "WrongColumns")
    returned = "the columns ['a'] and 1 undeclared column."
    assert f"['a', 'c'], as `meta` says, but returned {returned}" in info["description"]
    job.edit("assign(b=1)", "assign(c=1)")
    debugger.command("%retry")
    assert debugger.finish() == 0
    assert debugger.output() == "['five'] ['five']\n[1]\n"
