import json
import os
import sys
from dataclasses import dataclass
from functools import partial

import pytest

from flowdap.replay import reuse, saving
from flowdap.replay.capture import capture
from flowdap.replay.secrets import scrub_source

API_KEY = "global-hunter2"


@dataclass
class Login:
    user: str
    password: str


def test_secrets_are_hidden_wherever_they_are():
    def udf(row, token="local-hunter2"):
        url = f"https://example.com/?k={API_KEY}"  # noqa: F841
        return capture(udf, (row,), {}, [(sys._getframe(), 1)], iterates=False)

    row = {"logins": [Login("ann", "field-hunter2")], "headers": {"X-Api-Key": "hunter2"}}
    facts = udf(row).facts
    assert "hunter2" not in json.dumps(facts)
    assert "ann" in facts["frames"][0]["variables"]["row"]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_secret_of_the_environment_is_hidden_as_soon_as_it_is_set(monkeypatch, is_replaced):
    def udf(row):
        return capture(udf, (row,), {}, [(sys._getframe(), 1)], iterates=False)

    if is_replaced:
        monkeypatch.setattr(os, "environ", dict(os.environ))
    for text in "first-hunter2", "second-hunter2":
        monkeypatch.setitem(os.environ, "API_TOKEN", text)
        assert udf(f"sent {text}").facts["frames"][0]["variables"]["row"] == "'sent <hidden>'"


def test_a_shape_names_only_keys_that_the_code_spells_out():
    row = {"price": None, "ann": "private"}
    facts = capture(lambda row: row["price"], (row,), {}, [], iterates=False).facts
    assert facts["shape"] == "dict(price: None, +1 more)"


class Model:
    def __init__(self, size):
        self.table, self.calls = bytes(size), 0

    def __call__(self, row): ...


def test_a_huge_operator_is_tried_once(monkeypatch):
    monkeypatch.setattr(saving, "_given_up", {})
    model = Model(20 << 20)
    for _ in range(2):
        facts, blobs = capture(model, (1,), {}, [], iterates=False)
        assert "16 MiB" in facts["missing"]["operator"]
        assert "input" in blobs
        model.table = b""


@pytest.mark.parametrize("size", [10, 1 << 20])
def test_only_a_large_operator_is_reused_and_only_for_a_while(monkeypatch, size):
    model, now, seen = Model(size), 0, set()
    monkeypatch.setattr(reuse, "monotonic", lambda: now)
    monkeypatch.setattr(reuse, "thread_time", lambda: 0)

    def is_earlier(cause, operator=model):
        operator.calls += 1
        facts, blobs = capture(operator, (1,), {}, [], iterates=False, cause=cause)
        assert facts.get("operator_is_earlier", False) == (blobs["operator"] in seen)
        seen.add(blobs["operator"])
        return "operator_is_earlier" in facts

    assert [is_earlier(cause) for cause in ("a", "a", "b", None)] == [
        False,
        size > 10,
        False,
        False,
    ]
    assert not is_earlier("a", Model(size + 1))
    now = 60
    assert not is_earlier("a")


def failure_with(row):
    def udf(row):
        raise ValueError(f"bad {row!r}")

    try:
        udf(row)
    except ValueError as error:
        frames = [(error.__traceback__.tb_next.tb_frame, 1)]
        return capture(udf, (row,), {}, frames, iterates=False, error=error).facts


ESCAPED = "hunter2\\it's é"


@pytest.mark.parametrize(
    "row",
    [
        {"OPENAI_KEY": "hunter2", "stripe_key": "hunter2b"},
        {"acme_key": "hunter2A8fk3Lq0zX7pW"},
        [["Authorization", "Bearer hunter2"], "hunter2"],
        "https://example.com/x?page=2&api_key=hunter2",
        b'{"password": "hunter2"}',
        ValueError({"password": "hunter2"}),
        partial(print, password="hunter2"),
        {"credentials": ("bob", "hunter2"), "p": "hunter2"},
        {"password": ESCAPED, "b": ESCAPED.encode(), "j": json.dumps(ESCAPED)},
        {**dict.fromkeys(range(100)), "password": "hunter2"},
    ],
    ids=range(10),
)
def test_neither_frames_nor_the_message_give_a_secret_away(row):
    facts = failure_with(row)
    assert not facts["missing"]
    assert facts["message"].startswith("bad ")
    assert "hunter2" not in json.dumps(facts)


def test_ordinary_names_stay_visible():
    row = {
        "key": "visible",
        "sort_key": "A8fk3Lq0zX7pW1234",
        "tokens": ["elephant"],
        "a_key": "C-1",
    }
    facts = failure_with(row)
    assert facts["frames"][0]["variables"]["row"] == repr(row)
    assert facts["message"] == f"bad {row!r}"


def test_source_hides_only_literals():
    assert scrub_source('password = "hunter2"; key = "k"') == 'password = <hidden>; key = "k"'
    assert scrub_source('password = row["password"]') == 'password = row["password"]'


def test_an_iterator_is_not_advanced():
    rows = iter([1])
    assert "iterator" in capture(sum, (rows,), {}, [], iterates=False).facts["missing"]["input"]
    assert list(rows) == [1]
