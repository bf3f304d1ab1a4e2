// What the set-up's forms share.

import { send } from "../api.js";
import { errorNotice, heading } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { refreshSoon } from "../overview.js";
import { link } from "../router.js";

const STEPS = ["Camera", "Place", "Alert", "Where to"];

export const field = (label, control, about) => h("label.field", label, control, about && h("span.small", about));
export const input = (attributes) => h("input", { spellcheck: "false", autocapitalize: "off", autocomplete: "off", ...attributes });
export const secretInput = () => input({ type: "password", autocomplete: "new-password" });
export const tick = (label, box, about) => h("label.tick", box, h("span", label, about && h("span.soft.small", " ", about)));
export const checkbox = (checked) => h("input", { type: "checkbox", checked });
export const menu = (options, value) => h("select", options.map(([each, text]) => h("option", { value: each, selected: each === value }, text)));
export const goTo = (parts, query) => void (location.hash = link(parts, query));

/** Shows where the first set-up has got to. `step` counts from 1. */
export const steps = (step) =>
  h("ol.steps", { "aria-label": "Steps" }, STEPS.map((name, index) =>
    h("li", { class: index + 1 < step && "done", "aria-current": index + 1 === step && "step" }, h("span", index + 1), name)));

export const formHeading = (title, about, step) => [step && steps(step), heading(title, about)];

/** One choice among a few, as large buttons. `options` are [value, title, about]. */
export function radios(label, options, value, changed) {
  return h(".choices", { role: "radiogroup", "aria-label": label }, options.map(([each, title, about]) =>
    h("label", h("input", { type: "radio", name: label, checked: each === value, onchange: () => changed(each) }),
      h("span", h("strong", title), about && h("span.soft.small", about)))));
}

/** Runs a button's task once at a time, and shows its failure in `outcome`. */
export async function attempt(button, outcome, task) {
  if (button.disabled) return;
  button.disabled = true;
  put(outcome);
  try {
    await task();
  } catch (error) {
    if (error.name !== "AbortError") put(outcome, errorNotice(error));
  }
  button.disabled = false;
}

export async function save(part, { version }, edit) {
  const answer = await send("PUT", `api/setup/${part}`, { version, ...edit });
  refreshSoon();
  return answer;
}

export const form = (submitted, ...content) =>
  h("form.stack", { onsubmit: (event) => (event.preventDefault(), submitted()) }, content);
