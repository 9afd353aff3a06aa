/** Which Python to use, and what it has. */

import { execFile } from "node:child_process";
import * as vscode from "vscode";
import { textOf } from "./messages";

export interface Interpreter {
  executable: string;
  version: string;
  isSupported: boolean;
  hasFlowdap: boolean;
  hasPip: boolean;
}

/** The part of the Python extension's API that is used here. */
interface PythonExtension {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: {
      path: string;
    }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

type Folder = vscode.WorkspaceFolder | undefined;

const PATIENCE_MILLISECONDS = 60_000;

// The first line keeps the workspace's files from shadowing the standard library's.
const PROBE = `
import sys; sys.path[:] = filter(None, sys.path)
import json
from importlib.util import find_spec
print(json.dumps({
    "executable": sys.executable,
    "version": sys.version.split()[0],
    "isSupported": (3, 11) <= sys.version_info < (3, 15),
    "hasFlowdap": bool(find_spec("flowdap_adapter")),
    "hasPip": bool(find_spec("pip")),
}))`;

/** With `-P`, a file in the workspace cannot stand in for a module that flowdap imports. */
export function flowdapArguments(...words: string[]): string[] {
  return ["-P", "-m", "flowdap_adapter", ...words];
}

export function currentFolder(): Folder {
  const file = vscode.window.activeTextEditor?.document.uri;
  return (
    (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0]
  );
}

export async function pythonExtension(): Promise<PythonExtension | undefined> {
  const extension = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  return extension?.activate().then(undefined, () => undefined);
}

/** The interpreter that the user has chosen in the Python extension, if that is installed. */
export async function selectedPython(folder: Folder): Promise<string | undefined> {
  const environments = (await pythonExtension())?.environments;
  const active = await environments?.resolveEnvironment(
    environments.getActiveEnvironmentPath(folder?.uri),
  );
  return active?.executable.uri?.fsPath;
}

/** The first candidate that has flowdap, or else the one to install it into. */
export async function findInterpreter(folder: Folder, jobsPython?: string): Promise<Interpreter> {
  const setting = vscode.workspace.getConfiguration("flowdap", folder).get<string>("python");
  if (setting) {
    return inspect(setting.replaceAll("${workspaceFolder}", folder?.uri.fsPath ?? "."), folder);
  }
  const usual =
    (await selectedPython(folder)) ?? (process.platform === "win32" ? "python" : "python3");
  // The job's may be a wrapper, or relative to another folder. If it is wrong, the adapter says so.
  const jobs = jobsPython ? await inspect(jobsPython, folder).catch(() => undefined) : undefined;
  if (!jobs) {
    return inspect(usual, folder);
  }
  const other = jobs.hasFlowdap ? undefined : await inspect(usual, folder).catch(() => undefined);
  return other?.hasFlowdap ? other : jobs;
}

async function inspect(python: string, folder: Folder): Promise<Interpreter> {
  try {
    const output = await outputOf(python, ["-c", PROBE], folder);
    // A wrapper or a sitecustomize may have printed something first.
    return JSON.parse(output.trim().split("\n").at(-1) ?? "") as Interpreter;
  } catch (error) {
    throw new Error(
      `Cannot run ${python}. Select a Python 3 interpreter, or set flowdap.python. ${textOf(error)}`,
    );
  }
}

/** Rejects with what the program wrote to standard error. */
export function outputOf(program: string, args: string[], folder: Folder): Promise<string> {
  const options = { cwd: folder?.uri.fsPath, timeout: PATIENCE_MILLISECONDS };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      if (error) {
        reject(new Error(stderr.trim() || `It ended with ${error.code ?? error.signal}.`));
      } else {
        resolve(stdout);
      }
    });
  });
}
