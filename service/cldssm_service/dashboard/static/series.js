// The service's answers as numbers on one axis: milliseconds on the stream's clock, or steps.

import { wallClock } from "./format.js";

export const LEVELS = [95, 80, 50];
const GAP_STEPS = 5; // a line is broken where rows lie this many times further apart than usual

export function seriesOf(forecast, past, target, zone) {
  const timed = typeof forecast.time[0] === "string";
  // A lone row has a time but no step yet, so the forecast counts steps from it.
  const place = (time) => (timed ? wallClock(time, zone) : typeof time === "number" ? time : forecast.origin);
  const line = (trace) => withGaps(trace.time.map(place), trace.values[target]);
  const { mean, quantiles } = forecast.forecast[target];
  const bounds = (level) => ({ level, low: quantiles[(100 - level) / 200], high: quantiles[(100 + level) / 200] });
  return {
    timed,
    origin: place(forecast.origin),
    fit: line(past.fit),
    observed: line(past.rows),
    mean: { x: forecast.time.map(place), y: mean },
    bands: LEVELS.map(bounds),
    anomalies: { x: past.anomalies.map(({ time }) => place(time)), y: past.anomalies.map(({ value }) => value) },
    boundaries: past.boundaries.map(place),
  };
}

function withGaps(places, values) {
  const gaps = places.slice(1).map((place, at) => place - places[at]);
  const usual = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
  const line = { x: [], y: [] };
  places.forEach((place, at) => {
    if (gaps[at - 1] > GAP_STEPS * usual) {
      line.x.push(places[at - 1] + usual);
      line.y.push(null);
    }
    line.x.push(place);
    line.y.push(values[at]);
  });
  return line;
}
