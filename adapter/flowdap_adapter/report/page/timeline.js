// The parallelism, and a lane of tasks for each worker.

const TALLEST_TIMELINE = 560;
const TALLEST_ROW = 22;
const MOST_ROWS = 8;
const LABEL_HEIGHT = 15;

function showTimeline(report) {
  const coloured = report.names
    .slice(0, UDF_COLOURS)
    .map((name, rank) => [css(`udf-${rank}`), name]);
  const has = (test) => report.runs.some(test);
  const key = legend(
    [
      ...coloured,
      report.names.length > UDF_COLOURS && [css("udf-other"), "Other UDFs"],
      [css("input"), "Input"],
      [css("between"), "Between calls"],
      [css("output"), "Output"],
      has((run) => run.tasks.some((task) => task.errors)) && [css("problem"), "Errors"],
      has((run) => run.pauses.length) && [
        `repeating-linear-gradient(${css("muted")} 0 2px, #0000 0 4px) center / 1px no-repeat`,
        "A pause",
      ],
    ].filter(Boolean),
  );
  const workers = greatest(report.runs.map((run) => Object.keys(run.workerNames).length));
  forEachRun("timeline", report, key, (pane, run) => {
    showParallelism(pane, run, workers);
    showTasks(pane, run, report);
  });
}

function showParallelism(pane, run, workers) {
  let [all, own] = [[], null];
  const tipAt = (time) => {
    const at = (values) => rounded(Math.round(values[stepAt(time, state.window)] * 10) / 10);
    const lines = [["Busy workers", at(all)], own && [`In ${state.selected}`, at(own)]];
    return { title: `At ${moment(time, state.window)}`, lines };
  };
  const chart = new TimeChart(pane, run, { tipAt });
  watchInTurn(REDRAWN_ON, () => {
    const udf = run.node.get(state.selected);
    all = busyWorkers(run.tasks, state.window);
    own = udf && busyWorkers(udf.taskList, state.window);
    const plot = chart.resize(64, { hasAxis: false });
    const band = (values, colour) => {
      const heights = values.map(
        (busy) => plot.y + plot.height - thickness(Math.min(busy, workers), workers, plot.height),
      );
      return bandShape(
        plot,
        heights.map(() => plot.y + plot.height),
        heights,
        { fill: paint(colour) },
      );
    };
    chart.draw({
      yAxis: { min: 0, max: workers, interval: workers, format: count },
      shapes: [
        chart.label("busy", plot.y + plot.height / 2, { isFaint: true }),
        band(all, "waiting"),
        ...(own ? [band(own, udf.colour)] : []),
      ],
    });
  });
}

/** A worker has several rows if its tasks overlap, as those of UDFs that run in one task do. */
function rowsOfWorkers(run) {
  const workers = new Map(Object.keys(run.workerNames).map((worker) => [Number(worker), []]));
  for (const task of run.tasks) {
    const rows = workers.get(task.worker);
    const free = rows.find((row) => row.at(-1).end <= task.start);
    if (!free && rows.length < MOST_ROWS) {
      rows.push([]);
    }
    (free ?? rows.at(-1)).push(task);
  }
  return [...workers].flatMap(([worker, rows]) =>
    rows.map((tasks, index) => ({ worker, tasks, isFirst: index === 0 })),
  );
}

function showTasks(pane, run, report) {
  const allRows = rowsOfWorkers(run);
  let rows = allRows;
  const taskAt = (time, down) => {
    const reach = (2 * (state.window[1] - state.window[0])) / chart.plot.width;
    const { tasks } = rows[Math.floor(down * rows.length)];
    const near = (slack) =>
      tasks.find((task) => task.start - slack <= time && time <= task.end + slack);
    return near(0) ?? near(reach);
  };
  const chart = new TimeChart(pane, run, {
    tipAt: (time, down) => taskAt(time, down) && taskTip(run, taskAt(time, down)),
    udfAt: (time, down) => taskAt(time, down)?.udf,
    // Only rows that are too thin to name are worth zooming into.
    onDrag:
      allRows.length * LABEL_HEIGHT > TALLEST_TIMELINE &&
      ((top, foot) =>
        (rows = rows.slice(Math.floor(top * rows.length), Math.floor(foot * rows.length) + 1))),
  });
  chart.frame.classList.add("tasks");
  watchInTurn(REDRAWN_ON, () => {
    if (state.window === report.whole) {
      rows = allRows;
    }
    const plot = chart.resize(Math.min(rows.length * TALLEST_ROW, TALLEST_TIMELINE));
    const pitch = plot.height / rows.length;
    let free = -Infinity;
    const labels = rows.flatMap(({ worker, isFirst }, index) => {
      const y = plot.y + (index + 0.5) * pitch;
      if (!isFirst || y < free) {
        return [];
      }
      free = y + (pitch < LABEL_HEIGHT ? 2 * LABEL_HEIGHT : 0);
      return chart.label(run.workerNames[worker], y, { isFaint: true });
    });
    chart.draw({
      shapes: [...labels, { type: "image", style: { image: picture(rows, plot), ...plot } }],
    });
  });
}
