// What the buttons do to the stream that is shown.

import { ApiError, failure, request, streamPath } from "../api.js";
import { moment } from "../clock.js";
import { buttonById, byId, confirmed, element, toast } from "../dom.js";
import { counted, sentence } from "../format.js";

/** @type {Stream} */
let shown;
/** @type {() => void} */
let afterAction;

/** @param {() => void} refresh */
export function enableActions(refresh) {
  afterAction = refresh;
  byId("close-task").addEventListener("click", () => act(closeTask));
  byId("roll-back").addEventListener("click", () => act(rollBack));
  byId("delete").addEventListener("click", () => act(deleteStream));
}

/** @param {Stream} stream */
export function offerActions(stream) {
  shown = stream;
  buttonById("close-task").disabled = !stream.open_task.rows;
  buttonById("roll-back").disabled = !waysBack(stream).length;
}

/**
 * An action keeps the stream that it began with, even if the page moves on while a dialog is open.
 * @param {(stream: Stream) => Promise<string | null>} action resolves to what happened
 */
async function act(action) {
  const outcome = await action(shown).catch(failure);
  if (outcome) toast(outcome instanceof ApiError ? sentence(outcome.message) : outcome);
  afterAction();
}

/** @param {Job | Deferred} job */
export function describeClose(job) {
  if (job.status === "deferred") return `The task stays open: it needs ${counted(job.rows_needed, "more row")}.`;
  return `Task ${job.number} is closed, with ${counted(job.rows, "row")}.`;
}

/** @param {Stream} stream */
async function closeTask({ name }) {
  const effect = "The model learns its rows, and then they are deleted. To correct them later, you must roll back.";
  if (!(await confirmed(`Close the open task of “${name}”?`, "Close task", effect))) return null;
  return describeClose(await request("POST", "tasks/close", { stream: name }));
}

/**
 * What a rollback can go back to, the nearest first, as options whose value is its `version`.
 * @param {Stream} stream
 */
function waysBack({ rollback, versions, model_version: current, timezone: zone }) {
  const ways = versions
    .filter(({ version }) => version !== current)
    .map(({ version, last_time: last, created_at: created, undone }) => {
      const facts = [
        last != null && `rows to ${moment(last, zone)}`,
        created && `learned ${moment(`${created.slice(0, 16)}Z`, zone)}`,
        undone && "rolled back",
      ];
      return new Option(`Version ${version}: ${facts.filter(Boolean).join(", ")}`, `${version}`);
    });
  if (current) ways.unshift(new Option("The empty model", "0"));
  if (rollback) {
    const { after, last_time: last } = rollback;
    const rows = after == null ? `the rows to ${moment(last, zone)}` : `the rows after ${moment(after, zone)}`;
    ways.push(new Option(`Before the last upload or close: undo ${counted(rollback.tasks, "task")}, with ${rows}`, ""));
  }
  return ways.toReversed();
}

/** @param {Stream} stream */
async function rollBack(stream) {
  const choice = element("select", {}, waysBack(stream));
  choice.selectedIndex = 0;
  const effect = "The tasks closed since are undone, and their rows can be sent again. Later open rows stay.";
  const body = [element("label", {}, "Go back to ", choice), element("p", {}, effect)];
  if (!(await confirmed(`Roll “${stream.name}” back?`, "Roll back", ...body))) return null;
  /** @type {Stream} */
  const restored = await request("POST", `${streamPath(stream.name)}/rollback`, { version: choice.value });
  return restored.model_version ? `Version ${restored.model_version} is restored.` : "The model is empty again.";
}

/** @param {Stream} stream */
async function deleteStream({ name }) {
  const effect = "Its rows, its settings and all that it has learned are deleted. This cannot be undone.";
  if (!(await confirmed(`Delete “${name}”?`, "Delete", effect))) return null;
  await request("DELETE", streamPath(name));
  location.hash = "";
  return `Stream “${name}” is deleted.`;
}

/** @param {number} task */
export function retryTask(task) {
  return act(async ({ name }) => {
    await request("POST", `tasks/${task}/retry`, { stream: name });
    return `Task ${task} is queued again.`;
  });
}

/** @param {number} task */
export function discardTask(task) {
  return act(async ({ name }) => {
    const effect = "Its rows are deleted, as if they had never come. They can be sent again.";
    if (!(await confirmed(`Discard task ${task} of “${name}”?`, "Discard", effect))) return null;
    await request("DELETE", `tasks/${task}`, { stream: name });
    return `Task ${task} is discarded.`;
  });
}
