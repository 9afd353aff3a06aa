// The bar that stays in sight, and what the run was.

function showBar(report) {
  const links = [...document.querySelectorAll("section:not([hidden])")].map((section) => {
    const onclick = () => section.scrollIntoView();
    return element("button.plain", { onclick }, section.ariaLabel);
  });
  const choices = element(".choices");
  fill(byId("bar"), element("span.brand", "flowdap"), element(".links", links), choices);
  watch(["selected", "window", "theme"], () => {
    const chip = (title, onclick, text) =>
      element("button.chip", { title, onclick }, element("span.name", text), "×");
    const zoom = state.window.map((time) => moment(time, state.window)).join(" to ");
    const other = state.theme === "dark" ? "light" : "dark";
    fill(
      choices,
      state.selected !== null &&
        chip("Clear the selection", () => update({ selected: null }), state.selected),
      state.window !== report.whole &&
        chip("Show the whole run", () => update({ window: report.whole }), zoom),
      element(
        "button.plain",
        { onclick: () => setTheme(other) },
        other === "dark" ? "Dark" : "Light",
      ),
    );
  });
}

function showHeader(report) {
  const programs = new Set(report.runs.map((run) => run.program?.split("/").at(-1) ?? run.run));
  const title = [...programs].join(" and ");
  document.title = `${title} · flowdap report`;
  fill(
    byId("header"),
    element("h1", title),
    report.runs.map((run) => runSummary(run, report)),
  );
}

function runSummary(run, report) {
  const figure = (value, name) => element(".figure", element("strong", value), name);
  const tally = (number, noun) => figure(count(number), plural(number, noun));
  const sum = (key) => run.udfs.reduce((total, udf) => total + (udf[key] ?? 0), 0);
  const isTimed = run.udfs.some((udf) => udf.computeSeconds !== null);
  const [level, outcome] = outcomeOf(run);
  const started =
    run.started &&
    new Date(run.started * 1000).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "short",
    });
  return element(
    ".run",
    element(
      "p",
      runTag(run, report),
      element(`span.badge.${level}`, outcome),
      started && element("span.muted", started),
    ),
    run.tasks.length > 0 &&
      element(
        ".figures",
        figure(duration(run.seconds), "first task to last"),
        isTimed && figure(duration(sum("computeSeconds")), "in your code"),
        isTimed && figure(duration(sum("transferSeconds")), "in transfer"),
        tally(Object.keys(run.workerNames).length, "worker"),
        tally(run.tasks.length, "task"),
        tally(sum("errors"), "error"),
      ),
  );
}

function outcomeOf({ partial, status }) {
  if (partial) {
    return ["problem", "Partial"];
  }
  return status
    ? ["problem", `Failed with status ${status}`]
    : status === 0
      ? ["good", "Finished"]
      : ["note", "Ended"];
}

function runTag(run, report) {
  const letter = report.runs.length > 1 && element("span.letter", "AB"[report.runs.indexOf(run)]);
  return element("span.tag", letter, run.run);
}

function runTabs(report) {
  const tabs = element(".tabs");
  watch(["run"], () => {
    const tab = (run) =>
      element(
        "button",
        { onclick: () => update({ run }), ariaPressed: run === state.run },
        runTag(run, report),
      );
    fill(tabs, report.runs.map(tab));
  });
  return tabs;
}
