/** Every text reaches the page as a text node, so that names and rows are never markup. */

import type { Ready } from "../src/protocol";

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

export function connect<In, Out>(receive: (message: In) => void): (message: Out) => void {
  const host = acquireVsCodeApi();
  window.addEventListener("message", (event: MessageEvent<In>) => receive(event.data));
  host.postMessage({ kind: "ready" } satisfies Ready);
  return (message) => host.postMessage(message);
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(
  className: string,
  text: string,
  title: string,
  click: () => void,
): HTMLButtonElement {
  return Object.assign(element("button", className, text), {
    title,
    ariaLabel: title,
    onclick: click,
  });
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
