/** What the language server's "Debug this UDF" lens runs. */

import * as vscode from "vscode";

export async function debugUdf({ program, udf }: { program: string; udf: string }): Promise<void> {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(program));
  const base = { type: "flowdap", request: "launch", ...configurationOf(program, folder) };
  const config = { ...base, name: `flowdap: ${udf}`, program };
  const isSet = vscode.debug.breakpoints.some(
    (each) =>
      each instanceof vscode.FunctionBreakpoint && each.enabled && each.functionName === udf,
  );
  const added = isSet ? [] : [new vscode.FunctionBreakpoint(udf)];
  const ending = vscode.debug.onDidTerminateDebugSession((session) => {
    if (session.configuration.name === config.name) {
      cleanUp();
    }
  });
  function cleanUp(): void {
    ending.dispose();
    vscode.debug.removeBreakpoints(added);
  }

  vscode.debug.addBreakpoints(added);
  let hasStarted = false;
  try {
    hasStarted = await vscode.debug.startDebugging(folder, config);
  } finally {
    if (!hasStarted) {
      cleanUp();
    }
  }
}

/** The program's own entry in launch.json has the arguments and variables that it needs. */
function configurationOf(
  program: string,
  folder: vscode.WorkspaceFolder | undefined,
): object | undefined {
  const all = vscode.workspace
    .getConfiguration("launch", folder)
    .get<vscode.DebugConfiguration[]>("configurations");
  return all?.find(
    (each) =>
      each.type === "flowdap" &&
      String(each.program).replace("${workspaceFolder}", folder?.uri.fsPath ?? "") === program,
  );
}
