// The upload dialog. Each change makes a dry run of the very request that sending makes, so the two cannot disagree.

import { ApiError, failure, get, request, streamPath } from "../api.js";
import { buttonById, byId, dialogById, element, fieldsetById, fill, formById, inputById } from "../dom.js";
import { linkTo } from "../selection.js";
import { streamOnScreen } from "../stream/page.js";
import { chosenFile, destinationOf, offerRoles, recallOptions, roleFields, uploadQuery } from "./options.js";
import { previewReport, refusalReport, resultsOf, sentReport, takesRows } from "./reading.js";

/** @import { Content } from "../dom.js" */

const COLUMN_OPTIONS = ["file", "time", "series", "sheet", "encoding", "like"]; // the columns may be others once one changes

const dialog = dialogById("upload");
const streamField = inputById("upload-stream");
/** What is settled, and so no longer follows the file, the stream or the reader. */
let own = { name: false, options: false, roles: false };
let latestPreview = 0;

/** @param {() => void} refresh */
export function enableUpload(refresh) {
  for (const id of ["open-upload", "first-upload"]) byId(id).addEventListener("click", open);
  byId("upload-cancel").addEventListener("click", () => dialog.close());
  byId("upload-fields").addEventListener("change", changeReading);
  byId("roles").addEventListener("change", changeRoles);
  byId("clear-roles").addEventListener("click", () => {
    for (const choice of roleFields()) choice.value = "";
    changeRoles();
  });
  // Enter in a field shows its effect, and does not send rows that were read another way.
  byId("upload-fields").addEventListener("keydown", (event) => {
    const field = event.target;
    if (event.key !== "Enter" || !(field instanceof HTMLInputElement) || field.type !== "text") return;
    event.preventDefault();
    field.blur();
    field.focus();
  });
  byId("upload-form").addEventListener("submit", (event) => {
    event.preventDefault();
    send().then(refresh);
  });
}

function open() {
  dialog.showModal();
  if (buttonById("upload-cancel").disabled) return; // rows are still on their way
  const stream = streamOnScreen();
  formById("upload-form").reset();
  own = { name: Boolean(stream), options: false, roles: false };
  streamField.value = stream ? destinationOf(stream) : "";
  recallOptions(stream);
  latestPreview++;
  showStage({ sent: false });
  showHint("CSV, TSV, Excel, Parquet or JSON Lines. You will see what it would do before anything is stored.");
}

/** @param {{sent: boolean}} stage */
function showStage({ sent }) {
  for (const id of ["upload-source", "upload-options", "upload-send"]) byId(id).hidden = sent;
  byId("upload-options").removeAttribute("open");
  byId("upload-choices").hidden = true;
  fill(byId("upload-cancel"), sent ? "Done" : "Cancel");
}

/** @param {Content} content */
function showResult(content, canSend = false) {
  fill(byId("upload-result"), content);
  buttonById("upload-send").disabled = !canSend;
}

const showHint = (/** @type {string} */ text) => showResult(element("p", { class: "soft" }, text));

/** @param {Event} event */
async function changeReading({ target }) {
  const [field, file] = [/** @type {HTMLInputElement} */ (target), chosenFile()];
  buttonById("upload-send").disabled = true;
  latestPreview++;
  own.options ||= byId("upload-options").contains(field);
  own.name ||= field === streamField;
  if (COLUMN_OPTIONS.includes(field.name || field.type)) {
    own.roles = false;
    byId("upload-choices").hidden = true;
  }
  if (file && !own.name) streamField.value = file.name.replace(/(?<=.)\.\w+(\.gz)?$/, "");
  if (!own.options && (field === streamField || !own.name)) await recall(streamField.value.trim());
  if (file) preview();
}

/** @param {string} name of a stream, which need not exist */
async function recall(name) {
  const stream = await get(streamPath(name || "default")).catch(failure);
  if (!own.options && name === streamField.value.trim()) recallOptions(stream instanceof ApiError ? undefined : stream);
}

function changeRoles() {
  own.roles = true;
  preview();
}

/**
 * A wide file has one outcome, and a long one has one for each series.
 * @param {URLSearchParams} query
 * @returns {Promise<Outcome[]>}
 */
async function ingest(query) {
  const answer = await request("POST", "ingest", query, chosenFile());
  return answer.results ?? [{ stream: answer.stream, result: answer }];
}

/** @returns {Promise<void>} */
async function preview() {
  const round = ++latestPreview;
  if (own.roles && !roleFields().some(({ value }) => value.includes("target"))) {
    return showResult(refusalReport("choose a column to forecast"));
  }
  buttonById("upload-send").disabled = true;
  if (byId("upload-choices").hidden) showHint("Reading the file…");
  const query = uploadQuery(own.roles);
  query.set("dry_run", "true");
  const outcomes = await ingest(query).catch(failure);
  const zone = outcomes instanceof ApiError ? "UTC" : await zoneOf(resultsOf(outcomes)[0]);
  if (round !== latestPreview) return;
  if (outcomes instanceof ApiError) {
    openOptionsFor([outcomes.message]);
    return showResult(refusalReport(outcomes.message));
  }
  const results = resultsOf(outcomes);
  const hasRoles = results.some(({ created }) => !created); // a stream that exists keeps its own
  if (hasRoles && own.roles) {
    own.roles = false;
    return preview();
  }
  const notes = results.find((result) => result.notes)?.notes;
  if (notes && !own.roles) offerRoles(notes);
  openOptionsFor(results.flatMap(({ warnings }) => warnings));
  byId("columns").hidden = hasRoles;
  byId("upload-choices").hidden = !notes && !own.roles;
  inputById("upload-close").disabled = !takesRows(results);
  showResult(previewReport(outcomes, zone), results.length > 0);
}

/** @param {Ingested} [result] @returns {Promise<string>} */
async function zoneOf(result) {
  const settings = result && (result.created ?? (await get(streamPath(result.stream)).catch(failure)));
  return settings?.timezone ?? "UTC";
}

/** @param {string[]} messages */
function openOptionsFor(messages) {
  if (messages.some((message) => message.includes(" --"))) byId("upload-options").setAttribute("open", "");
}

/** A send cannot be called back, so it cannot be cancelled, and its outcome is shown even if Escape hid the dialog. */
async function send() {
  const query = uploadQuery(own.roles);
  const controls = [fieldsetById("upload-fields"), fieldsetById("upload-choices"), buttonById("upload-cancel")];
  for (const control of controls) control.disabled = true;
  showHint("Sending the rows. This cannot be stopped.");
  const outcomes = await ingest(query).catch(failure);
  for (const control of controls) control.disabled = false;
  if (!dialog.open) dialog.showModal();
  if (outcomes instanceof ApiError) {
    const doubt = outcomes.isRefusal ? "" : ". The rows may have been stored; sending them again does no harm";
    return showResult(refusalReport(outcomes.message + doubt), true);
  }
  showStage({ sent: true });
  showResult(sentReport(outcomes));
  byId("upload-cancel").focus();
  const names = resultsOf(outcomes).map(({ stream }) => stream);
  if (names.length && !names.includes(streamOnScreen()?.name ?? "")) location.hash = linkTo({ stream: names[0] });
}
