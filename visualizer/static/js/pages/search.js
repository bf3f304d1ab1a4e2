// One box for words or a question. "Nothing" is only ever shown with how much was watched.

import { get, latestOnly } from "../api.js";
import { factList, section } from "../components/fact.js";
import { icon } from "../components/icons.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, heading, load, nothingWatched } from "../components/widgets.js";
import { h, percent } from "../dom.js";
import { counted, dateTime, epochOf } from "../format.js";
import { link, saveQuery } from "../router.js";

const EXAMPLES = ["Did anyone come today?", "When did the car leave?", "How many people came yesterday?", "Were there any alarms last night?", "What happened today?"];

const questionLinks = (questions) => h(".row.examples", questions.map((q) => h("a.button", { href: link(["memory"], { q }) }, q)));

function coverageView({ since, until, watched, blind, text }, answer) {
  const [first, last] = [epochOf(since), epochOf(until)];
  const share = (at) => (epochOf(at) - first) / (last - first);
  const gap = (each) =>
    h("span", {
      style: { left: percent(share(each.since)), width: percent(share(each.until) - share(each.since)) },
      title: `${each.camera}: ${each.cause.replaceAll("_", " ")}`,
    });
  return h(".stack.snug.coverage",
    !answer?.text.toLowerCase().includes(text.toLowerCase()) && h("p.small", h("strong", "Coverage: "), text),
    last > first && [
      h(".watched", { class: watched ? null : "never", "aria-hidden": "true" }, blind.map(gap)),
      h(".row.spread.soft.small", h("span", dateTime(first)), h("span", dateTime(last))),
    ]);
}

const NOT_UNDERSTOOD = "That question was not understood, so its words were searched for.";

const FILTER_NAMES = { since: "time", until: "time", camera: "camera", zone: "zone" };

/** Says which filters gave way to the question's own words, with a link that clears them. */
function unusedFilters(keys, query) {
  const names = [...new Set(keys.map((key) => FILTER_NAMES[key]))];
  const cleared = link(["memory"], { ...query, ...Object.fromEntries(keys.map((key) => [key, null])) });
  return names.length > 0 && h("p.notice",
    `The question's own words come first, so the ${names.join(" and ")} ${names.length > 1 ? "filters were" : "filter was"} not used. `,
    h("a", { href: cleared }, names.length > 1 ? "Clear them" : "Clear it"));
}

function results({ answer, not_understood, suggestions, hits, more, coverage }) {
  const nearest = suggestions.length > 0 && [h("p.soft", "These would be understood:"), questionLinks(suggestions)];
  const covered = coverage && coverageView(coverage, answer);
  if (!answer && !hits.length) {
    return h("section.card.padded.stack.tight", h("h2", "Nothing matches"), h("p.soft", not_understood && `${NOT_UNDERSTOOD} `, "Try other words, or widen the filters."), nearest, covered);
  }
  return [
    not_understood && h(".stack.tight", h("p.notice", NOT_UNDERSTOOD), nearest),
    answer && h("section.card.padded.stack.tight", h("p.answer", { role: "status" }, answer.text), h("p.soft.small.reading", `Read as: ${answer.reading}`), covered),
    answer?.facts.length > 0 && section("The answer rests on", factList(answer.facts)),
    hits.length > 0 && section(answer ? "Other facts with these words" : more ? `The best ${hits.length} matches` : counted(hits.length, "match", "matches"), factList(hits)),
  ];
}

export async function searchPage({ query, overview, signal, tabs }) {
  const body = h(".stack");
  const nextSignal = latestOnly(signal);
  const box = h("input", {
    type: "search", "aria-label": "Words or a question", placeholder: "Words, or a question", value: query.q, autofocus: true, enterkeyhint: "search",
  });

  function start() {
    if (!overview.cameras.length) return nothingWatched("Nothing seen yet");
    return empty("Ask about the site", "The memory holds who came, what stands where, and what people have told it.",
      questionLinks(EXAMPLES));
  }

  function change(filters) {
    saveQuery(Object.assign(query, filters, { q: box.value.trim() }));
    const requestSignal = nextSignal();
    return load(body, async () => {
      if (!query.q) return start();
      const found = await get("memory/search", query, requestSignal);
      return [unusedFilters(found.unused_filters, query), results(found)];
    });
  }

  function onsubmit(event) {
    event.preventDefault();
    change({});
  }

  const filter = (key, label, all, names) =>
    (names.length > (key === "camera" ? 1 : 0) || query[key]) && choice(label, [["", all], ...asOptions(names)], query[key], (value) => change({ [key]: value }));
  change({});
  return h(".narrow",
    heading("Memory", "What was seen and said, with its evidence.", tabs),
    h(".stack",
      h(".stack.tight",
        h("form.row.search", { role: "search", onsubmit }, box, h("button.primary", icon("search"), "Search")),
        h(".row.filters",
          filter("camera", "Camera", "All cameras", overview.cameras),
          filter("zone", "Zone", "All zones", overview.zones),
          rangeChoice(query, change),
          overview.meaning && choice("Match", [["", "By words"], ["true", "By meaning"]], query.meaning, (meaning) => change({ meaning })))),
      body));
}
