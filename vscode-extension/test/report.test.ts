/** The page of `flowdap report`, opened from a file. tests/report/pages.py plants its answers. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { Browser, Locator, Page } from "playwright-core";
import { launchBrowser, PATIENCE_MILLISECONDS } from "./editor";
import { required } from "./server";

const MARKUP = "x</script><img src=x onerror=alert(1)>{a|b}{c}$data";
/** From a chart's edges to its plot. */
const MARGINS = { left: 150, right: 26, top: 10, bottom: 26 };

let folder: string;
let browser: Browser;
let page: Page;
const complaints: string[] = [];

before(async () => {
  folder = await mkdtemp(join(tmpdir(), "flowdap-"));
  const args = ["-m", "tests.report.pages", folder];
  const writing = promisify(execFile)(required("PYTHON"), args, { cwd: ".." });
  browser = await launchBrowser();
  await writing;
  page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(PATIENCE_MILLISECONDS);
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("request", (each) => each.isNavigationRequest() || complaints.push(each.url()));
});

afterEach(() => assert.deepEqual(complaints.splice(0), []));

after(async () => {
  await browser?.close();
  await rm(folder, { recursive: true, force: true });
});

const drawn = () => page.locator("body.ready:not([aria-busy=true])").waitFor();
const texts = (selector: string) => page.locator(selector).allTextContents();

async function open(name: string): Promise<void> {
  await page.goto(pathToFileURL(join(folder, `${name}.html`)).href);
  await drawn();
}

async function pictures(): Promise<string[]> {
  await drawn();
  return page
    .locator(".chart canvas")
    .evaluateAll((all) => all.map((each) => (each as HTMLCanvasElement).toDataURL()));
}

/** `across` and `down` are shares of the plot. */
async function pointAt(chart: Locator, across: number, down: number): Promise<void> {
  await drawn();
  const box = await chart.boundingBox();
  assert(box);
  const { left, right, top, bottom } = MARGINS;
  const x = left + across * (box.width - left - right);
  await chart.hover({ position: { x, y: top + down * (box.height - top - bottom) } });
}

async function tipAt(chart: Locator, across: number, down: number) {
  await pointAt(chart, across, down);
  const [names, values] = [await texts("#tip:visible dt"), await texts("#tip:visible dd")];
  return Object.fromEntries(names.map((name, index) => [name, values[index]]));
}

async function drag(chart: Locator, from: [number, number], to: [number, number]): Promise<void> {
  await pointAt(chart, ...from);
  await page.mouse.down();
  await pointAt(chart, ...to);
  await page.mouse.up();
}

test("the page opens with its findings, and each chart shows the planted skew", async () => {
  await open("skewed");
  assert.deepEqual(await texts(".finding .title"), [
    "score is the costliest UDF, with 71% of the time in your code",
    "score is skewed: one task of 4 got 70% of its rows",
  ]);
  assert.match((await texts("#detail tbody tr"))[0] ?? "", /^worker 3.*7 s.*700/);
  // Half way through, one task of 700 rows is left, and it has done 290.
  const plan = await tipAt(page.locator("#plan .chart"), 0.5, 0.75);
  assert.equal(plan["Tasks in your code"], "1");
  const flow = await tipAt(page.locator("#flow .chart"), 0.5, 0.75);
  assert(Math.abs(Number(flow["Rows done"]) - 590) < 5, flow["Rows done"]);
  const busy = page.locator("#timeline .chart").first();
  assert.equal((await tipAt(busy, 0.2, 0.5))["Busy workers"], "4");
  assert.equal((await tipAt(busy, 0.5, 0.5))["Busy workers"], "1");
  const task = await tipAt(page.locator(".chart.tasks"), 0.5, 0.6);
  assert.deepEqual([task.Task, task.For], ["partition 2, attempt 0", "7 s"]);
  assert.deepEqual(await tipAt(page.locator(".chart.tasks"), 0.5, 0.1), {});
  assert.match((await texts(".counter"))[0] ?? "", /1\.0\d$/);
  await page.screenshot({ path: "screenshots/report.png", fullPage: true });
});

