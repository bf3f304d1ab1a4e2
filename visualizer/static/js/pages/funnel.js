// What became of every frame and candidate, for each camera and goal.

import { get, latestOnly } from "../api.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, heading, load, nothingWatched, notices } from "../components/widgets.js";
import { h, percent } from "../dom.js";
import { iso, number } from "../format.js";
import { link, saveQuery } from "../router.js";

function stage({ name, count, share, meaning, reasons }) {
  return h("li", { class: count ? name : `${name} none` },
    h("h3", name),
    h("p.count", number(count)),
    h(".meter", { style: { "--share": percent(share) } }),
    h("p.soft.small", meaning),
    h("ul.reasons", reasons.map((reason) =>
      h("li", { title: reason.code }, h("strong", number(reason.count)), ` ${reason.words}`, reason.advice && h("span", reason.advice)))));
}

/** The links take the range that was counted, so that the pages agree. */
function card({ camera, goal, fired, stages }, counted) {
  const [since, until] = [counted.since, counted.until].map((epoch) => (epoch == null ? null : iso(epoch)));
  const timeline = link(["timeline"], { camera, goal, since, until: until ?? (since && "now") });
  return h("section.card.padded.funnel",
    h(".row.spread",
      h(".row", h("h2", goal), h("span.badge", camera)),
      h(".row.cited.small",
        fired > 0 && h("a", { href: link(["incidents"], { camera, goal, since, until }) }, "See the incidents"),
        h("a", { href: timeline }, fired ? "See the timeline" : "Silent. See the timeline"))),
    h("ol.stages", stages.map(stage)));
}

function cards({ rows, ...counted }) {
  const quiet = rows.filter((row) => row.quiet_health);
  return [
    rows.filter((row) => !row.quiet_health).map((row) => card(row, counted)),
    quiet.length > 0 && h("details", { open: quiet.length === rows.length },
      h("summary.soft.small", `Camera health: ${quiet.length} checks that found nothing`),
      h(".stack", quiet.map((row) => card(row, counted)))),
  ];
}

export async function funnelPage({ query, overview, signal, tabs }) {
  const body = h(".stack");
  const nextSignal = latestOnly(signal);

  function change(filters) {
    saveQuery(Object.assign(query, filters));
    return load(body, async () => {
      const counted = await get("funnel/stages", query, nextSignal());
      if (!overview.cameras.length) return nothingWatched("Nothing was counted yet");
      return [notices(counted.notes), counted.rows.length ? cards(counted) : empty("Nothing was counted", "No frame was seen then. Widen the time.")];
    });
  }

  const filter = (key, label, names) => (names.length > 1 || query[key]) &&
    choice(label, [["", `All ${key}s`], ...asOptions(names)], query[key], (value) => change({ [key]: value }));
  await change({});
  return [
    heading("Funnel", "What became of every frame, and of every candidate for an incident.", tabs),
    h(".row.filters", filter("camera", "Camera", overview.cameras), filter("goal", "Goal", overview.goals), rangeChoice(query, change)),
    body,
  ];
}
