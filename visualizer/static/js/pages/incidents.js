// The feed of incidents, newest first, under a heading for each of the site's days.

import { get, latestOnly, poll } from "../api.js";
import { evidenceView } from "../components/evidence.js";
import { rememberFeed } from "../components/feed-link.js";
import { markButtons } from "../components/incident-buttons.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, heading, load, nothingWatched, notices, toast } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { clock, counted, day, epochOf, joined, percentSure } from "../format.js";
import { link, saveQuery } from "../router.js";

const MARKS = [["", "Any mark"], ["useful", "Useful"], ["false_alarm", "False alarm"], ["none", "Not marked"]];
const PAGE = 24;
const LARGEST_PAGE = 200;

function card(incident) {
  return h("article.card.incident",
    h(".thumb", evidenceView(incident.shown, incident)),
    h(".about",
      h("h2", h("a", { href: link(["incidents", incident.id]) }, incident.headline)),
      h("p.soft.small", joined(incident.camera, incident.goal), " · ", h("time", { datetime: incident.at }, clock(epochOf(incident.at))), " ",
        incident.pinned && h("span.badge.good", "Pinned"), " ",
        incident.unusual && h("span.badge.fired", incident.unusual), " ",
        incident.visit_confidence != null &&
          h("a.badge", { href: link(["incidents", incident.visit]) }, `same visit, ${percentSure(incident.visit_confidence)}`))),
    markButtons(incident));
}

/** Gets the newest `count` incidents as one page. */
async function newest(query, count, signal) {
  const page = await get("incidents", { ...query, limit: Math.min(count, LARGEST_PAGE) }, signal);
  while (page.next && page.incidents.length < count) {
    const limit = Math.min(count - page.incidents.length, LARGEST_PAGE);
    const { incidents, next } = await get("incidents", { ...query, through: page.latest, before: page.next, limit }, signal);
    page.incidents.push(...incidents);
    page.next = next;
  }
  return page;
}

/** `kept.count` follows the number of cards. */
function feed(first, query, kept, signal) {
  const list = h(".feed");
  const more = h("button.centred", { onclick: () => older().catch((error) => signal.aborted || toast(error.message)) }, "Show older");
  let lastDay, next;

  function add(page) {
    const cards = page.incidents.map((incident) => {
      const today = day(epochOf(incident.at));
      if (today !== lastDay) list.append(h("h3", (lastDay = today)));
      return list.appendChild(card(incident));
    });
    kept.count = list.querySelectorAll("article").length;
    next = page.next;
    more.hidden = !next;
    return cards;
  }

  async function older() {
    more.disabled = true;
    const page = await get("incidents", { ...query, through: first.latest, before: next }, signal).finally(() => (more.disabled = false));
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

export async function incidentsPage({ query, overview, signal, kept }) {
  const body = h(".stack");
  const total = h("span");
  const news = h("button.primary.news", { hidden: true, onclick: () => change({}).then(() => scrollTo(0, 0)) });
  const nextSignal = latestOnly(signal);
  let shown;

  /** `through` and `count` bring back the cards that showed before. */
  function draw({ through, count }) {
    const requestSignal = nextSignal();
    rememberFeed(query);
    shown = null;
    news.hidden = true;
    return load(body, async () => {
      const page = await newest({ ...query, through }, Math.max(count ?? 0, PAGE), requestSignal);
      shown = { total: page.total, latest: page.latest, signal: requestSignal };
      Object.assign(kept, { through: page.latest, count: 0 });
      put(total, counted(page.total, "incident"));
      return [notices(overview.warnings), page.total ? feed(page, { ...query }, kept, requestSignal) : nothing(query, overview.cameras)];
    });
  }

  function change(filters) {
    saveQuery(Object.assign(query, filters));
    return draw({});
  }

  // New incidents wait behind a button, so that no card moves from under a finger.
  async function checkForNew() {
    if (!shown) return;
    const added = (await get("incidents", { ...query, after: shown.latest, limit: 1 }, shown.signal)).total;
    if (added && !shown.total) return draw({});
    put(news, `Show ${counted(added, "new incident")}`).hidden = !added;
  }

  function togglePinned({ currentTarget }) {
    change({ pinned: query.pinned ? "" : "true" });
    currentTarget.ariaPressed = Boolean(query.pinned);
  }

  const filter = (key, label, options) =>
    (options.length > 2 || query[key]) && choice(label, options, query[key], (value) => change({ [key]: value }));
  await draw(kept);
  checkForNew().catch(() => {});
  poll(3, signal, checkForNew);
  return [
    heading("Incidents", [total, " · ", h("a", { href: link(["memory", "claims"]) }, "what is silenced")],
      filter("camera", "Camera", [["", "All cameras"], ...asOptions(overview.cameras)]),
      filter("goal", "Goal", [["", "All goals"], ...asOptions(overview.goals)]),
      filter("label", "Label", [["", "All labels"], ...asOptions(overview.labels)]),
      filter("mark", "Mark", MARKS),
      rangeChoice(query, change),
      !overview.trace && h("button", { "aria-pressed": String(Boolean(query.pinned)), onclick: togglePinned }, "Pinned")),
    news,
    body,
  ];
}
