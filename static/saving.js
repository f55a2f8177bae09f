// Saving a part of the page as a file.

// Return the text of the nearest heading above a part of the page.
export function titleOf(part) {
  const headings = [...document.querySelectorAll("main :is(h1, h2)")];
  const over = headings.findLast((heading) => heading.compareDocumentPosition(part) & Node.DOCUMENT_POSITION_FOLLOWING);
  return over?.textContent.trim() ?? "";
}

// A swap may replace the part and leave its button, so the button finds it again.
export function offerToSave(part, words, kind) {
  if (part.nextElementSibling?.matches(".save")) return;
  const title = `Save “${titleOf(part)}”`;
  const button = Object.assign(document.createElement("button"), { type: "button", className: "link save", textContent: words, title });
  button.dataset.saves = kind;
  part.after(button);
}

export function onSaving(kind, saveIt) {
  document.addEventListener("click", ({ target }) => target.dataset?.saves === kind && saveIt(target.previousElementSibling));
}

export function save(blob, title, suffix) {
  const words = `${document.querySelector("h1").textContent} ${title}`.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob) });
  link.download = `${[...new Set(words)].join("-").slice(0, 100)}.${suffix}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
