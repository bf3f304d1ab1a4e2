// The menu. `show({parts, query, overview, signal, guard})` returns the page's elements; `signal` aborts on leaving.

import { h } from "../dom.js";
import { link } from "../router.js";
import { beliefsPage } from "./beliefs.js";
import { camerasPage } from "./cameras.js";
import { drawPage } from "./draw.js";
import { entityPage } from "./entity.js";
import { findPage } from "./find.js";
import { funnelPage } from "./funnel.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { questionsPage } from "./questions.js";
import { searchPage } from "./search.js";
import { timelinePage } from "./timeline.js";

/** The memory's three pages share one entry of the menu. */
function memoryPage(visit) {
  const [part, name] = visit.parts;
  const tab = (parts, title, chosen) => h("a.button", { href: link(parts), "aria-current": chosen && "page" }, title);
  const tabs = h("nav.row.tabs", { "aria-label": "Memory" },
    tab(["memory"], "Search", !part), tab(["memory", "beliefs"], "Beliefs", part === "beliefs"));
  return (part === "beliefs" ? beliefsPage : part === "entity" && name ? entityPage : searchPage)({ ...visit, tabs });
}

export const PAGES = [
  { path: "cameras", title: "Cameras", show: (visit) => (visit.parts.length ? drawPage : camerasPage)(visit) },
  { path: "incidents", title: "Incidents", show: (visit) => (visit.parts.length ? incidentPage : incidentsPage)(visit) },
  { path: "find", title: "Find", show: findPage },
  { path: "memory", title: "Memory", show: memoryPage },
  { path: "questions", title: "Questions", show: questionsPage },
  { path: "timeline", title: "Timeline", show: timelinePage },
  { path: "funnel", title: "Funnel", show: funnelPage },
];
