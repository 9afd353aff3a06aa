import * as vscode from "vscode";

export function textOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A notification turns `[text](command:…)` into a link, and an error may quote a row. */
export function showError(error: unknown, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showErrorMessage(textOf(error).replaceAll("](", "] ("), ...buttons);
}
