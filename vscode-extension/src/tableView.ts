import * as vscode from "vscode";
import { textOf } from "./messages";
import { openPanel } from "./panels";
import { type FromTable, PAGE_ROWS, type Ready, type TablePage, type ToTable } from "./protocol";
import { activeSession, selectedFrame } from "./rowCommands";

interface Variable {
  name: string;
  variablesReference: number;
}

/** From a variable's menu, or else from the palette. */
export async function viewAsTable(
  extension: vscode.Uri,
  menu?: { variable?: Variable },
): Promise<void> {
  const session = activeSession();
  const variable = menu?.variable ?? (await askForValue(session));
  if (!variable) {
    return;
  }
  const { name, variablesReference } = variable;
  if (!variablesReference) {
    throw new Error(`${name} has no rows to show.`);
  }
  const read = (start: number): Thenable<TablePage> =>
    session.customRequest("flowdap/table", { variablesReference, start, count: PAGE_ROWS });

  // Read first, so that a value that is no batch opens no tab.
  let page = await read(0);
  const { webview } = openPanel(extension, "table", `Table: ${name}`);
  const post = (message: ToTable) => webview.postMessage(message);
  webview.onDidReceiveMessage(async (message: FromTable | Ready) => {
    try {
      page = message.kind === "page" ? await read(message.start) : page;
      await post({ kind: "page", page });
    } catch (error) {
      await post({ kind: "problem", text: textOf(error) });
    }
  });
}

async function askForValue(session: vscode.DebugSession): Promise<Variable | undefined> {
  const name = await vscode.window.showInputBox({
    prompt: "The batch to view, as a Python expression",
    value: "row",
  });
  if (!name) {
    return undefined;
  }
  const request = { expression: name, context: "watch", frameId: selectedFrame() };
  const { variablesReference } = await session.customRequest("evaluate", request);
  return { name, variablesReference };
}
