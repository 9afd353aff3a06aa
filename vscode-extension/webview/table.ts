import { type FromTable, PAGE_ROWS, type TablePage, type ToTable } from "../src/protocol";
import { button, connect, counted, element } from "./page";

const NUMBER = /^-?\d[\d.e+-]*$/;
const ABSENT = new Set(["None", "nan", "NaT", "<NA>"]);

let start = 0;
const status = element("span", "status");
const previous = button("tool", "Previous", "Previous rows", () =>
  post({ kind: "page", start: start - PAGE_ROWS }),
);
const next = button("tool", "Next", "Next rows", () =>
  post({ kind: "page", start: start + PAGE_ROWS }),
);
const main = element("main", "");
document.body.append(element("header", "", status, previous, next), main);

const post = connect<ToTable, FromTable>((message) => {
  if (message.kind === "page") {
    show(message.page);
  } else {
    status.textContent = status.title = message.text;
  }
});

function show(page: TablePage): void {
  start = page.start;
  previous.disabled = start === 0;
  next.disabled = start + page.rows.length >= page.rowCount;
  status.textContent = status.title = summaryOf(page);
  const isNumeric = page.columns.map((_, column) =>
    page.rows.every(({ [column]: text = "" }) => NUMBER.test(text) || ABSENT.has(text)),
  );
  const cell = (tag: "th" | "td") => (text: string, column: number) => {
    const made = element(tag, isNumeric[column] ? "number" : "", text);
    made.classList.toggle("absent", tag === "td" && ABSENT.has(text));
    return Object.assign(made, { title: text });
  };
  const head = element("tr", "", element("th", "index"), ...page.columns.map(cell("th")));
  const rows = page.rows.map((cells, row) =>
    element("tr", "", element("th", "index", page.index[row] ?? ""), ...cells.map(cell("td"))),
  );
  main.replaceChildren(
    element("table", "", element("thead", "", head), element("tbody", "", ...rows)),
  );
  main.scrollTop = 0;
}

function summaryOf({ type, rowCount, columnCount, columns, rows }: TablePage): string {
  const range = `${(start + 1).toLocaleString("en")} to ${(start + rows.length).toLocaleString("en")} of `;
  const someRows = rows.length < rowCount ? range : "";
  const someColumns = columns.length < columnCount ? `the first ${columns.length} of ` : "";
  return `${type}: ${someRows}${counted(rowCount, "row")}, ${someColumns}${counted(columnCount, "column")}`;
}
