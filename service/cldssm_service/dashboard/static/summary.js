// A stream's heading, and the tiles below it.

import { byId, element, fill } from "./dom.js";
import { counted, digitsFor, duration, listed, moment, number, percent, signedPercent } from "./format.js";
import { coverageTone, overall, skillTone } from "./scores.js";

export function showSummary(stream, target, forecast) {
  const bands = stream.performance[target];
  const [skill, coverage] = [overall(bands, "skill"), overall(bands, "coverage")];
  const unscored = "too early to tell";
  fill(byId("name"), stream.name);
  fill(byId("about"), about(stream));
  showFaults(stream.faults);
  fill(
    byId("tiles"),
    tile(`Next ${target}`, ...nextValue(forecast?.forecast[target])),
    tile("Skill", signedPercent(skill), skill == null ? unscored : "against a naive forecast", skillTone(skill)),
    tile("Coverage", percent(coverage), coverage == null ? unscored : "of the 80% interval", coverageTone(coverage)),
    tile("Model", stream.status === "ready" ? `Version ${stream.model_version}` : "Warming up", learning(stream)),
    tile("Open task", counted(stream.open_task.rows, "row"), stream.open_task.name ?? "new rows join it"),
  );
}

function about(stream) {
  const facts = [
    counted(stream.rows, "row"),
    stream.step && `${duration(stream.step)} apart`,
    stream.last_time != null && `last at ${moment(stream.last_time, stream.timezone)}`,
    stream.controls.length && `driven by ${listed(stream.controls, 3)}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function nextValue(series) {
  if (!series) return [number(null), "no forecast"];
  const [low, high] = [series.quantiles["0.1"][0], series.quantiles["0.9"][0]];
  const digits = digitsFor(high, high - low);
  return [number(series.mean[0], digits), `80%: ${number(low, digits)} to ${number(high, digits)}`];
}

function learning(stream) {
  if (stream.pending_tasks) return `${counted(stream.pending_tasks, "task")} to learn`;
  if (stream.failed_tasks) return `${counted(stream.failed_tasks, "task")} failed`;
  return `${counted(stream.tasks_closed, "task")} closed`;
}

function tile(label, value, note, tone = null) {
  const figure = [element("strong", { class: tone }, value), element("small", { class: "soft" }, note)];
  return element("div", { class: "card" }, element("dt", {}, label), element("dd", {}, figure));
}

function showFaults({ count, recent }) {
  byId("faults").hidden = !count;
  fill(byId("faults"), `${counted(count, "fault")} in line protocol. The latest: ${recent.at(-1)}`);
}
