// Live accuracy and the blend's weights, by band of steps ahead.

import { byId, element, fill, placeholder, table } from "./dom.js";
import { number, percent, signedPercent } from "./format.js";

const FAIR_COVERAGE = [0.7, 0.9]; // of an 80% interval
const FEWEST_FORECASTS = 3; // a band with fewer is mostly luck
const LABELLED_WEIGHT = 0.12; // a narrower part has no room for its figure

export const skillTone = (skill) => (skill == null ? null : skill < 0 ? "bad" : "good");

export function coverageTone(share) {
  if (share == null) return null;
  return share < FAIR_COVERAGE[0] || share > FAIR_COVERAGE[1] ? "warn" : "good";
}

/** A figure's mean over the steps ahead that have been scored, or null. */
export function overall(bands, figure) {
  let [sum, steps] = [0, 0];
  for (const band of bands.filter((band) => band[figure] != null && band.forecasts >= FEWEST_FORECASTS)) {
    const length = band.last_step - band.first_step + 1;
    sum += length * band[figure];
    steps += length;
  }
  return steps ? sum / steps : null;
}

export function showScores(bands) {
  const scored = bands.some((band) => band.error != null);
  fill(byId("accuracy"), scored ? accuracy(bands) : placeholder("No forecast has met its true value yet."));
  fill(byId("weights"), weights(bands));
}

function span({ first_step: first, last_step: last }) {
  return first === last ? `${first}` : `${first}–${last}`;
}

function accuracy(bands) {
  const rows = bands.map((band) => [
    span(band),
    number(band.error, 3),
    gauge(signedPercent(band.skill), Math.abs(band.skill), skillTone(band.skill)),
    gauge(percent(band.coverage), band.coverage, `nominal ${coverageTone(band.coverage) ?? ""}`),
  ]);
  return table(["Steps ahead", "Mean error", "Skill", "In 80% interval"], rows);
}

function gauge(text, share, look) {
  const bar = element("span", { class: `bar ${look ?? ""}`, "--share": Math.min(share, 1) });
  return element("span", { class: "gauge" }, text, bar);
}

function weights(bands) {
  const rows = bands.map((band) => element("tr", {}, element("td", {}, span(band)), element("td", {}, stack(band))));
  const members = Object.keys(bands[0].weights).map((member) => element("li", { "data-member": member }, member));
  return [element("table", {}, rows), element("ul", { class: "legend" }, members)];
}

function stack(band) {
  const parts = Object.entries(band.weights).filter(([, weight]) => weight >= 0.005);
  const labels = parts.map(([member, weight]) => `${member} ${percent(weight)}`);
  const boxes = parts.map(([member, weight], at) => {
    const attributes = { "data-member": member, "--share": 100 * weight, title: labels[at] };
    return element("span", attributes, weight >= LABELLED_WEIGHT && percent(weight));
  });
  return element("div", { class: "stack", role: "img", "aria-label": labels.join(", ") }, boxes);
}
