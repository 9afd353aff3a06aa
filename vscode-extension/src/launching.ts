/** Completes a debug configuration, and says how to start the adapter for it. */

import * as vscode from "vscode";
import type { Installer } from "./installer";
import { findInterpreter, flowdapArguments, selectedPython } from "./interpreters";
import { pickJob } from "./jobs";
import { showError } from "./messages";

type Folder = vscode.WorkspaceFolder | undefined;
type Configuration = vscode.DebugConfiguration;

export class Launcher
  implements vscode.DebugConfigurationProvider, vscode.DebugAdapterDescriptorFactory
{
  constructor(private readonly installer: Installer) {}

  /** F5 with no launch.json brings an empty configuration. */
  resolveDebugConfiguration(_folder: Folder, config: Configuration): Configuration | undefined {
    if (config.request) {
      return config;
    }
    if (vscode.window.activeTextEditor?.document.languageId !== "python") {
      void showError("Open the job's Python file, or add a flowdap configuration to launch.json.");
      return undefined;
    }
    return {
      ...config,
      type: "flowdap",
      request: "launch",
      name: "flowdap: current file",
      program: "${file}",
    };
  }

  async resolveDebugConfigurationWithSubstitutedVariables(
    folder: Folder,
    config: Configuration,
  ): Promise<Configuration | undefined> {
    try {
      return await this.complete(folder, config);
    } catch (error) {
      void showError(error);
      return undefined;
    }
  }

  createDebugAdapterDescriptor(session: vscode.DebugSession): vscode.DebugAdapterDescriptor {
    const options = { cwd: session.workspaceFolder?.uri.fsPath };
    const python: string = session.configuration.__adapterPython;
    return new vscode.DebugAdapterExecutable(python, flowdapArguments("adapter"), options);
  }

  private async complete(
    folder: Folder,
    config: Configuration,
  ): Promise<Configuration | undefined> {
    const python: string | string[] | undefined = config.python || (await selectedPython(folder));
    const adapter = await findInterpreter(folder, [python].flat()[0]);
    if (!adapter.hasFlowdap && !(await this.installer.offer(adapter))) {
      return undefined;
    }
    const completed = { ...config, __adapterPython: adapter.executable };
    if (config.request !== "attach") {
      return { ...completed, python };
    }
    const job: unknown = config.job ?? (await pickJob(adapter, folder));
    return job === undefined ? undefined : { ...completed, job };
  }
}
