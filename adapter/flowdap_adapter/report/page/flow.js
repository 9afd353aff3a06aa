// Rows waiting and done over time.

function showFlow(report) {
  const key = legend([
    [css("waiting"), "Waiting"],
    [css("input"), "In a task"],
    [CODE, "Done, in the UDF's colour"],
  ]);
  forEachRun("flow", report, key, (pane, run) =>
    showLanes(pane, run, {
      layersOf(udf) {
        const { done, inTask, waiting } = rowsOf(udf, run, state.window);
        return [
          { name: "Rows done", colour: udf.colour, values: done },
          { name: "In a task", colour: "input", values: inTask },
          { name: "Waiting", colour: "waiting", values: waiting },
        ];
      },
      heightOf: (udf) => udf.rowsIn,
      format: (rows) => count(Math.max(rows, 0)),
      decorate: (chart, udfs) => udfs.map((udf, index) => veil(chart, spanBox(chart, udf, index))),
    }),
  );
}

/** Fades a lane after the UDF's last task. */
function veil({ plot }, span) {
  const x = span.x + span.width;
  const shape = { ...span, x, width: plot.x + plot.width - x };
  return { type: "rect", z2: 1, shape, style: { fill: paint("card"), opacity: 0.8 } };
}
