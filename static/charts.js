// Draws each figure that the server put in the page. Plotly is large, so the page shows first.
const plotly = new Promise((resolve) => {
  const script = Object.assign(document.createElement("script"), { onload: resolve });
  script.src = document.currentScript.dataset.plotly;
  requestAnimationFrame(() => document.head.append(script));
});

const TOOLS = ["zoom2d", "pan2d", "resetScale2d", "toImage"];
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  toImageButtonOptions: { scale: 2, filename: "chart" },
};

async function drawCharts() {
  await plotly;
  for (const source of document.querySelectorAll(".chart > script")) {
    const chart = source.parentElement;
    source.remove();
    const figure = JSON.parse(source.textContent);
    const tools = figure.layout.dragmode === "lasso" ? ["lasso2d", ...TOOLS] : TOOLS;
    Plotly.newPlot(chart, { ...figure, config: { ...CONFIG, modeBarButtons: [tools] } });
    chart.dispatchEvent(new Event("chart:drawn", { bubbles: true }));
  }
}

drawCharts();
document.addEventListener("htmx:afterSettle", drawCharts);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.(".js-plotly-plot")) Plotly.purge(target);
});
