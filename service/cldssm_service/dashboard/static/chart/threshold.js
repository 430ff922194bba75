// The forecast against a threshold, with the probability of being beyond it.

import { moment } from "../clock.js";
import { number, percent } from "../format.js";
import { placeOf } from "./axis.js";
import { drawFan } from "./fan.js";
import { line } from "./figure.js";

/** @import { Drawing, Layer, Material, View } from "./figure.js" */

const PIXELS_PER_HORIZON = 1000; // little of the past, since the probabilities lie ahead

/** @type {View} */
export const thresholdView = {
  keys: ({ side, threshold }) => (threshold ? { [side]: threshold } : null),
  draw: drawThreshold,
};

/** @param {Material} material @returns {Drawing} */
function drawThreshold(material) {
  const { answer, question } = material;
  const fan = drawFan(material, PIXELS_PER_HORIZON);
  if (!question.threshold) return { ...fan, verdict: "Enter a threshold to see how likely it is to be crossed." };
  const { probability, reached } = answer.forecast[question.target];
  const [x, threshold] = [answer.time.map(placeOf), Number(question.threshold)];
  const across = [fan.whole[0], ...x];
  /** @type {Layer} */
  const limit = {
    entry: { label: "Threshold", colour: "warn", mark: "line" },
    traces: [{ ...line("Threshold", { x: across, y: across.map(() => threshold) }, "warn"), mode: "lines" }],
  };
  const chances = [
    chanceLayer("Beyond it at that step", x, probability, "hue-2"),
    chanceLayer("Beyond it at least once by then", x, reached, "bad"),
  ];
  const panel = { range: [-0.04, 1.04], tickvals: [0, 0.5, 1], tickformat: ".0%" };
  return { ...fan, layers: [...fan.layers, limit, ...chances], panel, verdict: verdict(material) };
}

/** @param {string} label @param {number[]} x @param {number[]} y @param {string} colour @returns {Layer} */
function chanceLayer(label, x, y, colour) {
  const traces = [{ ...line(label, { x, y }, colour, 2), yaxis: "y2" }];
  return { entry: { label, colour, mark: "line" }, traces, read: (at) => chance(y[at]) };
}

/**
 * Paths are too few to tell that something is certain.
 * @param {number} share
 */
const chance = (share) => (share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share));

/** @param {Material} material */
function verdict({ answer: { time, forecast }, question: { target, side, threshold }, zone }) {
  const { reached } = forecast[target];
  const [last, likely] = [time.length - 1, reached.findIndex((share) => share > 0.5)];
  const event = `${target} goes ${side} ${number(Number(threshold), 15)} by ${moment(time[last], zone)}`;
  const soonest = likely < 0 ? "" : ` It is more likely than not by ${moment(time[likely], zone)}.`;
  return `The probability that ${event} is ${chance(reached[last])}.${soonest}`;
}