test("arrows are weighted by rows, and groups fold and unfold", async () => {
  const width = (text: string) =>
    page.locator(".arrow", { hasText: text }).first().locator("path").getAttribute("stroke-width");
  assert(Number(await width("4,000 rows")) > Number(await width("1,000 rows")));
  await page.locator("#graph .node", { hasText: "2 engine steps" }).click();
  assert.deepEqual(await texts(".node.step"), ["Scan", "Filter", "Project", "Exchange", "Sort"]);
  await page.locator(".handle", { hasText: "Stage 1" }).click();
  assert.deepEqual(await texts(".node.step"), ["Sort"]);
  await page.locator("#graph .node", { hasText: "Stage 1" }).click();
  assert.equal(await page.locator(".node.udf").count(), 2);
});

test("selecting a UDF marks it in every view, and Escape clears that", async () => {
  const plain = await pictures();
  await page.locator("#graph .node", { hasText: "parse" }).click();
  const marked = await pictures();
  assert.deepEqual(
    marked.map((picture, index) => picture !== plain[index]),
    [true, true, true, true, true],
  );
  const names = ".selected .udf-name, #detail .udf-name, #counters .udf-name";
  assert.deepEqual(await texts(names), ["parse", "parse", "parse", "parse"]);
  await page.locator(".chart.tasks").scrollIntoViewIfNeeded();
  await pointAt(page.locator(".chart.tasks"), 0.5, 0.6);
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await page.locator(".finding.selected").count(), 2);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".selected").count(), 0);
});

test("a drag zooms every chart", async () => {
  await drag(page.locator("#plan .chart"), [0.01, 0.5], [0.1, 0.5]);
  assert.equal((await tipAt(page.locator(".chart.tasks"), 0.9, 0.1)).Rows, "1,000 in, 250 out");
  await page.getByTitle("Show the whole run").click();
  assert.deepEqual(await tipAt(page.locator(".chart.tasks"), 0.9, 0.1), {});
});

test("the page follows the system into the dark, and fits a narrow screen", async () => {
  const light = await pictures();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.locator("html[data-theme=dark]").waitFor();
  assert((await pictures()).every((picture, index) => picture !== light[index]));
  await page.setViewportSize({ width: 400, height: 900 });
  await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  await page.setViewportSize({ width: 1280, height: 900 });
});

test("two runs share one axis", async () => {
  await open("skewed-even");
  assert.match((await texts(".finding"))[0] ?? "", /Run B is 2.2 times as fast/);
  const busy = async (index: number, across: number) =>
    (await tipAt(page.locator("#timeline .chart").nth(index), across, 0.5))["Busy workers"];
  assert.deepEqual([await busy(0, 0.4), await busy(2, 0.4)], ["1", "4"]);
  assert.deepEqual([await busy(0, 0.9), await busy(2, 0.9)], ["1", "0"]);
  await page.locator("#graph .tabs button", { hasText: "even" }).click();
  assert.match((await texts("#detail tbody tr"))[0] ?? "", /2.5 s.*250/);
});

test("names and rows stay text, and a killed run is marked", async () => {
  await open("hostile");
  assert.deepEqual(await texts("#header .badge, #header .tag"), ["<b>hostile", "Partial"]);
  assert.equal((await tipAt(page.locator(".chart.tasks"), 0.5, 0.5)).Task, MARKUP);
  assert.deepEqual(await texts("#tip strong, #detail .preview"), [MARKUP, MARKUP]);
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.locator("script").count(), 3);
});

test("the page may not use the network", async () => {
  const probed = await browser.newPage(); // its console will complain
  await probed.goto(page.url());
  const refusal = await probed.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.violatedDirective));
        fetch("data:,").then(() => resolve("fetched"), String);
      }),
  );
  assert.equal(refusal, "connect-src");
  await probed.close();
});

test("runs with no tasks, and a graph too large for arrows", async () => {
  await open("empty");
  assert.deepEqual(await texts("section:visible h2"), ["Findings"]);
  await open("empty-even");
  assert.equal(await page.locator(".chart.tasks").count(), 1);
  await open("tangle");
  assert.equal(await page.locator(".heap .node").count(), 1001);
});

test("among 1,000 workers, a drag finds the straggler", async () => {
  await open("crowd");
  const chart = page.locator(".chart.tasks");
  await drag(chart, [0.5, 0], [0.6, 0.0195]); // the first 20
  await drawn();
  await page.screenshot({ path: "screenshots/report-crowd.png", fullPage: true });
  const [straggler] = await texts(".finding.warning p");
  const worker = Number(straggler?.match(/worker (\d+)/)?.[1]);
  const task = await tipAt(chart, 0.5, (worker - 0.5) / 20);
  assert.equal(task.Task, "partition 7, attempt 0");
});
