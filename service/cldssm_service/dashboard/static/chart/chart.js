// Draws the chart over the time that the address names, and puts the user's zoom there.

import { moment } from "../clock.js";
import { byId, element, fill } from "../dom.js";
import { legend } from "../legend.js";
import { select, selection } from "../selection.js";
import { figureOf } from "./figure.js";

/** @import { Range } from "./axis.js" */
/** @import { Drawing } from "./figure.js" */

/** @type {Partial<Plotly.Config>} */
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisRangeEntryBoxes: false };
const FARTHEST = 2e14; // milliseconds from 1970, within which a year has four digits
/**
 * How far each key moves the two ends, as a share of the time shown.
 * @type {Record<string, Range>}
 */
const KEY_MOVES = {
  "+": [0.2, -0.2],
  "=": [0.2, -0.2],
  "-": [-0.3, 0.3],
  ArrowLeft: [-0.2, -0.2],
  ArrowRight: [0.2, 0.2],
};

const chart = /** @type {Plotly.PlotlyHTMLElement} */ (byId("chart"));
/** @type {Drawing} */
let shown;
let dragging = false;

/** @param {Drawing} drawing */
export function drawChart(drawing) {
  shown = drawing;
  fill(byId("verdict"), drawing.verdict);
  fill(byId("legend"), legend(drawing.layers.map(({ entry }) => entry)));
  if (!dragging) draw();
}

function draw() {
  if (!shown || !chart.clientWidth) return;
  byId("show-recent").ariaPressed = `${!selection().range}`;
  byId("show-all").ariaPressed = `${selection().range === "all"}`;
  const { data, layout } = figureOf(shown, range(), chart.clientWidth);
  const isNew = !chart.on;
  Plotly.react(chart, data, { ...layout, width: chart.clientWidth, height: chart.clientHeight }, CONFIG);
  if (!isNew) return;
  chart.on("plotly_relayout", keepZoom);
  chart.on("plotly_doubleclick", () => select({ range: "" }));
  chart.on("plotly_hover", showReadout);
  chart.on("plotly_unhover", () => fill(byId("readout")));
}

/**
 * The address has two places, or "all", or nothing for the recent past. The last two follow new rows.
 * @returns {Range}
 */
function range() {
  const chosen = selection().range ?? "";
  const [first, last] = chosen.split("_").map(Number);
  if (-FARTHEST < first && first < last && last < FARTHEST) return [first, last];
  const { whole, recent } = shown;
  if (chosen === "all" || !recent) return whole;
  return [Math.max(whole[0], recent.end - chart.clientWidth * recent.perPixel), whole[1]];
}

/** @param {number} first @param {number} last */
const zoom = (first, last) => select({ range: `${Math.floor(first)}_${Math.ceil(last)}` });

/** @param {Plotly.PlotRelayoutEvent} changes */
function keepZoom(changes) {
  if (!Object.keys(changes).some((key) => key.startsWith("xaxis.range"))) return;
  const [first, last] = chart.layout.xaxis.range ?? [];
  zoom(first, last);
}

/**
 * The values under the pointer, in the page and not in Plotly, since their labels may be users' names.
 * @param {Plotly.PlotHoverEvent} hover
 */
function showReadout({ points: [{ x, curveNumber, pointNumber }], event }) {
  const { when } = shown.layers.flatMap((layer) => layer.traces.map(() => layer))[curveNumber];
  const entries = shown.layers.flatMap(({ entry, traces, read }) => {
    const at = traces[0]?.x.indexOf(Number(x));
    return read && at >= 0 ? [{ ...entry, label: `${entry.label}: ${read(at)}` }] : [];
  });
  const time = shown.zone ? moment(new Date(Number(x)).toISOString(), shown.zone) : moment(Number(x), "UTC");
  fill(byId("readout"), element("strong", {}, when?.(pointNumber) ?? time), legend(entries));
  const { left, width } = chart.getBoundingClientRect();
  byId("readout").className = event.clientX < left + width / 2 ? "right" : "left";
}

chart.addEventListener("keydown", (event) => {
  if (event.key === "Escape") select({ range: "" });
  if (!(event.key in KEY_MOVES) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const [first, last] = range();
  const [left, right] = KEY_MOVES[event.key];
  zoom(first + left * (last - first), last + right * (last - first));
});
// A redraw would end the drag.
chart.addEventListener("pointerdown", (event) => {
  dragging = event.button === 0;
});
for (const end of ["pointerup", "pointercancel"]) {
  window.addEventListener(end, () => {
    dragging = false;
  });
}
byId("show-recent").addEventListener("click", () => select({ range: "" }));
byId("show-all").addEventListener("click", () => select({ range: "all" }));
new ResizeObserver(draw).observe(chart);
