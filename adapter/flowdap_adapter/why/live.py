"""`%why`: the inquiry into the failure at a stop."""

import asyncio

from flowdap.replay.folder import Entry, Recording, RecordingError
from flowdap_adapter.coordinator.coordinator import Coordinator
from flowdap_adapter.coordinator.roster import Thread
from flowdap_adapter.errors import Problem
from flowdap_adapter.recording.profile import Profile
from flowdap_adapter.why.inquiry import Inquiry
from flowdap_adapter.why.telling import as_text

_NOT_RECORDED = (
    "Only a recorded run notes what its tasks read and write. "
    "Run the job with --record DIR, or the launch key record."
)
_IN_REPLAY = "A replay runs the call alone. To look into the run that it came from: flowdap why RUN"


async def explain_stop(job: Coordinator, thread: Thread) -> str:
    policy, writer = job.casebook.policy, job.profiler and job.profiler.writer
    if not (policy.record and writer):
        return _IN_REPLAY if policy.is_replay else _NOT_RECORDED
    stop = job.queue.stop_of(thread.key)
    if not (stop and stop.failure and stop.failure.filter == "udf"):
        return "This thread has not stopped at an exception that left a UDF."
    await job.catch_up()
    writer.flush()
    try:
        return await asyncio.to_thread(_explain, policy.record, thread.worker)
    except RecordingError as error:
        raise Problem.WORKER_SAYS(detail=error) from None


def _explain(folder: str, worker: int | None) -> str:
    recording = Recording.open(folder)
    own: list[Entry] = [each for each in recording.failures if each.get("worker") == worker]
    if not own:
        return "This failure is not in the recording."
    return as_text(Inquiry(Profile.of(recording), own[-1:]))
