// The note that says what the watch is getting ready, such as a model that it downloads.

import { h, put } from "../dom.js";

const megabytes = (bytes) => `${Math.round(bytes / 1e6).toLocaleString()} MB`;

export function showPreparing({ preparing, config_applied, problems = [] }) {
  const { words, done, total } = preparing ?? {};
  const line = preparing
    ? [h("span", words, total > 0 && `: ${megabytes(done)} of ${megabytes(total)}`), h("progress", total > 0 ? { value: done, max: total } : {})]
    : config_applied === false && !problems.length && "The watch is taking up the change…";
  put(document.getElementById("preparing"), line).hidden = !line;
}
