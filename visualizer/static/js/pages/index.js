// The menu. `show({parts, query, overview, signal, guard})` returns the page's elements; `signal` aborts on leaving.

import { h } from "../dom.js";
import { link } from "../router.js";
import { beliefsPage } from "./beliefs.js";
import { camerasPage } from "./cameras.js";
import { claimsPage } from "./claims.js";
import { countsPage } from "./counts.js";
import { doctorPage } from "./doctor.js";
import { drawPage } from "./draw.js";
import { entityPage } from "./entity.js";
import { findPage } from "./find.js";
import { funnelPage } from "./funnel.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { questionsPage } from "./questions.js";
import { searchPage } from "./search.js";
import { setupPage } from "./setup.js";
import { timelinePage } from "./timeline.js";
import { visitPage } from "./visit.js";

/** `entries` are [the address's parts, a title]. */
const tabsOf = (label, entries, chosen) =>
  h("nav.row.tabs", { "aria-label": label }, entries.map(([parts, title]) =>
    h("a.button", { href: link(parts), "aria-current": parts.join("/") === chosen && "page" }, title)));

const MEMORY = [[["memory"], "Search"], [["memory", "claims"], "Claims"], [["memory", "beliefs"], "Beliefs"], [["questions"], "Questions"]];
const DIAGNOSIS = [[["timeline"], "Timeline"], [["funnel"], "Funnel"], [["doctor"], "Doctor"]];

function memoryPage(visit) {
  const [part, name] = visit.parts;
  const page = new Map([["beliefs", beliefsPage], ["claims", claimsPage], ["entity", name && entityPage]]).get(part);
  return (page || searchPage)({ ...visit, tabs: tabsOf("Memory", MEMORY, part ? `memory/${part}` : "memory") });
}

function diagnosisPage(path, page) {
  return (visit) => {
    const entries = DIAGNOSIS.filter(([[each]]) => each !== "doctor" || !visit.overview.trace);
    return page({ ...visit, tabs: tabsOf("Diagnosis", entries, path) });
  };
}

function incidentPages(visit) {
  const [id] = visit.parts;
  return (!id ? incidentsPage : id.startsWith("visit_") ? visitPage : incidentPage)(visit);
}

export const PAGES = [
  { path: "incidents", title: "Incidents", show: incidentPages },
  { path: "cameras", title: "Cameras", show: (visit) => (visit.parts.length ? drawPage : camerasPage)(visit) },
  { path: "find", title: "Find", show: findPage },
  { path: "counts", title: "Counts", show: countsPage },
  { path: "memory", title: "Memory", show: memoryPage },
  { path: "diagnosis", title: "Diagnosis", show: () => void location.replace(link(["timeline"])) },
  { path: "setup", title: "Set-up", show: setupPage },
  { path: "questions", title: "Questions", under: "memory", show: (visit) => questionsPage({ ...visit, tabs: tabsOf("Memory", MEMORY, "questions") }) },
  { path: "timeline", title: "Timeline", under: "diagnosis", show: diagnosisPage("timeline", timelinePage) },
  { path: "funnel", title: "Funnel", under: "diagnosis", show: diagnosisPage("funnel", funnelPage) },
  { path: "doctor", title: "Doctor", under: "diagnosis", show: diagnosisPage("doctor", doctorPage) },
];
