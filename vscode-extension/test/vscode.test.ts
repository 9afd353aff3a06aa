/** One VS Code for all of these, in order: to start it is the costly part. */

import assert from "node:assert/strict";
import { cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { FrameLocator } from "playwright-core";
import type { Snapshot } from "../src/protocol";
import { crowd } from "./crowd";
import { Editor } from "./editor";
import { Server } from "./server";

const MARKUP = "<img src=x onerror=alert(1)>";

let home: string;
let server: Server;
let editor: Editor;
let hasFailed = false;

before(async () => {
  home = await mkdtemp(join(tmpdir(), "flowdap-"));
  server = await Server.start(home);
  editor = await Editor.start();
});

after(async () => {
  await editor?.stop();
  await server?.stop();
  await rm(home, { recursive: true, force: true, maxRetries: 5 });
});

function step(name: string, body: () => Promise<void>): void {
  test(name, async (context) => {
    if (hasFailed) {
      return context.skip("an earlier step failed");
    }
    await body().catch(async (error) => {
      hasFailed = true;
      await editor.photograph("failure");
      throw error;
    });
  });
}

async function openSample(name: string): Promise<void> {
  await cp(join("test", name), join(home, name), { recursive: true });
  await editor.open(server.address, join(home, name), `${name}.py`);
}

function showSnapshot(view: FrameLocator, given: Snapshot): Promise<void> {
  return view.locator("body").evaluate((_, snapshot) => {
    window.dispatchEvent(new MessageEvent("message", { data: { kind: "snapshot", snapshot } }));
  }, given);
}

async function assertInert(view: FrameLocator): Promise<void> {
  assert.equal(await view.locator("img").count(), 0);
  const policy = await view
    .locator("meta[http-equiv=Content-Security-Policy]")
    .getAttribute("content");
  assert.match(policy ?? "", /^default-src 'none';(?!.*unsafe)/);
}

step("F5 with no configuration installs flowdap, and stops at a gutter breakpoint", async () => {
  await openSample("cities");
  await editor.setBreakpoint('phone = city["phone"]');
  await editor.see(".codicon-debug-breakpoint");
  await editor.page.keyboard.press("F5");
  await editor.see(".monaco-dialog-box", join(home, "venv"));
  await editor.find(".monaco-dialog-box .monaco-button", "Install").click();
  await editor.seeFrame("add_code", 8);
  await editor.see(
    ".debug-variables .monaco-list-row",
    /city =\s*\{'name': 'town \d+', 'people': 100/,
  );
});

step("a step moves the worker", async () => {
  await editor.runCommand("Remove All Breakpoints");
  await editor.find(".codicon-debug-breakpoint").waitFor({ state: "hidden" });
  await editor.pressTool("Step Over");
  await editor.seeFrame("add_code", 9);
  await editor.see(".debug-variables .monaco-list-row", /phone =\s*'47'/);
});

step("a failure stops the job, and the Dataflow view marks its worker", async () => {
  await editor.pressTool("Show Dataflow");
  await editor.webview().locator(".card.stopped", { hasText: "add_code" }).waitFor();
  await editor.pressTool("Continue");
  await editor.see(".exception-widget", "1-809");
  await editor
    .webview()
    .locator(".status", { hasText: /add_code \(worker \d\): exception/ })
    .waitFor();
  await editor.photograph("dark");
  await editor.page.emulateMedia({ colorScheme: "light" });
  await editor.webview().locator("body.vscode-light").waitFor();
  await editor.photograph("light");
});

step("a click opens a UDF, or selects a worker", async () => {
  const view = editor.webview();
  await view.getByRole("button", { name: "add_people", exact: true }).click();
  await editor.see(".statusbar-item", "Ln 13,");
  await view.locator(".card.stopped .chip.stopped").click();
  await editor.see(".statusbar-item", "Ln 9,");
  await editor.seeFrame("add_code", 9);
});

step("an edit and Retry Row finish the job, with every row once", async () => {
  await editor.replaceLine("code = int(phone)", 'code = int(phone.split("-")[0])');
  await editor.save();
  await editor.pressTool("Retry Row");
  await editor.seeEnd();
  await editor.runCommand("Debug Console: Focus on Debug Console View");
  await editor.see(".repl .monaco-list-row", "totals: [(1, 5), (47, 200000)]");
  await editor.webview().locator(".status", { hasText: "The job has ended." }).waitFor();
  await editor
    .webview()
    .locator(".card.udf", { hasText: /add_code.*2,001 in · 2,001 out/ })
    .waitFor();
});

step("50 operators and 200 workers do not overlap, and the stopped one is in sight", async () => {
  const view = editor.webview();
  await showSnapshot(view, crowd());
  const boxesOf = (selector: string) =>
    view
      .locator(selector)
      .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON() as DOMRect));
  const overlap = (a: DOMRect, b: DOMRect) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  for (const [selector, count] of [
    [".card", 50],
    [".card .chip", 200],
  ] as const) {
    const boxes = await boxesOf(selector);
    assert.equal(boxes.length, count);
    assert(boxes.every((a) => boxes.every((b) => a === b || !overlap(a, b))));
  }
  const [sight, stopped] = await boxesOf("main, .card .chip.stopped");
  assert(sight && stopped && overlap(sight, stopped));
  await editor.photograph("crowd");
});

