/** VS Code in the words of a user. Every step waits for what it needs to be on the screen. */

import assert from "node:assert/strict";
import {
  type Browser,
  chromium,
  type FrameLocator,
  type Locator,
  type Page,
} from "playwright-core";
import { required } from "./server";

export const PATIENCE_MILLISECONDS = 120_000;

export function launchBrowser(): Promise<Browser> {
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
  ];
  return chromium.launch({ executablePath: required("CHROMIUM"), args });
}

export class Editor {
  private constructor(
    private readonly browser: Browser,
    readonly page: Page,
  ) {}

  static async start(): Promise<Editor> {
    const browser = await launchBrowser();
    const page = await browser.newPage({
      viewport: { width: 1440, height: 860 },
      colorScheme: "dark",
    });
    page.setDefaultTimeout(PATIENCE_MILLISECONDS);
    return new Editor(browser, page);
  }

  stop(): Promise<void> {
    return this.browser.close();
  }

  async open(address: string, folder: string, file: string): Promise<void> {
    await this.page.goto(`${address}?folder=${encodeURIComponent(folder)}`);
    await this.find(".explorer-folders-view .monaco-list-row", file).dblclick();
    // The language shows once the extensions' contributions have been read.
    await this.see(".statusbar-item", /^\s*Python\s*$/);
  }

  find(selector: string, hasText?: string | RegExp): Locator {
    return this.page.locator(selector, { hasText }).filter({ visible: true }).first();
  }

  see(selector: string, hasText?: string | RegExp): Promise<void> {
    return this.find(selector, hasText).waitFor();
  }

  line(text: string): Locator {
    return this.find(".editor-instance .view-line", text);
  }

  async setBreakpoint(text: string): Promise<void> {
    // Measured in one go, because the editor replaces a line's element whenever it repaints it.
    const measured = await this.page.waitForFunction((wanted) => {
      const lines = [...document.querySelectorAll(".editor-instance .view-line")];
      const line = lines
        .find((each) => each.textContent.replace(/\s/g, " ").includes(wanted))
        ?.getBoundingClientRect();
      const gutter = document
        .querySelector(".editor-instance .glyph-margin")
        ?.getBoundingClientRect();
      return line && gutter?.width
        ? { x: gutter.x + gutter.width / 2, y: line.y + line.height / 2 }
        : undefined;
    }, text);
    const point = await measured.jsonValue();
    assert(point);
    // The gutter is inert until the debuggers are registered, and shows that only to a moving mouse.
    const glyph = this.find(".glyph-margin-widgets [class*=codicon-debug-]");
    const deadline = Date.now() + PATIENCE_MILLISECONDS;
    for (let wobble = 0; !(await glyph.isVisible()); wobble = 1 - wobble) {
      assert(Date.now() < deadline, "The gutter takes no breakpoints.");
      await this.page.mouse.move(point.x + wobble, point.y);
    }
    await this.page.mouse.click(point.x, point.y);
  }

  async replaceLine(text: string, replacement: string): Promise<void> {
    await this.line(text).click();
    for (const key of ["End", "Shift+Home"]) {
      await this.page.keyboard.press(key);
    }
    await this.page.keyboard.insertText(replacement);
    await this.see(".tab.dirty");
  }

  async save(): Promise<void> {
    // Control+S goes to the active tab, and a webview may report a click late and become that.
    await this.runCommand("File: Save All");
    await this.find(".tab.dirty").waitFor({ state: "hidden" });
  }

  async pressTool(label: string): Promise<void> {
    await this.find(`.debug-toolbar .action-label[aria-label^="${label}"]:not(.disabled)`).click();
  }

  async runCommand(title: string): Promise<void> {
    await this.find(".command-center-center").click();
    await this.find(".quick-input-box input").fill(`>${title}`);
    // A highlight shows that the list has been filtered, and will not move under the click.
    await this.find(".quick-input-list .monaco-list-row:has(.highlight)", title).click();
  }

  async pick(label: string): Promise<void> {
    await this.find(".quick-input-list .monaco-list-row", label).click();
  }

  seeFrame(name: string, line: number): Promise<void> {
    return this.see(
      `.debug-call-stack .monaco-list-row[aria-label^="Stack Frame ${name}, line ${line},"]`,
    );
  }

  seeEnd(): Promise<void> {
    return this.find(".debug-toolbar").waitFor({ state: "hidden" });
  }

  /** The newest one. */
  webview(): FrameLocator {
    return this.page
      .locator("iframe.webview.ready")
      .last()
      .contentFrame()
      .frameLocator("#active-frame");
  }

  /** For a person to look at. */
  async photograph(name: string): Promise<void> {
    await this.page.screenshot({ path: `screenshots/${name}.png` });
  }
}
