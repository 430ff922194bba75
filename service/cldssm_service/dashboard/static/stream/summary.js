// A stream's heading, and the tiles below it.

import { moment } from "../clock.js";
import { byId, element, fill, small } from "../dom.js";
import { ABSENT, counted, duration, estimate, listed, percent, signedPercent } from "../format.js";
import { stateBadges } from "../overview/streams.js";
import { coverageTone, overall, skillTone } from "./scores.js";

/** @param {Stream} stream @param {import("./outlook.js").Outlook} outlook */
export function showSummary(stream, { question: { target }, answers }) {
  const bands = stream.performance[target];
  const [skill, coverage] = [overall(bands, "skill"), overall(bands, "coverage")];
  const next = answers ? estimate(answers.plain.forecast[target], 0) : { mean: ABSENT, interval: "no forecast" };
  const unscored = "too early to tell";
  fill(byId("name"), stream.name);
  fill(byId("about"), stateBadges(stream), about(stream));
  showFaults(stream);
  fill(
    byId("tiles"),
    tile(`Next ${target}`, next.mean, next.interval),
    tile("Skill", signedPercent(skill), skill == null ? unscored : `against ${bands[0].baseline}`, skillTone(skill)),
    tile("Coverage", percent(coverage), coverage == null ? unscored : "of the 80% interval", coverageTone(coverage)),
    tile("Model", stream.status === "ready" ? `Version ${stream.model_version}` : "Warming up", learning(stream)),
    tile("Open task", counted(stream.open_task.rows, "row"), stream.open_task.name ?? "new rows join it"),
  );
}

/** @param {Stream} stream */
function about(stream) {
  const facts = [
    counted(stream.rows, "row"),
    stream.step && `${duration(stream.step)} apart`,
    stream.last_time != null && `last at ${moment(stream.last_time, stream.timezone)}`,
    stream.controls.length && `driven by ${listed(stream.controls, 3)}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {Stream} stream */
function learning(stream) {
  if (stream.pending_tasks) return `${counted(stream.pending_tasks, "task")} to learn`;
  if (stream.failed_tasks) return `${counted(stream.failed_tasks, "task")} failed`;
  return `${counted(stream.tasks_closed, "task")} closed`;
}

/** @param {string} label @param {string} value @param {string} note @param {string | null} [tone] */
function tile(label, value, note, tone) {
  const figure = [element("strong", { class: tone }, value), small(note)];
  return element("div", { class: "card" }, element("dt", {}, label), element("dd", {}, figure));
}

/** @param {Stream} stream */
function showFaults({ faults: { count, recent } }) {
  byId("faults").hidden = !count;
  fill(byId("faults"), `${counted(count, "fault")} in an agent's writes. The latest: ${recent.at(-1)}`);
}
