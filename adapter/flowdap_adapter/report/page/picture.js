// Rows of tasks as one image, since a shape for each of 100,000 would freeze the page.

/** In pixels: a task that is narrower, or in a row that is lower, has no room for its phases. */
const LEAST_FOR_PHASES = 4;

function picture(rows, plot) {
  const canvas = element("canvas", {
    width: Math.round(plot.width * devicePixelRatio),
    height: Math.round(plot.height * devicePixelRatio),
  });
  const context = canvas.getContext("2d");
  context.scale(canvas.width / plot.width, canvas.height / plot.height);
  const colours = new Map();
  const colourOf = (name) => colours.get(name) ?? colours.set(name, paint(name)).get(name);
  const [from, to] = state.window;
  const xOf = (time) => clamp(((time - from) / (to - from)) * plot.width, -9, plot.width + 9);
  const pitch = plot.height / rows.length;
  const margin = Math.floor(pitch / 9);

  rows.forEach(({ tasks }, index) => {
    const top = Math.floor(index * pitch) + margin;
    const height = Math.max(Math.floor((index + 1) * pitch) - margin - top, 1);
    const visible = tasks.filter((task) => task.end >= from && task.start <= to);
    for (const { left, right, colour, isFaint, above = 0, below = height } of barsOf(
      visible,
      xOf,
      height,
    )) {
      context.globalAlpha = isFaint ? FAINT : 1;
      context.fillStyle = colourOf(colour);
      context.fillRect(left, top + above, right - left, below - above);
    }
  });
  return canvas;
}

function barsOf(tasks, xOf, height) {
  const bars = [];
  let merged = null;
  for (const task of tasks) {
    const [left, right] = [xOf(task.start), xOf(task.end)];
    const [colour, isFaint] = [task.udf.colour, isDimmed(task.udf)];
    if (Math.min(right - left, height) >= LEAST_FOR_PHASES) {
      bars.push(...phaseBars(task, xOf, height).map((bar) => ({ ...bar, isFaint })));
    } else if (merged?.udf === task.udf && left <= merged.right + 0.5) {
      merged.right = Math.max(merged.right, right);
    } else {
      merged = { udf: task.udf, left, right: Math.max(right, left + 1), colour, isFaint };
      bars.push(merged);
    }
  }
  const mark = ({ end }) => ({ left: xOf(end) - 3, right: xOf(end), colour: "problem" });
  return [...bars, ...tasks.filter((task) => task.errors).map(mark)];
}

/** From the first call to the last, the UDF's colour is as high as its code's share of the time. */
function phaseBars({ udf, start, firstCall, lastReturn, end, compute }, xOf, height) {
  const right = xOf(end) - 1; // a gap before the next task
  const [first, last] = [firstCall, lastReturn].map((time) => Math.min(xOf(time), right));
  const share = Math.min(1, (compute ?? Infinity) / (lastReturn - firstCall)) || 0;
  const idle = Math.min(Math.round(height * (1 - share)), height - 2);
  return [
    { left: xOf(start), right: first, colour: "input" },
    { left: first, right: last, colour: "between", below: idle },
    { left: first, right: last, colour: udf.colour, above: idle },
    { left: last, right, colour: "output" },
  ];
}
