// Live accuracy and the members' weights, by band of steps ahead.

import { byId, element, fill, placeholder, table } from "../dom.js";
import { number, percent, signedPercent } from "../format.js";
import { colourOf, legend } from "../legend.js";

const FAIR_COVERAGE = [0.7, 0.9]; // of an 80% interval
const FEWEST_FORECASTS = 3; // a band with fewer is mostly luck
const LABELLED_WEIGHT = 0.12; // a narrower part has no room for its figure

/** @param {number | null} skill */
export const skillTone = (skill) => (skill == null ? null : skill < 0 ? "bad" : "good");

/** @param {number | null} share */
export function coverageTone(share) {
  if (share == null) return null;
  return share < FAIR_COVERAGE[0] || share > FAIR_COVERAGE[1] ? "warn" : "good";
}

/**
 * A figure's mean over the steps ahead that have been scored, or null.
 * @param {Band[]} bands @param {"skill" | "coverage"} figure
 */
export function overall(bands, figure) {
  let [sum, steps] = [0, 0];
  for (const { [figure]: value, forecasts, first_step: first, last_step: last } of bands) {
    if (value == null || forecasts < FEWEST_FORECASTS) continue;
    sum += (last - first + 1) * value;
    steps += last - first + 1;
  }
  return steps ? sum / steps : null;
}

/** @param {Band[]} bands */
export function showScores(bands) {
  const scored = bands.some((band) => band.error != null);
  fill(byId("accuracy"), scored ? accuracy(bands) : placeholder("No forecast has met its true value yet."));
  fill(byId("weights"), weights(bands));
}

/** @param {Band} band */
const stepsOf = ({ first_step: first, last_step: last }) => (first === last ? `${first}` : `${first}–${last}`);

/** @param {Band[]} bands */
function accuracy(bands) {
  const rows = bands.map((band) => [
    stepsOf(band),
    number(band.error, 3),
    gauge(signedPercent(band.skill), band.skill, skillTone(band.skill)),
    gauge(percent(band.coverage), band.coverage, `nominal ${coverageTone(band.coverage) ?? ""}`),
  ]);
  return table(["Steps ahead", "Mean error", "Skill", "In 80% interval"], rows);
}

/** @param {string} text @param {number | null} share @param {string | null} look */
function gauge(text, share, look) {
  const bar = element("span", { class: `bar ${look ?? ""}`, "--share": Math.min(Math.abs(share ?? 0), 1) });
  return element("span", { class: "gauge" }, text, bar);
}

/** @param {Band[]} bands */
function weights(bands) {
  const rows = bands.map((band) => element("tr", {}, element("td", {}, stepsOf(band)), element("td", {}, stack(band))));
  const members = Object.keys(bands[0].weights).map((label, at) => ({ label, colour: colourOf(at) }));
  return [element("table", {}, rows), legend(members)];
}

/** @param {Band} band */
function stack(band) {
  const parts = Object.entries(band.weights)
    .map(([member, weight], at) => ({ weight, title: `${member} ${percent(weight)}`, colour: colourOf(at) }))
    .filter(({ weight }) => weight >= 0.005);
  const boxes = parts.map(({ weight, title, colour }) => {
    const attributes = { "--colour": `var(--${colour})`, "--share": 100 * weight, title };
    return element("span", attributes, weight >= LABELLED_WEIGHT && percent(weight));
  });
  const label = parts.map(({ title }) => title).join(", ");
  return element("div", { class: "stack", role: "img", "aria-label": label }, boxes);
}
