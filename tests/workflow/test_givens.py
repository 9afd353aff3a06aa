"""Conditions that a filter or a unique field rules out."""

import pytest

from tests.support.gates import LIBRARY

JOB = """
import gates
from flowdap import Workflow

def southern(place):
    return place["lat"] < 30  # @filter

def tag(row):
    {first}
    return row["id"]  # @tag

def flip(test):
    import functools
    return functools.wraps(test)(lambda row: not test(row))

def places():
    yield from (dict(id=n % {ids}, lat=n * 10) for n in range(5))
    {before_last}
    yield dict(id=5, lat=50)

if __name__ == "__main__":
    rows = Workflow().source(places, unique="id")
    print(rows.filter({filter}).map(tag).collect())
    {last}
"""


@pytest.fixture
def launch(debugger, script):
    def launch(condition, **changes):
        usual = {"first": "pass", "filter": "southern", "ids": 6, "before_last": "", "last": ""}
        job = script(JOB.format(**usual | changes))
        debugger.launch(job, env={"PYTHONPATH": LIBRARY}).break_at(job, "tag", condition=condition)
        return job

    return launch


def stops(debugger):
    return [int(stop["row['id']"]) for stop in debugger.each_stop()]


def messages(debugger):
    return [each["breakpoint"].get("message") for each in debugger.events("breakpoint")]


def test_a_breakpoint_that_a_filter_rules_out_says_so(debugger, launch):
    launch("row['lat'] > 45 and len(row) > 1")
    assert stops(debugger.start()) == []
    why = "It cannot fire in tag: the filter southern lets through only rows where row['lat'] < 30."
    assert messages(debugger) == [why]
    assert why in debugger.output("console")
    assert debugger.events("breakpoint")[0]["breakpoint"]["verified"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({"first": "row['lat'] += 30"}, [2]), ({"filter": "flip(southern)"}, [5])],
    ids=["the UDF changes the field", "the filter is wrapped"],
)
def test_it_still_fires_where_the_filter_proves_nothing(debugger, launch, changes, expected):
    launch("row['lat'] > 45", **changes)
    assert stops(debugger.start()) == expected
    assert messages(debugger) == []


def test_a_row_that_the_user_lets_through_the_filter_stops(debugger, launch):
    job = launch("row['lat'] > 45", before_last="gates.wait('said')")
    debugger.break_at(
        job, ("tag", {"condition": "row['lat'] > 45"}), ("filter", {"condition": "row['id'] == 5"})
    )
    debugger.start().wait_for_output("cannot fire", "console")
    job.path.with_name("said").touch()
    debugger.stop()
    debugger.command("%return True")
    assert stops(debugger) == [5]
    assert messages(debugger)[-1] is None


def test_an_equality_on_a_unique_field_is_not_tried_after_its_match(debugger, launch):
    launch("row['id'] == 0", ids=2)  # the job lies, which is how the test can tell
    assert stops(debugger.start()) == [0]
    assert "id is unique" in messages(debugger)[0]


def test_the_matching_row_stops_again_in_a_retry_and_in_a_later_run(debugger, launch):
    launch("row['id'] == 1", last="rows.filter(southern).map(tag).collect()")
    debugger.start().stop()
    debugger.command("%retry")
    assert stops(debugger) == [1, 1]


def test_a_row_that_the_user_gives_the_id_of_another_does_not_use_up_the_match(debugger, launch):
    job = launch("row['id'] == 2", first="pass  # @first")
    debugger.break_at(
        job, ("tag", {"condition": "row['id'] == 2"}), ("first", {"condition": "row['lat'] == 0"})
    )
    stop = debugger.start().stop()
    stop.evaluate("row['id'] = 2")
    assert [each["row['lat']"] for each in stop.resume().each_stop()] == ["0", "20"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("pass", "row['at']['lat'] = 50"), ("row['at'].update(lat=50)", "pass")],
    ids=["of a later row that shares it", "through a method"],
)
def test_the_filter_proves_nothing_if_the_udf_may_set_the_field(debugger, script, before, after):
    job = script(f"""
        from flowdap import Workflow
        def tag(row):
            {before}
            number = row["id"]  # @tag
            {after}
            return number
        if __name__ == "__main__":
            home = dict(lat=20)
            rows = Workflow().source([dict(id=n, at=home) for n in range(40)])
            rows.filter(lambda row: row["at"]["lat"] < 30).map(tag).collect()
        """)
    debugger.launch(job).break_at(job, "tag", condition="row['at']['lat'] > 45", hitCondition="1")
    assert stops(debugger.start())
    assert messages(debugger) == []


NAMESAKES = """
import functools, gates, multiprocessing, pathlib, threading
from flowdap import Workflow

def southern(place):
    return place["lat"] < 30

def tag(row):
    return row["id"]  # @tag

def places(wait=lambda: None):
    def read():
        wait()
        yield from (dict(id=n, lat=n * 10) for n in range(2000))
    return Workflow().source(read, unique="id")

def same_name():
    first = places().filter(lambda place: True, name="keep").map(tag)
    places().filter(southern, name="keep").map(tag)
    first.collect()

def wrapped_later():
    places().filter(southern).map(tag)
    places().filter(functools.wraps(southern)(lambda place: True)).map(tag).collect()

def self_join():
    rows = places()
    rows.join(rows, tag).collect()

def two_at_once():
    slow = places(lambda: (pathlib.Path("begun").touch(), gates.wait("done"))).map(tag)
    threading.Thread(target=slow.collect).start()
    gates.wait("begun")
    places().map(tag).collect()
    pathlib.Path("done").touch()

def saved_since():
    import rules
    multiprocessing.set_start_method("spawn")
    pathlib.Path(rules.__file__).write_text("def keep(place): return True")
    places().filter(rules.keep).map(tag).collect()

if __name__ == "__main__":
    {}()
"""


@pytest.mark.parametrize(
    ("case", "count"),
    [
        ("same_name", 1),
        ("wrapped_later", 1),
        ("self_join", 2),
        ("two_at_once", 2),
        ("saved_since", 1),
    ],
)
def test_nothing_is_assumed_where_a_name_stands_for_two_things(debugger, script, case, count):
    script("def keep(place): return place['lat'] < 30", "rules.py")
    job = script(NAMESAKES.format(case))
    debugger.launch(job, env={"PYTHONPATH": LIBRARY}, cwd=str(job.path.parent))
    debugger.break_at(job, "tag", condition="row['lat'] > 45 and row['id'] == 5")
    assert stops(debugger.start()) == [5] * count


def test_a_second_run_of_the_flow_matches_anew(debugger, script):
    job = script("""
        from flowdap import Workflow
        def tag(row):
            return row["id"]  # @tag
        tagged = Workflow().source([{"id": n} for n in range(3)], unique="id").map(tag)
        if __name__ == "__main__":
            tagged.collect(), tagged.collect()
        """)
    debugger.launch(job).break_at(job, "tag", condition="row['id'] == 1")
    assert stops(debugger.start()) == [1, 1]
