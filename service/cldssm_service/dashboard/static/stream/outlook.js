// The forecast's card: the answers that a question needs, and the chart or the reason why there is none.

import { ApiError, get, refusal, streamPath } from "../api.js";
import { drawChart } from "../chart/chart.js";
import { saveCsv } from "../chart/csv.js";
import { effectsView } from "../chart/effects.js";
import { fanView, LEVELS } from "../chart/fan.js";
import { loadPlotly } from "../chart/library.js";
import { thresholdView } from "../chart/threshold.js";
import { totalsView } from "../chart/totals.js";
import { buttonById, byId, fill } from "../dom.js";
import { sentence } from "../format.js";

/** @import { View } from "../chart/figure.js" */
/** @import { Question } from "./question.js" */
/**
 * `plain` is the forecast of each step, and `answer` the one with the view's own keys.
 * @typedef {{plain: Forecast, answer: Forecast, past: Past}} Answers
 * @typedef {{question: Question, answers?: Answers, absence?: string}} Outlook
 */

const HISTORY_POINTS = 10_000;
const FRESH_MILLISECONDS = 30_000; // stored controls change a forecast, but not the stream's description
/** @type {Record<string, View>} */
const VIEWS = { steps: fanView, totals: totalsView, threshold: thresholdView, effects: effectsView };
const CONTROL_NOTES = {
  given: "Future controls are given",
  partial: "Future controls are partly estimated",
  estimated: "Future controls are estimated",
  none: null,
};

/** @type {{key: string, until: number, outlook: Outlook} | undefined} */
let loaded;

/** @param {Stream} stream @param {Question} question @returns {Promise<Outlook>} */
export async function loadOutlook(stream, question) {
  const key = JSON.stringify([stream, question]);
  if (key === loaded?.key && performance.now() < loaded.until) return loaded.outlook;
  const answers = await loadAnswers(stream, question).catch(refusal);
  if (answers instanceof ApiError) {
    return { question, absence: stream.last_time == null ? "This stream has no rows yet." : sentence(answers.message) };
  }
  if (answers.plain.forecast[question.target].mean[0] == null) {
    return { question, absence: "This target has had no value yet." };
  }
  loaded = { key, until: performance.now() + FRESH_MILLISECONDS, outlook: { question, answers } };
  return loaded.outlook;
}

/** @param {Stream} stream @param {Question} question @returns {Promise<Answers>} */
async function loadAnswers({ name }, question) {
  const { target, steps, view } = question;
  const asked = { stream: name, target, horizon: steps, level: LEVELS.join() };
  const keys = VIEWS[view].keys(question);
  const [plain, past, answer] = await Promise.all([
    get("forecast", asked),
    get(`${streamPath(name)}/history`, { target, points: HISTORY_POINTS }),
    keys && get("forecast", { ...asked, ...keys }),
    loadPlotly(),
  ]);
  return { plain, past, answer: answer ?? plain };
}

/**
 * The outlook on screen, if it answers this question.
 * @param {Outlook} outlook @param {Question} question
 * @returns {Outlook}
 */
export function knownOutlook(outlook, question) {
  const isSame = JSON.stringify(question) === JSON.stringify(outlook.question);
  return isSame ? outlook : { question, absence: "Waiting for the server…" };
}

/** @param {Stream} stream @param {Outlook} outlook @param {Incident[]} incidents */
export function showOutlook({ name, timezone: zone }, { question, answers, absence }, incidents) {
  byId("figure").hidden = buttonById("download").disabled = !answers;
  byId("no-forecast").hidden = Boolean(answers);
  fill(byId("no-forecast"), absence);
  if (!answers) return;
  const drawing = VIEWS[question.view].draw({ ...answers, question, incidents, zone });
  const times = typeof answers.plain.time[0] === "string" ? `Times in ${zone}` : "Rows count steps";
  fill(byId("chart-note"), [CONTROL_NOTES[answers.answer.controls], times].filter(Boolean).join(" · "));
  byId("download").onclick = () => saveCsv(name, answers.answer, question.target, zone);
  drawChart(drawing);
}
