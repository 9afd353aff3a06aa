// Counters ranked by how much they vary between one UDF's tasks, and one of them for each task.

const REACH = 12;

function showCounters(report) {
  const [list, heading] = [element(".ranking"), element("h3")];
  const pane = element(".pane", heading);
  const tabs = report.runs.length > 1 && runTabs(report);
  byId("counters").append(element(".card", tabs, element(".counters", list, pane)));

  let [chosen, udf, counter] = [null, null, null];
  const format = (value) => (counter.isTime ? duration(value) : rounded(value));
  const tipAt = (time, down) => {
    const task = counter && nearestTask(chart, udf, counter, time, down);
    const tip = task && taskTip(state.run, task);
    return (
      tip && { ...tip, lines: [[counter.name, format(counter.values[task.index])], ...tip.lines] }
    );
  };
  const chart = new TimeChart(pane, state.run, { tipAt, left: 64 });

  const draw = () => {
    udf = udfInFocus();
    const counters = udf?.counters ?? [];
    counter = counters.find((each) => each.name === chosen) ?? counters[0];
    fill(
      list,
      counters.map((each) => {
        const onclick = () => {
          chosen = each.name;
          draw();
        };
        return element(
          "button.counter",
          { onclick, ariaPressed: each === counter },
          element("span.name", { title: each.name }, each.name),
          meter([[each.variation, udf.colour]], Math.max(counters[0].variation, 1)),
          element("span.number", each.variation.toFixed(2)),
        );
      }),
    );
    fill(
      heading,
      counter
        ? [udfName(udf), `: ${counter.name}, by each task's start`]
        : "The selected UDF has no tasks in this run.",
    );
    chart.frame.hidden = !counter;
    if (counter) {
      chart.run = state.run;
      chart.resize(240);
      chart.draw(scatter(udf, counter));
    }
  };
  watchInTurn([...REDRAWN_ON, "run"], draw);
}

function scatter(udf, { values, isTime }) {
  const [from, to] = state.window;
  const tasks = udf.taskList.filter(
    ({ start, index }) => start >= from && start <= to && values[index] !== null,
  );
  const series = {
    type: "scatter",
    data: tasks.map(({ start, index }) => [start, values[index]]),
    large: true,
    progressive: 0,
    clip: false,
    symbolSize: tasks.length > 2000 ? 3 : 8,
    itemStyle: { color: paint(udf.colour), opacity: 0.75 },
  };
  const format = isTime
    ? duration
    : (value) => (value < 1e4 ? rounded(value) : shortNumbers.format(value));
  return { series: [series], yAxis: { format, splitNumber: 4 } };
}

function nearestTask(chart, udf, { values }, time, down) {
  const [x, y] = [chart.xOf(time), chart.plot.y + down * chart.plot.height];
  const [zero, one] = [0, 1].map((value) => chart.echarts.convertToPixel({ yAxisIndex: 0 }, value));
  let [nearest, least] = [null, REACH];
  for (const task of udf.taskList) {
    const value = values[task.index];
    const distance = Math.hypot(chart.xOf(task.start) - x, zero + value * (one - zero) - y);
    if (value !== null && distance < least) {
      [nearest, least] = [task, distance];
    }
  }
  return nearest;
}
