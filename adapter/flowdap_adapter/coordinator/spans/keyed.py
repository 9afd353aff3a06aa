"""The line states of engines that carry none, by key. They are opaque here, and spill to disk."""

import sqlite3

_SCHEMA = """
    pragma journal_mode = off;
    create table states (
        term integer, key text, call text, state text, primary key (term, key, call)
    ) without rowid;
"""


class KeyedStates:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private temporary file, made once the cache is full
        self._db.executescript(_SCHEMA)

    def put(self, term: int, key: str, fingerprint: int | None, state: str | None) -> bool:
        """Whether another row had this key. A call that is repeated only replaces its state.

        Where inputs have no fingerprint, calls are told apart by their states.
        """
        call = f"state {hash(state)}" if fingerprint is None else str(fingerprint)
        self._db.execute("replace into states values (?, ?, ?, ?)", (term, key, call, state))
        others = "select 1 from states where term = ? and key = ? and call != ? limit 1"
        return self._db.execute(others, (term, key, call)).fetchone() is not None

    def get(self, term: int, key: str) -> list[str | None]:
        """The distinct states, of which three say all that more could."""
        query = "select distinct state from states where term = ? and key = ? limit 3"
        return [state for (state,) in self._db.execute(query, (term, key))]

    def forget(self, term: int) -> None:
        self._db.execute("delete from states where term = ?", (term,))

    def close(self) -> None:
        self._db.close()
