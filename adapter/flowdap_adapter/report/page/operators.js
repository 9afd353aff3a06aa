// Every UDF's totals, the costliest first.

/** `parts` are amounts with their colours. */
function meter(parts, whole) {
  const part = ([amount, colour]) =>
    element("span", {
      style: { width: `${(100 * amount) / (whole || 1)}%`, background: css(colour) },
    });
  return element("span.meter", parts.map(part));
}

function timeMeter({ computeSeconds, transferSeconds, seconds }, colour, whole) {
  const parts =
    computeSeconds === null
      ? [[seconds, "waiting"]]
      : [
          [computeSeconds, colour],
          [transferSeconds, "between"],
        ];
  return meter(parts, whole);
}

function udfName(udf) {
  return element(
    "span.udf-name",
    swatch(css(udf.colour)),
    element("span.name", { title: udf.name }, udf.name),
  );
}

const errorCount = (errors) => element(errors ? "span.errors" : "span.muted", count(errors));

function showOperators(report) {
  const isPair = report.runs.length > 1;
  const longest = greatest(report.runs.flatMap((run) => run.udfs.map((udf) => udf.seconds)));
  const rows = report.names.flatMap((name) =>
    report.runs
      .filter((run) => run.node.get(name)?.udf)
      .map((run, index) => {
        const udf = run.node.get(name);
        const perRow =
          udf.computeSeconds === null || !udf.rowsIn ? null : udf.computeSeconds / udf.rowsIn;
        const letter =
          isPair && element("span.letter", { title: run.run }, "AB"[report.runs.indexOf(run)]);
        const contents = [
          index === 0 && element("button.title", udfName(udf)),
          element(".lettered", letter, timeMeter(udf, udf.colour, longest)),
          ...[udf.computeSeconds, udf.transferSeconds, perRow].map(duration),
          ...[udf.rowsIn, udf.rowsOut, udf.tasks, udf.workers.length].map(count),
          errorCount(udf.errors),
        ];
        return {
          contents,
          udfId: name,
          className: index ? "again" : "",
          onclick: () => toggleSelected(name),
        };
      }),
  );
  const headings = [
    "UDF",
    "",
    "Your code",
    "Transfer",
    "Per row",
    "Rows in",
    "Rows out",
    "Tasks",
    "Workers",
    "Errors",
  ];
  const card = byId("operators").appendChild(element(".card.scrolls", table(headings, rows)));
  watch(["selected"], () =>
    card
      .querySelectorAll("tbody tr")
      .forEach((row) => row.classList.toggle("selected", row.udfId === state.selected)),
  );
}
