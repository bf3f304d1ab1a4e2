// The small pieces that pages share.

import { h, put } from "../dom.js";
import { icon } from "./icons.js";

export const heading = (title, about, ...controls) =>
  h(".heading", h("div", h("h1", title), h("p", about)), h(".row.filters", controls));

export const empty = (title, about, ...more) => h(".card.empty", h("h2", title), h("p", about), more);

export const nothingWatched = (title) =>
  empty(title, "Nothing has been watched into this state yet. Add a camera, or try the demo or a video of your own with the same --state.",
    h(".row", h("a.button.primary", { href: "#/setup" }, "Set up"), h("code", "percept demo"), h("code", "percept watch VIDEO")));

export const errorPage = (error, retry) =>
  empty("This could not be shown", error.message, h("button", { onclick: retry }, "Try again"));

export const errorNotice = (error) => h("p.notice.bad", { role: "alert" }, error.message);
export const notices = (texts) => texts.map((text) => h("p.notice", text));

export const iconButton = (name, label, onclick) =>
  h("button", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export const definitionList = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

/** `options` are [value, text] pairs. A value that is not among them is added, so the menu never misleads. */
export function choice(label, options, value, changed) {
  const all = !value || options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return h("select", { "aria-label": label, onchange: (event) => changed(event.target.value) },
    all.map(([each, text]) => h("option", { value: each, selected: each === value }, text)));
}

export const asOptions = (names) => names.map((name) => [name, name]);

/** Fills an element with what `task` gives, or with why it failed. An aborted task changes nothing. */
export async function load(element, task) {
  element.ariaBusy = "true";
  try {
    put(element, await task());
  } catch (error) {
    if (error.name === "AbortError") return;
    put(element, errorNotice(error));
  }
  element.ariaBusy = null;
}

let hiding;
export function toast(text) {
  const element = put(document.getElementById("toast"), text);
  clearTimeout(hiding);
  hiding = setTimeout(() => put(element), 6000);
}
