"""Spark's own worker, except that an input whose conversion fails is noted and left out.

A failed query for each rejected cell would take minutes.
"""

import io
import json
import os

from pyspark import daemon, worker


def note(**entry):
    with open(os.environ["SURVEY_LOG"], "a") as log:
        print(json.dumps(entry), file=log)


def tolerant(read):
    def read_tolerantly(*args, **kwargs):
        run, profiler, reader, writer = read(*args, **kwargs)

        def run_each(split, inputs):
            for each in inputs:
                try:
                    outputs = list(run(split, iter([each])))
                    writer.dump_stream(iter(outputs), io.BytesIO())
                except Exception as error:
                    note(error=repr(error))
                else:
                    yield from outputs

        return run_each, profiler, reader, writer

    return read_tolerantly


if __name__ == "__main__":
    worker.read_udfs, worker.read_udtf = tolerant(worker.read_udfs), tolerant(worker.read_udtf)
    daemon.manager()
