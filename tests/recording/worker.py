"""Stands in for an engine: `worker.py RUN` calls the pickled UDF on its input, and records it."""

import asyncio
import inspect
import os
import pickle
import sys
import traceback
from pathlib import Path

from flowdap.replay.capture import capture
from flowdap_adapter.recording import Recorder

function, row = pickle.load(sys.stdin.buffer)
recorder = Recorder(sys.argv[1], program="job.py", cwd=os.getcwd(), python="python3")
try:
    result = function(row)
    asyncio.run(result) if inspect.iscoroutine(result) else list(result)
except Exception as error:
    frames = list(traceback.walk_tb(error.__traceback__))[:0:-1]
    facts, blobs = capture(function, (row,), {}, frames, iterates=False)
    facts |= {"udf": "f", "worker": 1, "position": 7, "error": type(error).__name__}
    recorder.add(facts, blobs, {path: Path(path).read_bytes() for path in facts["sources"]})
recorder.close(1)
