"""What a condition that spans two UDFs costs, after sections 7.5 to 7.7 of the Udon paper."""

from benchmarks.harness import JobFile, ask, debugged_job, on_one_core, print_table, spread

JOB = JobFile("spanning.py")
ROWS = 1000
ROUNDS = 3

# The method, the state in KB, one row in how many asks for it, and the operators in between.
CASES = [
    *(("embed", size, 1, 0) for size in (0.1, 1, 10)),
    *(("store", size, 1, 0) for size in (0.1, 1, 10)),
    *(("store", 10, every, 0) for every in (10, 100, 1000)),
    *((method, 10, 1, operators) for method in ("embed", "store") for operators in (1, 10)),
    *((method, 1, 1, 10) for method in ("embed", "store")),
]


def ratios(method: str, kilobytes: float, every: int, operators: int) -> list[float]:
    term = f"at(sentiment, tokens, line={JOB.line('upstream')})"
    local = f"row[0] % {every} == 0 and " * (every > 1)
    request = ROWS, int(kilobytes * 100), operators
    found = []
    with debugged_job(JOB, stateTransfer=method) as (connection, debugger):
        ask(connection, (1, *request[1:]))
        for _ in range(ROUNDS):
            debugger.break_at(JOB)
            base, expected = ask(connection, request)
            debugger.break_at(JOB, "downstream", condition=f"{local}{term} != tokens")
            seconds, output = ask(connection, request)
            assert output == expected
            found.append(seconds / base)
        debugger.break_at(JOB, "downstream", condition=f"{local}{term} == tokens")
        connection.send((1, *request[1:]))
        debugger.stop().resume()  # the state really arrives
        connection.recv()
        assert debugger.output("console") == ""
    return found


@on_one_core()
def run() -> None:
    header = "method", "state, KB", "rows that ask", "operators between", "CPU time against no term"
    rows = (
        (method, f"{size}", f"{100 / every:g}%", f"{between}", spread(ratios(*case)))
        for case in CASES
        for method, size, every, between in [case]
    )
    print_table(header, list(rows))
