// Times on a zone's clock. An instant is Unix milliseconds, and a wall time is those of UTC when it shows the same.

import { whole } from "./format.js";

export const DAY = 86_400_000;
export const VIEWER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {Map<string, Intl.DateTimeFormat>} */
const clocks = new Map();

/**
 * Like +01:00.
 * @param {number} instant @param {string} zone
 */
function offsetText(instant, zone) {
  const clock = clocks.get(zone) ?? Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  clocks.set(zone, clock);
  return /[-+]\d\d:\d\d/.exec(clock.format(instant))?.[0] ?? "+00:00";
}

/** @param {number} instant @param {string} zone */
export const offset = (instant, zone) => -Date.parse(`1970-01-01T00:00${offsetText(instant, zone)}`);

/** @param {number} wall @param {string} zone */
export const instantOf = (wall, zone) => wall - offset(wall - offset(wall, zone), zone);

/**
 * Like 2024-03-01T00:00:00.
 * @param {number} instant @param {string} zone
 */
export const wallText = (instant, zone) =>
  new Date(instant + offset(instant, zone)).toISOString().replace(/(\.000)?Z$/, "");

/**
 * ISO 8601 on the zone's clock: dates if all are at midnight. Steps stay numbers.
 * @param {Time[]} times @param {string} zone
 */
export function localTimes(times, zone) {
  if (typeof times[0] === "number") return times;
  const instants = times.map((time) => new Date(time).getTime());
  const walls = instants.map((instant) => wallText(instant, zone));
  if (walls.every((wall) => wall.endsWith("T00:00:00"))) return walls.map((wall) => wall.split("T")[0]);
  return walls.map((wall, at) => wall + offsetText(instants[at], zone));
}

/**
 * A step, or a time on the zone's clock. One that the clock shows twice gets its offset.
 * @param {Time} time @param {string} zone
 */
export function moment(time, zone) {
  if (typeof time === "number") return `step ${whole(time)}`;
  const instant = Date.parse(time);
  const wall = wallText(instant, zone);
  const change = offset(instant - DAY, zone) - offset(instant + DAY, zone);
  const isRepeated = change > 0 && [change, -change].some((shift) => wallText(instant + shift, zone) === wall);
  return wall.replace("T", " ").replace(/:00$/, "") + (isRepeated ? ` (${offsetText(instant, zone)})` : "");
}

/** @param {Time} first @param {Time} last @param {string} zone */
export const span = (first, last, zone) =>
  first === last ? moment(first, zone) : `${moment(first, zone)} to ${moment(last, zone)}`;
