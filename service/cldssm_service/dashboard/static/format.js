// Numbers and names as text.

const NAMES_SHOWN = 6;
export const ABSENT = "–";

/** @param {string} text */
export const capitalised = (text) => `${text[0].toUpperCase()}${text.slice(1)}`;
/** @param {string} text */
export const sentence = (text) => `${capitalised(text)}${/[.?…]$/.test(text) ? "" : "."}`;
/** @param {number} value */
export const whole = (value) => value.toLocaleString("en");
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number | null} share */
export const percent = (share) => (share == null ? ABSENT : `${Math.round(100 * share)}%`);
/** @param {number | null} share */
export const signedPercent = (share) => (share != null && share >= 0.005 ? "+" : "") + percent(share);

/** @param {number | null} value */
export function number(value, digits = 4) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(digits - 1);
  if (size >= 10 ** (digits - 1)) return whole(Math.round(value));
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/**
 * Enough digits to show a change of `spread` in `value`, as in 50.013 Hz.
 * @param {number} value @param {number} spread
 */
export function digitsFor(value, spread) {
  const finer = spread ? Math.ceil(Math.log10(Math.abs(value / spread))) : 0;
  return Math.min(Math.max(finer + 2, 4), 15);
}

/**
 * The mean at one step of a forecast, and its 80% interval.
 * @param {TargetForecast} forecast @param {number} at
 */
export function estimate({ mean, quantiles }, at) {
  const [low, high] = [quantiles["0.1"][at], quantiles["0.9"][at]];
  const digits = digitsFor(high, high - low);
  return { mean: number(mean[at], digits), interval: `80%: ${number(low, digits)} to ${number(high, digits)}` };
}

/** @param {string[]} names */
export function listed(names, most = NAMES_SHOWN) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${whole(names.length - most)} more` : "");
}

/**
 * PT10M as "10 minutes". A duration of several parts stays as it is.
 * @param {string} iso
 */
export function duration(iso) {
  const [, clock, count, letter] = /^P(T?)([\d.]+)([A-Z])$/.exec(iso) ?? [];
  /** @type {Record<string, string>} */
  const units = clock ? { H: "hour", M: "minute", S: "second" } : { Y: "year", M: "month", W: "week", D: "day" };
  return units[letter] ? counted(Number(count), units[letter]) : iso;
}
