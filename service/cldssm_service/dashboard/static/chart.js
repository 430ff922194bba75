// Draws the chart, and keeps the time shown from one refresh to the next.

import { byId } from "./dom.js";
import { figureOf } from "./figure.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisRangeEntryBoxes: false };
const PIXELS_PER_HORIZON = 250; // of the recent past, so that a phone shows less of it
const RECENT_STEPS = 60; // at least, however short the horizon
// How far each key moves the two ends, as a share of the time shown.
const KEY_MOVES = {
  "+": [0.2, -0.2],
  "=": [0.2, -0.2],
  "-": [-0.3, 0.3],
  ArrowLeft: [-0.2, -0.2],
  ArrowRight: [0.2, 0.2],
};

const chart = byId("chart");
let shown = {};
let view = "recent"; // or "all", which both follow new rows, or the [first, last] that the user zoomed to
let dragging = false;

export function drawChart(stream, series) {
  if (Array.isArray(view) && (stream !== shown.stream || series.timed !== shown.series.timed)) view = "recent";
  shown = { stream, series };
  if (!dragging) draw();
}

function draw() {
  if (!shown.series || !chart.clientWidth) return;
  byId("show-recent").ariaPressed = view === "recent";
  byId("show-all").ariaPressed = view === "all";
  const { data, layout } = figureOf(shown.series, range());
  const isNew = !chart.on;
  Plotly.react(chart, data, { ...layout, width: chart.clientWidth, height: chart.clientHeight }, CONFIG);
  if (isNew) {
    chart.on("plotly_relayout", keepZoom);
    chart.on("plotly_doubleclick", () => look("recent"));
  }
}

function range() {
  if (Array.isArray(view)) return view;
  const { fit, observed, mean, origin } = shown.series;
  const last = mean.x.at(-1);
  const step = (last - origin) / mean.x.length;
  const first = Math.min(fit.x[0] ?? origin, observed.x[0] ?? origin);
  const recent = origin - step * Math.max((chart.clientWidth / PIXELS_PER_HORIZON) * mean.x.length, RECENT_STEPS);
  return [(view === "all" ? first : Math.max(first, recent)) - step / 2, last + step / 2];
}

function look(at) {
  view = at;
  draw();
}

function keepZoom(changes) {
  if (!Object.keys(changes).some((key) => key.startsWith("xaxis.range"))) return;
  look(chart.layout.xaxis.range.map((end) => (shown.series.timed ? parseAxisTime(end) : end)));
}

/** Plotly leaves out the parts of a time that are zero. */
function parseAxisTime(text) {
  const [day, clock = "00"] = text.split(/[ T]/);
  return Date.parse(`${day}T${clock.includes(":") ? clock : `${clock}:00`}Z`);
}

chart.addEventListener("keydown", (event) => {
  if (event.key === "Escape") look("recent");
  if (!(event.key in KEY_MOVES) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const [first, last] = range();
  const [left, right] = KEY_MOVES[event.key];
  look([first + left * (last - first), last + right * (last - first)]);
});
// A redraw would end the drag.
chart.addEventListener("pointerdown", (event) => (dragging = event.button === 0));
for (const end of ["pointerup", "pointercancel"]) window.addEventListener(end, () => (dragging = false));
byId("show-recent").addEventListener("click", () => look("recent"));
byId("show-all").addEventListener("click", () => look("all"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
new ResizeObserver(draw).observe(chart);
