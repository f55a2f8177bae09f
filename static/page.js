// Small behaviors that any page can ask for with a data attribute.

function showTrouble(text) {
  const notice = document.getElementById("trouble");
  notice.textContent = text;
  notice.hidden = !text;
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-submit]")) return;
  const limit = Number(target.dataset.limit ?? Infinity);
  if ([...(target.files ?? [])].reduce((bytes, file) => bytes + file.size, 0) > limit) {
    showTrouble(`The upload is over the limit of ${limit / 2 ** 30} GB. Export fewer columns, or split it.`);
    return;
  }
  if (target.files) target.form.setAttribute("aria-busy", "true");
  target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-filter]")) return;
  const wanted = target.value.trim().toLowerCase();
  for (const item of target.parentElement.querySelectorAll("[data-name]")) {
    item.parentElement.hidden = !item.dataset.name.toLowerCase().includes(wanted);
  }
});

// Enter in a column search picks the first match. It must not submit the form around it.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[data-filter]")) return;
  event.preventDefault();
  event.target.parentElement.querySelector("li:not([hidden]) [data-name]")?.click();
  event.target.select();
});

document.addEventListener("click", ({ target }) => {
  const link = target.closest(".picker a");
  if (!link) return;
  document.querySelector(".picker [aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "true");
});

document.addEventListener("htmx:sendError", () => showTrouble("The server is not answering. What you typed is still here."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showTrouble(explained ? xhr.responseText : "The server could not do that. What you typed is still here.");
});
document.addEventListener("htmx:afterOnLoad", ({ detail }) => detail.xhr.status < 400 && showTrouble(""));
