// A drawing as a Plotly figure. No user's text goes into it, because Plotly reads markup in its labels.

import { timeTicks } from "./axis.js";

/** @import { Entry } from "../legend.js" */
/** @import { Answers } from "../stream/outlook.js" */
/** @import { Question } from "../stream/question.js" */
/** @import { Range } from "./axis.js" */
/**
 * @typedef {{x: number[], y: (number | null)[]}} Points
 *
 * @typedef {object} Layer Something drawn, with its entry in the legend.
 * @property {Entry} entry
 * @property {(Points & Partial<Plotly.PlotData>)[]} traces Those with `yaxis: "y2"` go into a panel below.
 * @property {(at: number) => string} [read] What the pointer shows at a point of the first trace.
 * @property {(at: number) => string} [when] Its heading there, if that is not the place on the axis.
 *
 * @typedef {object} Drawing
 * @property {Layer[]} layers
 * @property {string | null} zone Null if the axis counts steps.
 * @property {Range} whole The time that holds everything.
 * @property {{end: number, perPixel: number}} [recent] The past to show at first: more of it in a wider chart.
 * @property {Partial<Plotly.Shape>[]} [shapes]
 * @property {Partial<Plotly.LayoutAxis>} [panel] The axis of the panel below.
 * @property {string} [verdict] The answer in a sentence.
 *
 * @typedef {Answers & {question: Question, incidents: Incident[], zone: string}} Material
 *
 * @typedef {object} View One way to look at a forecast.
 * @property {(question: Question) => Record<string, string> | null} keys What it adds to the request.
 * @property {(material: Material) => Drawing} draw
 */

const PADDING = 0.06;
const FEW_POINTS = 40; // so few are drawn with markers
const PIXELS_PER_TICK = 80;

/** @param {string} name of a CSS variable */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @param {Drawing} drawing @param {Range} range @param {number} width */
export function figureOf({ layers, zone, shapes, panel }, range, width) {
  const data = layers.flatMap(({ traces, read }) =>
    traces.map((trace, at) => ({ ...trace, hoverinfo: read && !at ? "none" : "skip" })),
  );
  const axis = { gridcolor: colour("track"), zeroline: false, automargin: true, ticklabelstandoff: 6 };
  /** @param {string} [name] @returns {Partial<Plotly.LayoutAxis>} */
  const valueAxis = (name) => {
    const traces = layers.flatMap((layer) => layer.traces).filter(({ yaxis }) => yaxis === name);
    return { ...axis, range: valueRange(traces, range), fixedrange: true, exponentformat: "SI" };
  };
  /** @type {Partial<Plotly.Layout>} */
  const layout = {
    xaxis: {
      ...axis,
      ...(zone && timeTicks(range, zone, width / PIXELS_PER_TICK)),
      type: "linear",
      range: [...range],
      anchor: panel ? "y2" : "y",
      tickangle: 0,
      showspikes: true,
      spikemode: "across",
      spikecolor: colour("fit"),
      spikedash: "solid",
      spikethickness: -2, // a negative width leaves out the halo
    },
    yaxis: { ...valueAxis(), domain: [panel ? 0.34 : 0, 1] },
    ...(panel && { yaxis2: { ...valueAxis("y2"), domain: [0, 0.27], ...panel } }),
    shapes,
    barmode: "relative",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("soft") },
    hovermode: "x",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must still scroll the page
    showlegend: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
  return { data: /** @type {Plotly.Data[]} */ (data), layout };
}

/** @param {string} name @param {Points} points @param {string} colourName @returns {Layer["traces"][0]} */
export function line(name, { x, y }, colourName, width = 1.5) {
  const isAlone = (/** @type {number} */ at) => y[at - 1] == null && y[at + 1] == null; // a line would not show it
  const size = y.map((value, at) => (value != null && (y.length <= FEW_POINTS || isAlone(at)) ? 4 : 0));
  const mode = size.some(Boolean) ? "lines+markers" : "lines";
  const marker = { size, opacity: 1, line: { width: 0 } };
  return { name, x, y, mode, line: { color: colour(colourName), width }, marker };
}

/**
 * Plotly would fit the axis to every value, also those outside the time shown. Bars get Plotly's own range.
 * @param {Layer["traces"]} traces @param {Range} range
 */
function valueRange(traces, [first, last]) {
  if (traces.some(({ type }) => type === "bar")) return undefined;
  let [low, high] = [Infinity, -Infinity];
  for (const { x, y } of traces) {
    y.forEach((value, at) => {
      if (value != null && x[at] >= first && x[at] <= last) [low, high] = [Math.min(low, value), Math.max(high, value)];
    });
  }
  if (low > high) return undefined;
  const room = PADDING * (high - low || Math.abs(high) || 1);
  return [low - room, high + room];
}
