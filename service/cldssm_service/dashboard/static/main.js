// Asks the service for its state, again and again, and hands it to the parts of the page.

import { enableActions, offerActions } from "./actions.js";
import { ApiError, forgetKey, get, hasKey, setKey, streamPath } from "./api.js";
import { byId, fill } from "./dom.js";
import { loadOutlook, showOutlook } from "./forecast.js";
import { sentence } from "./format.js";
import { showJobs } from "./jobs.js";
import { showScores } from "./scores.js";
import { linkTo, selection } from "./selection.js";
import { showStreams } from "./streams.js";
import { showSummary } from "./summary.js";
import { enableUpload } from "./upload.js";

const PAUSE_MILLISECONDS = 2000;
const LONGEST_PAUSE_MILLISECONDS = 15_000;
const PAUSE_PER_WAIT = 5; // a slow server is asked less often

let latestRound = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  const round = ++latestRound;
  const started = performance.now();
  const state = await load().catch((error) => ({ error }));
  if (round !== latestRound) return; // the user has moved on
  const pause = Math.max(PAUSE_MILLISECONDS, PAUSE_PER_WAIT * (performance.now() - started));
  timer = setTimeout(() => document.hidden || refresh(), Math.min(pause, LONGEST_PAUSE_MILLISECONDS));
  if (state.error) showFailure(state.error);
  else show(state);
}

async function load() {
  const chosen = selection();
  const { streams } = await get("streams");
  const name = chosen.stream ?? streams[0]?.name;
  if (!streams.some((outline) => outline.name === name)) return { streams, name };
  try {
    const [stream, { tasks }] = await Promise.all([get(streamPath(name)), get("tasks", { stream: name })]);
    const target = stream.targets.includes(chosen.target) ? chosen.target : stream.targets[0];
    return { streams, name, stream, target, jobs: tasks, outlook: await loadOutlook(stream, target, chosen.steps) };
  } catch (error) {
    if (!(error.status > 401 && error.status <= 500)) throw error;
    return { streams, name, refusal: error.message }; // one stream's trouble must not hide the others
  }
}

function show({ streams, name, stream, target, jobs, outlook, refusal }) {
  showConnection("Live", "good");
  showView(streams.length ? "workspace" : "empty");
  showStreams(streams, name);
  document.title = stream ? `${name} · cldssm` : "cldssm";
  byId("stream").hidden = !stream;
  byId("no-stream").hidden = Boolean(stream);
  if (!stream) return fill(byId("no-stream"), sentence(refusal ?? `there is no stream “${name}”`));
  // Else a new stream that sorts first would take this one's place.
  if (!selection().stream) history.replaceState(null, "", linkTo({ ...selection(), stream: name }));
  showSummary(stream, target, outlook.forecast);
  showScores(stream.performance[target]);
  showJobs(stream, jobs);
  offerActions(stream);
  showOutlook(stream, target, outlook);
}

function showFailure(error) {
  if (!(error instanceof ApiError)) throw error;
  if (error.status !== 401) return showConnection("Offline", "bad", `${sentence(error.message)} Trying again…`);
  clearTimeout(timer);
  fill(byId("key-error"), hasKey() && "The server refused that key.");
  forgetKey();
  showConnection("Locked", "warn");
  showView("locked");
  byId("key").focus();
}

function showConnection(label, tone, outage = null) {
  fill(byId("connection"), label);
  byId("connection").className = `badge ${tone}`;
  fill(byId("outage"), outage);
  byId("outage").hidden = !outage;
  document.body.classList.toggle("stale", Boolean(outage));
}

function showView(view) {
  for (const id of ["locked", "empty", "workspace"]) byId(id).hidden = id !== view;
  byId("skip").hidden = view !== "workspace";
  byId("open-upload").hidden = view === "locked";
  byId("forget-key").hidden = !hasKey();
  const url = new URL(".", location).href.slice(0, -1);
  const header = hasKey() ? ' -H "Authorization: Bearer $CLDSSM_API_KEY"' : "";
  fill(byId("first-commands"), `cldssm ingest load.csv --url ${url}\ncurl ${url}/ingest${header} -d '[1.5, 1.7, 1.6]'`);
}

byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value.trim());
  event.target.reset();
  refresh();
});
byId("forget-key").addEventListener("click", () => {
  forgetKey();
  location.reload();
});
byId("skip").addEventListener("click", () => byId("name").focus());
window.addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
enableActions(refresh);
enableUpload(refresh);
refresh();
