// Formats times and numbers. A time is in seconds past 1970, and is shown in the site's time zone.
// Nothing here reads a time that a person typed: the server does that.

const BROWSER_TIMEZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
let timeZone = BROWSER_TIMEZONE;

/** Returns the browser's own spelling of a time zone, or nothing if it does not know it. */
function resolved(name) {
  try {
    return name && new Intl.DateTimeFormat(undefined, { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return null;
  }
}

/** Takes the site's time zone from the server's overview. Returns its name if the browser's is another. */
export function setTimezone({ timezone, utc_offset }) {
  timeZone = resolved(timezone) ?? resolved(utc_offset) ?? "UTC";
  if (timeZone === BROWSER_TIMEZONE) return null;
  return resolved(timezone) ? timezone : timeZone.replace(/^(?=[-+])/, "UTC");
}

/** Returns a function that gives an `Intl.DateTimeFormat` for the site's present time zone. */
function siteFormat(options, locale) {
  const formats = {};
  return () => (formats[timeZone] ??= new Intl.DateTimeFormat(locale, { ...options, timeZone }));
}

function formatter(options) {
  const format = siteFormat(options);
  return (epoch) => format().format(epoch * 1000);
}

const TWO_DIGITS = Object.fromEntries(["month", "day", "hour", "minute", "second"].map((part) => [part, "2-digit"]));
const partsFormat = siteFormat({ year: "numeric", ...TWO_DIGITS, hourCycle: "h23" }, "en-US");

/** Returns what the site's clock read, as `2026-03-01T08:15:12`. */
export function siteClock(epoch) {
  const parts = Object.fromEntries(partsFormat().formatToParts(epoch * 1000).map(({ type, value }) => [type, value]));
  return `${parts.year.padStart(4, "0")}-${parts.month}-${parts.day}T${parts.hour}:${parts.minute}:${parts.second}`;
}

/** Returns the seconds by which the site's clock was ahead of UTC. */
export const utcOffset = (epoch) => epochOf(`${siteClock(epoch)}Z`) - Math.floor(epoch);

/** Reads one of the server's RFC 3339 times. */
export const epochOf = (at) => Date.parse(at) / 1000;
export const iso = (epoch) => new Date(Math.round(epoch * 1000)).toISOString();
export const clock = formatter({ timeStyle: "medium", hourCycle: "h23" });
export const day = formatter({ dateStyle: "full" });
export const dateTime = formatter({ dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
export const number = (value) => value.toLocaleString();
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const percentSure = (confidence) => `${Math.min(Math.round(confidence * 100), 99)}% sure`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** Turns one of Percept's own codes into words. It is not for a name that a user chose. */
export const codeAsWords = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export function duration(seconds) {
  if (seconds < 90) return `${+seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

/** Returns how a timeline formats its times. A recording counts from its start, as its explanations do. */
export function clockOf({ live, origin }) {
  if (live || !origin) return clock;
  return (epoch) => {
    const tenths = Math.max(Math.round((epoch - origin) * 10), 0);
    const [hours, minutes, seconds] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60, (tenths % 600) / 10];
    if (hours > 999) return clock(epoch);
    return `${hours ? `${hours}:${minutes < 10 ? 0 : ""}` : ""}${minutes}:${seconds < 10 ? 0 : ""}${seconds}`;
  };
}

/** Returns a time from the address as the value of a datetime-local input, or "" for one such as `24h`. */
export function inputValue(text = "") {
  const [, date, time = "00:00", offset] = text.match(/^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[-+][\d:]+)?)?$/) ?? [];
  if (!offset) return date ? `${date}T${time}` : "";
  return isNaN(epochOf(text)) ? "" : siteClock(epochOf(text));
}
