"""Writes recordings in which the answers are planted."""

import heapq
import itertools
import random

from flowdap_adapter.recording import Recorder, Recording, profile
from flowdap_adapter.recording.profile import Begin, Graph, Profile, Task, Worker
from flowdap_adapter.report.runs import Run


class Planted:
    """Each task goes to the worker that is free first, as an engine would hand it out."""

    def __init__(self, workers=4, *, jitter=0.15, seed=0):
        self.entries = [Begin(1_800_000_000.0)]
        self.entries += (Worker(number, 4000 + number, None) for number in range(1, workers + 1))
        self.failures = []
        self._free = [(1.0, number) for number in range(1, workers + 1)]
        self._ids = itertools.count(1)
        self._chance = random.Random(seed)
        self._jitter = jitter

    def graph(self, *paths, kinds=()):
        """Each path is a list of names. Those of the engine's own steps begin with a capital."""
        nodes = [
            {"id": name, "name": name.split("#")[0], "udf": not name[0].isupper()}
            | {"rowsIn": None, "rowsOut": None}
            | ({} if name[0].isupper() else {"kind": dict(kinds).get(name, "map")})
            for name in dict.fromkeys(itertools.chain(*paths))
        ]
        pairs = dict.fromkeys(pair for path in paths for pair in itertools.pairwise(path))
        self.entries.append(Graph(nodes, [{"from": a, "to": b} for a, b in pairs]))
        return self

    def stage(self, udf, sizes, *, pace=1e-3, transfer=0.1, slow=(), keeps=1, timed=True, **rest):
        """`slow` multiplies the pace of ("task", INDEX) or ("worker", NUMBER). Then all wait."""
        for index, rows in enumerate(sizes):
            start, worker = heapq.heappop(self._free)
            factor = dict(slow).get(("task", index), 1) * dict(slow).get(("worker", worker), 1)
            compute = rows * pace * factor * self._vary()
            moving = rows * pace * transfer * self._vary()
            end = start + compute + moving
            counters = {
                "CPU seconds": compute * self._vary(),
                "page faults": round(200 * self._vary() ** 2),
                "context switches": round(rows / 50 * self._vary()),
                "peak memory (MB)": 80 + rows / 100 * self._vary(),
            }
            times = start, start + moving / 2, end - moving / 4, end
            figures = (compute, moving) if timed else (None, None)
            counts = rows, rows, int(rows * keeps), 0
            rest |= {"location": f"partition {index}, attempt 0", "counters": counters}
            self.entries.append(
                Task(next(self._ids), udf, worker, *times, *figures, *counts, **rest)
            )
            heapq.heappush(self._free, (end + 0.002, worker))
        last = max(self._free)[0]
        self._free = sorted((last, worker) for _, worker in self._free)
        return self

    def add(self, *entries):
        self.entries += entries
        return self

    def fail(self, udf, error="KeyError", message="'CHF'", action="skipped", line=14):
        failure = {"udf": udf, "error": error, "message": message, "action": action}
        self.failures.append(failure | {"path": "/srv/job.py", "line": line})
        return self

    def save(self, folder, status=0, *, killed=False):
        recorder = Recorder(folder, program="/srv/job.py", cwd="/srv", python="python3")
        for failure in self.failures:
            recorder.add(failure, {}, {})
        if not killed:
            recorder.close(status)
        (folder / profile.FILE).write_bytes(profile.encode(self.entries))
        return folder

    def run(self, folder, **ending):
        recording = Recording.open(self.save(folder, **ending))
        return Run.of(folder.name, recording, Profile.of(recording))

    def _vary(self):
        return self._chance.uniform(1 - self._jitter, 1 + self._jitter)


def crowd(tasks, workers):
    """Five UDFs over two stages, with a straggler."""
    names = "parse", "clean", "score", "rank", "write"
    planted = Planted(workers, jitter=0.4).graph(["Scan", *names[:3], "Exchange", *names[3:]])
    chance = random.Random(1)
    for name, pace in zip(names, (1e-4, 2e-4, 5e-4, 2e-4, 1e-4), strict=True):
        sizes = [chance.randint(800, 1200) for _ in range(tasks // len(names))]
        planted.stage(name, sizes, pace=pace, slow={("task", 7): 40 if name == "score" else 1})
    return planted
