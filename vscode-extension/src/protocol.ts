/** The adapter's custom responses, and what passes between the extension and its webviews. */

export interface GraphNode {
  id: string;
  name: string;
  udf: boolean;
  kind?: string;
  rowsIn: number | null;
  rowsOut: number | null;
  source?: { name: string; path: string };
  line?: number;
}

export interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string }[];
}

export const WORKER_STATES = ["running", "stopped", "waiting", "paused", "idle"] as const;
export type WorkerState = (typeof WORKER_STATES)[number];

export interface Worker {
  threadId: number;
  number: number;
  pid: number;
  udf: string | null;
  state: WorkerState;
  rows: Record<string, number>;
}

export interface Workers {
  workers: Worker[];
  stop: { thread: string; reason: string } | null;
}

export interface Snapshot extends Graph, Workers {
  session: string;
  hasEnded: boolean;
  /** When it was taken, in milliseconds. */
  time: number;
}

export interface TablePage {
  type: string;
  rowCount: number;
  columnCount: number;
  start: number;
  columns: string[];
  index: string[];
  rows: string[][];
}

export const PAGE_ROWS = 100;

export type ToDataflow = { kind: "snapshot"; snapshot: Snapshot };
export type FromDataflow = { kind: "open"; node: string } | { kind: "select"; threadId: number };

export type ToTable = { kind: "page"; page: TablePage } | { kind: "problem"; text: string };
export type FromTable = { kind: "page"; start: number };

/** A webview says this each time that it is loaded, as it is whenever its tab comes back. */
export type Ready = { kind: "ready" };
