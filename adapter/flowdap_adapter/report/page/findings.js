// The findings, as Python worded them.

const MARKS = { problem: "×", warning: "!", note: "i", good: "✓" };

function showFindings(report) {
  const list = (findings) => element("ul.card.findings", findings.map(findingItem));
  const titled = (title, findings) =>
    findings.length > 0 && element("", element("h2", title), list(findings));
  fill(
    byId("findings"),
    report.runs.length === 1
      ? titled("Findings", report.runs[0].findings)
      : [
          titled("What changed", report.comparison),
          element(
            ".pair",
            report.runs.map((run) => titled(runTag(run, report), run.findings)),
          ),
        ],
  );
}

function findingItem({ level, udf, title, detail, steps }) {
  const heading =
    udf === null
      ? element("strong", title)
      : element("button.title", { onclick: () => toggleSelected(udf) }, title);
  const item = element(
    `li.finding.${level}`,
    element("span.mark", { ariaLabel: level, role: "img" }, MARKS[level]),
    element("", heading, detail && element("p", detail), steps.map(stepItem)),
  );
  watch(["selected"], () =>
    item.classList.toggle("selected", udf !== null && udf === state.selected),
  );
  return item;
}

function stepItem({ text, row, command: line }) {
  return element(
    row === null ? ".step" : ".step.row",
    element("span.label", text),
    element("", row !== null && element("code.preview", row), line && command(line)),
  );
}
