// The forecast of each step with its intervals, after the recent past.

import { estimate, number } from "../format.js";
import { placeOf } from "./axis.js";
import { colour, line } from "./figure.js";

/** @import { Range } from "./axis.js" */
/** @import { Drawing, Layer, Material, Points, View } from "./figure.js" */

export const LEVELS = [95, 80, 50];
const GAP_STEPS = 5; // a line is broken where rows lie this many times further apart than usual
const FEWEST_STEPS = 15; // a shorter horizon is shown with as much of the past as this one
const ROW_DIGITS = 7;

/** @type {View} */
export const fanView = { keys: () => null, draw: drawFan };

/**
 * The places of a forecast's steps, the time that they cover, and the zone of its axis.
 * @param {Forecast} forecast @param {string} zone
 */
export function stepsOf({ time, origin }, zone) {
  const x = time.map(placeOf);
  const step = (x[x.length - 1] - placeOf(origin)) / x.length;
  /** @type {Range} */
  const whole = [x[0] - step / 2, x[x.length - 1] + step / 2];
  return { x, step, whole, zone: typeof time[0] === "string" ? zone : null };
}

/**
 * @param {Material} material
 * @param {number} pixelsPerHorizon for each so many of the chart's width, one more horizon of the past is shown
 * @returns {Drawing}
 */
export function drawFan({ answer, past, question: { target }, incidents, zone: streamZone }, pixelsPerHorizon = 250) {
  const { x, step, whole, zone } = stepsOf(answer, streamZone);
  const origin = placeOf(answer.origin);
  // A lone row has a time but no step yet, so the forecast counts steps from it.
  const place = (/** @type {Time} */ time) => (zone || typeof time === "number" ? placeOf(time) : origin);
  const [fit, rows] = [past.fit, past.rows].map(({ time, values }) => withGaps(time.map(place), values[target]));
  /** @param {Anomaly[]} events */
  const marks = (events) => {
    const own = events.filter((event) => event.target === target);
    return { x: own.map(({ time }) => place(time)), y: own.map(({ value }) => value) };
  };
  const first = Math.min(fit.x[0] ?? origin, rows.x[0] ?? origin);
  return {
    zone,
    whole: [first - step / 2, whole[1]],
    recent: { end: origin, perPixel: (step * Math.max(x.length, FEWEST_STEPS)) / pixelsPerHorizon },
    layers: [
      pastLayer("Fit", "Model's fit to learned rows", fit, "fit"),
      pastLayer("Observed", "Observed", rows, "ink"),
      ...forecastLayers(x, answer.forecast[target]),
      ringLayer("Anomaly", marks(past.anomalies), "warn", 8),
      ringLayer("Incident", marks(incidents), "bad", 14),
      { entry: { label: "End of a task", colour: "soft", mark: "dash" }, traces: [] },
    ],
    shapes: [
      ...past.boundaries.map((time) => rule(place(time), { color: colour("soft"), width: 1, dash: "dot" })),
      rule(origin, { color: colour("accent"), width: 1 }),
    ],
  };
}

/** @param {number} x @param {Partial<Plotly.ShapeLine>} look @returns {Partial<Plotly.Shape>} */
const rule = (x, look) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: look });

/** @param {string} name @param {string} label @param {Points} points @param {string} colour @returns {Layer} */
function pastLayer(name, label, points, colour) {
  const read = (/** @type {number} */ at) => number(points.y[at], ROW_DIGITS);
  return { entry: { label, colour, mark: "line" }, traces: [line(name, points, colour)], read };
}

/** @param {string} name @param {Points} points @param {string} tone @param {number} size @returns {Layer} */
function ringLayer(name, points, tone, size) {
  const marker = { symbol: "circle-open", size, color: colour(tone), line: { width: 2 } };
  return {
    entry: { label: name, colour: tone, mark: "ring" },
    traces: [{ ...points, name, mode: "markers", marker }],
    read: (at) => number(points.y[at], ROW_DIGITS),
  };
}

/** @param {number[]} x @param {TargetForecast} forecast @returns {Layer[]} */
function forecastLayers(x, forecast) {
  const bands = LEVELS.map((level) => band(x, level, forecast));
  return [
    { entry: { label: "50, 80 and 95%", colour: "band" }, traces: bands },
    {
      entry: { label: "Forecast", colour: "accent", mark: "line" },
      traces: [line("Forecast", { x, y: forecast.mean }, "accent", 2)],
      read: (at) => readEstimate(forecast, at),
    },
  ];
}

/** @param {TargetForecast} forecast @param {number} at */
export function readEstimate(forecast, at) {
  const { mean, interval } = estimate(forecast, at);
  return `${mean} (${interval})`;
}

/** @param {number[]} x @param {number} level @param {TargetForecast} forecast @returns {Layer["traces"][0]} */
function band(x, level, { quantiles }) {
  return {
    name: `${level}%`,
    x: [...x, ...x.toReversed()],
    y: [...quantiles[(100 + level) / 200], ...quantiles[(100 - level) / 200].toReversed()],
    mode: "lines",
    line: { color: colour("band"), width: x.length > 1 ? 0 : 12 }, // one step has no area to fill
    fill: "toself",
    fillcolor: colour("band"),
  };
}

/** @param {number[]} places @param {(number | null)[]} values */
function withGaps(places, values) {
  const gaps = places.slice(1).map((place, at) => place - places[at]);
  // Not the median: a thinned history keeps rows in close pairs.
  const usual = gaps.toSorted((a, b) => a - b)[Math.floor(0.75 * (gaps.length - 1))];
  /** @type {Points} */
  const points = { x: [], y: [] };
  places.forEach((place, at) => {
    if (gaps[at - 1] > GAP_STEPS * usual) {
      points.x.push(places[at - 1] + usual);
      points.y.push(null);
    }
    points.x.push(place);
    points.y.push(values[at]);
  });
  return points;
}
