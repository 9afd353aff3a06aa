import type { FromDataflow, GraphNode, Worker, WorkerState } from "../src/protocol";
import { button, counted, element } from "./page";

const MANY_WORKERS = 21;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** One operator. It is updated in place, so that a refresh takes no focus, tooltip or click away. */
export class Card {
  readonly box = element("section", "card");
  private readonly name: HTMLButtonElement;
  private readonly kind = element("span", "kind");
  private readonly rows = element("span", "rows");
  private readonly rate = element("span", "rate");
  private readonly workers = element("div", "workers");
  private readonly chips = new Map<number, HTMLButtonElement>();

  constructor(
    node: GraphNode,
    private readonly post: (message: FromDataflow) => void,
  ) {
    this.name = button("name", node.name, node.name, () => post({ kind: "open", node: node.id }));
    const counts = element("div", "line counts", this.rows, this.rate);
    this.box.append(element("div", "line", this.name, this.kind), counts, this.workers);
  }

  update(node: GraphNode, workers: Worker[], rate: number | undefined): void {
    this.box.classList.toggle("udf", node.udf);
    this.box.classList.toggle("wide", workers.length > MANY_WORKERS);
    this.box.classList.toggle(
      "stopped",
      workers.some((worker) => stateAt(node, worker) === "stopped"),
    );
    this.name.disabled = !node.source;
    this.name.title = node.source ? `${node.name}\n${node.source.name}:${node.line}` : node.name;
    this.kind.textContent = node.kind ?? "";
    this.rows.textContent = rowsOf(node, (count) =>
      count < 1e5 ? count.toLocaleString("en") : compact.format(count),
    );
    this.rows.title = rowsOf(node, (count) => counted(count, "row"));
    this.rate.textContent = node.udf && rate ? `${compact.format(rate)}/s` : "";
    this.updateChips(node, workers);
  }

  private updateChips(node: GraphNode, workers: Worker[]): void {
    const present = new Set(workers.map((worker) => worker.threadId));
    for (const [threadId, chip] of this.chips) {
      if (!present.has(threadId)) {
        chip.remove();
        this.chips.delete(threadId);
      }
    }
    for (const worker of workers) {
      const chip = this.chips.get(worker.threadId) ?? this.addChip(worker);
      const state = stateAt(node, worker);
      const done = counted(
        Object.hasOwn(worker.rows, node.id) ? (worker.rows[node.id] ?? 0) : 0,
        "row",
      );
      const click = state === "running" ? " Click to pause it." : " Click to select it.";
      chip.disabled = worker.state === "idle"; // it has no frame to show
      chip.className = `chip ${state}`;
      chip.title =
        chip.ariaLabel = `Worker ${worker.number}, pid ${worker.pid}: ${state}, ${done} done.${chip.disabled ? "" : click}`;
    }
  }

  private addChip({ threadId, number }: Worker): HTMLButtonElement {
    const chip = button("chip", String(number), "", () => this.post({ kind: "select", threadId }));
    this.chips.set(threadId, chip);
    this.workers.append(chip);
    return chip;
  }
}

/** A worker that runs several UDFs is shown at each, but is stopped in only one. */
function stateAt(node: GraphNode, worker: Worker): WorkerState {
  return worker.udf === node.id || worker.state === "running" ? worker.state : "idle";
}

function rowsOf({ rowsIn, rowsOut }: GraphNode, spell: (count: number) => string): string {
  const parts = [
    rowsIn === null ? [] : `${spell(rowsIn)} in`,
    rowsOut === null ? [] : `${spell(rowsOut)} out`,
  ];
  return parts.flat().join(" · ");
}
