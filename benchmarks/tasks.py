"""What flowdap adds to a pool's task, where every row is one and the UDF takes no time."""

from benchmarks.harness import JobFile, ask, debugged_job, plain_job, print_table, spread

JOB = JobFile("one_by_one.py")
ROUNDS = 15


def run() -> None:
    rows = []
    with plain_job(JOB) as plain, debugged_job(JOB) as (debugged, _):
        for pool in ("ProcessPoolExecutor", "ThreadPoolExecutor"):
            pairs = [(ask(plain, pool), ask(debugged, pool)) for _ in range(ROUNDS)]
            added = [(slow - fast) * 1e6 for fast, slow in pairs]
            rows.append((pool, spread(added, 0), spread([slow / fast for fast, slow in pairs])))
    print_table(("a task of", "µs added", "against plain"), rows)
