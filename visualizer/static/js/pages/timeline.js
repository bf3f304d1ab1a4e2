// The timeline of one camera. Scrubbing shows the boxes of a moment, and a click explains it.

import { get, latestOnly } from "../api.js";
import { evidenceAddress } from "../components/evidence.js";
import { explanationView } from "../components/explanation.js";
import { icon } from "../components/icons.js";
import { timelineChart } from "../components/timeline-chart.js";
import { decisionsOf, mostTelling, nearby } from "../components/timeline-events.js";
import { foot, Viewport } from "../components/viewport.js";
import { asOptions, choice, errorNotice, heading, iconButton, load, nothingWatched, notices } from "../components/widgets.js";
import { clamp, h, put } from "../dom.js";
import { clockOf, counted, dateTime, duration, inputValue, iso, joined, siteClock } from "../format.js";
import { link, saveQuery } from "../router.js";

const SPANS = [["30", "30 seconds"], ["120", "2 minutes"], ["600", "10 minutes"], ["3600", "1 hour"], ["21600", "6 hours"]];
const MAX_SPAN = 21600;
const TRAIL_SECONDS = 4;
const SETTLE_MS = 250;

/** Says why the boxes of a moment are unknown, if they are. That is not the same as an empty scene. */
function unknownAt({ blind, dropped }, covered, epoch) {
  const holds = (span) => span.since <= epoch && epoch <= span.until;
  if (blind.some(holds)) return "The camera did not look";
  if (!covered || epoch < covered[0] - 0.01 || epoch > covered[1] + 0.01) return "The trace does not hold this moment";
  return dropped.some(holds) && "These frames were dropped";
}

function entitiesAt(samples, epoch) {
  const index = samples.findLastIndex((sample) => sample.epoch <= epoch + 0.01);
  if (index < 0) return [];
  const recent = samples.slice(Math.max(index - 60, 0), index + 1).filter((sample) => sample.epoch > epoch - TRAIL_SECONDS);
  const trail = (name) => recent.flatMap(({ boxes }) => boxes.filter(({ symbol }) => symbol === name).map(({ box }) => foot(box)));
  return samples[index].boxes.map(({ symbol, box, seen }) => ({ name: symbol, box, seen, trail: trail(symbol) }));
}

/** Returns what to ask when the page opens: about the time in the address, or else about the latest incident. */
function firstQuestion({ timeline, asked }, query) {
  const { since, until } = timeline;
  if (asked && since <= asked[1] + 0.01 && asked[0] <= until + 0.01) {
    return mostTelling(timeline, asked, query.goal) ?? { epoch: asked[0], at: query.at };
  }
  const own = decisionsOf(timeline).filter(({ goal }) => !query.goal || goal === query.goal);
  return own.findLast(({ incident }) => incident) ?? own.at(-1) ?? { epoch: until };
}

