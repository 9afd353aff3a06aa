import os
import tempfile

import pytest

from flowdap_adapter.recording import Recorder, Recording, RecordingError, RecordingFull, show

JOB = {"program": "job.py", "cwd": "/srv", "python": "python3"}


def test_a_private_folder_is_made_at_the_first_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    recorder = Recorder(None, **JOB)
    assert not list(tmp_path.iterdir())
    umask = os.umask(0)
    try:
        recorder.add({}, {"input": b"x"}, {})
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_only_an_empty_folder_is_used(tmp_path):
    tmp_path.chmod(0o755)
    Recorder(tmp_path, **JOB)
    assert tmp_path.stat().st_mode & 0o777 == 0o700
    with pytest.raises(RecordingError, match="earlier recording"):
        Recorder(tmp_path, **JOB)
    (tmp_path / "journal.jsonl").unlink()
    with pytest.raises(RecordingError, match="not empty"):
        Recorder(tmp_path, **JOB)


def test_the_limit_counts_a_blob_once_and_loses_nothing(tmp_path):
    recorder = Recorder(tmp_path, **JOB, limit=3000)
    for _ in range(2):
        recorder.add({}, {"operator": bytes(2000)}, {})
    with pytest.raises(RecordingFull):
        recorder.add({}, {"input": bytes(1000)}, {})
    recorder.close(1)
    recording = Recording.open(tmp_path)
    assert (len(recording.failures), recording.status) == (2, 1)


def test_a_kill_at_any_byte_leaves_it_readable(tmp_path):
    recorder = Recorder(tmp_path, **JOB)
    recorder.add({}, {"input": b"x"}, {})
    recorder.close(0)
    journal = tmp_path / "journal.jsonl"
    for size in reversed(range(journal.stat().st_size)):
        os.truncate(journal, size)
        assert "partial" in show(Recording.open(tmp_path))


@pytest.mark.parametrize(
    ("journal", "message"),
    [
        (None, "no recording"),
        ('{"kind": "flowdap-recording", "version": 2}\n', "Upgrade"),
        ("[\n", "damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, journal, message):
    if journal:
        (tmp_path / "journal.jsonl").write_text(journal)
    with pytest.raises(RecordingError, match=message):
        Recording.open(tmp_path)


def test_show_has_the_recorded_source_and_is_inert(job):
    job.record("def udf(row):\n    return 1 / 0  # \x1b[2J\nrow = 'ann'")
    job.edit("1 / 0", "1")
    text = show(Recording.open(job.run))
    assert ">    2      return 1 / 0  # \\x1b[2J" in text
    assert "row = 'ann'" in text
