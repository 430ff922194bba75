// The fan chart as a Plotly figure. No user's text goes into it, because Plotly reads markup in its labels.

import { digitsFor } from "./format.js";

const PADDING = 0.06;
const FEW_POINTS = 40; // so few are drawn with markers
const COLOURS = ["ink", "soft", "rule", "track", "card", "accent", "band", "fit", "bad"];

export function figureOf(series, range) {
  const style = getComputedStyle(document.body);
  const colours = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  // Plotly would read a number on a date axis in the browser's own zone.
  const onAxis = (place) => (series.timed ? new Date(place).toISOString().slice(0, -1) : place);
  const data = traces(series, colours).map((trace) => ({ ...trace, x: trace.x.map(onAxis) }));
  const axis = { gridcolor: colours.track, zeroline: false, automargin: true, ticklabelstandoff: 6 };
  const layout = {
    xaxis: {
      ...axis,
      type: series.timed ? "date" : "linear",
      range: range.map(onAxis),
      hoverformat: series.timed ? "" : ",d",
      spikecolor: colours.fit,
      spikedash: "solid",
      spikethickness: -2, // a negative width leaves out the halo
    },
    yaxis: { ...axis, range: valueRange(series, range), fixedrange: true, exponentformat: "SI" },
    shapes: [
      ...series.boundaries.map((place) => rule(onAxis(place), { color: colours.soft, width: 1, dash: "4px,4px" })),
      rule(onAxis(series.origin), { color: colours.accent, width: 1 }),
    ],
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: style.fontFamily, size: 12, color: colours.soft },
    hoverlabel: { bgcolor: colours.card, bordercolor: colours.rule, font: { color: colours.ink } },
    hovermode: "x unified",
    hoverdistance: 2,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must still scroll the page
    showlegend: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
  return { data, layout };
}

function traces({ fit, observed, mean, bands, anomalies }, colours) {
  const { low, high } = bands.find(({ level }) => level === 80);
  const format = `,.${digitsFor(high[0], high[0] - low[0])}~r`;
  const drawn = [
    ...bands.map((band) => fan(mean.x, band, colours.band)),
    line("Fit", fit, colours.fit, 1.5),
    line("Observed", observed, colours.ink, 1.4),
    {
      ...line("Forecast", mean, colours.accent, 2),
      customdata: low.map((value, at) => [value, high[at]]),
      hovertemplate: `%{y} (80%: %{customdata[0]:${format}} to %{customdata[1]:${format}})`,
    },
    { ...anomalies, name: "Anomaly", mode: "markers", marker: ring(colours.bad) },
  ];
  return drawn.map((trace) => ({ ...trace, yhoverformat: format }));
}

const ring = (color) => ({ symbol: "circle-open", size: 11, color, line: { width: 2 } });
const rule = (x, look) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: look });

function line(name, { x, y }, color, width) {
  const isAlone = (at) => y[at - 1] == null && y[at + 1] == null; // a line would not show it
  const size = y.map((value, at) => (value != null && (y.length <= FEW_POINTS || isAlone(at)) ? 4 : 0));
  const mode = size.some(Boolean) ? "lines+markers" : "lines";
  return { name, x, y, mode, line: { color, width }, marker: { size, opacity: 1, line: { width: 0 } } };
}

function fan(x, { level, low, high }, colour) {
  return {
    name: `${level}%`,
    x: [...x, ...x.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "lines",
    line: { color: colour, width: x.length > 1 ? 0 : 12 }, // one step has no area to fill
    fill: "toself",
    fillcolor: colour,
    hoverinfo: "skip",
  };
}

/** Plotly would fit the axis to every value, also those outside the time shown. */
function valueRange({ fit, observed, mean, bands: [widest] }, [first, last]) {
  let [low, high] = [Infinity, -Infinity];
  for (const { x, y } of [fit, observed, mean, { x: mean.x, y: widest.low }, { x: mean.x, y: widest.high }]) {
    y.forEach((value, at) => {
      if (value != null && x[at] >= first && x[at] <= last) [low, high] = [Math.min(low, value), Math.max(high, value)];
    });
  }
  if (low > high) return undefined;
  const room = PADDING * (high - low || Math.abs(high) || 1);
  return [low - room, high + room];
}
