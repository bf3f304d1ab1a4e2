// The feed of incidents, newest first, under a heading for each of the site's days.

import { get, latestOnly, poll } from "../api.js";
import { evidenceView } from "../components/evidence.js";
import { markButtons } from "../components/incident-buttons.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, heading, load, nothingWatched, notices, toast } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { clock, counted, day, epochOf, joined, percentSure } from "../format.js";
import { link, saveQuery } from "../router.js";

const MARKS = [["", "Any mark"], ["useful", "Useful"], ["false_alarm", "False alarm"], ["none", "Not marked"]];

function card(incident) {
  return h("article.card.incident",
    h(".thumb", evidenceView(incident.shown, incident)),
    h(".about",
      h("h2", h("a", { href: link(["incidents", incident.id]) }, incident.headline)),
      h("p.soft.small", joined(incident.camera, incident.goal), " · ", h("time", { datetime: incident.at }, clock(epochOf(incident.at))), " ",
        incident.unusual && h("span.badge.fired", incident.unusual), " ",
        incident.visit_confidence != null &&
          h("a.badge", { href: link(["incidents", incident.visit]) }, `same visit, ${percentSure(incident.visit_confidence)}`))),
    markButtons(incident));
}

function feed(first, query, signal) {
  const list = h(".feed");
  const more = h("button.centred", { onclick: () => older().catch((error) => signal.aborted || toast(error.message)) }, "Show older");
  let lastDay, next;

  function add(page) {
    const cards = page.incidents.map((incident) => {
      const today = day(epochOf(incident.at));
      if (today !== lastDay) list.append(h("h3", (lastDay = today)));
      return list.appendChild(card(incident));
    });
    next = page.next;
    more.hidden = !next;
    return cards;
  }

  async function older() {
    more.disabled = true;
    const page = await get("incidents", { ...query, before: next }, signal).finally(() => (more.disabled = false));
    add(page)[0]?.querySelector("a").focus();
  }

  add(first);
  return [list, more];
}

function nothing(query, cameras) {
  if (Object.values(query).some(Boolean)) {
    return empty("No incident matches", "Widen the time, or clear the filters.", h("a.button", { href: link(["incidents"]) }, "Clear the filters"));
  }
  if (!cameras.length) return nothingWatched("No incidents yet");
  return empty("No incidents yet", "No goal has fired. The funnel shows what became of each frame and candidate.",
    h(".row",
      h("a.button", { href: link(["cameras"]) }, "See the cameras"),
      h("a.button", { href: link(["funnel"]) }, "Open the funnel")));
}

export async function incidentsPage({ query, overview, signal }) {
  const body = h(".stack");
  const total = h("span");
  const news = h("button.primary", { hidden: true, onclick: () => change({}) });
  const nextSignal = latestOnly(signal);
  let shown = 0;

  function change(filters) {
    saveQuery(Object.assign(query, filters));
    const requestSignal = nextSignal();
    return load(body, async () => {
      const page = await get("incidents", query, requestSignal);
      put(total, counted((shown = page.total), "incident"));
      news.hidden = true;
      return [notices(overview.warnings), shown ? feed(page, { ...query }, requestSignal) : nothing(query, overview.cameras)];
    });
  }

  // New incidents wait behind a button, so that no card moves from under a finger.
  poll(3, signal, async () => {
    const added = (await get("incidents", { ...query, limit: 1 }, signal)).total - shown;
    if (added > 0 && !shown) return change({});
    put(news, `Show ${counted(added, "new incident")}`).hidden = added <= 0;
  });

  const filter = (key, label, options) =>
    (options.length > 2 || query[key]) && choice(label, options, query[key], (value) => change({ [key]: value }));
  await change({});
  return [
    heading("Incidents", [total, " · ", h("a", { href: link(["memory", "claims"]) }, "what is silenced")], news,
      filter("camera", "Camera", [["", "All cameras"], ...asOptions(overview.cameras)]),
      filter("goal", "Goal", [["", "All goals"], ...asOptions(overview.goals)]),
      filter("label", "Label", [["", "All labels"], ...asOptions(overview.labels)]),
      filter("mark", "Mark", MARKS),
      rangeChoice(query, change)),
    body,
  ];
}
