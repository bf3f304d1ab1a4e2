// One fact of the memory: what it says, who says so, how far to trust it, and what it cites.

import { get } from "../api.js";
import { h, put } from "../dom.js";
import { clock, codeAsWords, dateTime, day, epochOf, joined } from "../format.js";
import { link } from "../router.js";
import { evidenceView } from "./evidence.js";
import { load } from "./widgets.js";

const TONES = { standing: "good", contradicted: "bad" };

export const asPercent = (share) => `${Math.round(share * 100)}%`;

/** Cameras and recordings number their entities alike, so a link says whose it means. */
export const entityLink = (name, { camera, run, incident } = {}) => link(["memory", "entity", name], { camera, run, incident });

function when({ since, until, details }) {
  const [first, last] = [epochOf(since), until && epochOf(until)];
  if (!last || details.open) return `Since ${dateTime(first)}`;
  if (last - first < 1) return dateTime(first);
  return `${dateTime(first)} to ${(day(first) === day(last) ? clock : dateTime)(last)}`;
}

function statement({ subject, predicate, object, camera, details, object_is_name }) {
  return h("p.statement",
    h("a", { href: entityLink(subject, { camera, run: details.run, incident: details.incident }) }, subject), " ",
    h("span.soft", predicate.replaceAll("_", " ")), " ",
    object_is_name ? h("a", { href: entityLink(object) }, object) : object);
}

/** A button that opens what `task` gives in `panel`, in place of what another opened there. */
function panelToggle(text, panel, task) {
  const button = h("button.plain", { "aria-expanded": "false", onclick }, text);
  function onclick() {
    const open = button.ariaExpanded === "false";
    for (const each of panel.parentElement.querySelectorAll("button.plain")) each.ariaExpanded = open && each === button;
    put(panel).hidden = !open;
    if (open) load(panel.appendChild(h("div")), task);
  }
  return button;
}

function citations(fact, panel) {
  const cited = (prefix) => fact.citations.filter((each) => new RegExp(`^${prefix}_\\w+$`).test(each));
  const numbered = (word, all, index) => (all.length > 1 ? `${word} ${index + 1}` : word);
  const picture = (handle) => async () =>
    h(".screen", evidenceView(await get(`memory/pictures/${handle}`), { goal: fact.subject, camera: fact.camera, subject: fact.subject }));
  const other = (id) => async () => factList([await get(`memory/facts/${id}`)]);
  const words = fact.citations.filter((each) => !/^(inc|ev|fact|ep|stay)_\w+$/.test(each));
  const timeline = (at, text) => h("a", { href: link(["timeline"], { camera: fact.camera, at }) }, text);
  return [
    fact.camera && fact.moment && timeline(fact.moment, `See ${clock(epochOf(fact.moment))}`),
    cited("inc").map((id, index, all) => h("a", { href: link(["incidents", id]) }, numbered("Incident", all, index))),
    cited("ev").map((handle, index, all) => panelToggle(numbered("Picture", all, index), panel, picture(handle))),
    cited("fact").map((id, index, all) => panelToggle(numbered("Cited fact", all, index), panel, other(id))),
    fact.camera && !fact.moment && cited("(ep|stay)").length > 0 && timeline(fact.since, "Timeline"),
    words.map((text) => h("q.soft", text)),
  ];
}

/** The factors that make a difference. Their product is the effective confidence. */
function explanation({ factors, effective }) {
  const row = (name, reason, value) => h("tr", h("th", name), h("td.soft", reason), h("td.number", value));
  return h("table.factors", h("tbody",
    factors.filter(({ value }, index) => !index || value !== 1)
      .map(({ name, reason, value }, index) => row(codeAsWords(name), reason, `${index ? "× " : ""}${value.toFixed(2)}`)),
    row("Effective", "", effective.toFixed(2))));
}

/** `more` goes under it, such as the buttons that act on it. */
export function factView(fact, ...more) {
  const panel = h(".panel", { hidden: true });
  const why = async () => explanation(await get(`memory/facts/${fact.id}`));
  const said = fact.source !== "camera" && fact.note;
  return h(".fact", { class: fact.status === "standing" ? null : "past" },
    h(".stack.snug",
      h(".row", statement(fact),
        fact.likely && h("span.badge.fired", "Likely match"),
        fact.unusual && h("span.badge.fired", fact.unusual),
        fact.status !== "standing" && h("span.badge", { class: TONES[fact.status] }, codeAsWords(fact.status)),
        fact.committed_by && fact.status === "standing" && h("span.badge.good", "A person's word")),
      said && h("p.small.said", said),
      h("p.soft.small", joined(when(fact), fact.actor, fact.source !== "camera" && fact.camera)),
      h(".row.cited.small", panelToggle(`${asPercent(fact.effective)} sure`, panel, why), citations(fact, panel)),
      panel, more),
    fact.incident && h("a.thumb", { href: link(["incidents", fact.incident.id]), "aria-label": `The incident ${fact.incident.goal}` },
      evidenceView(fact.incident.shown, fact.incident)));
}

export const factList = (facts, view = factView) => h("ul.card.rows", facts.map((fact) => h("li", view(fact))));

export const section = (title, ...content) => h("section.stack.tight", h("h3", title), content);
