// The sum, mean, peak or low of each period, as bars with their 80% intervals.

import { DAY, span } from "../clock.js";
import { counted } from "../format.js";
import { readEstimate, stepsOf } from "./fan.js";
import { colour } from "./figure.js";

/** @import { Drawing, Material, View } from "./figure.js" */

const BAR_SHARE = 0.86; // of its period
const WHOLE_SHARE = 0.9; // of the usual length, so that February and a day of 23 hours are whole
/** @type {Record<string, number>} */
const DAYS = { all: 0, PT1H: 1 / 24, P1D: 1, P1W: 7, P1M: 30, P1Y: 365 };
/** @type {Record<string, string>} */
const NAMES = { sum: "Total", mean: "Mean", max: "Peak", min: "Low" };

/** @type {View} */
export const totalsView = {
  keys: ({ aggregate, every }) => ({ aggregate, every: every === "all" ? "" : every }),
  draw: drawTotals,
};

/** @param {Material} material @returns {Drawing} */
function drawTotals({ plain, answer, question: { target, aggregate, every }, zone: streamZone }) {
  const { x: places, step, whole, zone } = stepsOf(plain, streamZone);
  const totals = answer.forecast[target];
  const { mean, quantiles } = totals;
  const periods = periodsOf(answer);
  const isWhole = periods.map(({ steps }) => steps * step >= WHOLE_SHARE * DAYS[every] * DAY);
  const x = periods.map(({ first, steps }) => places[first] + (steps * step) / 2);
  const bars = {
    width: periods.map(({ steps }) => BAR_SHARE * steps * step),
    marker: { color: colour("hue-0"), opacity: isWhole.map((full) => (full ? 1 : 0.45)) },
    error_y: {
      type: /** @type {const} */ ("data"),
      array: mean.map((value, at) => quantiles["0.9"][at] - value),
      arrayminus: mean.map((value, at) => value - quantiles["0.1"][at]),
      color: colour("ink"),
      thickness: 1.5,
    },
  };
  const when = (/** @type {number} */ at) => {
    const { first, steps } = periods[at];
    return `${span(plain.time[first], plain.time[first + steps - 1], streamZone)}, ${counted(steps, "step")}`;
  };
  const headline = Math.max(isWhole.indexOf(true), 0);
  return {
    zone,
    whole: [whole[0], whole[1] + step],
    verdict: `${NAMES[aggregate]} of ${when(headline)}: ${readEstimate(totals, headline)}.`,
    layers: [
      {
        entry: { label: NAMES[aggregate], colour: "hue-0" },
        traces: [{ name: "Totals", type: "bar", x, y: mean, ...bars }],
        read: (at) => readEstimate(totals, at),
        when,
      },
      { entry: { label: "80% interval", colour: "ink", mark: "line" }, traces: [] },
      { entry: { label: "Part of a period", colour: "band" }, traces: [] },
    ],
  };
}

/**
 * For each period, the place of its first step in the plain forecast.
 * @param {Forecast} answer
 */
function periodsOf(answer) {
  let next = 0;
  return answer.steps.map((steps) => {
    next += steps;
    return { first: next - steps, steps };
  });
}
