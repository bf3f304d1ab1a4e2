// Fills the top bar with the status and the buttons for the report and the theme, and names the time zone below it.

import { withQuery } from "../api.js";
import { h, put } from "../dom.js";
import { current } from "../router.js";
import { icon } from "./icons.js";
import { modeSwitch, showMode } from "./mode-switch.js";

const root = document.documentElement;
const status = h("span");

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following it.
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem("percept-theme", root.dataset.theme);
}

function offerReport() {
  const { parts, query: { camera, goal, since, until } } = current();
  const wanted = parts[0] === "timeline" ? { camera } : { camera, goal, since, until };
  const address = (media) => withQuery("api/report", { ...wanted, media });
  const download = h("a.button.primary", { href: address(), download: "", onclick: () => dialog.close() }, "Download");
  const onchange = (event) => (download.href = address(event.target.checked || null));
  const dialog = h("dialog.card", { "aria-label": "Export a report", onclose: () => dialog.remove() },
    h(".stack.tight",
      h("h2", "Export a report"),
      h("p.soft", "One HTML file that opens anywhere, with the funnel and the incidents of the camera, goal and time chosen on this page."),
      h("label.row", h("input", { type: "checkbox", onchange }), "Include pictures and clips"),
      h(".row", download, h("button", { onclick: () => dialog.close() }, "Cancel"))));
  document.body.append(dialog);
  dialog.showModal();
}

const MOST_PROBLEMS = 5;
let shownProblems = "";

export function showStatus({ trace, watching, lost, locked, mode, problems = [], losses = [] }) {
  if (lost) put(status, h("span.badge.bad", "Not connected"));
  else if (problems.length) put(status, h("span.badge.bad", problems.length > 1 ? `${problems.length} problems` : "1 problem"));
  else put(status, !locked && h(watching ? "span.badge.good" : "span.badge", trace ?? (watching ? "Watching" : "No watch running")));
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
put(document.getElementById("tools"),
  status,
  modeSwitch,
  h("button.quiet", { onclick: offerReport, "aria-label": "Report", title: "Export a report" }, icon("report")),
  h("button.quiet", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, icon("theme")));
