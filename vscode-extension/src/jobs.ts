import * as vscode from "vscode";
import { flowdapArguments, type Interpreter, outputOf } from "./interpreters";
import { textOf } from "./messages";

interface Job {
  id: string;
  pid: number;
  program: string;
  state: string;
  heldBy: string | null;
}

/** The id of the live job that the user picks. */
export async function pickJob(
  python: Interpreter,
  folder: vscode.WorkspaceFolder | undefined,
): Promise<string | undefined> {
  const items = await outputOf(python.executable, flowdapArguments("ps", "--json"), folder)
    .then((output) => (JSON.parse(output) as Job[]).map(itemOf))
    .catch((error: unknown) => {
      throw new Error(`flowdap ps failed. ${textOf(error).split("\n").at(-1)}`);
    });
  if (items.length === 0) {
    throw new Error("flowdap ps lists no live job.");
  }
  const options = { placeHolder: "The job to attach to", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.id;
}

function itemOf({ id, pid, program, state, heldBy }: Job): vscode.QuickPickItem & { id: string } {
  const detail = heldBy ? `Held by ${heldBy}` : undefined;
  return { id, label: program, description: `${state}, pid ${pid}, job ${id}`, detail };
}
