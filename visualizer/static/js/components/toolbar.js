// Fills the top bar with the status and the buttons for the report and the theme, and names the time zone below it.

import { get, poll } from "../api.js";
import { h, put } from "../dom.js";
import { icon } from "./icons.js";
import { modeSwitch, showMode } from "./mode-switch.js";
import { offerReport } from "./report-dialog.js";

const root = document.documentElement;
const status = h("span");

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following it.
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem("percept-theme", root.dataset.theme);
}

const MOST_PROBLEMS = 5;
const PULSE_SECONDS = 2;
const ANSWER_WITHIN_MS = 6000;
let shownProblems = "";
let known = {};
/** Null while all is well, else the badge's words. */
let silence = null;

const WAITING = { no_camera: "No camera yet", opening: "Starting", ended: "Recordings done" };

function showBadge() {
  const { trace, watching, waiting, lost, locked, problems = [] } = known;
  if (lost) put(status, h("span.badge.bad", "Not connected"));
  else if (watching && silence) put(status, h("span.badge.bad", silence));
  else if (problems.length) put(status, h("span.badge.bad", problems.length > 1 ? `${problems.length} problems` : "1 problem"));
  else put(status, !locked && h(watching ? "span.badge.good" : "span.badge", trace ?? (watching ? "Watching" : WAITING[waiting] ?? "No watch running")));
}

/** A watch that hangs still holds its state, and a server that hangs never says that the overview is old. */
async function checkPulse() {
  silence = await get("watch", {}, AbortSignal.timeout(ANSWER_WITHIN_MS)).then(
    ({ hung_for }) => hung_for && "Not responding",
    (error) => (error.status ? null : "Not connected"));
  showBadge();
}

export function showStatus(overview) {
  const begins = overview.watching && !known.watching;
  const { mode, problems = [], losses = [] } = (known = overview);
  if (begins) checkPulse();
  else showBadge();
  showMode(mode);
  showProblems([...problems, ...losses]);
}

function showProblems(all) {
  const more = all.length - MOST_PROBLEMS;
  const lines = more > 1 ? [...all.slice(0, MOST_PROBLEMS), `And ${more} more. See: percept doctor`] : all;
  // A screen reader would read the list out again at each poll.
  if (shownProblems === lines.join()) return;
  shownProblems = lines.join();
  put(document.getElementById("problems"), lines.map((line) => h("li", line))).hidden = !lines.length;
}

/** `name` is null where the site's time zone is the browser's own. */
export function showTimezone(name) {
  put(document.getElementById("timezone"), name && ["Times are the site's, in ", h("strong", name), "."]).hidden = !name;
}

try {
  root.dataset.theme = localStorage.getItem("percept-theme") ?? "";
} catch {
  // A browser that blocks storage follows the system's theme.
}
poll(PULSE_SECONDS, null, async () => known.watching && checkPulse());
put(document.getElementById("tools"),
  status,
  modeSwitch,
  h("button.quiet", { onclick: offerReport, "aria-label": "Report", title: "Export a report" }, icon("report")),
  h("button.quiet", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, icon("theme")));
