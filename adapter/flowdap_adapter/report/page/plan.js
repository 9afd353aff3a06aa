// The plan on a time axis.

const CODE = `linear-gradient(90deg, ${css("udf-0")} 50%, ${css("udf-1")} 50%)`;

function showPlan(report) {
  const key = legend([
    [css("input"), "Input"],
    [CODE, "Compute, in the UDF's colour"],
    [css("between"), "Between calls"],
    [css("output"), "Output"],
  ]);
  forEachRun("plan", report, key, (pane, run) =>
    showLanes(pane, run, {
      layersOf(udf) {
        const { input, compute, between, output } = phasesOf(udf.taskList, state.window);
        return [
          { name: "Tasks in your code", colour: udf.colour, values: compute },
          { name: "Between calls", colour: "between", values: between },
          { name: "Getting input", colour: "input", values: input },
          { name: "Handing over output", colour: "output", values: output },
        ];
      },
      heightOf: (_, sums) => Math.max(greatest(sums), 0.01), // less may be rounding alone
      format: (tasks) => rounded(Math.round(tasks * 100) / 100),
      decorate: spansAndArrows,
    }),
  );
}

/** A box from each UDF's first task to its last, and a line to it from each UDF that feeds it. */
function spansAndArrows(chart, udfs) {
  const boxes = new Map(udfs.map((udf, index) => [udf.id, spanBox(chart, udf, index)]));
  return udfs.flatMap((udf) => {
    const box = boxes.get(udf.id);
    const middle = box.y + box.height / 2;
    const arrows = udf.feeders
      .map((name) => boxes.get(name))
      .filter((from) => from?.width && box.width)
      .map((from) => {
        const turn = Math.min(from.x + from.width, box.x - 7);
        const start = from.y + from.height / 2;
        const points = [
          [Math.max(turn, from.x), start],
          [turn, start],
          [turn, middle],
          [box.x, middle],
        ];
        return {
          type: "polyline",
          shape: { points },
          style: { stroke: paint("edge"), fill: "none" },
        };
      });
    const style = { fill: paint(udf.colour), opacity: isDimmed(udf) ? 0.05 : 0.13 };
    return [...arrows, { type: "rect", shape: box, style }];
  });
}
