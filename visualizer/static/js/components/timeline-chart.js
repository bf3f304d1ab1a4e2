// The chart of the timeline: a lane for the camera, for each goal and for each entity.

import { clamp, h, percent, setStyle } from "../dom.js";
import { clockOf, codeAsWords, duration, joined, utcOffset } from "../format.js";
import { decisionsOf, within } from "./timeline-events.js";

const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
/** Pixels by which a click may miss a mark. On a phone, each is seconds long. */
const REACH = 10;
const LEGEND = [["episode", "Episode"], ["edge", "Fired"], ["refusal", "Refused"], ["presence", "In view"], ["blind", "Blind"]];

/** A lane is one stop for Tab, and the arrows move along it. */
function moveAlong(event) {
  const next = { ArrowLeft: event.target.previousElementSibling, ArrowRight: event.target.nextElementSibling }[event.key];
  next?.focus();
}

/** `asked({goal, epoch, incident, subject})` is called on a click. Only a goal's lane gives a goal. */
export function timelineChart(timeline, { asked, scrubbed }) {
  const { since, until, goals, entities, blind, dropped } = timeline;
  const clock = clockOf(timeline);
  const place = (epoch) => clamp((epoch - since) / (until - since));

  function mark(kind, label, question, end) {
    const style = { left: percent(place(question.epoch)), width: end == null ? "" : percent(place(end) - place(question.epoch)) };
    const shown = { since: Math.max(question.epoch, since), until: Math.min(end ?? question.epoch, until) };
    const at = (epoch) => (end == null ? question : { ...question, epoch: within(shown, epoch) });
    const onclick = (event) => {
      // A pointer on a span means the moment under it, which the track works out.
      if (end != null && event.detail) return;
      event.stopPropagation();
      asked(at((shown.since + shown.until) / 2));
    };
    const text = joined(label, clock(question.epoch), end != null && duration(end - question.epoch));
    const element = h(`button.${end == null ? "point" : "span"}.${kind}`, { style, onclick, tabindex: -1, title: text, "aria-label": text });
    return { ...shown, at, element };
  }

  function lane(name, marks, goal) {
    const elements = marks.sort((a, b) => a.since - b.since).map(({ element }) => element);
    if (elements.length) elements[0].tabIndex = 0;
    const onclick = ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      const epoch = since + clamp((clientX - left) / width) * (until - since);
      const away = (each) => (Math.max(each.since - epoch, epoch - each.until, 0) / (until - since)) * width;
      const [nearest] = marks.filter((each) => away(each) <= REACH).sort((a, b) => away(a) - away(b));
      asked(nearest?.at(epoch) ?? { goal, epoch });
    };
    return h(".lane", { role: "group", "aria-label": name },
      h("span.name", { title: name }, name), h(".track", { onclick, onkeydown: moveAlong }, elements));
  }

  const decisions = decisionsOf(timeline);
  const goalLane = ({ goal, episodes }) => lane(goal, [
    ...episodes.map((each) => mark("episode", joined("Episode", each.subject), { goal, epoch: each.since }, each.until)),
    ...decisions.filter((each) => each.goal === goal).map((each) => mark(each.incident ? "edge" : "refusal", each.label, each)),
  ], goal);

  const entityLanes = h("div", { hidden: true }, h("h3", "Entities"));
  const listed = new Set();

  /** New lanes go last, so that none moves. */
  function addEntities(lanes) {
    for (const { symbol, label, run, ...bar } of lanes) {
      if (listed.has(`${run} ${symbol}`)) continue;
      listed.add(`${run} ${symbol}`);
      entityLanes.append(lane(symbol, [mark("presence", label, { epoch: bar.since, subject: symbol }, bar.until)]));
      entityLanes.hidden = false;
    }
  }

  const step = TICKS.find((seconds) => (until - since) / seconds <= 8) ?? TICKS.at(-1);
  const ticks = [];
  // Ticks fall on round times of the site's clock, or of a recording's own.
  const zero = timeline.live || !timeline.origin ? -utcOffset(since) : timeline.origin;
  for (let tick = zero + Math.ceil((since - zero) / step) * step; tick < until; tick += step) ticks.push(tick);
  const scrubber = h("input.scrubber", {
    type: "range", "aria-label": "Time", min: 0, max: (until - since).toFixed(1), step: until - since > 600 ? 1 : 0.1,
    oninput: () => scrubbed(since + Number(scrubber.value)),
  });

  const element = h("section.card.chart",
    h(".lane", h("span"), h(".track.axis", ticks.filter((tick) => Math.abs(place(tick) - 0.5) < 0.47).map((tick) =>
      h("span", { style: { left: percent(place(tick)) } }, clock(tick))))),
    h(".lane", h("span.name.soft", "Scrub"), h("div", scrubber)),
    h(".lanes",
      Object.entries({ "Blind time": blind, "Dropped frames": dropped }).map(([name, spans]) => spans.length > 0 &&
        lane(name, spans.map((each) => mark("blind", codeAsWords(each.cause), { epoch: each.since }, each.until)))),
      h("h3", "Goals"),
      goals.map(goalLane),
      entityLanes),
    h("ul.row.legend", LEGEND.map(([kind, text]) => h("li", h(`i.${kind}`), text))));

  function moveTo(epoch) {
    setStyle(element, { "--now": percent(place(epoch)) });
    scrubber.value = epoch - since;
    scrubber.ariaValueText = clock(epoch);
  }

  addEntities(entities);
  return { element, moveTo, addEntities };
}
