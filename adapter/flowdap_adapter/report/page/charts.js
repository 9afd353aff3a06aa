// Charts on the shared time axis. ECharts gets no template and no rich text: tips are built in dom.js.

const LEAST_DRAG = 5;
const SHORTEST_WINDOW = 1e-5;
const REDRAWN_ON = ["selected", "window", "theme", "width"];

class TimeChart {
  /**
   * Handlers get a time, and a height from 0 at the top of the plot to 1 at its foot.
   * `tipAt` gives a tip's content, `udfAt` what a click selects, and `onDrag` hears of a zoom.
   */
  constructor(parent, run, { tipAt, udfAt, onDrag, left }) {
    this.run = run;
    this.left = left;
    this.surface = element(".surface");
    this.band = element(".band", { hidden: true });
    this.frame = element(".chart", { inert: true }, this.surface, this.band);
    parent.append(this.frame);
    this.echarts = echarts.init(this.surface, null, { height: 1 });
    this.#listen({ tipAt, udfAt, onDrag });
  }

  /** Sizes it for a plot of this height, and returns the plot's box. */
  resize(height, { hasAxis = true } = {}) {
    const width = this.frame.clientWidth;
    const x = this.left ?? (width < 640 ? 84 : 150);
    this.hasAxis = hasAxis;
    this.plot = { x, y: 10, width: Math.max(width - x - 26, 1), height };
    this.echarts.resize({ width, height: height + (hasAxis ? 36 : 18) });
    return this.plot;
  }

  xOf(time) {
    const [from, to] = state.window;
    return this.plot.x + ((time - from) / (to - from)) * this.plot.width;
  }

  /** `shapes` are ECharts' graphic elements, in pixels. */
  draw({ shapes = [], series = [], yAxis = { show: false } }) {
    const { x, y, width, height } = this.plot;
    const [min, max] = state.window;
    const axis = (options, formatter) => ({
      type: "value",
      axisLine: { show: false },
      axisTick: { show: false },
      splitLine: { lineStyle: { color: paint("rule") } },
      ...options,
      axisLabel: {
        color: paint("muted"),
        fontSize: 11,
        hideOverlap: true,
        formatter,
        ...options.axisLabel,
      },
    });
    const xAxis = {
      min,
      max,
      splitNumber: width / 130,
      axisLabel: { show: this.hasAxis, showMinLabel: min === 0, showMaxLabel: false },
    };
    const drawn = { type: "group", children: [...shapes, ...this.#pauses()] };
    const option = {
      animation: false,
      textStyle: { fontFamily: paint("sans") },
      grid: { left: x, top: y, width, height, outerBoundsMode: "none" },
      xAxis: axis(xAxis, (time) => moment(time, state.window)),
      yAxis: axis(yAxis, yAxis.format),
      series: [...series, { type: "custom", data: [[min, 0]], renderItem: () => drawn }].map(
        (each) => ({ silent: true, ...each }),
      ),
    };
    this.echarts.setOption(option, { notMerge: true });
    this.frame.inert = false;
  }

  label(text, y, { isStrong = false, isFaint = false } = {}) {
    const style = {
      text,
      x: this.plot.x - 12,
      y,
      width: this.plot.x - 16,
      overflow: "truncate",
      align: "right",
      verticalAlign: "middle",
      font: `${isStrong ? 700 : 400} 12px ${paint("sans")}`,
      fill: paint(isFaint ? "muted" : "text"),
    };
    return { type: "text", style };
  }

  /** One line for each pixel that has any. */
  #pauses() {
    const { x, y, width, height } = this.plot;
    const places = new Set(this.run.pauses.map(([time]) => Math.round(this.xOf(time))));
    const style = { stroke: paint("muted"), lineDash: [3, 3] };
    return [...places]
      .filter((at) => at >= x && at <= x + width)
      .map((at) => ({ type: "line", shape: { x1: at, x2: at, y1: y, y2: y + height }, style }));
  }

  #pointOf(event) {
    const box = this.frame.getBoundingClientRect();
    const { x, y, width, height } = this.plot;
    const [from, to] = state.window;
    const across = clamp(event.clientX - box.x - x, 0, width);
    const down = clamp((event.clientY - box.y - y) / height, 0, 1 - 1e-9);
    return {
      x: x + across,
      y: y + down * height,
      time: from + (across / width) * (to - from),
      down,
    };
  }

  #listen({ tipAt, udfAt, onDrag }) {
    let anchor = null;
    const isDrag = (point) => Math.abs(point.x - anchor.x) >= LEAST_DRAG;
    const release = (event) => {
      anchor = null;
      this.band.hidden = true;
      showTip(event, null);
    };
    this.frame.onpointerdown = (event) => {
      anchor = event.button === 0 ? this.#pointOf(event) : null;
      this.frame.setPointerCapture(event.pointerId);
    };
    this.frame.onpointermove = (event) => {
      const point = this.#pointOf(event);
      showTip(event, anchor ? null : tipAt(point.time, point.down));
      if (anchor) {
        this.band.hidden = !isDrag(point);
        const rows = onDrag ? [anchor.y, point.y] : [this.plot.y, this.plot.y + this.plot.height];
        const span = ([a, b]) => [`${Math.min(a, b)}px`, `${Math.abs(a - b)}px`];
        const { style } = this.band;
        [style.left, style.width] = span([anchor.x, point.x]);
        [style.top, style.height] = span(rows);
      }
    };
    this.frame.onpointerup = (event) => {
      const point = this.#pointOf(event);
      if (anchor && isDrag(point)) {
        const from = Math.min(anchor.time, point.time);
        onDrag?.(Math.min(anchor.down, point.down), Math.max(anchor.down, point.down));
        update({ window: [from, Math.max(anchor.time, point.time, from + SHORTEST_WINDOW)] });
      } else if (anchor && udfAt) {
        toggleSelected(udfAt(point.time, point.down)?.id ?? null);
      }
      release(event);
    };
    this.frame.onpointerleave = this.frame.onpointercancel = release;
  }
}

/** A card in the section, with a pane for each run that has tasks. */
function forEachRun(section, report, key, add) {
  const card = element(".card", key);
  byId(section).append(card);
  for (const run of report.runs.filter((each) => each.tasks.length)) {
    const pane = element(".pane", report.runs.length > 1 && element("h3", runTag(run, report)));
    card.append(pane);
    add(pane, run);
  }
}

/** In pixels. One task among a thousand, as in a straggler's tail, must still be seen. */
function thickness(value, whole, room) {
  const pixels = (value / (whole || 1)) * room;
  return value >= 0.5 ? Math.max(pixels, 1.5) : pixels;
}

/** A stepped band between two heights in pixels, each given for every step of the window. */
function bandShape({ x, width }, lower, upper, style) {
  const edge = (heights) =>
    heights.flatMap((y, step) => [step, step + 1].map((at) => [x + (at * width) / STEPS, y]));
  return { type: "polygon", shape: { points: [...edge(upper), ...edge(lower).reverse()] }, style };
}
