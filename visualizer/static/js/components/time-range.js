// Chooses a range of time, as `since` and `until` in a page's query. The server reads them as the site's time.

import { h } from "../dom.js";
import { inputValue } from "../format.js";
import { choice } from "./widgets.js";

const PRESETS = [["", "All time"], ["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];

export function rangeChoice(query, changed) {
  // A time such as `2h` or `yesterday` fits no field, and a filter that is in force must show.
  const inWords = ["since", "until"].some((key) => query[key] && !inputValue(query[key]));
  const preset = !query.until && PRESETS.some(([value]) => value === (query.since ?? ""));
  const linked = !preset && inWords && { since: query.since, until: query.until };
  const words = linked && [linked.since && `From ${linked.since}`, linked.until && `${linked.since ? "to" : "Up to"} ${linked.until}`].filter(Boolean).join(" ");
  const end = (key, label) => {
    const onchange = ({ target }) => changed({ [key]: target.value });
    return h("input", { type: "datetime-local", step: 1, "aria-label": label, value: inputValue(query[key]), hidden: preset || inWords, onchange });
  };
  const ends = [end("since", "From"), end("until", "To")];
  const menu = choice("Time", [...PRESETS, ...(linked ? [["linked", words]] : []), ["custom", "Custom"]], preset ? query.since : linked ? "linked" : "custom", (value) => {
    for (const input of ends) Object.assign(input, { hidden: value !== "custom", value: "" });
    changed(value === "linked" ? linked : { since: value === "custom" ? "" : value, until: "" });
  });
  return [menu, ends];
}
