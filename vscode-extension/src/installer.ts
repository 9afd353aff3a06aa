/** Installs flowdap from the wheel in this extension. Never by name: on PyPI that is not ours. */

import { readdir } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Interpreter } from "./interpreters";

export class Installer implements vscode.Disposable {
  private readonly installed = new vscode.EventEmitter<void>();
  readonly onDidInstall = this.installed.event;

  constructor(private readonly wheels: string) {}

  /** Says whether flowdap was installed. */
  async offer(python: Interpreter): Promise<boolean> {
    if (!python.isSupported) {
      throw new Error(
        `flowdap needs Python 3.11 to 3.14, and ${python.executable} is ${python.version}.`,
      );
    }
    const detail =
      `${python.executable}\n\n` +
      "flowdap comes from this extension, and its dependencies from your package index.";
    const question = `Install flowdap into Python ${python.version}?`;
    if (
      !(await vscode.window.showInformationMessage(question, { modal: true, detail }, "Install"))
    ) {
      return false;
    }
    if ((await statusOf(await this.installation(python))) !== 0) {
      throw new Error("flowdap was not installed. The terminal says why.");
    }
    this.installed.fire();
    return true;
  }

  dispose(): void {
    this.installed.dispose();
  }

  private async installation(python: Interpreter): Promise<vscode.ProcessExecution> {
    const wheels = (await readdir(this.wheels)).map((name) => path.join(this.wheels, name));
    // Environments that uv makes have no pip.
    return python.hasPip
      ? new vscode.ProcessExecution(python.executable, ["-P", "-m", "pip", "install", ...wheels])
      : new vscode.ProcessExecution("uv", [
          "pip",
          "install",
          "--python",
          python.executable,
          ...wheels,
        ]);
  }
}

/** As a task, so that the user sees the installer's output and can stop it. */
async function statusOf(execution: vscode.ProcessExecution): Promise<number | undefined> {
  const task = new vscode.Task(
    { type: "process" },
    vscode.TaskScope.Workspace,
    "Install",
    "flowdap",
    execution,
  );
  const isOurs = (event: { execution: vscode.TaskExecution }) =>
    event.execution.task.source === task.source;
  const listeners: vscode.Disposable[] = [];
  try {
    return await new Promise((resolve, reject) => {
      vscode.tasks.onDidEndTaskProcess(
        (event) => isOurs(event) && resolve(event.exitCode),
        null,
        listeners,
      );
      vscode.tasks.onDidEndTask((event) => isOurs(event) && resolve(undefined), null, listeners);
      vscode.tasks.executeTask(task).then(undefined, reject);
    });
  } finally {
    listeners.forEach((listener) => listener.dispose());
  }
}
