"""The search finds just what a comparison of every pair of touches does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowdap_adapter.recording.profile import Clues, Graph, Process, Profile, Task, Touch, Worker
from flowdap_adapter.why import telling
from flowdap_adapter.why.cast import Cast
from flowdap_adapter.why.inquiry import Inquiry
from flowdap_adapter.why.lineage import WRITES, Lineage

UDFS = "abc"
DRIVER = 0
NAMES = {"file": ["/x", "/d/", "/d/x", "/d/e/", "/d/e/y"], "env": ["X", "/x"], "column": ["X"]}

deeds = st.sampled_from(
    [
        (kind, name, how)
        for kind, names in NAMES.items()
        for name in names
        for how in ("read", "read", "wrote", "wrote", "removed", "missed")
        if (kind, how) != ("env", "missed")  # that finds one example, not all: see test_causes
    ]
)


def task(id, udf, worker):
    return Task(id, udf, worker, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0)


@st.composite
def profiles(draw):
    profile = Profile(0, workers={n: Worker(n, 100 + n, None) for n in (1, 2)})
    profile.processes[DRIVER] = Process(DRIVER, 100, None, True)
    edges = draw(st.sets(st.tuples(st.sampled_from(UDFS), st.sampled_from(UDFS)), max_size=3))
    profile.graph = Graph([], [{"from": a, "to": b} for a, b in sorted(edges)])
    for id in range(1, 6):
        profile.tasks[id] = task(id, draw(st.sampled_from(UDFS)), draw(st.integers(1, 2)))
    done = draw(st.lists(st.tuples(st.integers(0, 5), deeds), min_size=20, max_size=50))
    touches = [Touch(id, time, *deed) for time, (id, deed) in enumerate(done)]
    profile.touches = draw(st.permutations(touches))
    return profile


def is_ancestor(profile, writer, reader):
    edges = {(edge["from"], edge["to"]) for edge in profile.graph.edges}
    if all(to != reader for _, to in edges):
        return writer != reader
    for _ in UDFS:
        edges |= {(a, d) for a, b in edges for c, d in edges if b == c}
    return (writer, reader) in edges


def explains(profile, write, read):
    writer, reader = (profile.tasks.get(each.task) for each in (write, read))
    if write.time >= read.time or write.kind != read.kind:
        return False
    is_apt = (write.how == "removed") == (read.how == "missed")
    if read.kind == "file":
        is_within = read.name.endswith("/") and write.name.startswith(read.name)
        if is_within and write.name != read.name:
            return read.how == "read"
        is_around = write.name.endswith("/") and read.name.startswith(write.name)
        return is_apt and (is_around or write.name == read.name)
    if not is_apt or write.name != read.name:
        return False
    if read.kind == "env":
        return writer is None or (reader is not None and writer.worker == reader.worker)
    return is_ancestor(profile, writer and writer.udf, reader and reader.udf)


def naive_search(profile, start):
    reads = [each for each in profile.touches if each.how not in WRITES]
    writes = [each for each in profile.touches if each.how in WRITES]
    reached, found = [each for each in reads if each.task == start], []
    for read in reached:
        for write in writes:
            if write not in found and explains(profile, write, read):
                found.append(write)
                if write.how != "removed":
                    reached += [e for e in reads if e.task == write.task and e.time < write.time]
    return {each.time for each in found}


@settings(max_examples=200)
@given(profiles())
def test_it_agrees_with_a_naive_search_and_every_chain_holds(profile):
    lineage = Lineage(profile.touches, Cast(profile))
    for start in profile.tasks:
        found = lineage.search([start])
        assert {write.time for _, write, _ in found.writes()} == naive_search(profile, start)
        for node, _, _ in found.writes():
            chain = found.chain_to(node)
            assert chain[0].task == start
            for read, write in zip(chain[::2], chain[1::2], strict=True):
                assert explains(profile, write, read)
            for write, read in zip(chain[1::2], chain[2::2], strict=False):
                assert read.task == write.task
                assert read.time < write.time


def test_a_chain_deeper_than_the_stack_is_followed_to_its_root_and_told_briefly():
    profile, last = Profile(0, workers={1: Worker(1, 101, None), 2: Worker(2, 102, None)}), 20_000
    for n in range(last + 1):
        profile.tasks[n] = task(n, "relay" if n else "root", 2 if n == last else 1)
        profile.touches += (
            Touch(n, n, "file", f"/{n - 1}", "read"),
            Touch(n, n + 0.5, "file", f"/{n}", "wrote"),
        )
    inquiry = Inquiry(profile, [{"udf": "relay", "task": last, "error": "ValueError"}])
    text = telling.as_text(inquiry)
    assert text.endswith("relay had read file /0, which root wrote on worker 1.")
    assert "(19,996 more steps)" in text
    assert len(text.splitlines()) < 10


def test_a_file_that_another_machine_has_is_told_so():
    profile = Profile(0, workers={1: Worker(1, 101, "a"), 2: Worker(2, 101, "b")})
    profile.tasks = {1: task(1, "save", 1), 2: task(2, "load", 2)}
    profile.touches = [Touch(1, 1, "file", "/x", "wrote"), Touch(2, 2, "file", "/x", "missed")]
    text = telling.as_text(Inquiry(profile, [{"udf": "load", "task": 2, "error": "OSError"}]))
    assert text.endswith("file /x, which save wrote on worker 1, but on another machine.")


@pytest.mark.parametrize(
    ("kind", "story", "ending"),
    [
        ("file", "load missed, b wrote, a wrote", "b wrote on worker 2, but only later."),
        ("file", "a wrote, b wrote, load missed, a wrote", "2, and no task was seen to remove."),
        ("file", "load missed, b missed, b wrote", "b wrote on worker 2, but only later."),
        ("file", "load wrote, load missed", "which load tried to write on worker 1."),
        ("file", "load wrote, load missed, b wrote", "b wrote on worker 2, but only later."),
        ("file", "load missed", "no task was seen to write."),
        ("env", "load missed, a wrote", "a set on worker 1, but only later."),
        ("env", "load missed", "no task was seen to set."),
    ],
)
def test_a_missing_thing_that_was_written_at_another_time_is_told_so(kind, story, ending):
    assert told_of(kind, story, failed_at=9).endswith(ending)


def test_a_variable_that_another_process_sets_later_would_not_have_helped_earlier():
    text = told_of("env", "load missed, b wrote", failed_at=0.5)
    assert text.endswith("b set on worker 2, but in another process.")


def told_of(kind, story, failed_at):
    profile = Profile(0, workers={n: Worker(n, 100 + n, None) for n in (1, 2)})
    tasks = {"load": task(1, "load", 1), "a": task(2, "a", 1), "b": task(3, "b", 2)}
    profile.tasks = {each.id: each for each in tasks.values()}
    deeds = enumerate(map(str.split, story.split(", ")))
    profile.touches = [Touch(tasks[udf].id, time, kind, "X", how) for time, (udf, how) in deeds]
    profile.clues = [Clues(1, failed_at, 1, [(kind, "X", "needed")], [])]
    failure = {"udf": "load", "task": 1, "position": 1, "error": "OSError"}
    return telling.as_text(Inquiry(profile, [failure]))
