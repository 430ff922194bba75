// What the buttons do to the stream that is shown.

import { get, request, streamPath } from "./api.js";
import { byId, confirmed, element, toast } from "./dom.js";
import { counted, sentence } from "./format.js";

let shown;
let afterAction;

export function enableActions(refresh) {
  afterAction = refresh;
  byId("close-task").addEventListener("click", () => act(closeTask));
  byId("roll-back").addEventListener("click", () => act(rollBack));
  byId("download").addEventListener("click", () => act(download));
}

export function offerActions(stream) {
  shown = stream;
  byId("close-task").disabled = !stream.open_task.rows;
  byId("roll-back").disabled = !otherVersions(stream).length;
  byId("download").disabled = stream.last_time == null;
}

/** An action keeps the stream that it began with, even if the page moves on while a dialog is open. */
async function act(action) {
  try {
    const outcome = await action(shown);
    if (outcome) toast(outcome);
  } catch (error) {
    toast(sentence(error.message));
  }
  afterAction();
}

export function describeClose(job) {
  if (job.status === "deferred") return `The task stays open: it needs ${counted(job.rows_needed, "more row")}.`;
  return `Task ${job.number} is closed, with ${counted(job.rows, "row")}.`;
}

async function closeTask({ name }) {
  const effect = "The model learns its rows, and then they are deleted. They can no longer be corrected.";
  if (!(await confirmed(`Close the open task of “${name}”?`, "Close task", effect))) return null;
  return describeClose(await request("POST", "tasks/close", { stream: name }));
}

const otherVersions = (stream) => stream.versions.filter(({ version }) => version !== stream.model_version);

async function rollBack(stream) {
  const kept = otherVersions(stream).toReversed();
  const options = kept.map(({ version, task }) => new Option(`${version}, after task ${task}`, version));
  const choice = element("select", {}, options);
  choice.value = (kept.find(({ version }) => version < stream.model_version) ?? kept[0]).version;
  const effect = "That model forecasts again. The tasks learned since become a gap; rows not yet learned stay.";
  const body = [element("label", {}, "Version ", choice), element("p", {}, effect)];
  if (!(await confirmed(`Roll “${stream.name}” back?`, "Roll back", ...body))) return null;
  await request("POST", `${streamPath(stream.name)}/rollback`, { version: choice.value });
  return `Version ${choice.value} is restored.`;
}

async function download({ name }) {
  const csv = await get("forecast", { stream: name, horizon: byId("horizon").value, level: "50,80,95", format: "csv" });
  const href = URL.createObjectURL(csv);
  element("a", { href, download: `${name} forecast.csv` }).click();
  URL.revokeObjectURL(href);
}

export function retryTask(task) {
  return act(async ({ name }) => {
    await request("POST", `tasks/${task}/retry`, { stream: name });
    return `Task ${task} is queued again.`;
  });
}

export function discardTask(task) {
  return act(async ({ name }) => {
    const effect = "Its rows are deleted without being learned. This cannot be undone.";
    if (!(await confirmed(`Discard task ${task} of “${name}”?`, "Discard", effect))) return null;
    await request("DELETE", `tasks/${task}`, { stream: name });
    return `Task ${task} is discarded.`;
  });
}
