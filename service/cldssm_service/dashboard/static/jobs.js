// A stream's closed tasks, and how far each is learned.

import { discardTask, retryTask } from "./actions.js";
import { badge, byId, element, fill, placeholder, table } from "./dom.js";
import { moment, number, percent, sentence, whole } from "./format.js";

export function showJobs(stream, jobs) {
  const rows = jobs.toReversed().map((job) => [title(job, stream.timezone), whole(job.rows), outcome(job)]);
  const none = `No task is closed yet. ${stream.auto_close ? "One closes by itself once it has enough rows." : ""}`;
  fill(byId("jobs"), rows.length ? table(["Task", "Rows", "Status"], rows) : placeholder(none));
}

function title(job, zone) {
  const span = `${moment(job.first_time, zone)} to ${moment(job.last_time, zone)}`;
  return [job.name ? `${job.number} · ${job.name}` : job.number, element("small", {}, span)];
}

function outcome(job) {
  const note = (text) => (text ? element("small", {}, text) : null);
  if (job.status === "queued") return [badge("Queued", "soft"), note(job.error && `After a failure: ${job.error}`)];
  if (job.status === "running") {
    const bar = element("progress", { value: job.progress, "aria-label": `Progress of task ${job.number}` });
    return [badge(`Learning ${percent(job.progress)}`, "busy"), bar];
  }
  if (job.status === "failed") return [badge("Failed", "bad"), note(job.error), remedies(job.number)];
  if (job.discarded) return badge("Discarded", "soft");
  if (!job.published) return [badge("Earlier network kept", "warn"), note(job.reason && sentence(job.reason))];
  return [badge("Learned", "good"), note(`Version ${job.model_version}, in ${number(job.seconds, 2)} s`)];
}

function remedies(task) {
  const button = (verb, action) => {
    const attributes = { id: `${verb}-${task}`, "aria-label": `${verb} task ${task}`, onclick: () => action(task) };
    return element("button", attributes, verb);
  };
  return element("div", { class: "buttons" }, button("Retry", retryTask), button("Discard", discardTask));
}
