// Numbers and times as text.

const NAMES_SHOWN = 6;
const ABSENT = "–";
const clocks = new Map();

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
export const whole = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? ABSENT : `${Math.round(100 * share)}%`);
export const signedPercent = (share) => (share >= 0.005 ? "+" : "") + percent(share);

export function number(value, digits = 4) {
  if (value == null) return ABSENT;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(digits - 1);
  if (size >= 10 ** (digits - 1)) return whole(Math.round(value));
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/** Enough digits to show a change of `spread` in `value`, as in 50.013 Hz. */
export function digitsFor(value, spread) {
  const finer = spread ? Math.ceil(Math.log10(Math.abs(value / spread))) : 0;
  return Math.min(Math.max(finer + 2, 4), 15);
}

export function listed(names, most = NAMES_SHOWN) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${whole(names.length - most)} more` : "");
}

/** PT10M as "10 minutes". A duration of several parts stays as it is. */
export function duration(iso) {
  const [, clock, count, letter] = /^P(T?)([\d.]+)([A-Z])$/.exec(iso) ?? [];
  const units = clock ? { H: "hour", M: "minute", S: "second" } : { Y: "year", M: "month", W: "week", D: "day" };
  return units[letter] ? counted(Number(count), units[letter]) : iso;
}

/** What the clock in `zone` shows at an ISO time, as the milliseconds at which a UTC clock shows the same. */
export function wallClock(time, zone) {
  const instant = Date.parse(time);
  if (zone === "UTC") return instant;
  if (!clocks.has(zone)) clocks.set(zone, Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" }));
  const [, sign, hours, minutes] = /GMT([-+])(\d+):(\d+)/.exec(clocks.get(zone).format(instant)) ?? ["", "+", 0, 0];
  return instant + Number(`${sign}60000`) * (60 * hours + Number(minutes));
}

/** A time on the stream's clock, or a step number. */
export function moment(time, zone) {
  if (typeof time === "number") return `step ${whole(time)}`;
  return new Date(wallClock(time, zone)).toISOString().replace("T", " ").replace(/(:00)?\.000Z$|Z$/, "");
}
