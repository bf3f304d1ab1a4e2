// The chart of the timeline: a lane for the camera, for each goal and for each entity.

import { clamp, h, percent, setStyle } from "../dom.js";
import { clockOf, codeAsWords, duration, joined, utcOffset } from "../format.js";

const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const LEGEND = [["episode", "Episode"], ["edge", "Fired"], ["refusal", "Refused"], ["presence", "In view"], ["blind", "Blind"]];

/** A lane is one stop for Tab, and the arrows move along it. */
function moveAlong(event) {
  const next = { ArrowLeft: event.target.previousElementSibling, ArrowRight: event.target.nextElementSibling }[event.key];
  next?.focus();
}

/** `asked({goal, epoch, incident})` is called on a click. Only a goal's lane gives a goal. */
export function timelineChart(timeline, { asked, scrubbed }) {
  const { since, until, goals, entities, blind, dropped } = timeline;
  const clock = clockOf(timeline);
  const place = (epoch) => clamp((epoch - since) / (until - since));

  function mark(kind, label, question, end) {
    const style = { left: percent(place(question.epoch)), width: end == null ? "" : percent(place(end) - place(question.epoch)) };
    const onclick = (event) => {
      // A pointer on a span means the moment under it, which the track works out.
      if (end != null && event.detail) return;
      event.stopPropagation();
      asked(end == null ? question : { ...question, epoch: (Math.max(question.epoch, since) + Math.min(end, until)) / 2 });
    };
    const text = joined(label, clock(question.epoch), end != null && duration(end - question.epoch));
    const element = h(`button.${end == null ? "point" : "span"}.${kind}`, { style, onclick, tabindex: -1, title: text, "aria-label": text });
    return { epoch: question.epoch, element };
  }

  function lane(name, marks, goal) {
    const elements = marks.sort((a, b) => a.epoch - b.epoch).map(({ element }) => element);
    if (elements.length) elements[0].tabIndex = 0;
    const onclick = ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      asked({ goal, epoch: since + clamp((clientX - left) / width) * (until - since) });
    };
    return h(".lane", { role: "group", "aria-label": name },
      h("span.name", { title: name }, name), h(".track", { onclick, onkeydown: moveAlong }, elements));
  }

  const goalLane = ({ goal, episodes, incidents, refusals }) => lane(goal, [
    ...episodes.map((each) => mark("episode", joined("Episode", each.subject), { goal, epoch: each.since }, each.until)),
    ...incidents.map(({ subject, epoch, id: incident }) => mark("edge", joined("Fired", subject), { goal, epoch, incident })),
    ...refusals.map(({ subject, epoch, reason }) => mark("refusal", joined("Refused", codeAsWords(reason), subject), { goal, epoch })),
  ], goal);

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
      entities.length > 0 && h("h3", "Entities"),
      entities.map((each) => lane(each.symbol, [mark("presence", each.label, { epoch: each.since }, each.until)]))),
    h("ul.row.legend", LEGEND.map(([kind, text]) => h("li", h(`i.${kind}`), text))));

  function moveTo(epoch) {
    setStyle(element, { "--now": percent(place(epoch)) });
    scrubber.value = epoch - since;
    scrubber.ariaValueText = clock(epoch);
  }

  return { element, moveTo };
}
