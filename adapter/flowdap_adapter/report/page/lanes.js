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

/**
 * `layersOf(udf)` gives `{ name, colour, values }` from the foot up, and `heightOf(udf, sums)` the
 * value that fills its lane. `decorate(chart, udfs)` may add shapes.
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
    const scale = (LANE_HEIGHT - 2 * LANE_MARGIN) / (heightOf(udf, sums.at(-1)) || 1);
    const edges = sums.map((each) => each.map((sum) => top + LANE_HEIGHT - LANE_MARGIN - sum * scale));
    const opacity = isDimmed(udf) ? FAINT : 1;
    return [
      chart.label(udf.name, top + LANE_HEIGHT / 2, { isStrong: udf.id === state.selected, isFaint: isDimmed(udf) }),
      ...layers.map(({ colour }, level) =>
        bandShape(chart.plot, edges[level], edges[level + 1], { fill: paint(colour), opacity }),
      ),
    ];
  };

  watch(REDRAWN_ON, () => {
    const { shown, left } = udfsWithLanes(run);
    lanes = shown.map((udf) => ({ udf, layers: layersOf(udf) }));
    chart.resize(lanes.length * LANE_HEIGHT);
    chart.draw({ shapes: [...(decorate?.(chart, shown) ?? []), ...lanes.flatMap(shapesOf)] });
    fill(note, left > 0 && `Not shown: ${counted(left, "cheaper UDF")}. Select one to see it.`);
  });
}
