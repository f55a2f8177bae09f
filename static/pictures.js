// Saves a chart or a drawing as a PNG, with its title over it.
import { offerToSave, onSaving, save, titleOf } from "./saving.js";

const SCALE = 2;
const TITLE_HEIGHT = 36;
const STYLE_PROPERTIES = ["fill", "stroke", "stroke-dasharray", "font", "text-anchor"];

// The image cannot use the page's style sheets, so each shape's style is copied inline.
function svgDataUrl(svg, { width, height }) {
  const copy = svg.cloneNode(true);
  const shapes = svg.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((shape, index) => {
    const style = getComputedStyle(shapes[index]);
    STYLE_PROPERTIES.forEach((name) => shape.style.setProperty(name, style.getPropertyValue(name)));
  });
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
}

// Where several charts share a heading, each one's own name tells them apart.
function chartTitle(chart) {
  const shared = chart.closest(".card").querySelectorAll(".chart").length > 1;
  return shared ? `${titleOf(chart)}: ${chart.getAttribute("aria-label")}` : titleOf(chart);
}

onSaving("picture", async (chart) => {
  const { width, height } = chart.getBoundingClientRect();
  const image = new Image();
  image.src = chart.matches("svg")
    ? svgDataUrl(chart, { width, height })
    : await Plotly.toImage(chart, { width, height, scale: SCALE });
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = width * SCALE;
  canvas.height = (height + TITLE_HEIGHT) * SCALE;
  const context = canvas.getContext("2d");
  const { color, fontFamily } = getComputedStyle(document.body);
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(SCALE, SCALE);
  context.drawImage(image, 0, TITLE_HEIGHT, width, height);
  Object.assign(context, { fillStyle: color, font: `600 15px ${fontFamily}` });
  context.fillText(chartTitle(chart), 12, 24, width - 24);
  canvas.toBlob((blob) => save(blob, chartTitle(chart), "png"));
});

function addSaveButtons() {
  document.querySelectorAll(".js-plotly-plot, svg.locator").forEach((chart) => offerToSave(chart, "Save image", "picture"));
}

document.addEventListener("chart:drawn", addSaveButtons);
document.addEventListener("htmx:afterSwap", addSaveButtons);
addSaveButtons();
