// Sums of tasks over a window of time. Each takes one pass over the tasks, however long they are.

const STEPS = 480;

/** A total at each of STEPS + 1 moments, to which amounts are added evenly over spans of time. */
class RunningTotal {
  #slopes = new Float64Array(STEPS + 2);
  #offsets = new Float64Array(STEPS + 2);

  constructor([from, to]) {
    this.from = from;
    this.step = (to - from) / STEPS;
  }

  add(start, end, amount) {
    const [x0, x1] = [(start - this.from) / this.step, (end - this.from) / this.step];
    const [first, last] = [clamp(Math.ceil(x0), 0, STEPS + 1), clamp(Math.ceil(x1), 0, STEPS + 1)];
    if (first < last) {
      const slope = amount / (x1 - x0);
      this.#slopes[first] += slope;
      this.#slopes[last] -= slope;
      this.#offsets[first] -= slope * x0;
      this.#offsets[last] += slope * x0;
    }
    this.#offsets[last] += amount;
  }

  get totals() {
    let [slope, offset] = [0, 0];
    return Array.from({ length: STEPS + 1 }, (_, x) => {
      slope += this.#slopes[x];
      offset += this.#offsets[x];
      return slope * x + offset;
    });
  }

  /** Its growth a second, in each step. For amounts of seconds, that is how many things at once. */
  get rates() {
    const totals = this.totals;
    return totals.slice(1).map((total, x) => Math.max(0, total - totals[x]) / this.step);
  }
}

const clamp = (number, least, most) => Math.min(Math.max(number, least), most);
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const stepAt = (time, [from, to]) =>
  clamp(Math.floor(((time - from) / (to - from)) * STEPS), 0, STEPS - 1);

/** How many tasks are in each phase. */
function phasesOf(tasks, window) {
  const [input, compute, between, output] = [0, 0, 0, 0].map(() => new RunningTotal(window));
  for (const { start, firstCall, lastReturn, end, compute: seconds } of tasks) {
    const span = lastReturn - firstCall;
    const inCode = Math.min(seconds ?? span, span);
    input.add(start, firstCall, firstCall - start);
    compute.add(firstCall, lastReturn, inCode);
    between.add(firstCall, lastReturn, span - inCode);
    output.add(lastReturn, end, end - lastReturn);
  }
  return {
    input: input.rates,
    compute: compute.rates,
    between: between.rates,
    output: output.rates,
  };
}

/** How many workers are at work. The tasks are in order of their start. */
function busyWorkers(tasks, window) {
  const busy = new RunningTotal(window);
  const busyUntil = new Map();
  for (const { worker, start, end, compute, transfer } of tasks) {
    if (compute != null) {
      // A task may stand idle between calls, or share its worker with another UDF's.
      busy.add(start, end, Math.min(compute + (transfer ?? 0), end - start));
    } else if (end > (busyUntil.get(worker) ?? 0)) {
      const from = Math.max(start, busyUntil.get(worker) ?? 0);
      busy.add(from, end, end - from);
      busyUntil.set(worker, end);
    }
  }
  return busy.rates;
}

function progressOf(tasks, window) {
  const [taken, done] = [new RunningTotal(window), new RunningTotal(window)];
  for (const { start, firstCall, lastReturn, rowsIn } of tasks) {
    taken.add(start, start, rowsIn);
    done.add(firstCall, lastReturn, rowsIn);
  }
  return { taken: taken.totals.slice(1), done: done.totals.slice(1) };
}

/** Rows arrive as fast as the slowest UDF upstream gets on. With none, all are there at once. */
function rowsOf(udf, run, window) {
  const { taken, done } = progressOf(udf.taskList, window);
  const atOnce = new RunningTotal(window);
  atOnce.add(udf.start, udf.start, 1);
  const feeders = udf.feeders
    .map((name) => run.node.get(name))
    .filter((each) => each.taskList.length && each.rowsIn);
  const shares = feeders.length
    ? feeders.map((each) =>
        progressOf(each.taskList, window).done.map((rows) => rows / each.rowsIn),
      )
    : [atOnce.totals.slice(1)];
  const arrived = (x) => udf.rowsIn * Math.min(...shares.map((share) => share[x]));
  return {
    done,
    inTask: taken.map((rows, x) => Math.max(0, rows - done[x])),
    waiting: taken.map((rows, x) => Math.max(0, arrived(x) - rows)),
  };
}
