"""A reference gives its own state or raises. It never gives another."""

import stat

import pytest

from flowdap.agent.spans import shelf
from flowdap.agent.spans.shelf import Shelf, fetch


def test_a_state_is_unknown_until_it_is_written(tmp_path):
    own = Shelf(str(tmp_path))
    first = own.put(b"first")
    own.settle()
    second = own.put(b"second")
    with pytest.raises(OSError, match="never written"):
        fetch(str(tmp_path), second)
    own.settle()
    assert [fetch(str(tmp_path), each) for each in (first, second)] == [b"first", b"second"]
    assert [stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()] == [0o600]


def test_little_waits_in_memory_and_the_oldest_files_go(tmp_path, monkeypatch):
    size = shelf.MOST_UNWRITTEN_BYTES
    monkeypatch.setattr(shelf, "SEGMENT_BYTES", 2 * size)
    monkeypatch.setattr(shelf, "SEGMENTS", 2)
    own = Shelf(str(tmp_path))
    references = [own.put(bytes([n]) * size) for n in range(5)]
    for n in 2, 3, 4:
        assert fetch(str(tmp_path), references[n]) == bytes([n]) * size
    with pytest.raises(FileNotFoundError):
        fetch(str(tmp_path), references[1])


def test_a_failed_write_leaves_no_hole(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    own = Shelf(str(folder))
    before = own.put(b"before")
    own.settle()
    lost = own.put(b"lost")
    folder.rename(tmp_path / "away")
    with pytest.raises(FileNotFoundError):
        own.settle()
    (tmp_path / "away").rename(folder)
    after = own.put(b"after")
    own.settle()
    assert [fetch(str(folder), each) for each in (before, after)] == [b"before", b"after"]
    with pytest.raises(OSError, match="never written"):
        fetch(str(folder), lost)
