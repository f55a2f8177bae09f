// Read a table's cells as the text, numbers and dates that they show.
const NUMBER = /^[-+]?\$?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(e[-+]?\d+)?%?$/;
// "Feb 2025", "Feb 2, 2025" or "February 2, 2025, 3:04:05 p.m."
const DATE = /^([A-Z][a-z]{2,8}) (?:(\d\d?), )?(\d{4})(?:, (\d\d?):(\d\d)(?::(\d\d))? ([ap])\.m\.)?$/;
const MONTHS = "January February March April May June July August September October November December".split(" ");
const EMPTY_FIGURE = "–";
const REMARKS = "small, .tag, .help, .pin";
const CONTROLS = "button[aria-label], form, datalist, [type=hidden], [type=checkbox], .visually-hidden";

// Return the text that a node shows, skipping elements that match the selector `ignored`.
function visibleText(node, ignored) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches(ignored)) return "";
  if (node.matches("select")) return node.selectedOptions[0]?.text ?? "";
  if (node.matches("input")) return node.value;
  const text = [...node.childNodes].map((child) => visibleText(child, ignored)).join("");
  return node.matches("li, br, p, small") ? ` ${text} ` : text;
}

const collapseSpaces = (text) => text.replace(/\s+/g, " ").trim();

// Return a cell's text and its small print. If it has only small print, that is its text.
export function readCell(cell) {
  if (!cell) return { text: "", remark: "" };
  const text = collapseSpaces(visibleText(cell, `${CONTROLS}, ${REMARKS}`));
  const remark = [...cell.querySelectorAll(REMARKS)]
    .map((element) => collapseSpaces(visibleText(element, CONTROLS)))
    .filter(Boolean)
    .join("; ");
  if (!text) return { text: remark, remark: "" };
  return { text: text === EMPTY_FIGURE ? "" : text, remark };
}

// A figure is known by its right alignment, so that a numeric id does not count as one.
export const isFigure = (cell) => cell?.matches("td.n, tr.n > td:not(.l), thead th.n, thead tr.n > th:not(.l)");

// Return the number as a spreadsheet would read it, or undefined if the text is not just a number.
export function plainNumber(text) {
  const signed = text.replaceAll("−", "-");
  return /\d/.test(signed) && NUMBER.test(signed) ? signed.replace(/^\+|[$,]/g, "") : undefined;
}

// Return a printed date in milliseconds, or undefined for other text. Date.parse cannot read "p.m.".
function parseDate(text) {
  const [, name, day = 1, year, hour = 0, minute = 0, second = 0, half] = text.match(DATE) ?? [];
  const month = MONTHS.findIndex((full) => name === full || name === full.slice(0, 3));
  if (month < 0) return undefined;
  return Date.UTC(year, month, day, (hour % 12) + (half === "p" ? 12 : 0), minute, second);
}

// Return the date, number or text to sort a cell by. "<0.001" sorts just before "0.001".
export function sortKey(cell) {
  const { text } = readCell(cell);
  const date = parseDate(text);
  if (date !== undefined) return date;
  const number = plainNumber(isFigure(cell) ? text.replace(/^[<±×] ?/, "").split(" ")[0] : text);
  if (number === undefined) return text;
  return parseFloat(number) - (text.startsWith("<") ? 1e-9 : 0);
}

// Return a cell or null for each column. A spanning cell is in its first column, or its last if it is a figure.
export function cellsByColumn(row) {
  return [...row.cells].flatMap((cell) => {
    const padding = Array(cell.colSpan - 1).fill(null);
    return isFigure(cell) ? [...padding, cell] : [cell, ...padding];
  });
}
