import ast

import pytest

JOB = '''
    from flowdap import Workflow
    def geo(tweet):
        radius = len("😀") + tweet["r"]
        while radius > 10:
            radius = radius - \\
                1
        note = """
        """
        return radius
    Workflow().source([]).map(geo, name="geo_tagger")
'''


def terms(actions):
    return [each["title"].partition(": ")[2] for each in actions]


@pytest.mark.parametrize(
    ("place", "truth", "value"),
    [
        ((4, 4), "radius > 10, line=4", "radius, line=4"),
        ((3, 5), "tweet, line=3", "tweet, line=3"),  # `radius` does not exist yet
        ((3, 25, 35), "tweet['r'], line=3", "tweet['r'], line=3"),
        ((6, 12), "radius, line=5", "radius, line=5"),
        ((2, 9), "tweet", "tweet"),
    ],
)
def test_a_term_is_about_what_the_cursor_is_on(view, place, truth, value):
    offered = terms(view(JOB).actions(*place))
    assert offered == [f"ever(geo_tagger, {truth})", f"at(geo_tagger, {value})"]


def test_no_term_outside_a_udf(view):
    job = view(JOB)
    assert job.actions(1) == job.actions(10) == job.actions(99) == []


@pytest.mark.parametrize(
    ("parameters", "key"),
    [("tweet_id, text", "tweet_id"), ("text, row", "row['id']"), ("text", "KEY")],
)
def test_other_engines_need_a_key(view, parameters, key):
    job = view(f"""
        from pyspark.sql.functions import udf
        @udf
        def geo({parameters}):
            return text + row["id"]
    """)
    assert terms(job.actions(4))[1] == f"at(geo, text, line=4, key={key})"


@pytest.mark.parametrize("line", range(2, 10))
def test_the_term_arrives_as_a_comment_that_changes_nothing(view, line):
    job = view(JOB)
    action = job.actions(line)[0]
    ((edit,),) = action["edit"]["changes"].values()
    lines, end = job.text.split("\n"), edit["range"]["end"]
    assert edit["range"]["start"] == end
    assert end["character"] == len(lines[end["line"]].encode("utf-16-le")) // 2
    lines[end["line"]] += edit["newText"]
    assert edit["newText"] == f"  # {terms([action])[0]}"
    assert ast.dump(ast.parse("\n".join(lines))) == ast.dump(ast.parse(job.text))


@pytest.mark.parametrize(
    ("line", "value"), [(4, "items, line=4"), (5, "item, line=6"), (6, "item, line=6")]
)
def test_an_inner_function_is_not_taken_for_the_udfs_return(view, line, value):
    job = view("""
        from pyspark.sql.functions import udf
        @udf
        def best(id, items):
            top = max(items, key=lambda each: each.score)
            def label(item):
                return item.name
            return label(top)
    """)
    assert terms(job.actions(line))[1] == f"at(best, {value}, key=id)"


def test_a_workflows_batches_need_a_key(view):
    job = view("""
        from flowdap import Workflow
        def score(rows):
            return rows
        Workflow().source(range(8)).map_batches(score)
    """)
    assert terms(job.actions(3))[1] == "at(score, rows, line=3, key=KEY)"
