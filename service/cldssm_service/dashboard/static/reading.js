// How a file was read, and what became of its rows.

import { describeClose } from "./actions.js";
import { element } from "./dom.js";
import { counted, duration, listed, sentence, whole } from "./format.js";

const MOST_REMARKS = 8;
const COUNTS = ["updated", "duplicate", "late", "rejected"];

export const refusal = (message) => element("p", { class: "card bad", role: "alert" }, sentence(message));

/** A stream that exists keeps the roles of its columns. */
export function previewReport({ streams, rows, rejected, errors, warnings, notes }, existing) {
  const columns = [...notes.targets, ...notes.controls];
  const among = (names) => (existing ? names.filter((name) => columns.includes(name)) : names);
  const { targets, controls } = existing ?? notes;
  const unused = [...notes.ignored, ...columns.filter((name) => !targets.includes(name) && !controls.includes(name))];
  const facts = {
    Read: counted(rows, "row") + (rejected ? `; ${whole(rejected)} more cannot be used` : ""),
    Time: notes.time.length ? `${notes.time.join(" + ")} (${notes.time_format})` : "none, so rows count steps",
    Step: notes.step && duration(notes.step),
    [notes.series ? "Streams" : "Stream"]: `${listed(streams)} (${existing ? "exists already" : "new"})`,
    Targets: listed(among(targets)) || "none of this stream's",
    Controls: listed(among(controls)),
    "Not used": listed(unused),
  };
  const pairs = Object.entries(facts).filter(([, fact]) => fact);
  const list = pairs.flatMap(([label, fact]) => [element("dt", {}, label), element("dd", {}, fact)]);
  return [remarks([...warnings, ...errors.map(unusedLine)]), element("dl", { class: "card facts" }, list)];
}

/** `outcomes` has an entry for each stream, with either a `result` or the `detail` of its refusal. */
export function sentReport(outcomes) {
  const results = outcomes.map(({ result }) => result).filter(Boolean);
  const total = (count) => results.reduce((sum, result) => sum + result[count], 0);
  const others = COUNTS.filter(total).map((count) => `, ${whole(total(count))} ${count}`);
  const single = outcomes.length === 1 && results[0];
  const where = single ? `Stream “${single.stream}”` : counted(results.length, "stream");
  const summary = `${where}: ${counted(total("accepted"), "row")} accepted${others.join("")}.`;
  return [
    element("p", {}, summary, single?.closed ? ` ${describeClose(single.closed)}` : ""),
    remarks([
      ...outcomes.filter(({ result }) => !result).map(({ stream, detail }) => `stream “${stream}”: ${detail}`),
      ...(single ? single.warnings : results.flatMap(namedWarnings)),
      ...results.flatMap((result) => result.errors).map(unusedLine),
    ]),
  ];
}

const namedWarnings = ({ stream, warnings }) => warnings.map((text) => `stream “${stream}”: ${text}`);
const unusedLine = ({ row, column, cause }) => `line ${row}${column ? `, column “${column}”` : ""}: ${cause}`;

function remarks(messages) {
  const lines = messages.slice(0, MOST_REMARKS).map(sentence);
  if (messages.length > MOST_REMARKS) lines.push(`And ${whole(messages.length - MOST_REMARKS)} more.`);
  return lines.length > 0 && element("ul", { class: "card warning" }, lines.map((line) => element("li", {}, line)));
}
