// The timeline of one camera. Scrubbing shows the boxes of a moment, and a click explains it.

import { get, latestOnly } from "../api.js";
import { evidenceAddress } from "../components/evidence.js";
import { explanationView } from "../components/explanation.js";
import { icon } from "../components/icons.js";
import { timelineChart } from "../components/timeline-chart.js";
import { foot, Viewport } from "../components/viewport.js";
import { asOptions, choice, heading, iconButton, load, nothingWatched, notices } from "../components/widgets.js";
import { clamp, h, put } from "../dom.js";
import { clockOf, counted, dateTime, duration, iso, siteClock } from "../format.js";
import { link, saveQuery } from "../router.js";

const SPANS = [["30", "30 seconds"], ["120", "2 minutes"], ["600", "10 minutes"], ["3600", "1 hour"], ["21600", "6 hours"]];
const TRAIL_SECONDS = 4;
const SETTLE_MS = 250;

/** Says why the boxes of a moment are unknown, if they are. That is not the same as an empty scene. */
function unknownAt({ blind, dropped }, covered, epoch) {
  const holds = (span) => span.since < epoch && epoch < span.until;
  if (!covered || epoch < covered[0] - 0.01 || epoch > covered[1] + 0.01) return "The trace does not hold this moment";
  if (blind.some(holds)) return "The camera did not look";
  return dropped.some(holds) && "These frames were dropped";
}

function entitiesAt({ samples }, epoch) {
  const index = samples.findLastIndex((sample) => sample.epoch <= epoch + 0.01);
  if (index < 0) return [];
  const recent = samples.slice(Math.max(index - 60, 0), index + 1).filter((sample) => sample.epoch > epoch - TRAIL_SECONDS);
  const trail = (name) => recent.flatMap(({ boxes }) => boxes.filter(({ symbol }) => symbol === name).map(({ box }) => foot(box)));
  return samples[index].boxes.map(({ symbol, box, seen }) => ({ name: symbol, box, seen, trail: trail(symbol) }));
}

function explorer({ timeline, covered, at: asked, shapes, picture, notes }, query, signal) {
  const { camera, since, until } = timeline;
  const goals = timeline.goals.map((lane) => lane.goal);
  const clock = clockOf(timeline);
  const viewport = new Viewport();
  const why = h(".stack.tight", { "aria-live": "polite" }, goals.length > 0 && h("p.soft", "Replaying the trace…"));
  const player = h("button.quiet", { onclick: () => (playing ? ask({ epoch: now }) : setPlaying(true)) });
  const chart = timelineChart(timeline, { asked: ask, scrubbed });
  const nextSignal = latestOnly(signal);
  let goal = goals.includes(query.goal) ? query.goal : goals[0], now, waiting, playing;
  const goalMenu = choice("The goal to ask about", asOptions(goals), goal, (value) => ask({ goal: value, epoch: now }));

  function moveTo(epoch, subject) {
    const unknown = unknownAt(timeline, covered, (now = clamp(epoch, since, until)));
    const entities = unknown ? [] : entitiesAt(timeline, now).map((entity) => ({ ...entity, subject: entity.name === subject }));
    chart.moveTo(now);
    viewport.show(picture).draw(shapes, entities).element.classList.add("backdrop");
    put(viewport.caption, h("strong", clock(now)),
      unknown || [`${counted(entities.length, "thing")} in view`, picture && ", on a still from another moment"]);
  }

  /** An incident has a picture of its own moment, in which its subject is marked already. */
  async function showPicture(path, requestSignal) {
    const { pieces, subject } = await get(path, { recall: false }, requestSignal);
    const piece = pieces.find(({ kind, failure }) => kind === "picture" && !failure);
    if (!piece || !picture) return;
    viewport.show(evidenceAddress(piece)).draw({}, entitiesAt(timeline, now).filter(({ name }) => name !== subject));
    viewport.element.classList.remove("backdrop");
    put(viewport.caption, h("strong", clock(now)), "The incident's picture");
  }

  function scrubbed(epoch) {
    nextSignal();
    setPlaying(false);
    moveTo(epoch);
    clearTimeout(waiting);
    waiting = setTimeout(() => signal.aborted || ask({ epoch }), SETTLE_MS);
  }

  function ask(question) {
    clearTimeout(waiting);
    setPlaying(false);
    moveTo(question.epoch);
    goalMenu.value = goal = question.goal ?? goal;
    saveQuery(Object.assign(query, { camera, goal, at: iso(now), since: iso(since) }));
    const requestSignal = nextSignal();
    const incident = question.incident && `incidents/${encodeURIComponent(question.incident)}`;
    if (!goal) return;
    load(why, async () => {
      if (incident) await showPicture(incident, requestSignal);
      const explained = await (incident ? get(`${incident}/why`, {}, requestSignal) : get("why", { camera, goal, at: iso(now) }, requestSignal));
      if (viewport.element.classList.contains("backdrop")) moveTo(now, explained.subject);
      return explanationView(explained, { linked: true });
    });
  }

  function setPlaying(on) {
    playing = clearInterval(playing);
    put(player, icon(on ? "pause" : "play"), on ? "Pause" : "Play");
    if (!on) return;
    nextSignal();
    why.ariaBusy = "true";
    if (now >= until) now = since;
    const pace = Math.max((until - since) / 60, 1);
    playing = setInterval(() => (now < until ? moveTo(now + pace / 20) : ask({ epoch: until })), 50);
  }

  signal.addEventListener("abort", () => clearInterval(playing));
  const edges = timeline.goals.flatMap((lane) => lane.incidents.map(({ id, epoch }) => ({ incident: id, epoch, goal: lane.goal })));
  ask(asked != null && since <= asked && asked <= until
    ? edges.find((edge) => edge.goal === goal && Math.abs(edge.epoch - asked) < 0.01) ?? { epoch: asked }
    : edges.filter((edge) => !query.goal || edge.goal === goal).sort((a, b) => a.epoch - b.epoch).at(-1) ?? { epoch: until });
  return h(".stack",
    notices(notes),
    h(".split.moment",
      h(".screen", viewport.element),
      chart.element,
      h("section.why.card.padded.stack.tight", h(".row.spread", h(".row", h("h3", "Why"), goalMenu), player), why)));
}

export async function timelinePage({ query, overview, signal }) {
  if (!overview.cameras.length) return [heading("Timeline", "What held, what fired and what did not."), nothingWatched("No timeline yet")];
  const { camera = overview.cameras[0], span = "600" } = query;
  const answer = await get("timeline", { camera, span, since: query.since, at: query.at }, signal);
  const { since, until } = answer.timeline;
  const go = (changes) => (location.hash = link(["timeline"], { camera, span, goal: query.goal, ...changes }));
  const jump = h("input", { type: "datetime-local", step: 1, "aria-label": "Go to a time", value: siteClock(since) });
  const onsubmit = (event) => {
    event.preventDefault();
    if (jump.value) go({ at: jump.value });
  };
  return [
    heading("Timeline", `${camera} · ${duration(until - since)} from ${dateTime(since)}`,
      overview.cameras.length > 1 && choice("Camera", asOptions(overview.cameras), camera, (value) => go({ camera: value, goal: null })),
      h("form.row", { onsubmit }, jump, h("button", "Go")),
      choice("How much time", SPANS, span, (value) => go({ span: value, at: query.at })),
      iconButton("earlier", "Earlier", () => go({ since: iso(since - span) })),
      iconButton("later", "Later", () => go({ since: iso(until) })),
      h("button", { onclick: () => go({}) }, "Latest")),
    explorer(answer, query, signal),
  ];
}
