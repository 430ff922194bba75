// Asks the service for what the address names, again and again, and hands it to the parts of the page.

import { ApiError, failure, forgetKey, hasKey, setKey } from "./api.js";
import { byId, fill, formById, inputById } from "./dom.js";
import { sentence } from "./format.js";
import { loadOverview, showOverview } from "./overview/overview.js";
import { loadStreams, showStreams } from "./overview/streams.js";
import { selection } from "./selection.js";
import { enableActions } from "./stream/actions.js";
import { loadPage, showKnownPage, showPage } from "./stream/page.js";
import { enableUpload } from "./upload/upload.js";

const PAUSE_MILLISECONDS = 2000;
const LONGEST_PAUSE_MILLISECONDS = 15_000;
const PAUSE_PER_WAIT = 5; // a slow server is asked less often
const SCREENS = ["locked", "empty", "overview", "workspace"];

let latestRound = 0;
let timer = 0;

async function refresh() {
  clearTimeout(timer);
  const round = ++latestRound;
  const started = performance.now();
  const show = await load().catch(failure);
  if (round !== latestRound) return; // the user has moved on
  const pause = Math.max(PAUSE_MILLISECONDS, PAUSE_PER_WAIT * (performance.now() - started));
  timer = setTimeout(() => document.hidden || refresh(), Math.min(pause, LONGEST_PAUSE_MILLISECONDS));
  if (show instanceof ApiError) return showFailure(show);
  showConnection("Live", "good");
  show();
}

/** Resolves to a function that shows what was loaded. */
async function load() {
  const chosen = selection();
  if (chosen.stream) {
    const [list, page] = await Promise.all([loadStreams(chosen), loadPage(chosen.stream, chosen)]);
    return () => {
      showScreen("workspace");
      showStreams(list, chosen);
      showPage(page);
    };
  }
  const overview = await loadOverview(chosen);
  return () => {
    showScreen(overview.list.total || chosen.search ? "overview" : "empty");
    showOverview(chosen, overview);
  };
}

/** Follow the address at once, so that the page never shows the answer to another question while it waits. */
function navigate() {
  const chosen = selection();
  showScreen(chosen.stream ? "workspace" : "overview");
  if (chosen.stream) showKnownPage(chosen.stream, chosen);
  else showOverview(chosen);
  refresh();
}

/** @param {ApiError} error */
function showFailure(error) {
  if (error.status !== 401) return showConnection("Offline", "bad", `${sentence(error.message)} Trying again…`);
  clearTimeout(timer);
  fill(byId("key-error"), hasKey() && "The server refused that key.");
  forgetKey();
  showConnection("Locked", "warn");
  showScreen("locked");
  byId("key").focus();
}

/** @param {string} label @param {string} tone @param {string} [outage] */
function showConnection(label, tone, outage) {
  fill(byId("connection"), label);
  byId("connection").className = `badge ${tone}`;
  fill(byId("outage"), outage);
  byId("outage").hidden = !outage;
  document.body.classList.toggle("offline", Boolean(outage));
}

/** @param {string} screen */
function showScreen(screen) {
  for (const id of SCREENS) byId(id).hidden = id !== screen;
  document.title = screen === "workspace" ? `${selection().stream} · cldssm` : "cldssm";
  byId("skip").hidden = screen !== "workspace";
  byId("open-upload").hidden = screen === "locked";
  byId("forget-key").hidden = !hasKey();
  const url = new URL(".", location.href).href.slice(0, -1);
  const header = hasKey() ? ' -H "Authorization: Bearer $CLDSSM_API_KEY"' : "";
  fill(byId("first-commands"), `cldssm ingest load.csv --url ${url}\ncurl ${url}/ingest${header} -d '[1.5, 1.7, 1.6]'`);
}

byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(inputById("key").value.trim());
  formById("locked").reset();
  refresh();
});
byId("forget-key").addEventListener("click", () => {
  forgetKey();
  location.reload();
});
byId("skip").addEventListener("click", () => byId("name").focus());
window.addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
enableActions(refresh);
enableUpload(refresh);
refresh();
