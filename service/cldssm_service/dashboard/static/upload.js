// The upload dialog. Each change shows how the file would be read, and nothing is stored until the rows are sent.

import { request } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { previewReport, refusal, sentReport } from "./reading.js";
import { linkTo } from "./selection.js";
import { findStream } from "./streams.js";

const SEPARATORS = { time: /\s\+\s/, missing: /,\s+/ }; // of the fields that take several values
const ROLES = { target: "Forecast it", control: "Use as a control", "": "Leave out" };

const form = byId("upload-form");
let roles = null; // by column, once the user has changed one
let nameIsOwn = false;
let latestPreview = 0;

export function enableUpload(refresh) {
  for (const id of ["open-upload", "first-upload"]) byId(id).addEventListener("click", open);
  byId("upload-cancel").addEventListener("click", () => byId("upload").close());
  byId("upload-stream").addEventListener("input", () => (nameIsOwn = true));
  byId("upload-fields").addEventListener("change", changeReading);
  byId("roles").addEventListener("change", changeRoles);
  byId("clear-roles").addEventListener("click", () => {
    for (const choice of roleFields()) choice.value = "";
    changeRoles();
  });
  // Enter in a field shows its effect, and does not send rows that were read another way.
  byId("upload-fields").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.type !== "text") return;
    event.preventDefault();
    event.target.blur();
    event.target.focus();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send().then(refresh);
  });
}

function open() {
  form.reset();
  [roles, nameIsOwn] = [null, false];
  latestPreview++;
  showStage({ sent: false });
  showHint("CSV, TSV, Excel, Parquet or JSON Lines. You will see how it is read first.");
  byId("upload").showModal();
}

function showStage({ sent }) {
  for (const id of ["upload-source", "upload-options", "upload-send"]) byId(id).hidden = sent;
  byId("upload-options").open = false;
  byId("upload-choices").hidden = true;
  fill(byId("upload-cancel"), sent ? "Done" : "Cancel");
}

function showResult(content, canSend = false) {
  fill(byId("upload-result"), content);
  byId("upload-send").disabled = !canSend;
}

const showHint = (text) => showResult(element("p", { class: "soft" }, text));
const chosenFile = () => byId("file").files[0];
const roleFields = () => [...byId("roles").querySelectorAll("select")];

function changeReading({ target: field }) {
  if (field.type === "file" || ["time", "series", "sheet", "encoding"].includes(field.name)) {
    roles = null; // the columns may be others now
    byId("upload-choices").hidden = true;
  }
  if (!chosenFile()) return showResult(null);
  if (!nameIsOwn) byId("upload-stream").value = chosenFile().name.replace(/(?<=.)\.\w+(\.gz)?$/, "");
  preview();
}

function changeRoles() {
  roles = roleFields().map((choice) => [choice.dataset.column, choice.value]);
  preview();
}

function query() {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  const values = (name, text) => (name in SEPARATORS ? text.split(SEPARATORS[name]) : [text]);
  const options = given.flatMap(([name, text]) => values(name, text).map((value) => [name, value.trim()]));
  const columns = findStream(byId("upload-stream").value.trim()) ? [] : (roles ?? []);
  return [...options, ...columns.filter(([, role]) => role).map(([column, role]) => [role, column])];
}

async function preview() {
  const round = ++latestPreview;
  const lacksTarget = roles?.every(([, role]) => role !== "target") && !byId("columns").hidden;
  if (lacksTarget) return showResult(refusal("choose a column to forecast"));
  byId("upload-send").disabled = true;
  if (byId("upload-choices").hidden) showHint("Reading the file…");
  const read = await request("POST", "dashboard/preview", query(), chosenFile()).catch((error) => ({ error }));
  if (round !== latestPreview) return;
  const namesAnOption = (read.warnings ?? [read.error.message]).some((message) => message.includes(" --"));
  byId("upload-options").open ||= namesAnOption;
  if (read.error) return showResult(refusal(read.error.message));
  const existing = findStream(read.streams[0]);
  if (!roles) byId("roles").replaceChildren(...roleChoices(read.notes));
  byId("columns").hidden = Boolean(existing);
  byId("upload-choices").hidden = false;
  showResult(previewReport(read, existing), true);
}

function roleChoices({ targets, ignored }) {
  const choice = (column, role) => {
    const options = Object.entries(ROLES).map(([value, text]) => new Option(text, value, false, value === role));
    return element("label", { class: "inline" }, column, element("select", { "data-column": column }, options));
  };
  return [...targets.map((column) => choice(column, "target")), ...ignored.map((column) => choice(column, ""))];
}

async function send() {
  const options = query();
  byId("upload-fields").disabled = byId("upload-choices").disabled = true;
  showHint("Sending the rows…");
  try {
    const answer = await request("POST", "ingest", options, chosenFile());
    const outcomes = answer.results ?? [{ stream: answer.stream, result: answer }];
    showStage({ sent: true });
    showResult(sentReport(outcomes));
    byId("upload-cancel").focus();
    location.hash = linkTo({ stream: outcomes.find(({ result }) => result)?.stream });
  } catch (error) {
    showResult(refusal(error.message), true);
  }
  byId("upload-fields").disabled = byId("upload-choices").disabled = false;
}
