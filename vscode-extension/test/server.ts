/** A private code-server with the packaged extension, and a Python that lacks only flowdap. */

import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  // The test reads the terminal's text from the page.
  "terminal.integrated.gpuAcceleration": "off",
  "window.autoDetectColorScheme": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function required(variable: string): string {
  const value = process.env[variable];
  assert(value, `${variable} is not set. Run this test through .ci/editors.`);
  return value;
}

/** It borrows the other packages of a Python that has flowdap, so that pip needs no index. */
async function pythonWithoutFlowdap(folder: string): Promise<string> {
  const packagesOf = async (python: string) =>
    (await run(python, ["-c", "import site; print(site.getsitepackages()[0])"])).stdout.trim();
  await run(required("PYTHON"), ["-m", "venv", "--without-pip", folder]);
  const python = join(folder, "bin", "python");
  const [theirs, ours] = await Promise.all([packagesOf(required("PYTHON")), packagesOf(python)]);
  const borrowed = (await readdir(theirs)).filter((name) => !name.includes("flowdap"));
  await Promise.all(borrowed.map((name) => symlink(join(theirs, name), join(ours, name))));
  return python;
}

export class Server {
  private constructor(
    private readonly child: ChildProcess,
    readonly address: string,
  ) {}

  static async start(home: string): Promise<Server> {
    assert.deepEqual(
      Object.keys(networkInterfaces()),
      ["lo"],
      "Run this test through .ci/editors.",
    );
    const prefix = required("CODE_SERVER");
    const node = join(prefix, "bin", "node");
    const args = [
      join(prefix, "share/code-server/out/node/entry.js"),
      "--user-data-dir",
      join(home, "data"),
    ];
    const env = {
      PATH: process.env.PATH,
      HOME: home,
      TMPDIR: home,
      SHELL: "/bin/bash",
      EXTENSIONS_GALLERY: "{}",
      PIP_NO_INDEX: "1",
    };

    const [python] = await Promise.all([
      pythonWithoutFlowdap(join(home, "venv")),
      run(node, [...args, "--install-extension", resolve("flowdap.vsix")], { env }),
    ]);
    for (const [scope, settings] of Object.entries({
      User: SETTINGS,
      Machine: { "flowdap.python": python },
    })) {
      await mkdir(join(home, "data", scope), { recursive: true });
      await writeFile(join(home, "data", scope, "settings.json"), JSON.stringify(settings));
    }

    const quiet = ["telemetry", "update-check", "proxy", "workspace-trust"].map(
      (what) => `--disable-${what}`,
    );
    const child = spawn(node, [...args, ...quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    return new Promise((started, failed) => {
      let log = "";
      child.once("exit", () => failed(new Error(`code-server ended:\n${log}`)));
      child.stdout.on("data", (text) => {
        const address = (log += text).match(/listening on (http:\S+\/)/)?.[1];
        if (address) {
          started(new Server(child, address));
        }
      });
    });
  }

  async stop(): Promise<void> {
    assert(this.child.pid);
    process.kill(-this.child.pid, "SIGKILL");
    await once(this.child, "exit");
  }
}
