// What the mean is made of. The level is usually far larger than the other effects, so they get a panel of their own.

import { capitalised, number } from "../format.js";
import { colourOf } from "../legend.js";
import { stepsOf } from "./fan.js";
import { colour, line } from "./figure.js";

/** @import { Drawing, Layer, Material, View } from "./figure.js" */

/** @type {View} */
export const effectsView = { keys: () => ({ explain: "true" }), draw: drawEffects };

/** @param {Material} material @returns {Drawing} */
function drawEffects({ answer, question: { target }, zone: streamZone }) {
  const { x, whole, zone } = stepsOf(answer, streamZone);
  const { mean, effects } = answer.forecast[target];
  const { level, ...others } = effects;
  const parts = Object.entries(others).filter(([, values]) => values.some(Boolean));
  /** @param {string} name @param {number[]} y @param {string} colour @returns {Layer} */
  const below = (name, y, colour) => ({
    entry: { label: capitalised(name), colour, mark: "line" },
    traces: [{ ...line(name, { x, y }, colour, 2), yaxis: "y2" }],
    read: (at) => number(y[at]),
  });
  return {
    zone,
    whole,
    verdict: "The bars are what each effect adds to the level or takes from it. Together they give the forecast below.",
    layers: [
      ...parts.map(([label, y], place) => effectLayer(label, x, y, colourOf(place))),
      below("level", level, "fit"),
      below("forecast", mean, "accent"),
    ],
    panel: {},
  };
}

/** @param {string} label @param {number[]} x @param {number[]} y @param {string} hue @returns {Layer} */
function effectLayer(label, x, y, hue) {
  return {
    entry: { label, colour: hue },
    traces: [{ type: "bar", x, y, marker: { color: colour(hue) } }],
    read: (at) => (y[at] > 0 ? "+" : "") + number(y[at], 3),
  };
}
