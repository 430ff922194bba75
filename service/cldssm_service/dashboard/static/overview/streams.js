// The list of streams beside a stream's page, and what it shares with the overview: the search and the states.

import { get } from "../api.js";
import { badge, byId, element, fill, inputById } from "../dom.js";
import { listed, whole } from "../format.js";
import { amend, linkTo } from "../selection.js";

/** @import { Chosen } from "../selection.js" */

const PAGE_SIZE = 50;
// In milliseconds. The server looks at every stream for a list, so a long one is asked for less often.
const FRESH_PER_STREAM = 2;
const LONGEST_FRESH = 30_000;
/** @type {Record<Concern, {label: string, tone: string, meaning: string}>} */
export const CONCERNS = {
  failed: { label: "failed", tone: "bad", meaning: "a task could not be learned" },
  alarming: { label: "alarming", tone: "bad", meaning: "an incident is open" },
  stale: { label: "stale", tone: "warn", meaning: "the last row is old" },
  poor: { label: "badly forecast", tone: "warn", meaning: "a naive forecast is better" },
};

const searches = ["search", "overview-search"].map(inputById);
/** @type {{key: string, until: number, list: StreamList} | undefined} */
let loaded;

/**
 * The glob for names that hold the search's words in that order, in either case.
 * @param {Chosen} chosen
 */
export function matchOf({ search }) {
  const either = (/** @type {string} */ sign) => `[${sign.toLowerCase()}${sign.toUpperCase()}]`;
  return search && `*${search.replace(/[[?\p{Cased}]/gu, either).replace(/\s+/g, "*")}*`;
}

/** @param {Chosen} chosen @param {string} [sort] @returns {Promise<StreamList>} */
export async function loadStreams(chosen, sort = "name") {
  const query = { match: matchOf(chosen), concern: chosen.concern, after: chosen.after, sort, limit: PAGE_SIZE };
  const key = JSON.stringify(query);
  if (key === loaded?.key && performance.now() < loaded.until) return loaded.list;
  const list = await get("streams", query);
  loaded = { key, list, until: performance.now() + Math.min(list.total * FRESH_PER_STREAM, LONGEST_FRESH) };
  return list;
}

/** @param {Outline} stream */
export function stateBadges(stream) {
  if (stream.concerns.length) return stream.concerns.map((name) => badge(CONCERNS[name].label, CONCERNS[name].tone));
  if (stream.pending_tasks) return [badge("learning", "busy")];
  return [stream.status === "ready" ? badge("ready", "good") : badge("warming up", "soft")];
}

/** @param {Chosen} chosen */
export function showSearch({ search = "" }) {
  for (const field of searches) if (field.value !== search) field.value = search;
}

/** @param {StreamList} list @param {Chosen} chosen */
export function showStreams({ streams, total }, chosen) {
  const rest = total - streams.length;
  const note = rest > 0 ? `${whole(rest)} more. Search to find them.` : !total && "No stream matches.";
  const items = streams.map((stream) => item(stream, chosen));
  fill(byId("stream-count"), whole(total));
  fill(byId("streams"), items, note && element("li", { class: "placeholder" }, note));
}

/** @param {Outline} stream @param {Chosen} chosen */
function item(stream, { stream: current, search }) {
  const href = linkTo({ stream: stream.name, search });
  const targets = element("span", { class: "soft" }, listed(stream.targets));
  const attributes = { href, id: `link${href}`, "aria-current": stream.name === current && "page" };
  const details = element("small", {}, targets, stateBadges(stream)[0]);
  return element("li", {}, element("a", attributes, stream.name, details));
}

for (const field of searches) field.addEventListener("input", () => amend({ search: field.value, after: "" }));