/** `moved` is called with each moment that someone chooses. */
function explorer(answer, query, signal, moved) {
  const { timeline, covered, shapes, picture, notes } = answer;
  const { camera, since, until } = timeline;
  const goals = timeline.goals.map((lane) => lane.goal);
  const clock = clockOf(timeline);
  const viewport = new Viewport();
  const why = h(".stack.tight", { "aria-live": "polite" }, h("p.soft", goals.length ? "Replaying the trace…" : "This camera had no goal then, so nothing could fire."));
  const around = h(".nearby.small");
  const warnings = h(".stack.tight", { hidden: !notes.length }, notices(notes));
  const player = h("button.quiet", { onclick: () => (playing ? ask({ epoch: now }) : setPlaying(true)) });
  const chart = timelineChart(timeline, { asked: ask, scrubbed });
  const nextSignal = latestOnly(signal);
  let goal = goals.includes(query.goal) ? query.goal : goals[0], now, waiting, playing, samples, subject, still, failed;
  const goalMenu = choice("The goal to ask about", asOptions(goals), goal, (value) => ask({ goal: value, epoch: now }));

  /** An incident has a picture of its own moment, `still`, in which its subject is marked already. */
  function draw() {
    const unknown = unknownAt(timeline, covered, now) || (!samples && (failed ? "The boxes are not known" : "Finding the boxes…"));
    viewport.caption.ariaBusy = covered && !samples && !failed ? "true" : null;
    const entities = unknown ? [] : entitiesAt(samples, now).map((entity) => ({ ...entity, subject: entity.name === subject }));
    viewport.element.classList.toggle("backdrop", !still);
    if (still) viewport.show(still).draw({}, entities.filter((entity) => !entity.subject));
    else viewport.show(picture).draw(shapes, entities);
    put(viewport.caption, h("strong", clock(now)),
      still ? "The incident's picture" : unknown || [`${counted(entities.length, "thing")} in view`, picture && ", on a still from another moment"]);
  }

  function moveTo(epoch) {
    now = clamp(epoch, since, until);
    subject = still = null;
    chart.moveTo(now);
    draw();
  }

  /** The lanes need no replay and the boxes do, so the page does not wait for them. */
  async function loadBoxes() {
    try {
      const replayed = await get("timeline/boxes", { camera, first: since, span: clamp(until - since, 1, MAX_SPAN) }, signal);
      ({ samples } = replayed);
      chart.addEntities(replayed.remaining);
    } catch (error) {
      if (signal.aborted) return;
      failed = true;
      put(warnings, notices(notes), errorNotice(error)).hidden = false;
    }
    draw();
  }

  async function showPicture(path, requestSignal) {
    const incident = await get(path, { recall: false }, requestSignal);
    const piece = incident.pieces.find(({ kind, failure }) => kind === "picture" && !failure);
    if (!piece || !picture) return;
    [still, subject] = [evidenceAddress(piece), incident.subject];
    draw();
  }

  function scrubbed(epoch) {
    nextSignal();
    setPlaying(false);
    moveTo(epoch);
    clearTimeout(waiting);
    waiting = setTimeout(() => signal.aborted || ask({ epoch }), SETTLE_MS);
  }

  /** Only what someone chose goes into the address, so a goal that the page picked never narrows a later "Go". */
  function ask(question) {
    explain(question);
    saveQuery(Object.assign(query, { camera, goal: question.goal ?? query.goal, at: iso(now), since: iso(since), until: query.until && iso(until) }));
    moved(now);
  }

  function explain(question) {
    clearTimeout(waiting);
    setPlaying(false);
    moveTo(question.epoch);
    goalMenu.value = goal = question.goal ?? goal;
    put(around, nearby(timeline, { ...question, goal }).map((each) =>
      h("button.plain", { onclick: () => ask(each) }, joined(clock(each.epoch), each.goal, each.label))));
    if (around.firstChild) around.prepend(h("span.soft", "Nearby"));
    const requestSignal = nextSignal();
    const incident = question.incident && `incidents/${encodeURIComponent(question.incident)}`;
    if (!goal) return;
    load(why, async () => {
      if (incident) await showPicture(incident, requestSignal);
      const explained = await (incident ? get(`${incident}/why`, {}, requestSignal) : get("why", { camera, goal, at: question.at ?? iso(now) }, requestSignal));
      if (!still) subject = explained.subject;
      draw();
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
  explain(firstQuestion(answer, query));
  if (covered) loadBoxes();
  const element = h(".stack",
    warnings,
    h(".split.moment",
      h(".screen", viewport.element, viewport.caption),
      chart.element,
      h("section.why.card.padded.stack.tight", h(".row.spread", h(".row", h("h3", "Why"), goals.length > 0 && goalMenu), player), why, around)));
  return { element, now: () => now };
}

export async function timelinePage({ query, overview, signal, tabs }) {
  if (!overview.cameras.length) return [heading("Timeline", "What held, what fired and what did not.", tabs), nothingWatched("No timeline yet")];
  const { camera = overview.cameras[0] } = query;
  const answer = await get("timeline", { camera, span: query.span, since: query.since, until: query.until, at: query.at }, signal);
  const { since, until } = answer.timeline;
  const span = String(Math.max(Math.round(answer.span), 1));
  const spans = SPANS.some(([value]) => value === span) ? SPANS : [...SPANS, [span, duration(Number(span))]];

  function go(changes) {
    const address = link(["timeline"], { camera, span, goal: query.goal, ...changes });
    if (address === location.hash) dispatchEvent(new Event("hashchange"));
    else location.hash = address;
  }

  // Seconds that were left in the field would turn a typed minute into one instant of it.
  const minuteOf = (epoch) => siteClock(epoch).slice(0, -3);
  const jump = h("input", { type: "datetime-local", step: 1, "aria-label": "Go to a time" });
  const { element, now } = explorer(answer, query, signal, (epoch) => (jump.value = minuteOf(epoch)));
  jump.value = (!query.at?.endsWith("Z") && inputValue(query.at)) || minuteOf(now());
  const onsubmit = (event) => {
    event.preventDefault();
    if (jump.value) go({ at: jump.value });
  };
  return [
    heading("Timeline", `${camera} · ${duration(until - since)} from ${dateTime(since)}`, tabs),
    h(".row.filters",
      overview.cameras.length > 1 && choice("Camera", asOptions(overview.cameras), camera,
        (value) => go({ camera: value, goal: null, since: query.since, until: query.until, at: query.at })),
      h("form.row", { onsubmit }, jump, h("button", "Go")),
      choice("How much time", spans, span, (value) => go({ span: value, at: iso(now()) })),
      iconButton("earlier", "Earlier", () => go({ since: iso(since - span) })),
      iconButton("later", "Later", () => go({ since: iso(until) })),
      h("button", { onclick: () => go({}) }, "Latest")),
    element,
  ];
}
