// Sorts and downloads each table that is whole in the page. A table may say otherwise:
//   data-ordered  its order is its meaning, so it only downloads
//   data-part     the page has only some of its rows, so it is left to the server
//   data-preview  it is the start of a file that downloads whole, so it only sorts
//   data-rest     the selector of a table that holds its other rows
import { cellsOf, isFigure, plainNumber, read, sortKey } from "./cells.js";
import { offerToSave, onSaving, save, titleOf } from "./saving.js";

const FORMULA = /^[=@\t\r]|^[-+].*[^\d.-]/; // as in appraisal/tables/writers/delimited.py
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const headingsOf = (table) => table.tHead?.rows[table.tHead.rows.length - 1];

function offerToSort(table) {
  if (!headingsOf(table) || table.matches("[data-ordered]") || table.tBodies[0].rows.length < 2) return;
  for (const heading of headingsOf(table).cells) {
    if (!read(heading).text || heading.querySelector("button")) continue;
    const button = Object.assign(document.createElement("button"), { type: "button", className: "sort" });
    button.append(...heading.childNodes);
    heading.append(button);
  }
}

// Blanks come last either way, and numbers before words.
function compare(one, other, sign) {
  if (one === "" || other === "") return (one === "") - (other === "");
  if (typeof one !== typeof other) return typeof one === "number" ? -1 : 1;
  return sign * (typeof one === "number" ? one - other : naturally(one, other));
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const column = cellsOf(heading.parentElement).indexOf(heading);
  const was = heading.getAttribute("aria-sort");
  const down = was ? was === "ascending" : isFigure(heading);
  const keyed = [...body.rows].map((row) => [sortKey(cellsOf(row)[column]), row]);
  keyed.sort(([one], [other]) => compare(one, other, down ? -1 : 1));
  body.append(...keyed.map(([, row]) => row));
  heading.parentElement.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", down ? "descending" : "ascending");
}

function field(text, figure) {
  const quoted = () => `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  return text && ((figure && plainNumber(text)) || quoted());
}

// Small print gets a column of its own, so that the figure over it stays a number.
function columnsOf(table) {
  const rest = document.querySelector(table.dataset.rest || ":not(*)")?.rows ?? [];
  const rows = [...table.rows, ...rest];
  const grid = rows.map(cellsOf);
  const named = headingsOf(table)?.rowIndex ?? -1;
  return Array.from({ length: Math.max(...grid.map((cells) => cells.length)) }).flatMap((_, index) => {
    const cells = grid.map((row) => ({ ...read(row[index]), figure: isFigure(row[index]) }));
    const remarks = cells.map(({ remark }) => remark);
    if (remarks.some(Boolean) && named >= 0) remarks[named] ||= `${cells[named].text}, remark`;
    const both = [cells.map(({ text, figure }) => field(text, figure)), remarks.map((text) => field(text))];
    return both.filter((column) => column.some(Boolean));
  });
}

function linesOf(part) {
  const columns = columnsOf(part.matches("table") ? part : part.querySelector("table"));
  return (columns[0] ?? []).map((_, index) => columns.map((column) => column[index]));
}

function addTableControls() {
  for (const table of document.querySelectorAll("main table:not([data-part])")) {
    if (!table.querySelector("td")) continue;
    offerToSort(table);
    if (table.matches("[data-preview]")) continue;
    offerToSave(table.parentElement.matches(".scroll, .capped") ? table.parentElement : table, "Download CSV", "table");
  }
}

onSaving("table", (part) => {
  // The mark at the start tells Excel that this is UTF-8.
  const lines = linesOf(part).map((line) => `${line.join(",")}\r\n`);
  save(new Blob(["\ufeff", ...lines], { type: "text/csv" }), titleOf(part), "csv");
});
document.addEventListener("click", ({ target }) => target.closest("button.sort") && sortBy(target.closest("th")));
document.addEventListener("htmx:afterSwap", addTableControls);
addTableControls();
