// Saves the answer that the chart shows. To ask the server again could give another.

import { localTimes } from "../clock.js";
import { element } from "../dom.js";

/** @param {string} stream @param {Forecast} answer @param {string} target @param {string} zone */
export function saveCsv(stream, { time, steps, forecast }, target, zone) {
  const { mean, quantiles, probability, reached, effects = {} } = forecast[target];
  const columns = Object.entries({
    time: localTimes(time, zone),
    steps,
    target: time.map(() => asText(target)),
    mean,
    ...Object.fromEntries(Object.entries(quantiles).map(([level, values]) => [`q${level}`, values])),
    probability,
    reached,
    ...Object.fromEntries(Object.entries(effects).map(([name, values]) => [asText(`effect_${name}`), values])),
  }).filter(([, values]) => values);
  const lines = [columns.map(([name]) => name), ...time.map((_, at) => columns.map(([, values]) => values[at]))];
  const href = URL.createObjectURL(
    new Blob(
      lines.map((cells) => `${cells.join()}\r\n`),
      { type: "text/csv" },
    ),
  );
  element("a", { href, download: `${stream} ${target}.csv` }).click();
  URL.revokeObjectURL(href);
}

/**
 * A cell that a spreadsheet will not run as a formula.
 * @param {string} name
 */
const asText = (name) => `"${name.replace(/^[=+\-@\s]/, "'$&").replaceAll('"', '""')}"`;
