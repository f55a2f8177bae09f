// A picker redraws its row. Typing only rechecks the row, so that the cursor stays where it is.
const terms = document.getElementById("terms");

terms.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  const pickers = target.closest(".pickers");
  pickers.dataset.changed = target.name;
  pickers.dataset.unsent = true;
  htmx.trigger(pickers, "pick");
});

terms.addEventListener("input", ({ target }) => {
  if (!target.matches("input")) return;
  target.closest(".pickers").dataset.unsent = true;
  htmx.trigger(target.closest(".term").querySelector(".check"), "typed");
});

terms.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.parameters.changed = detail.elt.dataset.changed ?? "";
  delete detail.elt.dataset.unsent;
});

// A redrawn row must not replace what was picked or typed while it was on its way.
terms.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const pickers = detail.requestConfig.elt;
  if (!pickers.matches(".pickers[data-unsent]")) return;
  detail.shouldSwap = false;
  htmx.trigger(pickers, "pick");
});

terms.addEventListener("click", ({ target }) => {
  if (target.matches("[data-remove]")) target.closest(".term").remove();
});

// Leaving by mistake would lose the terms, so the browser asks first.
const builder = document.getElementById("builder");
let unsaved = false;
builder.addEventListener("input", ({ target }) => (unsaved ||= !target.matches("[data-filter]")));
terms.addEventListener("htmx:afterSwap", () => (unsaved = true));
builder.addEventListener("submit", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
