// One UDF's figures by worker, and its slowest rows.

const WORKERS_AT_FIRST = 12;

function showDetail() {
  const draw = (limit) => {
    const udf = udfInFocus();
    if (!udf?.udf) {
      return fill(byId("detail"), element("p.note", "This run has no such UDF."));
    }
    const workers = udf.workers.toSorted((a, b) => cost(b) - cost(a));
    const longest = greatest(workers.map((worker) => worker.seconds));
    const rows = workers.slice(0, limit).map((worker) => ({
      title: worker.pid === null ? "" : `pid ${worker.pid}`,
      contents: [
        element("span.name", state.run.workerNames[worker.id]),
        timeMeter(worker, udf.colour, longest),
        ...[worker.computeSeconds, worker.transferSeconds].map(duration),
        ...[worker.rowsIn, worker.rowsOut].map(count),
        udf.errors > 0 && errorCount(worker.errors),
      ],
    }));
    const headings = [
      "Worker",
      "",
      "Your code",
      "Transfer",
      "Rows in",
      "Rows out",
      udf.errors > 0 && "Errors",
    ];
    const slowRow = ({ seconds, preview, breakpoint }) =>
      stepItem({ text: duration(seconds), row: preview, command: breakpoint });
    fill(
      byId("detail"),
      element("h3", udfName(udf), udf.kind && element("span.badge.note", udf.kind)),
      rows.length
        ? element(".scrolls", table(headings, rows))
        : element("p.note", "No task of it was recorded."),
      workers.length > limit &&
        element(
          "button.plain",
          { onclick: () => draw(Infinity) },
          `Show all ${count(workers.length)} workers`,
        ),
      udf.slowestRows.length > 0 && [
        element(
          "h3",
          udf.slowestRows.some((row) => row.breakpoint)
            ? "Slowest rows, and their breakpoints"
            : "Slowest calls",
        ),
        udf.slowestRows.map(slowRow),
      ],
    );
  };
  watch(["selected", "run"], () => draw(WORKERS_AT_FIRST));
}
