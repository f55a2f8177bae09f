// A click or lasso is posted to the server, which also finds the sales that were not drawn.
const selectionForm = document.getElementById("picked");
const selectionPanel = document.getElementById("selection");

function postSelection(fields) {
  const query = location.search.slice(1);
  for (const [name, value] of Object.entries({ rows: "", outline: "", query, ...fields })) {
    selectionForm.elements[name].value = value;
  }
  htmx.trigger(selectionForm, "pick");
}

// Plotly gives a date as text with no time zone.
const asNumber = (value) => (typeof value === "string" ? Date.parse(`${value.replace(" ", "T")}Z`) : value);

document.addEventListener("chart:drawn", ({ target: chart }) => {
  if (!selectionForm) return;
  selectionPanel.replaceChildren();
  chart.on("plotly_click", ({ points }) => points[0].customdata && postSelection({ rows: points[0].customdata }));
  chart.on("plotly_selected", (event) => {
    const lasso = event?.lassoPoints;
    if (lasso) postSelection({ outline: JSON.stringify([lasso.x.map(asNumber), lasso.y.map(asNumber)]) });
  });
});

selectionPanel?.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-dismiss]")) return;
  selectionPanel.replaceChildren();
  Plotly.update(document.querySelector(".chart"), { selectedpoints: [null] }, { selections: [] });
});
