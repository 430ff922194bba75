// The forecast's card and the anomalies: their data, their controls and their words.

import { get, streamPath } from "./api.js";
import { drawChart } from "./chart.js";
import { byId, element, fill, placeholder, table } from "./dom.js";
import { digitsFor, moment, number, sentence } from "./format.js";
import { select } from "./selection.js";
import { LEVELS, seriesOf } from "./series.js";

const HISTORY_POINTS = 10_000;
const FRESH_MILLISECONDS = 30_000; // stored controls change a forecast, but not the stream's description
const CONTROL_NOTES = {
  given: "Future controls are given",
  partial: "Future controls are partly estimated",
  estimated: "Future controls are estimated",
};

let loaded = {};

/** Resolves to `{forecast, past}`, or to `{absence}` with the reason why there is no forecast. */
export async function loadOutlook(stream, target, steps) {
  const horizon = Number(steps) || stream.horizon;
  if (stream.last_time == null) return { horizon, absence: "This stream has no rows yet." };
  const key = JSON.stringify([stream, target, horizon]);
  if (key === loaded.key && performance.now() < loaded.until) return loaded.outlook;
  try {
    const [forecast, past] = await Promise.all([
      get("forecast", { stream: stream.name, horizon, level: LEVELS.join() }),
      get(`${streamPath(stream.name)}/history`, { target, points: HISTORY_POINTS }),
    ]);
    loaded = { key, until: performance.now() + FRESH_MILLISECONDS, outlook: { horizon, forecast, past } };
    return loaded.outlook;
  } catch (error) {
    if (error.status !== 409 && error.status !== 422) throw error;
    return { horizon, absence: sentence(error.message) };
  }
}

export function showOutlook(stream, target, { horizon, forecast, past, absence }) {
  fill(byId("target"), stream.targets.map((name) => element("option", { value: name }, name)));
  byId("target").value = target;
  if (document.activeElement !== byId("horizon")) byId("horizon").value = horizon;
  byId("figure").hidden = Boolean(absence);
  byId("no-forecast").hidden = !absence;
  showAnomalies(past?.anomalies ?? [], stream.timezone);
  if (absence) return fill(byId("no-forecast"), absence);
  const series = seriesOf(forecast, past, target, stream.timezone);
  const notes = [CONTROL_NOTES[forecast.controls], series.timed ? `Times in ${stream.timezone}` : "Rows count steps"];
  fill(byId("chart-note"), notes.filter(Boolean).join(" · "));
  drawChart(stream.name, series);
}

function showAnomalies(anomalies, zone) {
  const rows = anomalies.toReversed().map(({ time, value, expected, score }) => {
    const digits = digitsFor(value, value - expected);
    return [moment(time, zone), number(value, digits), number(expected, digits), `${number(score, 2)} σ`];
  });
  const none = "No value lies far from its forecast.";
  fill(byId("anomalies"), rows.length ? table(["When", "Value", "Expected", "Miss"], rows) : placeholder(none));
}

byId("target").addEventListener("change", ({ target: field }) => select({ target: field.value }));
byId("horizon").addEventListener("change", ({ target: field }) => {
  if (field.reportValidity()) select({ steps: field.value });
});
