/** Feeds the Dataflow webview, and acts on its clicks. The job is asked only while the view shows. */

import * as vscode from "vscode";
import { showError } from "./messages";
import { openPanel } from "./panels";
import type { FromDataflow, Graph, Ready, Snapshot, ToDataflow, Workers } from "./protocol";

const POLL_MILLISECONDS = 1000;

export class DataflowView implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private session: vscode.DebugSession | undefined;
  private snapshot: Snapshot | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly ended = new WeakSet<vscode.DebugSession>();

  constructor(private readonly extension: vscode.Uri) {}

  show(): void {
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    this.panel = openPanel(this.extension, "dataflow", "Dataflow");
    this.panel.onDidDispose(() => (this.panel = undefined));
    this.panel.webview.onDidReceiveMessage((message) => this.receive(message).catch(showError));
  }

  follow(session: vscode.DebugSession | undefined): void {
    if (session?.type === "flowdap" && session !== this.session) {
      this.session = session;
      void this.refresh();
    }
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    return {
      onDidSendMessage: ({ event }: { event?: string }) => {
        // `exited` is the last moment to ask for the final counts.
        if (session === this.session && ["stopped", "continued", "exited"].includes(event ?? "")) {
          void this.refresh();
        }
        if (event === "exited") {
          this.markEnded(session);
        }
      },
      onWillStopSession: () => this.markEnded(session),
    };
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.panel?.dispose();
  }

  private markEnded(session: vscode.DebugSession): void {
    this.ended.add(session);
    if (this.snapshot?.session === session.id) {
      this.post({ ...this.snapshot, hasEnded: true });
    }
  }

  private async refresh(): Promise<void> {
    const session = this.session;
    if (!session || this.ended.has(session) || !this.panel?.visible) {
      return;
    }
    clearTimeout(this.timer);
    const answers = await Promise.all([
      session.customRequest("flowdap/graph") as Thenable<Graph>,
      session.customRequest("flowdap/workers") as Thenable<Workers>,
    ]).catch(() => undefined); // refused while the session starts or ends
    if (answers && session === this.session) {
      const [graph, workers] = answers;
      this.post({
        ...graph,
        ...workers,
        session: session.id,
        hasEnded: this.ended.has(session),
        time: Date.now(),
      });
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), POLL_MILLISECONDS);
  }

  private post(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    void this.panel?.webview.postMessage({ kind: "snapshot", snapshot } satisfies ToDataflow);
  }

  private async receive(message: FromDataflow | Ready): Promise<void> {
    switch (message.kind) {
      case "ready":
        if (this.snapshot) {
          this.post(this.snapshot);
        }
        return this.refresh();
      case "open":
        return this.openUdf(message.node);
      case "select": {
        const { threadId } = message;
        const worker = this.snapshot?.workers.find((each) => each.threadId === threadId);
        return this.session?.customRequest(
          worker?.state === "running" ? "pause" : "flowdap/select",
          { threadId },
        );
      }
    }
  }

  private async openUdf(id: string): Promise<void> {
    const node = this.snapshot?.nodes.find((each) => each.id === id);
    if (node?.source && node.line) {
      const selection = new vscode.Range(node.line - 1, 0, node.line - 1, 0);
      const viewColumn = vscode.window.visibleTextEditors[0]?.viewColumn ?? vscode.ViewColumn.One;
      await vscode.window.showTextDocument(vscode.Uri.file(node.source.path), {
        selection,
        viewColumn,
      });
    }
  }
}
