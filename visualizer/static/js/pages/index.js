// The menu. `show({parts, query, overview, signal, guard})` returns the page's elements; `signal` aborts on leaving.

import { h } from "../dom.js";
import { link } from "../router.js";
import { beliefsPage } from "./beliefs.js";
import { camerasPage } from "./cameras.js";
import { claimsPage } from "./claims.js";
import { countsPage } from "./counts.js";
import { drawPage } from "./draw.js";
import { entityPage } from "./entity.js";
import { findPage } from "./find.js";
import { funnelPage } from "./funnel.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { questionsPage } from "./questions.js";
import { searchPage } from "./search.js";
import { timelinePage } from "./timeline.js";
import { visitPage } from "./visit.js";

/** The memory's pages share one entry of the menu. */
function memoryPage(visit) {
  const [part, name] = visit.parts;
  const tab = (parts, title, chosen) => h("a.button", { href: link(parts), "aria-current": chosen && "page" }, title);
  const tabs = h("nav.row.tabs", { "aria-label": "Memory" },
    tab(["memory"], "Search", !part), tab(["memory", "claims"], "Claims", part === "claims"), tab(["memory", "beliefs"], "Beliefs", part === "beliefs"));
  const page = new Map([["beliefs", beliefsPage], ["claims", claimsPage], ["entity", name && entityPage]]).get(part);
  return (page || searchPage)({ ...visit, tabs });
}

function incidentPages(visit) {
  const [id] = visit.parts;
  return (!id ? incidentsPage : id.startsWith("visit_") ? visitPage : incidentPage)(visit);
}

export const PAGES = [
  { path: "cameras", title: "Cameras", show: (visit) => (visit.parts.length ? drawPage : camerasPage)(visit) },
  { path: "incidents", title: "Incidents", show: incidentPages },
  { path: "find", title: "Find", show: findPage },
  { path: "counts", title: "Counts", show: countsPage },
  { path: "memory", title: "Memory", show: memoryPage },
  { path: "questions", title: "Questions", show: questionsPage },
  { path: "timeline", title: "Timeline", show: timelinePage },
  { path: "funnel", title: "Funnel", show: funnelPage },
];
