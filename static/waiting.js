// Shows that the server is working when it takes over 300 ms, and keeps a form from going twice.
const DELAY_MS = 300;
const RESUBMIT_AFTER_MS = 15_000; // some browsers do not tell a page that Stop was pressed
const indicator = document.getElementById("working");
const waits = new Map();

function begin(key) {
  end(key);
  waits.set(key, setTimeout(() => (indicator.textContent = "Working…"), DELAY_MS));
}

function end(key) {
  clearTimeout(waits.get(key));
  waits.delete(key);
  if (!waits.size) indicator.textContent = "";
}

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
  if (requestConfig.elt.getAttribute("hx-trigger")?.startsWith("every")) return;
  begin(xhr);
  xhr.addEventListener("loadend", () => end(xhr));
});

// An answer that is a file leaves the page where it is. The server marks it by changing a cookie.
const lastDownload = () => document.cookie.match(/appraisal_download=(\w+)/)?.[1];
let downloadBefore, watch, sent;

function cancelLeaving() {
  clearInterval(watch);
  sent = undefined;
  end("leaving");
}

const noticeDownload = () => lastDownload() === downloadBefore || cancelLeaving();

addEventListener("beforeunload", (event) => {
  clearInterval(watch);
  downloadBefore = lastDownload();
  watch = setInterval(noticeDownload, 100);
  begin("leaving");
  setTimeout(() => event.defaultPrevented && cancelLeaving()); // the person was asked, and may have stayed
});

addEventListener("submit", (event) => {
  const form = event.target;
  const elsewhere = event.submitter?.formTarget;
  if (event.defaultPrevented || elsewhere || form.getAttribute("method") !== "post") return;
  if (waits.has("leaving")) noticeDownload();
  if (sent?.form === form && event.timeStamp - sent.at < RESUBMIT_AFTER_MS) event.preventDefault();
  else sent = { form, at: event.timeStamp };
});

addEventListener("pageshow", ({ persisted }) => persisted && cancelLeaving());
addEventListener("keydown", ({ key }) => key === "Escape" && cancelLeaving());
window.navigation?.addEventListener("navigateerror", cancelLeaving);
