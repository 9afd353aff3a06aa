/** Buttons for the adapter's `%` commands. */

import * as vscode from "vscode";
import { showError, textOf } from "./messages";

export function activeSession(): vscode.DebugSession {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "flowdap") {
    throw new Error("No flowdap job is being debugged.");
  }
  return session;
}

export function selectedFrame(): number | undefined {
  const item = vscode.debug.activeStackItem;
  return item instanceof vscode.DebugStackFrame ? item.frameId : undefined;
}

export async function send(line: string): Promise<void> {
  const session = activeSession();
  try {
    const request = { expression: line, context: "repl", frameId: selectedFrame() };
    const { result } = await session.customRequest("evaluate", request);
    if (result) {
      vscode.debug.activeDebugConsole.appendLine(result);
    }
  } catch (refusal) {
    // A refusal may name the stronger command that would go through.
    const stronger =
      textOf(refusal)
        .match(/%(retry|skip) (anyway|batch)/)
        ?.slice(0, 1) ?? [];
    void showError(refusal, ...stronger).then((chosen) => chosen && send(chosen).catch(showError));
  }
}

/** The job sees only what is on disk. */
export async function saveAndSend(line: string): Promise<void> {
  const edited = vscode.workspace.textDocuments.filter(
    (document) => document.languageId === "python" && document.isDirty && !document.isUntitled,
  );
  if ((await Promise.all(edited.map((document) => document.save()))).includes(false)) {
    throw new Error("An edited file could not be saved.");
  }
  await send(line);
}

export async function saveAsTest(): Promise<void> {
  const folder = activeSession().workspaceFolder?.uri;
  const file = await vscode.window.showSaveDialog({
    title: "Save this call as a pytest case",
    defaultUri: folder && vscode.Uri.joinPath(folder, "test_row.py"),
    filters: { Python: ["py"] },
  });
  if (file) {
    await send(`%test ${file.fsPath}`);
  }
}
