import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { currentFolder, findInterpreter, flowdapArguments } from "./interpreters";
import { textOf } from "./messages";

/** Runs `flowdap lsp` while the interpreter has it. Nobody asked for it, so its absence is only logged. */
export class LanguageServer {
  private readonly log = vscode.window.createOutputChannel("flowdap");
  private client: LanguageClient | undefined;
  private turn = Promise.resolve();

  restart(): void {
    void this.inTurn(() => this.stop());
    void this.inTurn(() => this.start());
  }

  async dispose(): Promise<void> {
    await this.inTurn(() => this.stop());
    this.log.dispose();
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    this.turn = this.turn.then(step).catch((error) => this.log.appendLine(textOf(error)));
    return this.turn;
  }

  private async start(): Promise<void> {
    if (!vscode.workspace.getConfiguration("flowdap").get("languageServer")) {
      return;
    }
    const folder = currentFolder();
    const python = await findInterpreter(folder);
    if (!python.hasFlowdap) {
      throw new Error(`UDFs get no lenses, because ${python.executable} lacks flowdap.`);
    }
    const server = {
      command: python.executable,
      args: flowdapArguments("lsp"),
      options: { cwd: folder?.uri.fsPath },
    };
    const options = {
      documentSelector: [{ scheme: "file", language: "python" }],
      outputChannel: this.log,
    };
    this.client = new LanguageClient("flowdap", "flowdap", server, options);
    await this.client.start();
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.needsStop()) {
      await client.stop();
    }
  }
}
