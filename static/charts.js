// Draws each figure that the server put in the page. Plotly is large, so the page shows first.
const plotlyLoaded = new Promise((resolve) => {
  const script = Object.assign(document.createElement("script"), { onload: resolve });
  script.src = document.currentScript.dataset.plotly;
  requestAnimationFrame(() => document.head.append(script));
});

const TOOLS = ["zoom2d", "pan2d", "resetScale2d"];
const CONFIG = { responsive: true, displaylogo: false, showSendToCloud: false };
const TRACE_NAMES = { bar: "bars", box: "box plots", heatmap: "colored cells", markers: "points" };

// Tells a screen reader what is drawn, and what each axis measures.
function addDescription(chart) {
  const kinds = new Set(chart.data.map(({ type, mode }) => TRACE_NAMES[type] ?? TRACE_NAMES[mode] ?? "lines"));
  const axes = Object.entries({ x: "Across", y: "Up" }).map(([letter, direction]) => {
    const ticks = [...chart.querySelectorAll(`.${letter}tick text`)].map((tick) => tick.textContent);
    const title = chart.querySelector(`.${letter}title`)?.textContent;
    const range = ticks.length ? `from ${ticks[0]} to ${ticks.at(-1)}` : "";
    return `${direction}: ${[title, range].filter(Boolean).join(", ")}.`;
  });
  chart.setAttribute("aria-description", `A chart of ${[...kinds].join(" and ")}. ${axes.join(" ")}`);
  chart.querySelectorAll(".main-svg").forEach((layer) => layer.setAttribute("aria-hidden", "true"));
}

async function drawCharts() {
  await plotlyLoaded;
  for (const source of document.querySelectorAll(".chart > script")) {
    const chart = source.parentElement;
    source.remove();
    const figure = JSON.parse(source.textContent);
    const tools = figure.layout.dragmode === "lasso" ? ["lasso2d", ...TOOLS] : TOOLS;
    Plotly.newPlot(chart, { ...figure, config: { ...CONFIG, modeBarButtons: [tools] } }).then(addDescription);
    chart.dispatchEvent(new Event("chart:drawn", { bubbles: true }));
  }
}

drawCharts();
document.addEventListener("htmx:afterSettle", drawCharts);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.(".js-plotly-plot")) Plotly.purge(target);
});

// Plotly does not redraw for paper, so each chart is scaled to fit.
addEventListener("beforeprint", () => {
  for (const layer of document.querySelectorAll(".main-svg")) {
    layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  for (const layer of document.querySelectorAll(".main-svg")) layer.removeAttribute("viewBox");
});
