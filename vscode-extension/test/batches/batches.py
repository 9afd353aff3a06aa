import sys

import pandas as pd

from flowdap import Workflow

MARKUP = "<img src=x onerror=alert(1)>"


def count(batch):
    if len(batch) > 1:
        raise ValueError("too many rows")
    return len(batch)


def double(size):
    return 2 * size


if __name__ == "__main__":
    sizes = 150, 1
    frames = [pd.DataFrame({"id": range(size), MARKUP: MARKUP + "\x1b[2J"}) for size in sizes]
    counts = Workflow("batches").source(frames).map(count, name=MARKUP).map(double).collect()
    print("counts:", counts, "terminal:", sys.stdin.isatty())
