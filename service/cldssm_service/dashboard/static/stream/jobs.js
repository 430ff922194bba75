// A stream's closed tasks, and what has become of each.

import { span } from "../clock.js";
import { badge, byId, element, fill, placeholder, small, table } from "../dom.js";
import { number, percent, sentence, whole } from "../format.js";
import { discardTask, retryTask } from "./actions.js";

/** @param {Stream} stream @param {Job[]} jobs */
export function showJobs(stream, jobs) {
  const rows = jobs.toReversed().map((job) => [title(job, stream.timezone), whole(job.rows), outcome(job)]);
  const none = `No task is closed yet. ${stream.auto_close ? "One closes by itself once it has enough rows." : ""}`;
  fill(byId("jobs"), rows.length ? table(["Task", "Rows", "Status"], rows) : placeholder(none));
}

/** @param {Job} job @param {string} zone */
function title(job, zone) {
  return [`${job.number}`, job.name && ` · ${job.name}`, small(span(job.first_time, job.last_time, zone))];
}

/** @param {Job} job */
function outcome(job) {
  if (job.undone) return badge("Rolled back", "soft");
  if (job.discarded) return badge("Discarded", "soft");
  if (job.status === "queued") return [badge("Queued", "soft"), small(job.error && `After a failure: ${job.error}`)];
  if (job.status === "running") {
    const bar = element("progress", { value: job.progress, "aria-label": `Progress of task ${job.number}` });
    return [badge(`Learning ${percent(job.progress)}`, "busy"), bar];
  }
  if (job.status === "failed") return [badge("Failed", "bad"), small(job.error), remedies(job.number)];
  if (!job.published) return [badge("Earlier network kept", "warn"), small(job.reason && sentence(job.reason))];
  return [badge("Learned", "good"), small(`Version ${job.model_version}, in ${number(job.seconds, 2)} s`)];
}

/** @param {number} task */
function remedies(task) {
  /** @param {string} verb @param {(task: number) => void} action */
  const button = (verb, action) => {
    const attributes = { id: `${verb}-${task}`, "aria-label": `${verb} task ${task}`, onclick: () => action(task) };
    return element("button", attributes, verb);
  };
  return element("div", { class: "buttons" }, button("Retry", retryTask), button("Discard", discardTask));
}