step("a rate is the rows that came in, by the time that passed", async () => {
  const { nodes, workers, ...rest } = crowd();
  const running = {
    ...rest,
    stop: null,
    workers: workers.map((each) => ({ ...each, state: "running" as const })),
  };
  for (const [time, rowsIn] of [
    [0, 100],
    [2000, 3100],
  ] as const) {
    await showSnapshot(editor.webview(), {
      ...running,
      time,
      nodes: nodes.map((each) => ({ ...each, rowsIn })),
    });
  }
  assert.equal(await editor.webview().locator(".udf .rate").first().textContent(), "1.5K/s");
});

step("a UDF's lens stops in it, and its breakpoint ends with the session", async () => {
  await editor
    .find('.codelens-decoration a:above(.view-line:has-text("def add_code"))', "Debug this UDF")
    .click();
  await editor.seeFrame("add_code", 8);
  const breakpoint = editor.find(".debug-breakpoints .monaco-list-row", "add_code");
  await breakpoint.waitFor();
  await editor.pressTool("Stop");
  await breakpoint.waitFor({ state: "hidden" });
});

step("markup in a name or a row is text, in the Dataflow view and in a table", async () => {
  await openSample("batches");
  await editor.see(".codelens-decoration", "Debug this UDF"); // F5 does nothing until extensions load
  await editor.page.keyboard.press("F5");
  await editor.see(".exception-widget", "too many rows");
  await editor.pressTool("Show Dataflow");
  await editor.webview().locator(".card.stopped .name", { hasText: MARKUP }).waitFor();
  await editor.webview().locator(".status", { hasText: MARKUP }).waitFor();
  await assertInert(editor.webview());

  await editor.find(".debug-variables .monaco-list-row", "batch =").click({ button: "right" });
  await editor.find(".monaco-menu .action-item", "View as Table").hover();
  await editor.page.keyboard.press("Enter");
  await editor.see(".tab", "Table: batch");
  const table = editor.webview();
  await table
    .locator(".status", { hasText: "DataFrame: 1 to 100 of 150 rows, 2 columns" })
    .waitFor();
  await table.getByRole("button", { name: "Next rows" }).click();
  await table.locator(".status", { hasText: "101 to 150" }).waitFor();
  assert.deepEqual(await table.locator("thead th").allTextContents(), ["", "id", MARKUP]);
  assert.deepEqual(await table.locator("tbody tr:last-child td").allTextContents(), [
    "149",
    `'${MARKUP}\\x1b[2J'`,
  ]);
  await assertInert(table);
  await editor.photograph("table");
});

step("Save as Test, Apply Edits, Skip Row and Follow Row, in a terminal", async () => {
  await editor.runCommand("flowdap: Save as Test");
  await editor.find(".quick-input-widget .monaco-button", "OK").click();
  await editor.runCommand("Debug Console: Focus on Debug Console View");
  await editor.see(".repl .monaco-list-row", "Wrote this call as a test");
  assert.match(await readFile(join(home, "batches", "test_row.py"), "utf8"), /^def test_/m);

  await editor.replaceLine("return len(batch)", "return -len(batch)");
  await editor.pressTool("Apply Edits");
  await editor.see(".repl .monaco-list-row", "Applied");
  await editor.line("return -len(batch)").click();
  await editor.page.keyboard.press("F9");
  await editor.see(".debug-breakpoints .monaco-list-row", "batches.py");
  await editor.pressTool("Skip Row");
  await editor.seeFrame("count", 13);
  await editor.pressTool("Follow Row");
  await editor.seeFrame("double", 17);
  await editor.pressTool("Continue");
  await editor.seeEnd();
  await editor.find(".panel .action-item", "Terminal").click();
  await editor.see(".xterm-rows", "counts: [-2] terminal: True");
});

step("Open Report shows the run that was recorded, in the editor's theme", async () => {
  await editor.runCommand("flowdap: Open Report");
  await editor.see(".tab", "Report: run");
  const report = editor.webview();
  await report.locator(".finding", { hasText: `${MARKUP} failed with ValueError` }).waitFor();
  await report.locator("#timeline canvas").first().waitFor();
  await assertInert(report);
  await editor.page.emulateMedia({ colorScheme: "dark" });
  await report.locator("html[data-theme=dark]").waitFor();
  await editor.photograph("report-in-editor");
});

step("the job picker says why it has no job to offer", async () => {
  await editor.runCommand("Debug: Select and Start Debugging");
  await editor.pick("Pick a job");
  await editor.see(".notification-list-item-message", /^flowdap ps lists no live job/);
});
