from flowdap_adapter.report.structure import feeders_of, groups_of
from tests.report.planting import Planted


def outline(members):
    return [e if isinstance(e, str) else {e.name: outline(e.members)} for e in members]


def test_flows_hold_stages_which_hold_runs_of_steps(tmp_path):
    first = ["Scan", "Filter", "Project", "parse", "Exchange", "Sort", "score"]
    run = Planted().graph(first, ["Range", "label"], ["alone"]).run(tmp_path)
    assert outline(groups_of(run.nodes, run.edges)) == [
        {
            "Flow 1": [
                {
                    "Stage 1": [
                        "Scan",
                        {"2 engine steps": ["Filter", "Project"]},
                        "parse",
                        "Exchange",
                    ]
                },
                {"Stage 2": ["Sort", "score"]},
            ]
        },
        {"Flow 2": ["Range", "label"]},
        "alone",
    ]


def test_a_key_function_ends_a_workflows_stage(tmp_path):
    run = Planted().graph(["Read", "city", "add"], kinds={"city": "key"}).run(tmp_path)
    assert outline(groups_of(run.nodes, run.edges)) == [
        {"Stage 1": ["Read", "city"]},
        {"Stage 2": ["add"]},
    ]


def test_feeders_are_seen_through_the_engines_steps(tmp_path):
    paths = ["read", "parse"], ["rates"], ["parse", "Join", "Project", "score"], ["rates", "Join"]
    run = Planted().graph(*paths).run(tmp_path)
    assert feeders_of(run.nodes, run.edges) == {
        "read": [],
        "parse": ["read"],
        "rates": [],
        "score": ["parse", "rates"],
    }
