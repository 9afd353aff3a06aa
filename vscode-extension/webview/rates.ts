import type { Snapshot } from "../src/protocol";

const WINDOW_MILLISECONDS = 4000;

/** Rows per second over the last few snapshots. Engines move rows in bursts, so two are too few. */
export class Rates {
  private recent: { time: number; rows: Map<string, number | null> }[] = [];

  add({ nodes, time, workers, hasEnded }: Snapshot): void {
    const isMoving = !hasEnded && workers.some((worker) => worker.state === "running");
    const latest = { time, rows: new Map(nodes.map((node) => [node.id, node.rowsIn])) };
    this.recent = isMoving
      ? [...this.recent.filter((each) => time - each.time < WINDOW_MILLISECONDS), latest]
      : [];
  }

  of(id: string): number | undefined {
    const [first, last] = [this.recent[0], this.recent.at(-1)];
    if (!first || !last || last.time <= first.time) {
      return undefined;
    }
    const rows = (last.rows.get(id) ?? 0) - (first.rows.get(id) ?? 0);
    return rows > 0 ? (1000 * rows) / (last.time - first.time) : undefined;
  }
}
