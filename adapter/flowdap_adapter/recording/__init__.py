"""Writes and reads recordings. Pickles pass through here as bytes, and are never loaded."""

from flowdap.replay.folder import Recording, RecordingError
from flowdap_adapter.recording.display import show
from flowdap_adapter.recording.recorder import DEFAULT_LIMIT, Recorder, RecordingFull
from flowdap_adapter.recording.testfile import Call, calls_of, write_test

__all__ = [
    "DEFAULT_LIMIT",
    "Call",
    "Recorder",
    "Recording",
    "RecordingError",
    "RecordingFull",
    "calls_of",
    "show",
    "write_test",
]
