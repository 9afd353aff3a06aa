"""Conditions that span UDFs, by key: two UDFs, which the engine runs one after the other."""

TWO_STAGES = """
def first(n):
    square = n * n
    ident = n % {keys}
    if n % 2:
        square += 100  # @odd
    return n

def work(n):
    number = n
    return n  # @here
"""


def two_stages(job, keys=99):
    script = job(TWO_STAGES.format(keys=keys), rows=6)
    script.edit("    print(sorted(", "    engine.run(first, 6)\n    print(sorted(")
    return script


def name_of_first(debugger):
    """Earlier tests in this driver have had a `first` of their own."""
    names = [each["name"] for each in debugger.request("flowdap/graph")["nodes"]]
    count = sum(name.partition("_")[0] == "first" for name in names)
    return f"first_{count + 1}" if count else "first"


def test_a_keyed_term_stops_on_just_its_rows(debugger, job):
    script, udf = two_stages(job), name_of_first(debugger)
    keys = "key=number, upstream_key=ident"
    square = f"at({udf}, square, line={script.line('odd')}, {keys})"
    debugger.break_at(script, "here", condition=f"{square} == 9 or ever({udf}, n == 4, {keys})")
    seen = {e["n"]: e.values("Upstream")[square] for e in debugger.run(script).each_stop()}
    assert seen == {"3": "9", "4": "None"}
    assert "not unique" not in debugger.output("console")


def test_a_condition_may_name_a_global_that_the_udf_did_not_carry(debugger, job):
    script = job("""
        WANTED = {2}
        OTHER = "other"
        def work(n):
            return n  # @here
        """)
    debugger.break_at(script, "here", condition="n in WANTED")
    stop = debugger.run(script).stop()
    assert (stop["n"], stop["OTHER"]) == ("2", "'other'")
    assert stop.resume().finish() == "[0, 1, 2, 3]"
