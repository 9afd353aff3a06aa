// The data that documents.py wrote, unpacked.

async function loadReport() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (each) => each.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { runs, comparison } = await new Response(stream).json();
  runs.forEach(unpack);
  const costliest = runs.flatMap((run) => run.udfs).sort((a, b) => cost(b) - cost(a));
  const names = [...new Set(costliest.map((udf) => udf.id))];
  const colours = new Map(names.slice(0, UDF_COLOURS).map((name, rank) => [name, `udf-${rank}`]));
  costliest.forEach((udf) => (udf.colour = colours.get(udf.id) ?? "udf-other"));
  const seconds = Math.max(1e-6, ...runs.map((run) => run.seconds));
  return { runs, comparison, names, seconds };
}

/** Time in the user's code, where that is known. */
const cost = (udf) => udf.computeSeconds ?? udf.seconds;

function unpack(run) {
  run.node = new Map(run.nodes.map((node) => [node.id, node]));
  run.udfs = run.nodes.filter((node) => node.udf);
  for (const udf of run.udfs) {
    udf.taskList = tasksOf(udf);
    udf.start = udf.taskList[0]?.start;
    udf.end = greatest(udf.taskList.map((task) => task.end));
  }
  run.tasks = run.udfs.flatMap((udf) => udf.taskList).sort((a, b) => a.start - b.start);
}

function tasksOf(udf) {
  const { sincePrevious, input, calls, output, worker, errors, isOpen, location } = udf.columns;
  const counter = (name) => udf.counters.find((each) => each.name === name)?.values ?? [];
  const [rowsIn, rowsOut] = [counter("rows in"), counter("rows out")];
  const [compute, transfer] = [counter("time in your code"), counter("time in transfer")];
  let start = 0;
  return sincePrevious.map((gap, index) => {
    start += gap;
    const firstCall = start + input[index];
    const lastReturn = firstCall + calls[index];
    return {
      udf,
      index,
      start: start / 1e6,
      firstCall: firstCall / 1e6,
      lastReturn: lastReturn / 1e6,
      end: (lastReturn + output[index]) / 1e6,
      compute: compute[index],
      transfer: transfer[index],
      rowsIn: rowsIn[index] ?? 0,
      rowsOut: rowsOut[index] ?? 0,
      worker: worker[index],
      errors: errors[index],
      isOpen: isOpen[index],
      location: location[index],
    };
  });
}

function taskTip(run, task) {
  return {
    title: task.udf.name,
    lines: [
      task.location && ["Task", task.location],
      ["On", run.workerNames[task.worker]],
      ["From", moment(task.start, state.window)],
      [task.isOpen ? "Unfinished after" : "For", duration(task.end - task.start)],
      task.compute != null && ["In your code", duration(task.compute)],
      task.transfer != null && ["In transfer", duration(task.transfer)],
      ["Rows", `${count(task.rowsIn)} in, ${count(task.rowsOut)} out`],
      task.errors && ["Errors", count(task.errors)],
    ],
  };
}
