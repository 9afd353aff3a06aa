"""Maps a cheap UDF over rows with Ray Data. Answers with the time from plan to result."""

import logging
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Client

import local_ray
import ray.data


def score(row):
    total = row["id"] * 3 % 7  # @score
    return {"id": row["id"], "score": total}


def measure(count):
    before = time.perf_counter()
    scored = ray.data.range(count, override_num_blocks=2).map(score)
    total = sum(int(batch["score"].sum()) for batch in scored.iter_batches(batch_size=None))
    return time.perf_counter() - before, total


if __name__ == "__main__":
    with Client(sys.argv[1]) as connection, suppress(EOFError):
        local_ray.start()
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        while True:
            connection.send(measure(connection.recv()))
