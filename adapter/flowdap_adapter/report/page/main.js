// Puts the page together.

const report = await loadReport();
report.whole = [0, report.seconds];
update({ run: report.runs[0], window: report.whole, width: document.body.clientWidth });
followSystemTheme();

const hasTasks = report.runs.some((run) => run.tasks.length);
document.querySelectorAll(".timed").forEach((section) => (section.hidden = !hasTasks));
byId("operators").hidden = byId("dataflow").hidden = report.names.length === 0;

const views = [showBar, showHeader, showFindings];
if (report.names.length) {
  views.push(showOperators, showGraph, showDetail);
}
if (hasTasks) {
  views.push(showPlan, showFlow, showTimeline, showCounters);
}
views.forEach((show) => show(report));

new ResizeObserver(() => update({ width: document.body.clientWidth })).observe(document.body);
addEventListener(
  "keydown",
  ({ key }) => key === "Escape" && update({ selected: null, window: report.whole }),
);
document.body.classList.add("ready");
