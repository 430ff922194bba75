// The list of streams, and its search.

import { badge, byId, element, fill } from "./dom.js";
import { listed, whole } from "./format.js";
import { linkTo } from "./selection.js";

const MOST_LISTED = 100;
let known = { streams: [], current: null };

export const findStream = (name) => known.streams.find((stream) => stream.name === name);

export function showStreams(streams, current) {
  const hasMoved = current !== known.current;
  known = { streams, current };
  const found = matching(streams, byId("search").value);
  const rest = found.length - MOST_LISTED;
  const note = rest > 0 ? `${whole(rest)} more. Search to find them.` : !found.length && "No stream matches.";
  const share = found.length < streams.length ? `${whole(found.length)} of ` : "";
  fill(byId("stream-count"), share + whole(streams.length));
  fill(
    byId("streams"),
    found.slice(0, MOST_LISTED).map((stream) => item(stream, stream.name === current)),
    note && element("li", { class: "placeholder" }, note),
  );
  if (hasMoved) byId("streams").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function matching(streams, search) {
  const words = search.toLowerCase().split(/\s+/);
  return streams.filter((stream) => {
    const text = [stream.name, ...stream.targets, condition(stream)[0]].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function condition(stream) {
  if (stream.failed_tasks) return ["failed", "bad"];
  if (stream.pending_tasks) return ["learning", "busy"];
  return stream.status === "ready" ? ["ready", "good"] : ["warming up", "warn"];
}

function item(stream, isCurrent) {
  const href = linkTo({ stream: stream.name });
  const targets = element("span", { class: "soft" }, listed(stream.targets));
  const details = element("small", {}, targets, badge(...condition(stream)));
  const link = element("a", { href, id: `link${href}`, "aria-current": isCurrent && "page" }, stream.name, details);
  return element("li", {}, link);
}

byId("search").addEventListener("input", () => showStreams(known.streams, known.current));
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("streams").querySelector("a")?.click();
});
