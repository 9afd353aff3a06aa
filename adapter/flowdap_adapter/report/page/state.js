// What the reader has chosen. Each view redraws when a part that it shows has changed.

const state = {
  /** The name of a UDF. */
  selected: null,
  /** Of two, the one whose graph and counters are shown. */
  run: null,
  /** From and to, in seconds. */
  window: null,
  theme: null,
  width: null,
};
const watchers = [];
const stale = new Set();

function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => changed.includes(key))) {
      draw();
    }
  }
}

/** For charts, which take turns so that the page answers while a large run is being drawn. */
function watchInTurn(keys, draw) {
  watch(keys, () => {
    if (stale.size === 0) {
      setTimeout(drawNext);
    }
    stale.add(draw);
    document.body.ariaBusy = true;
  });
}

function drawNext() {
  const [draw] = stale;
  stale.delete(draw);
  document.body.ariaBusy = stale.size > 0;
  if (stale.size > 0) {
    setTimeout(drawNext);
  }
  draw();
}

const toggleSelected = (name) => update({ selected: state.selected === name ? null : name });
const isDimmed = (udf) => state.selected !== null && state.selected !== udf.id;

/** The one to describe: the selected UDF, or else the costliest. It may be absent. */
function udfInFocus() {
  const { run, selected } = state;
  return selected === null
    ? run.udfs.toSorted((a, b) => cost(b) - cost(a))[0]
    : run.node.get(selected);
}
