import * as vscode from "vscode";
import { DataflowView } from "./dataflowView";
import { debugUdf } from "./debugUdf";
import { Installer } from "./installer";
import { currentFolder, findInterpreter, pythonExtension } from "./interpreters";
import { LanguageServer } from "./languageServer";
import { Launcher } from "./launching";
import { showError } from "./messages";
import { openReport } from "./report";
import { saveAndSend, saveAsTest, send } from "./rowCommands";
import { viewAsTable } from "./tableView";

let languageServer: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const installer = new Installer(context.asAbsolutePath("bundled"));
  const launcher = new Launcher(installer);
  const dataflow = new DataflowView(context.extensionUri);
  const server = (languageServer = new LanguageServer());

  context.subscriptions.push(
    installer,
    dataflow,
    vscode.debug.registerDebugConfigurationProvider("flowdap", launcher),
    vscode.debug.registerDebugAdapterDescriptorFactory("flowdap", launcher),
    vscode.debug.registerDebugAdapterTrackerFactory("flowdap", dataflow),
    vscode.debug.onDidStartDebugSession((session) => dataflow.follow(session)),
    vscode.debug.onDidChangeActiveDebugSession((session) => dataflow.follow(session)),
    command("retryRow", () => saveAndSend("%retry")),
    command("skipRow", () => send("%skip")),
    command("followRow", () => send("%follow")),
    command("applyEdits", () => saveAndSend("%reload")),
    command("saveAsTest", saveAsTest),
    command("debugUdf", debugUdf),
    command("showDataflow", () => dataflow.show()),
    command("viewAsTable", viewAsTable.bind(null, context.extensionUri)),
    command("openReport", openReport.bind(null, installer)),
    command("install", async () => installer.offer(await findInterpreter(currentFolder()))),
    installer.onDidInstall(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("flowdap") && server.restart(),
    ),
  );
  server.restart();
  void pythonExtension().then((python) =>
    python?.environments.onDidChangeActiveEnvironmentPath(
      () => server.restart(),
      null,
      context.subscriptions,
    ),
  );
}

export async function deactivate(): Promise<void> {
  await languageServer?.dispose();
}

function command<Arguments extends unknown[]>(
  name: string,
  run: (...args: Arguments) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(`flowdap.${name}`, async (...args: Arguments) => {
    try {
      await run(...args);
    } catch (error) {
      void showError(error);
    }
  });
}
