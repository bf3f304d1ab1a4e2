// Times are seconds past 1970, and are shown in the browser's zone.

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (epoch) => format.format(epoch * 1000);
};

export const epochOf = (at) => Date.parse(at) / 1000;
export const iso = (epoch) => new Date(Math.round(epoch * 1000)).toISOString();
export const clock = formatter({ timeStyle: "medium", hourCycle: "h23" });
export const day = formatter({ dateStyle: "full" });
export const dateTime = formatter({ dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
export const number = (value) => value.toLocaleString();
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** One of Percept's own codes as words. Never for a name that a user chose. */
export const spoken = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export function duration(seconds) {
  if (seconds < 90) return `${+seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

/** How a timeline tells the time: a recording counts from its start, as the why does. */
export function clockOf({ live, origin }) {
  if (live || !origin) return clock;
  return (epoch) => {
    const tenths = Math.max(Math.round((epoch - origin) * 10), 0);
    const [hours, minutes, seconds] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60, (tenths % 600) / 10];
    if (hours > 999) return clock(epoch);
    return `${hours ? `${hours}:${minutes < 10 ? 0 : ""}` : ""}${minutes}:${seconds < 10 ? 0 : ""}${seconds}`;
  };
}

/** The value of a datetime-local input. */
export function localInput(at) {
  const date = new Date(at);
  return isNaN(date) ? "" : new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
}
