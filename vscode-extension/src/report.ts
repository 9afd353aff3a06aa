/** Shows the page that `flowdap report` writes. */

import { readFile } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Installer } from "./installer";
import { currentFolder, findInterpreter, flowdapArguments, outputOf } from "./interpreters";

const JOURNAL = "journal.jsonl";
const MOST_RUNS = 200;

/** The Explorer gives the recording's file that was clicked, and all that are selected. */
export async function openReport(
  installer: Installer,
  _clicked?: vscode.Uri,
  selected?: vscode.Uri[],
): Promise<void> {
  const runs = selected?.length
    ? [...new Set(selected.map((file) => path.dirname(file.fsPath)))]
    : (await pickRun())?.map((run) => run.fsPath);
  if (!runs) {
    return;
  }
  if (runs.length > 2) {
    throw new Error("Select one run, or two to compare.");
  }
  const folder = currentFolder();
  const python = await findInterpreter(folder);
  if (!python.hasFlowdap && !(await installer.offer(python))) {
    return;
  }
  const printed = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "Writing the report" },
    () => outputOf(python.executable, flowdapArguments("report", ...runs), folder),
  );
  // A wrapper or a sitecustomize may have printed something first.
  const page = await readFile(printed.trimEnd().split("\n").at(-1) ?? "", "utf8");
  const panel = vscode.window.createWebviewPanel(
    "flowdap.report",
    `Report: ${runs.map((run) => path.basename(run)).join(" and ")}`,
    vscode.ViewColumn.Active,
    { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true },
  );
  panel.webview.html = page; // it brings its own policy, which lets it load nothing
}

/** The workspace's only recording needs no question. */
async function pickRun(): Promise<vscode.Uri[] | undefined> {
  const journals = await vscode.workspace.findFiles(`**/${JOURNAL}`, undefined, MOST_RUNS);
  const found = await Promise.all(
    journals.map(async (journal) => ({
      run: vscode.Uri.joinPath(journal, ".."),
      time: (await vscode.workspace.fs.stat(journal)).mtime,
    })),
  );
  if (found.length === 1) {
    return found.map(({ run }) => run);
  }
  const items: (vscode.QuickPickItem & { run?: vscode.Uri })[] = found
    .sort((a, b) => b.time - a.time)
    .map(({ run, time }) => ({
      label: vscode.workspace.asRelativePath(run),
      description: new Date(time).toLocaleString(),
      run,
    }));
  const browse = { label: "Another folder…", run: undefined };
  const picked = items.length
    ? await vscode.window.showQuickPick([...items, browse], { placeHolder: "The recorded run" })
    : browse;
  if (picked?.run) {
    return [picked.run];
  }
  const options = { title: "The recorded run", canSelectFiles: false, canSelectFolders: true };
  return picked && vscode.window.showOpenDialog(options);
}
