// Elements are only ever built here, from nodes and text, so no name or row can become markup.

const byId = (id) => document.getElementById(id);

/** `element("p.hint", { title: "…" }, "text")`. Children that are false or null are left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.entries(style).forEach(([name, value]) => node.style.setProperty(name, value));
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  return fill(node, children);
}

function table(headings, rows) {
  const cells = (tag, contents) => contents.map((each) => element(tag, each));
  return element(
    "table",
    element("thead", element("tr", cells("th", headings))),
    element(
      "tbody",
      rows.map(({ contents, ...properties }) => element("tr", properties, cells("td", contents))),
    ),
  );
}

function command(text) {
  const code = element("code", text);
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code); // Ctrl-C still works where the clipboard is refused
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
  };
  return element(".command", code, element("button.plain", { onclick: copy }, "Copy"));
}

function swatch(colour) {
  return element("span.swatch", { style: { background: colour } });
}

function legend(entries) {
  return element(
    ".legend",
    entries.map(([colour, text]) => element("span", swatch(colour), text)),
  );
}

/** Beside the pointer. With no content, it hides. */
function showTip(event, content) {
  const tip = byId("tip");
  tip.hidden = !content;
  if (content) {
    const { title, lines } = content;
    const line = ([name, value]) => [element("dt", name), element("dd", value)];
    fill(tip, element("strong", title), element("dl", lines.filter(Boolean).map(line)));
    const place = (at, size, room) => Math.max(0, at + size + 32 > room ? at - size - 14 : at + 14);
    tip.style.left = `${place(event.clientX, tip.offsetWidth, innerWidth)}px`;
    tip.style.top = `${place(event.clientY, tip.offsetHeight, innerHeight)}px`;
  }
}
