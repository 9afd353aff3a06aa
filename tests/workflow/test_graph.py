def test_the_graph_has_every_operator_with_its_rows(debugger, script):
    job = script("""
        from flowdap import Workflow

        def is_even(n): return n % 2 == 0
        def twice(n): yield from (n, n)
        def firsts(rows): return rows[:1]
        def key(n): return n

        flow = Workflow()
        numbers = flow.source(range(10), name="numbers")
        doubled = numbers.filter(is_even, workers=2).flat_map(twice)
        pairs = doubled.join(numbers.map_batches(firsts, size=4), key)
        if __name__ == "__main__":
            pairs.collect()
            print("done")  # @done
        """)
    debugger.launch(job).break_at(job, "done")
    stop = debugger.start().stop()
    graph = debugger.request("flowdap/graph")
    names = {each["id"]: each["name"] for each in graph["nodes"]}
    assert {e["name"]: (e["udf"], e["rowsIn"], e["rowsOut"]) for e in graph["nodes"]} == {
        "numbers": (False, None, 10),
        "is_even": (True, 10, 5),
        "twice": (True, 5, 10),
        "firsts": (True, 10, 3),
        "key": (True, 13, 13),
        "join": (False, 13, None),
    }
    assert {f"{names[e['from']]} {names[e['to']]}" for e in graph["edges"]} == {
        *("numbers is_even", "is_even twice", "twice key"),
        *("numbers firsts", "firsts key", "key join"),
    }
    assert "twice     flat_map     2     5        10" in debugger.command("%graph")
    assert stop.resume().finish() == 0
