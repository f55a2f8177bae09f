// Saves a chart or a drawing as a PNG, with its title over it.
import { offerToSave, onSaving, save, titleOf } from "./saving.js";

const SCALE = 2;
const TITLE_HEIGHT = 36;
const LOOK = ["fill", "stroke", "stroke-dasharray", "font", "text-anchor"];

// Away from the page's style sheets, each shape must carry its own look.
function addressOfDrawing(svg, { width, height }) {
  const copy = svg.cloneNode(true);
  const shapes = svg.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((shape, at) => {
    const look = getComputedStyle(shapes[at]);
    LOOK.forEach((name) => shape.style.setProperty(name, look.getPropertyValue(name)));
  });
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
}

// Where several charts share a heading, each one's own name tells them apart.
function titleOfChart(chart) {
  const shared = chart.closest(".card").querySelectorAll(".chart").length > 1;
  return shared ? `${titleOf(chart)}: ${chart.getAttribute("aria-label")}` : titleOf(chart);
}

onSaving("picture", async (chart) => {
  const { width, height } = chart.getBoundingClientRect();
  const image = new Image();
  image.src = chart.matches("svg") ? addressOfDrawing(chart, { width, height }) : await Plotly.toImage(chart, { width, height, scale: SCALE });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: width * SCALE, height: (height + TITLE_HEIGHT) * SCALE });
  const pen = canvas.getContext("2d");
  const { color, fontFamily } = getComputedStyle(document.body);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(SCALE, SCALE);
  pen.drawImage(image, 0, TITLE_HEIGHT, width, height);
  Object.assign(pen, { fillStyle: color, font: `600 15px ${fontFamily}` });
  pen.fillText(titleOfChart(chart), 12, 24, width - 24);
  canvas.toBlob((blob) => save(blob, titleOfChart(chart), "png"));
});

function equip() {
  document.querySelectorAll(".js-plotly-plot, svg.locator").forEach((chart) => offerToSave(chart, "Save image", "picture"));
}

document.addEventListener("chart:drawn", equip);
document.addEventListener("htmx:afterSwap", equip);
equip();
