// The time axis. A place on it is an instant or a step, so it only moves forward; the zone's clock is in its labels.

import { DAY, instantOf, offset, wallText } from "../clock.js";

/** @typedef {[number, number]} Range */

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const MONTH = 30 * DAY; // stands for a calendar month
const MONDAY = 4 * DAY; // 1970-01-05
/** @type {[number, number[]][]} */
const MULTIPLES = [
  [1, [1, 10, 50, 200]],
  [SECOND, [1, 5, 15, 30]],
  [MINUTE, [1, 5, 15, 30]],
  [HOUR, [1, 3, 6, 12]],
  [DAY, [1, 2, 7, 14]],
  [MONTH, [1, 2, 3, 6, 12, 24, 60, 120, 600, 6000]],
];
const SPACINGS = MULTIPLES.flatMap(([unit, counts]) => counts.map((count) => count * unit));

/** @param {Time} time */
export const placeOf = (time) => (typeof time === "number" ? time : Date.parse(time));

/**
 * At most about `most` round times on the zone's clock.
 * @param {Range} range @param {string} zone @param {number} most
 */
export function timeTicks(range, zone, most) {
  const spacing = SPACINGS.find((one) => one * most >= range[1] - range[0]);
  if (!spacing) return {};
  const tickvals = roundInstants(range, spacing, zone).filter((instant) => instant >= range[0] && instant <= range[1]);
  const labels = tickvals.map((instant) => label(wallText(instant, zone), spacing));
  const ticktext = labels.map(([near, far], at) => (far && far !== labels[at - 1]?.[1] ? `${near}<br>${far}` : near));
  return { tickvals, ticktext };
}

/** @param {Range} range @param {number} spacing @param {string} zone */
function roundInstants([first, last], spacing, zone) {
  const counts = Array.from({ length: Math.ceil((last - first) / spacing) + 2 }, (_, count) => count);
  const ahead = offset(first, zone);
  if (spacing >= MONTH) {
    const [date, months] = [new Date(first + ahead), spacing / MONTH];
    const start = Math.floor((12 * date.getUTCFullYear() + date.getUTCMonth()) / months);
    return counts.map((count) => instantOf(Date.UTC(1970, (start + count) * months - 12 * 1970), zone));
  }
  const start = Math.floor((first + ahead - MONDAY) / spacing);
  const walls = counts.map((count) => MONDAY + (start + count) * spacing);
  // Close ticks are evenly spaced, so that an hour which the clock repeats is marked twice.
  return walls.map((wall) => (spacing <= HOUR ? wall - ahead : instantOf(wall, zone)));
}

/**
 * A tick's text, and a second line that is shown where it changes.
 * @param {string} wall @param {number} spacing
 */
function label(wall, spacing) {
  const date = new Date(`${wall}Z`);
  const [year, month] = [`${date.getUTCFullYear()}`, date.toLocaleString("en", { month: "short", timeZone: "UTC" })];
  const day = `${month} ${date.getUTCDate()}`;
  if (spacing >= 12 * MONTH) return [year];
  if (spacing >= DAY) return [spacing >= MONTH ? month : day, year];
  return [wall.split("T")[1].slice(0, spacing >= MINUTE ? 5 : undefined), day];
}
