// Reading a table's cells as the text, numbers and dates that they show.
const NUMBER = /^[-+]?\$?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?(e[-+]?\d+)?%?$/;
const DATE = /^(\d\d? )?[A-Z][a-z]{2} \d{4}(,? [\d:]+)?$/;
const NO_FIGURE = "–";
const REMARKS = "small, .tag, .help, .pin";
const CONTROLS = "button[aria-label], form, datalist, [type=hidden], [type=checkbox], .unseen";

function wordsOf(node, without) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches(without)) return "";
  if (node.matches("select")) return node.selectedOptions[0]?.text ?? "";
  if (node.matches("input")) return node.value;
  const words = [...node.childNodes].map((child) => wordsOf(child, without)).join("");
  return node.matches("li, br, p, small") ? ` ${words} ` : words;
}

const tidy = (text) => text.replace(/\s+/g, " ").trim();

// Its text, and the small print that goes with it. Where there is only small print, that is the text.
export function read(cell) {
  if (!cell) return { text: "", remark: "" };
  const text = tidy(wordsOf(cell, `${CONTROLS}, ${REMARKS}`));
  const remark = [...cell.querySelectorAll(REMARKS)].map((each) => tidy(wordsOf(each, CONTROLS))).filter(Boolean).join("; ");
  if (!text) return { text: remark, remark: "" };
  return { text: text === NO_FIGURE ? "" : text, remark };
}

// Figures are set to the right. An id that looks like one is not.
export const isFigure = (cell) => cell?.matches("td.n, tr.n > td:not(.l), thead th.n, thead tr.n > th:not(.l)");

// As a spreadsheet reads it, or nothing if it is not just a number.
export function plainNumber(text) {
  const signed = text.replaceAll("−", "-");
  return /\d/.test(signed) && NUMBER.test(signed) ? signed.replace(/^\+|[$,]/g, "") : undefined;
}

export function sortKey(cell) {
  const { text } = read(cell);
  if (DATE.test(text)) return Date.parse(text) || text;
  const number = plainNumber(isFigure(cell) ? text.replace(/^[<±×] ?/, "").split(" ")[0] : text);
  if (number === undefined) return text;
  return parseFloat(number) - (text.startsWith("<") ? 1e-9 : 0);
}

// One for each column: a cell that spans several is in the first, or the last if it is a figure.
export function cellsOf(row) {
  return [...row.cells].flatMap((cell) => {
    const rest = Array(cell.colSpan - 1).fill(null);
    return isFigure(cell) ? [...rest, cell] : [cell, ...rest];
  });
}
