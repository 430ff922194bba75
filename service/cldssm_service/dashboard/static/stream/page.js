// One stream's page.

import { ApiError, get, refusal, streamPath } from "../api.js";
import { byId, fill } from "../dom.js";
import { sentence } from "../format.js";
import { incidentTable, loadIncidents } from "../incidents.js";
import { showSearch } from "../overview/streams.js";
import { offerActions } from "./actions.js";
import { showJobs } from "./jobs.js";
import { knownOutlook, loadOutlook, showOutlook } from "./outlook.js";
import { questionOf, showQuestion } from "./question.js";
import { showScores } from "./scores.js";
import { showSummary } from "./summary.js";

/** @import { Chosen } from "../selection.js" */
/** @import { Outlook } from "./outlook.js" */
/** @typedef {{stream: Stream, jobs: Job[], incidents: Incident[], outlook: Outlook}} Page */

/** @type {Page | undefined} */
let shown;

export const streamOnScreen = () => (byId("workspace").hidden ? undefined : shown?.stream);

/**
 * One stream's trouble must not hide the others, so a refusal is a value.
 * @param {string} name @param {Chosen} chosen
 */
export const loadPage = (name, chosen) => load(name, chosen).catch(refusal);

/** @param {string} name @param {Chosen} chosen @returns {Promise<Page>} */
async function load(name, chosen) {
  const [stream, { tasks }, incidents] = await Promise.all([
    get(streamPath(name)),
    get("tasks", { stream: name }),
    loadIncidents({ stream: name }),
  ]);
  return { stream, jobs: tasks, incidents, outlook: await loadOutlook(stream, questionOf(stream, chosen)) };
}

/**
 * Show what is known without the server.
 * @param {string} name @param {Chosen} chosen
 */
export function showKnownPage(name, chosen) {
  showSearch(chosen);
  if (shown?.stream.name !== name) return showAbsence("waiting for the server…");
  showPage({ ...shown, outlook: knownOutlook(shown.outlook, questionOf(shown.stream, chosen)) });
}

/** @param {Page | ApiError} page */
export function showPage(page) {
  if (page instanceof ApiError) return showAbsence(page.message);
  const { stream, jobs, incidents, outlook } = page;
  shown = page;
  byId("stream").hidden = false;
  byId("no-stream").hidden = true;
  showSummary(stream, outlook);
  showScores(stream.performance[outlook.question.target]);
  showJobs(stream, jobs);
  fill(byId("incidents"), incidentTable(incidents, stream.timezone, { withStream: false }));
  offerActions(stream);
  showQuestion(stream, outlook.question);
  showOutlook(stream, outlook, incidents);
}

/** @param {string} cause */
function showAbsence(cause) {
  shown = undefined;
  byId("stream").hidden = true;
  byId("no-stream").hidden = false;
  fill(byId("no-stream"), sentence(cause));
}
