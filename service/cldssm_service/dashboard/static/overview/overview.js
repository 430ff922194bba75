// The first page: how many streams need attention, those streams before the others, and the incidents of all.

import { moment, VIEWER_ZONE } from "../clock.js";
import { byId, element, fill, placeholder, small, table } from "../dom.js";
import { ABSENT, capitalised, listed, signedPercent, whole } from "../format.js";
import { incidentTable, loadIncidents } from "../incidents.js";
import { linkTo } from "../selection.js";
import { skillTone } from "../stream/scores.js";
import { CONCERNS, loadStreams, matchOf, showSearch, stateBadges } from "./streams.js";

/** @import { Chosen } from "../selection.js" */
/** @typedef {{list: StreamList, incidents: Incident[]}} Overview */

/** @param {Chosen} chosen @returns {Promise<Overview>} */
export async function loadOverview(chosen) {
  const asked = [loadStreams(chosen, "attention"), loadIncidents({ match: matchOf(chosen) })];
  const [list, incidents] = await Promise.all(/** @type {[Promise<StreamList>, Promise<Incident[]>]} */ (asked));
  return { list, incidents };
}

/** @param {Chosen} chosen @param {Overview} [overview] absent until it has loaded */
export function showOverview(chosen, overview) {
  showSearch(chosen);
  fill(byId("counts"), counts(chosen, overview?.list));
  fill(byId("incident-zone"), `newest first, in ${VIEWER_ZONE} time`);
  const waiting = () => placeholder("Waiting for the server…");
  fill(byId("fleet"), overview ? [fleet(overview.list.streams), pages(chosen, overview.list)] : waiting());
  fill(
    byId("all-incidents"),
    overview ? incidentTable(overview.incidents, VIEWER_ZONE, { withStream: true }) : waiting(),
  );
}

/** @param {Chosen} chosen @param {StreamList} [list] */
function counts({ search, concern: current = "" }, list) {
  const all = { label: "streams", tone: null, meaning: search ? "that match the search" : "on this server" };
  /** @type {Record<string, number>} */
  const found = list ? { "": list.total, ...list.counts } : {};
  return Object.entries({ "": all, ...CONCERNS }).map(([concern, { label, tone, meaning }]) => {
    const link = {
      href: linkTo({ search, concern }),
      id: `count-${concern}`,
      "aria-current": concern === current && "page",
    };
    const figure = element("strong", { class: found[concern] ? tone : null }, list ? whole(found[concern]) : ABSENT);
    return element("a", { ...link, class: "card" }, small(capitalised(label)), figure, small(meaning));
  });
}

/** @param {Outline[]} streams */
function fleet(streams) {
  if (!streams.length) return placeholder("No stream matches.");
  const rows = streams.map((stream) => {
    const href = linkTo({ stream: stream.name });
    return [
      [element("a", { href, id: `row${href}` }, stream.name), small(listed(stream.targets, 3))],
      stateBadges(stream),
      element("span", { class: skillTone(stream.skill) }, signedPercent(stream.skill)),
      stream.last_time == null ? ABSENT : moment(stream.last_time, VIEWER_ZONE),
    ];
  });
  return table(["Stream", "State", "Skill", "Last row"], rows);
}

/** @param {Chosen} chosen @param {StreamList} list */
function pages(chosen, { next }) {
  /** @param {string} text @param {string} after */
  const link = (text, after) => element("a", { href: linkTo({ ...chosen, after }) }, text);
  return element("p", { class: "buttons" }, chosen.after && link("First page", ""), next && link("Next page", next));
}
