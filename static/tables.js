// Sorts and downloads each table that has all its rows in the page. These attributes change that:
//   data-ordered  its order is its meaning, so it only downloads
//   data-part     the page has only some of its rows, so it is left to the server
//   data-preview  it is the start of a file that downloads whole, so it only sorts
//   data-rest     the selector of a table that holds its other rows
import { cellsByColumn, isFigure, plainNumber, readCell, sortKey } from "./cells.js";
import { offerToSave, onSaving, save, titleOf } from "./saving.js";

const FORMULA = /^[=@\t\r]|^[-+].*[^\d.-]/; // as in appraisal/tables/writers/delimited.py
const compareNaturally = new Intl.Collator("en", { numeric: true }).compare;
const headingRow = (table) => table.tHead?.rows[table.tHead.rows.length - 1];

function addSortButtons(table) {
  if (!headingRow(table) || table.matches("[data-ordered]") || table.tBodies[0].rows.length < 2) return;
  for (const heading of headingRow(table).cells) {
    if (!readCell(heading).text || heading.querySelector("button")) continue;
    const button = Object.assign(document.createElement("button"), { type: "button", className: "sort" });
    button.append(...heading.childNodes);
    heading.append(button);
  }
}

// Blanks come last either way, and numbers before words.
function compare(one, other, sign) {
  if (one === "" || other === "") return (one === "") - (other === "");
  if (typeof one !== typeof other) return typeof one === "number" ? -1 : 1;
  return sign * (typeof one === "number" ? one - other : compareNaturally(one, other));
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const column = cellsByColumn(heading.parentElement).indexOf(heading);
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : isFigure(heading);
  const keyed = [...body.rows].map((row) => [sortKey(cellsByColumn(row)[column]), row]);
  keyed.sort(([one], [other]) => compare(one, other, descending ? -1 : 1));
  body.append(...keyed.map(([, row]) => row));
  heading.parentElement.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

function csvField(text, figure) {
  const quoted = () => `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  return text && ((figure && plainNumber(text)) || quoted());
}

// Small print gets a column of its own, so that the figure over it stays a number.
function csvColumns(table) {
  const rest = document.querySelector(table.dataset.rest || ":not(*)")?.rows ?? [];
  const rows = [...table.rows, ...rest];
  const grid = rows.map(cellsByColumn);
  const headerIndex = headingRow(table)?.rowIndex ?? -1;
  return Array.from({ length: Math.max(...grid.map((cells) => cells.length)) }).flatMap((_, index) => {
    const cells = grid.map((row) => ({ ...readCell(row[index]), figure: isFigure(row[index]) }));
    const remarks = cells.map(({ remark }) => remark);
    if (remarks.some(Boolean) && headerIndex >= 0) remarks[headerIndex] ||= `${cells[headerIndex].text}, remark`;
    const both = [cells.map(({ text, figure }) => csvField(text, figure)), remarks.map((text) => csvField(text))];
    return both.filter((column) => column.some(Boolean));
  });
}

function csvLines(part) {
  const columns = csvColumns(part.matches("table") ? part : part.querySelector("table"));
  return (columns[0] ?? []).map((_, index) => columns.map((column) => column[index]));
}

function addTableControls() {
  for (const table of document.querySelectorAll("main table:not([data-part])")) {
    if (!table.querySelector("td")) continue;
    addSortButtons(table);
    if (table.matches("[data-preview]")) continue;
    offerToSave(table.parentElement.matches(".scroll, .capped") ? table.parentElement : table, "Download CSV", "table");
  }
}

onSaving("table", (part) => {
  // The mark at the start tells Excel that this is UTF-8.
  const lines = csvLines(part).map((line) => `${line.join(",")}\r\n`);
  save(new Blob(["\ufeff", ...lines], { type: "text/csv" }), titleOf(part), "csv");
});
document.addEventListener("click", ({ target }) => target.closest("button.sort") && sortBy(target.closest("th")));
document.addEventListener("htmx:afterSwap", addTableControls);
addTableControls();
