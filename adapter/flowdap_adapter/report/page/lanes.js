// A lane of stacked areas for each UDF, as the plan and the rows are drawn.

const MOST_LANES = 12;
const LANE_HEIGHT = 46;
const LANE_MARGIN = 6;

/** The costliest and the selected, in the graph's order. */
function udfsWithLanes(run) {
  const busy = run.udfs.filter((udf) => udf.taskList.length);
  const costliest = new Set(busy.toSorted((a, b) => b.seconds - a.seconds).slice(0, MOST_LANES));
  const shown = busy.filter((udf) => costliest.has(udf) || udf.id === state.selected);
  return { shown, left: busy.length - shown.length };
}

/** From the UDF's first task to its last, in the lane of this index. */
function spanBox(chart, udf, index) {
  const { x, y, width } = chart.plot;
  const [from, to] = [udf.start, udf.end].map((time) => clamp(chart.xOf(time), x, x + width));
  return {
    x: from,
    y: y + index * LANE_HEIGHT + LANE_MARGIN,
    width: to - from,
    height: LANE_HEIGHT - 2 * LANE_MARGIN,
  };
}

/**
 * `layersOf(udf)` gives `{ name, colour, values }` from the foot up, and `heightOf(udf, sums)` the
 * value that fills its lane. `decorate(chart, udfs)` adds shapes.
 */
function showLanes(pane, run, { layersOf, heightOf, format, decorate }) {
  let lanes = [];
  const laneAt = (down) => lanes[Math.floor(down * lanes.length)];
  const tipAt = (time, down) => {
    const { udf, layers } = laneAt(down);
    const step = stepAt(time, state.window);
    const lines = layers.map(({ name, values }) => [name, format(values[step])]);
    return { title: `${udf.name} at ${moment(time, state.window)}`, lines };
  };
  const chart = new TimeChart(pane, run, { tipAt, udfAt: (_, down) => laneAt(down).udf });
  const note = pane.appendChild(element("p.note"));

  const shapesOf = ({ udf, layers }, index) => {
    const top = chart.plot.y + index * LANE_HEIGHT;
    const sums = [new Array(STEPS).fill(0)];
    layers.forEach(({ values }) => sums.push(sums.at(-1).map((sum, step) => sum + values[step])));
    const whole = heightOf(udf, sums.at(-1));
    const yOf = (sum) =>
      top + LANE_HEIGHT - LANE_MARGIN - thickness(sum, whole, LANE_HEIGHT - 2 * LANE_MARGIN);
    const edges = sums.map((each) => each.map(yOf));
    const opacity = isDimmed(udf) ? FAINT : 1;
    return [
      chart.label(udf.name, top + LANE_HEIGHT / 2, {
        isStrong: udf.id === state.selected,
        isFaint: isDimmed(udf),
      }),
      ...layers.map(({ colour }, level) =>
        bandShape(chart.plot, edges[level], edges[level + 1], { fill: paint(colour), opacity }),
      ),
    ];
  };

  watchInTurn(REDRAWN_ON, () => {
    const { shown, left } = udfsWithLanes(run);
    lanes = shown.map((udf) => ({ udf, layers: layersOf(udf) }));
    chart.resize(lanes.length * LANE_HEIGHT);
    chart.draw({ shapes: [...decorate(chart, shown), ...lanes.flatMap(shapesOf)] });
    fill(note, left > 0 && `Not shown: ${counted(left, "cheaper UDF")}. Select one to see it.`);
  });
}
