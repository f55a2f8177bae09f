// Disables the controls whose requests the server would refuse, by the list that it sent.
const locks = JSON.parse(document.getElementById("locks").textContent);

function lockOn(address, { name, value }) {
  const path = new URL(address ?? "", location.href).pathname;
  return locks.find(({ path: pattern, changing }) =>
    new RegExp(`^${pattern}$`).test(path) &&
    (!changing || (Object.hasOwn(changing, name) && !changing[name].includes(value))));
}

function disable(control, { why }) {
  control.disabled = true;
  (control.closest("label") ?? control).title = why;
}

function lockForm(form) {
  const action = form.getAttribute("hx-post") ?? form.getAttribute("action");
  const sends = (control) => control.matches("[type=submit], button:not([type]), [data-submit]");
  // Fields stay open where they also feed a preview.
  const previews = form.matches("[hx-get], :has([hx-post], [hx-get])");
  for (const control of form.querySelectorAll("button:not(.sort, .save), input:not([type=hidden]), select, textarea")) {
    const lock = lockOn(control.getAttribute("formaction") ?? action, control);
    if (lock && (sends(control) || lock.changing || !previews)) disable(control, lock);
  }
}

function lockPage() {
  document.querySelectorAll("form[method=post], form[hx-post]").forEach(lockForm);
}

lockPage();
document.addEventListener("htmx:afterSwap", lockPage);
