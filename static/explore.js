// Clicking or lassoing sales asks the server which they are: it also knows those not drawn.
const picked = document.getElementById("picked");
const selection = document.getElementById("selection");

function pick(fields) {
  const query = location.search.slice(1);
  for (const [name, value] of Object.entries({ rows: "", outline: "", query, ...fields })) {
    picked.elements[name].value = value;
  }
  htmx.trigger(picked, "pick");
}

// Plotly gives a date as text with no time zone.
const asNumber = (value) => (typeof value === "string" ? Date.parse(`${value.replace(" ", "T")}Z`) : value);

document.addEventListener("chart:drawn", ({ target: chart }) => {
  if (!picked) return;
  selection.replaceChildren();
  chart.on("plotly_click", ({ points }) => points[0].customdata && pick({ rows: points[0].customdata }));
  chart.on("plotly_selected", (event) => {
    const lasso = event?.lassoPoints;
    if (lasso) pick({ outline: JSON.stringify([lasso.x.map(asNumber), lasso.y.map(asNumber)]) });
  });
});

selection?.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-dismiss]")) return;
  selection.replaceChildren();
  Plotly.update(document.querySelector(".chart"), { selectedpoints: [null] }, { selections: [] });
});
