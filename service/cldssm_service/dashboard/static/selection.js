// What is shown lives in the address and nowhere else, so that a link, a reload and the back button keep it.

import { parameters } from "./api.js";

/**
 * The overview reads `search`, `concern` and `after`. A stream's page reads the others, and `search` for its list.
 * @typedef {"search" | "concern" | "after" | "stream" | "target" | "steps" | "view" | "aggregate" | "every" | "side"
 *   | "threshold" | "range"} Key
 * @typedef {Partial<Record<Key, string>>} Chosen
 */

/** @returns {Chosen} */
export const selection = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (/** @type {Chosen} */ chosen) => `#${parameters(chosen)}`;

/** @param {Chosen} changes */
export function select(changes) {
  location.hash = linkTo({ ...selection(), ...changes });
}

/**
 * Like `select`, but without a new entry in the browser's history.
 * @param {Chosen} changes
 */
export function amend(changes) {
  location.replace(linkTo({ ...selection(), ...changes }));
}
