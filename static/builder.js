// A picker redraws its row. Typing only rechecks the row, so that the cursor stays where it is.
const terms = document.getElementById("terms");

terms.addEventListener("change", ({ target }) => {
  if (target.matches("select")) htmx.trigger(target.closest(".pickers"), "pick", { name: target.name });
});

terms.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.parameters.changed = detail.triggeringEvent.detail?.name ?? "";
});

terms.addEventListener("input", ({ target }) => {
  if (target.matches("input")) htmx.trigger(target.closest(".term").querySelector(".check"), "typed");
});

terms.addEventListener("click", ({ target }) => {
  if (target.matches("[data-remove]")) target.closest(".term").remove();
});
