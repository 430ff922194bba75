// Colours, by the names of their CSS variables, and the legends that explain them.

import { element } from "./dom.js";

/** @typedef {{label: string, colour: string, mark?: "line" | "ring" | "dash"}} Entry */

const HUES = 8;

/**
 * The colour of one among several parts.
 * @param {number} place
 */
export const colourOf = (place) => `hue-${place % HUES}`;

/** @param {Entry[]} entries */
export function legend(entries) {
  const items = entries.map(({ label, colour, mark }) =>
    element("li", { class: mark, "--colour": `var(--${colour})` }, label),
  );
  return element("ul", { class: "legend" }, items);
}
