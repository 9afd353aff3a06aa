import json
import sys
from dataclasses import dataclass

from flowdap.replay.capture import capture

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


def test_a_shape_names_only_keys_that_the_code_spells_out():
    row = {"price": None, "ann": "private"}
    facts = capture(lambda row: row["price"], (row,), {}, [], iterates=False).facts
    assert facts["shape"] == "dict(price: None, +1 more)"


def test_a_huge_operator_is_tried_once():
    class Model:
        tries = 0

        def __call__(self, row): ...

        def __getstate__(self):
            self.tries += 1
            return bytes(20 << 20)

    model = Model()
    for _ in range(2):
        facts, blobs = capture(model, (1,), {}, [], iterates=False)
        assert "16 MiB" in facts["missing"]["operator"]
        assert "input" in blobs
    assert model.tries == 1


def test_an_iterator_is_not_advanced():
    rows = iter([1])
    assert "iterator" in capture(sum, (rows,), {}, [], iterates=False).facts["missing"]["input"]
    assert list(rows) == [1]
