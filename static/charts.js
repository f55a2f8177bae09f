// Draws each figure that the server put in the page. Plotly is large, so the page shows first.
const plotly = new Promise((resolve) => {
  const script = Object.assign(document.createElement("script"), { onload: resolve });
  script.src = document.currentScript.dataset.plotly;
  requestAnimationFrame(() => document.head.append(script));
});

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  toImageButtonOptions: { scale: 2, filename: "chart" },
};

async function drawCharts() {
  await plotly;
  for (const source of document.querySelectorAll(".chart > script")) {
    const chart = source.parentElement;
    source.remove();
    Plotly.newPlot(chart, { ...JSON.parse(source.textContent), config: CONFIG });
  }
}

drawCharts();
document.addEventListener("htmx:afterSettle", drawCharts);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.(".js-plotly-plot")) Plotly.purge(target);
});
