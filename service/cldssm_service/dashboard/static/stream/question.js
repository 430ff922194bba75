// What the chart is asked to show: read from the address, and shown in the fields above the chart.

import { byId, element, fieldsOf, fill, formById } from "../dom.js";
import { select } from "../selection.js";

/** @import { Chosen } from "../selection.js" */
/** @typedef {Record<"target" | "steps" | "view" | "aggregate" | "every" | "side" | "threshold", string>} Question */

const form = formById("question");
const menus = [...form.querySelectorAll("select")];
let shown = "";

/**
 * The address with its gaps filled, and without what no field offers.
 * @param {Stream} stream @param {Chosen} chosen
 * @returns {Question}
 */
export function questionOf(stream, chosen) {
  /** @param {keyof Question} name */
  const offered = (name) => {
    const options = [...(menus.find((menu) => menu.name === name)?.options ?? [])];
    return (options.find(({ value }) => value === chosen[name]) ?? options[0]).value;
  };
  const hasShortSteps = /^P(T|1D)/.test(stream.step ?? "");
  return {
    target: stream.targets.find((target) => target === chosen.target) ?? stream.targets[0],
    steps: chosen.steps ?? `${stream.horizon}`,
    view: offered("view"),
    aggregate: offered("aggregate"),
    every: chosen.every || !hasShortSteps ? offered("every") : stream.step === "P1D" ? "P1W" : "P1D",
    side: offered("side"),
    threshold: chosen.threshold ?? "",
  };
}

/**
 * The fields change only with the question, so that a refresh does not undo typing.
 * @param {Stream} stream @param {Question} question
 */
export function showQuestion(stream, question) {
  const wanted = JSON.stringify([stream.name, stream.targets, question]);
  if (wanted === shown) return;
  shown = wanted;
  fill(byId("target"), ...stream.targets.map((name) => element("option", { value: name }, name)));
  for (const field of fieldsOf(form)) field.value = question[/** @type {keyof Question} */ (field.name)];
  for (const group of form.querySelectorAll("span")) group.hidden = group.dataset.view !== question.view;
}

for (const field of fieldsOf(form)) {
  const zoom = ["view", "steps"].includes(field.name) ? { range: "" } : {}; // these change the time that is drawn
  field.addEventListener("change", () => field.reportValidity() && select({ [field.name]: field.value, ...zoom }));
}
form.addEventListener("submit", (event) => event.preventDefault());
