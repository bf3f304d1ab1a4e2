// The switch for the site's mode, which is in the top bar of every page.

import { send } from "../api.js";
import { h, put } from "../dom.js";
import { clock, epochOf } from "../format.js";
import { toast } from "./widgets.js";

const SOON = 3600;
export const modeSwitch = h("select.mode", { "aria-label": "The site's mode", hidden: true, onchange: choose });
let known, shown, choosing = false;

async function choose() {
  choosing = true;
  const answer = await send("PUT", "api/mode", { mode: modeSwitch.value }).catch((error) => void toast(error.message));
  choosing = false;
  shown = null;
  showMode(answer ?? known);
}

/** While a change waits for its delay, the switch shows the chosen mode, so that choosing the old one cancels it. */
export function showMode(mode) {
  modeSwitch.hidden = !mode;
  if (!mode || choosing) return;
  const { next, modes, delayed } = (known = mode);
  const soon = next && (delayed || epochOf(next.at) - Date.now() / 1000 < SOON);
  const note = soon ? `The mode is ${mode.mode} until ${clock(epochOf(next.at))}, and then ${next.mode}.` : "";
  const chosen = delayed ? next.mode : mode.mode;
  // Drawing it again would close the list under a finger.
  if (shown === (shown = JSON.stringify([modes, chosen, note]))) return;
  put(modeSwitch, modes.map((name) => h("option", { value: name }, name))).value = chosen;
  put(document.getElementById("coming-mode"), note).hidden = !note;
}
