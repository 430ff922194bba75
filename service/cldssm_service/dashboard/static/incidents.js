// Incidents, of one stream or of all.

import { get } from "./api.js";
import { moment } from "./clock.js";
import { element, placeholder, small, table } from "./dom.js";
import { digitsFor, number } from "./format.js";
import { linkTo } from "./selection.js";

const MOST_LISTED = 100;

/** @param {{stream?: string, match?: string}} among @returns {Promise<Incident[]>} newest first */
export const loadIncidents = async (among) => (await get("anomalies", { ...among, newest: MOST_LISTED })).incidents;

/** @param {Incident[]} incidents @param {string} zone @param {{withStream: boolean}} look */
export function incidentTable(incidents, zone, { withStream }) {
  if (!incidents.length) return placeholder("No incident has been raised.");
  const rows = incidents.map(({ stream, target, time, last_time: last, value, expected }) => {
    const link = element("a", { href: linkTo({ stream, target }) }, withStream ? stream : target);
    const digits = digitsFor(value, value - (expected ?? 0));
    return [
      [moment(time, zone), last !== time && small(`to ${moment(last, zone)}`)],
      [link, withStream && small(target)],
      number(value, digits),
      number(expected, digits),
    ];
  });
  const listing = table(["When", withStream ? "Stream" : "Target", "Value", "Expected"], rows);
  return [listing, incidents.length === MOST_LISTED && placeholder(`These are the newest ${MOST_LISTED}.`)];
}
