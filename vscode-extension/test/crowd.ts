import type { Snapshot } from "../src/protocol";

/** 50 operators and 200 workers, which is more processes than a test machine should start. */
export function crowd(): Snapshot {
  const nodes = Array.from({ length: 50 }, (_, n) => {
    const counts = { rowsIn: 7 ** (n % 11), rowsOut: 6 ** (n % 11) };
    return {
      id: `${n}`,
      name: `operator_${n}`,
      udf: n % 5 !== 0,
      kind: n % 5 ? "map" : undefined,
      ...counts,
    };
  });
  const inputsOf = (n: number) =>
    n % 5 === 0 ? [n - 1, n - 2] : [n % 5 < 3 ? n - (n % 5) : n - 2];
  const edges = nodes
    .slice(1)
    .flatMap(({ id }) => inputsOf(+id).map((from) => ({ from: `${from}`, to: id })));
  const udfs = nodes.filter((node) => node.udf);
  const workers = Array.from({ length: 200 }, (_, n) => ({
    threadId: n,
    number: n + 1,
    pid: 1000 + n,
    udf: udfs[n < 140 ? n % udfs.length : 22]?.id ?? null,
    state:
      n === 170 ? ("stopped" as const) : n % 31 === 0 ? ("waiting" as const) : ("paused" as const),
    rows: {},
  }));
  const stop = { thread: "operator_28 (worker 171)", reason: "breakpoint" };
  return { nodes, edges, workers, stop, session: "crowd", hasEnded: false, time: 0 };
}
