// The dataflow graph.

const WIDEST_ARROW = 9;
const SMALLEST_SCALE = 0.75;
const TALLEST_GRAPH = 750;
const WIDEST_BESIDE_DETAIL = 740;

function showGraph(report) {
  const view = element(".viewport");
  fill(byId("graph"), report.runs.length > 1 && runTabs(report), view);
  const folds = new Map(report.runs.map((run) => [run, foldedAtFirst(run)]));
  let cards = [];

  const mark = () =>
    cards.forEach(({ nodes, element }) =>
      element.classList.toggle(
        "selected",
        nodes.some((node) => node.id === state.selected),
      ),
    );
  const fit = () => {
    const drawing = view.querySelector(".drawing");
    drawing?.style.setProperty("zoom", scaleToFit(drawing, view));
  };
  /** Scrolls the graph, and not the page. */
  const reveal = (id) => {
    const card = cards.find(({ nodes }) => nodes.some((node) => node.id === id));
    const [box, sight] = [card?.element ?? view, view].map((each) => each.getBoundingClientRect());
    const miss = (near, far) =>
      box[near] < sight[near] || box[far] > sight[far]
        ? (box[near] + box[far] - sight[near] - sight[far]) / 2
        : 0;
    view.scrollBy(miss("left", "right"), miss("top", "bottom"));
  };
  const draw = () => {
    const folded = folds.get(state.run);
    const toggleFold = (group) => {
      if (!folded.delete(group)) {
        folded.add(group);
      }
      draw();
      reveal(idsIn(group)[0]);
    };
    const layout = layOut(state.run, folded);
    const longest = greatest(state.run.udfs.map((udf) => udf.seconds));
    cards = layout.cards.map((card) => ({
      ...card,
      element: cardElement(card, longest, toggleFold),
    }));
    const handles = layout.frames.map(({ group }) =>
      element(
        "button.handle",
        { ariaExpanded: true, onclick: () => toggleFold(group) },
        `▾ ${group.name}`,
      ),
    );
    fill(
      view,
      layout.size
        ? drawingOf(layout, cards, handles)
        : [
            element(
              "p.note",
              layout.arrows.length > 0 && "Too many operators to draw arrows between.",
              handles,
            ),
            element(
              ".heap",
              cards.map((card) => card.element),
            ),
          ],
    );
    view.closest(".split").classList.toggle("wide", layout.size?.width > WIDEST_BESIDE_DETAIL);
    mark();
    fit();
  };
  watch(["run"], draw);
  watch(["selected"], mark);
  watch(["width"], fit);
  watch(["run", "selected"], () => reveal(udfInFocus()?.id));
}

/** Past the smallest scale at which its text can be read, it scrolls. */
function scaleToFit({ style }, view) {
  const scale = Math.min(
    view.clientWidth / parseFloat(style.width),
    TALLEST_GRAPH / parseFloat(style.height),
  );
  return clamp(scale, SMALLEST_SCALE, 1);
}

function drawingOf({ frames, arrows, size }, cards, handles) {
  const place = (node, { x, y, width, height }) => {
    const box = { left: x - width / 2, top: y - height / 2, width, height };
    Object.entries(box).forEach(([name, pixels]) => (node.style[name] = `${pixels}px`));
    return node;
  };
  const inputs = Map.groupBy(arrows, (arrow) => arrow.to);
  const most = greatest(arrows.map((arrow) => arrow.rows ?? 0));
  return element(
    ".drawing",
    { style: { width: `${size.width}px`, height: `${size.height}px` } },
    frames.map((frame, index) =>
      place(element(`.frame.${frame.group.kind}`, handles[index]), frame),
    ),
    shape(
      "svg",
      { width: size.width, height: size.height },
      arrows.map((arrow) => arrowShape(arrow, most, inputs.get(arrow.to).length > 1)),
    ),
    cards.map((card) => place(card.element, card)),
  );
}

function cardElement({ kind, group, nodes, width, height }, longest, toggleFold) {
  const style = { width: `${width}px`, height: `${height}px` };
  const [node] = nodes;
  if (group) {
    const udfs = nodes.filter((each) => each.udf);
    const names = (udfs.length ? udfs : nodes)
      .slice(0, 20)
      .map((each) => each.name)
      .join(", ");
    const seconds = udfs.reduce((sum, udf) => sum + udf.seconds, 0);
    return element(
      `button.node.folded.${kind}`,
      { style, title: names, ariaExpanded: false, onclick: () => toggleFold(group) },
      element(
        ".line",
        element("span.name", `▸ ${group.name}`),
        seconds > 0 && element("span.muted", duration(seconds)),
      ),
      kind !== "steps" && element(".name.muted", names),
    );
  }
  if (!node.udf) {
    return element(".node.step", { style, title: node.name }, element("span.name", node.name));
  }
  return element(
    "button.node.udf",
    { style, onclick: () => toggleSelected(node.id) },
    element(".line", udfName(node), node.tasks > 0 && element("span", duration(node.seconds))),
    timeMeter(node, node.colour, longest),
    element(
      ".line.muted",
      element(
        "span.name",
        `${counted(node.workers.length, "worker")}, ${counted(node.tasks, "task")}`,
      ),
      node.errors > 0 && element("span.errors", counted(node.errors, "error")),
    ),
  );
}

function arrowShape({ from, to, points, rows }, most, isJoining) {
  const width = rows ? 1.5 + (WIDEST_ARROW - 1.5) * Math.sqrt(rows / most) : 1.5;
  const head = 5 + width / 2;
  const down = Math.sign(to.y - from.y); // an arrow that closes a cycle points up
  const start = { x: from.x, y: from.y + (down * from.height) / 2 };
  const tip = { x: to.x, y: to.y - (down * to.height) / 2 };
  const base = { x: tip.x, y: tip.y - down * head };
  // dagre bends an arrow at each rank. Only one that passes other cards needs to follow.
  const bends = points.length > 3 ? points.slice(2, -2) : [];
  const curves = [...bends, base].map((end, index, ends) => {
    const before = ends[index - 1] ?? start;
    const middle = (before.y + end.y) / 2;
    return `C${before.x},${middle} ${end.x},${middle} ${end.x},${end.y}`;
  });
  // Where arrows meet, labels would too. So each is at the end that is its own, on the outside.
  const [own, other, y] = isJoining
    ? [start, tip, start.y + down * 11]
    : [tip, start, tip.y - down * (head + 5)];
  const side = own.x < other.x - 20 ? -1 : 1;
  const label = { x: own.x + side * 13, y: y + 4, "text-anchor": side < 0 ? "end" : "start" };
  return shape(
    "g",
    { class: "arrow" },
    shape("path", { d: `M${start.x},${start.y}${curves.join("")}`, "stroke-width": width }),
    shape("polygon", {
      points: `${tip.x},${tip.y} ${base.x - head},${base.y} ${base.x + head},${base.y}`,
    }),
    rows !== null && shape("text", label, counted(rows, "row")),
  );
}
