import { type FromDataflow, type Snapshot, type ToDataflow, WORKER_STATES } from "../src/protocol";
import { Card } from "./card";
import { Drawing } from "./drawing";
import { button, connect, counted, element } from "./page";
import { Rates } from "./rates";

const ZOOM_STEP = 1.25;
const [MIN_ZOOM, MAX_ZOOM] = [0.1, 2];

const cards = new Map<string, Card>();
const drawing = new Drawing();
const rates = new Rates();
let shown: Snapshot | undefined;
let zoom = 1;

const status = element("span", "status", "Start a flowdap job to see its dataflow.");
const main = element("main", "", drawing.box);
const legend = element("footer", "");
const tools = [
  button("tool", "−", "Zoom out", () => zoomTo(zoom / ZOOM_STEP)),
  button("tool", "+", "Zoom in", () => zoomTo(zoom * ZOOM_STEP)),
  button("tool", "Fit", "Fit the width, or go back to full size", () =>
    zoomTo(zoom === 1 ? fittingZoom() : 1),
  ),
];
document.body.append(element("header", "", status, ...tools), main, legend);

const post = connect<ToDataflow, FromDataflow>(({ snapshot }) => show(snapshot));

function show(snapshot: Snapshot): void {
  const { nodes, edges, stop, hasEnded } = snapshot;
  const workers = hasEnded ? [] : snapshot.workers;
  // A graph only grows, so one that has lost a node is of another run.
  const ids = new Set(nodes.map((node) => node.id));
  if (snapshot.session !== shown?.session || [...cards.keys()].some((id) => !ids.has(id))) {
    cards.clear();
    drawing.clear();
  }
  rates.add(snapshot);
  for (const node of nodes) {
    const card = cards.get(node.id) ?? new Card(node, post);
    const own = workers.filter(
      (worker) => worker.udf === node.id || Object.hasOwn(worker.rows, node.id),
    );
    cards.set(node.id, card);
    card.update(node, own, rates.of(node.id));
  }
  drawing.arrange(new Map([...cards].map(([id, card]) => [id, card.box])), edges);
  status.textContent = status.title = statusOf(snapshot);
  legend.replaceChildren(
    ...WORKER_STATES.flatMap((state) => {
      const { length } = workers.filter((worker) => worker.state === state);
      return length
        ? element("span", "key", element("span", `chip ${state}`), `${length} ${state}`)
        : [];
    }),
  );
  if (stop?.thread !== shown?.stop?.thread) {
    revealStop();
  }
  shown = snapshot;
}

function statusOf({ nodes, workers, stop, hasEnded }: Snapshot): string {
  if (hasEnded) {
    return "The job has ended.";
  }
  if (stop) {
    return `Stopped in ${stop.thread}: ${stop.reason}`;
  }
  return nodes.length
    ? `Running, with ${counted(workers.length, "worker")}`
    : "Running. No UDF has reached an engine yet.";
}

function revealStop(): void {
  main.querySelector(".chip.stopped")?.scrollIntoView({ block: "center", inline: "center" });
}

function fittingZoom(): number {
  return Math.min(1, main.clientWidth / drawing.width);
}

function zoomTo(wanted: number): void {
  zoom = Math.min(Math.max(wanted, MIN_ZOOM), MAX_ZOOM);
  drawing.box.style.zoom = String(zoom);
  revealStop();
}
