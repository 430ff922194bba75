// How a file is read, and what becomes of its rows.

import { moment, span } from "../clock.js";
import { element, table } from "../dom.js";
import { ABSENT, counted, duration, listed, sentence, whole } from "../format.js";
import { describeClose } from "../stream/actions.js";

const MOST_REMARKS = 8;
const COUNTS = /** @type {const} */ (["accepted", "updated", "duplicate", "late", "rejected"]);

/** @param {string} message */
export const refusalReport = (message) => element("p", { class: "card bad", role: "alert" }, sentence(message));
/** @param {Outcome[]} outcomes */
export const resultsOf = (outcomes) => outcomes.flatMap(({ result }) => result ?? []);
/** @param {Ingested[]} results */
export const takesRows = (results) => results.some(({ accepted, updated }) => accepted + updated);

/** @param {Outcome[]} outcomes of a dry run @param {string} zone */
export function previewReport(outcomes, zone) {
  const results = resultsOf(outcomes);
  const { notes, sample } = results.find((result) => result.notes) ?? {};
  if (!notes) return remarks(outcomes);
  const names = (/** @type {boolean} */ isNew) =>
    listed(results.filter(({ created }) => Boolean(created) === isNew).map(({ stream }) => stream));
  const facts = {
    "Rows, if sent": counts(results),
    "Added to": names(false),
    [notes.series ? "New streams" : "New stream"]: names(true),
    Span: spanOf(results, zone),
    Time: notes.time.length ? `${notes.time.join(" + ")} (${notes.time_format})` : "none, so rows count steps",
    Step: notes.step && duration(notes.step),
    Targets: listed(notes.targets),
    Controls: listed(notes.controls),
    "Not used": listed(notes.ignored),
  };
  const pairs = Object.entries(facts).filter(([, fact]) => fact);
  const list = pairs.map(([label, fact]) => [element("dt", {}, label), element("dd", {}, fact)]);
  return [
    !takesRows(results) && element("p", { class: "card warning" }, "Sending this file would take no row."),
    remarks(outcomes),
    element("dl", { class: "card facts" }, list),
    sample && sampleTable(sample, zone),
  ];
}

/** @param {Outcome[]} outcomes */
export function sentReport(outcomes) {
  const results = resultsOf(outcomes);
  const single = outcomes.length === 1 ? results[0] : undefined;
  const where = single ? `Stream “${single.stream}”` : counted(results.length, "stream");
  const summary = takesRows(results) ? `${where}: ${counts(results)}.` : `No row was taken: ${counts(results)}.`;
  return [element("p", {}, summary, single?.closed && ` ${describeClose(single.closed)}`), remarks(outcomes)];
}

/**
 * Like "11 accepted, 1 rejected".
 * @param {Ingested[]} results
 */
function counts(results) {
  const totals = COUNTS.map((name) => ({ name, total: results.reduce((sum, result) => sum + result[name], 0) }));
  const shown = totals.filter(({ name, total }) => total || name === "accepted");
  return shown.map(({ name, total }) => `${whole(total)} ${name}`).join(", ");
}

/** @param {Ingested[]} results @param {string} zone */
function spanOf(results, zone) {
  const ends = results.flatMap((result) => [result.first_time, result.last_time]);
  const times = ends.filter((time) => typeof time === "string").toSorted((a, b) => Date.parse(a) - Date.parse(b));
  return times.length > 0 && `${span(times[0], times[times.length - 1], zone)} (${zone})`;
}

/** @param {Trace} sample @param {string} zone */
function sampleTable({ time, values }, zone) {
  // Every digit and no separator of thousands, so that a misread number stands out.
  const columns = Object.entries(values).map(([name, cells]) => [name, ...cells.map((cell) => `${cell ?? ABSENT}`)]);
  if (time.length) columns.unshift(["Time", ...time.map((one) => moment(one, zone))]);
  const [headings, ...rows] = columns[0].map((_, at) => columns.map((column) => column[at]));
  const note = element("p", { class: "soft" }, "The first and last rows, as they were read");
  return element("div", { class: "card scroll sample", tabindex: 0 }, note, table(headings, rows));
}

/**
 * Refused streams, warnings, and the lines that are not used.
 * @param {Outcome[]} outcomes
 */
function remarks(outcomes) {
  const said = outcomes.flatMap(({ stream, result, detail = "" }) =>
    (result?.warnings ?? [detail]).map((text) =>
      outcomes.length > 1 || !result ? `stream “${stream}”: ${text}` : text,
    ),
  );
  const unused = resultsOf(outcomes)
    .flatMap(({ errors }) => errors)
    .map(({ row, column, cause }) => `line ${row}${column ? `, column “${column}”` : ""}: ${cause}`);
  const messages = [...said, ...unused];
  const lines = messages.slice(0, MOST_REMARKS).map(sentence);
  if (messages.length > MOST_REMARKS) lines.push(`And ${whole(messages.length - MOST_REMARKS)} more.`);
  return lines.length > 0 && element("ul", { class: "card warning" }, ...lines.map((line) => element("li", {}, line)));
}
