// All that the memory holds about one name, newest first.

import { get, send } from "../api.js";
import { assertionForm } from "../components/assertion-form.js";
import { evidenceView } from "../components/evidence.js";
import { entityLink, factList, factView, section } from "../components/fact.js";
import { holdStill } from "../components/hold-still.js";
import { empty, heading, toast } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { counted, dateTime, epochOf, joined } from "../format.js";
import { link } from "../router.js";

const card = (title, ...content) => h("section.card.padded.stack.tight", h("h3", title), content);

const picture = (incident) =>
  h("article.card.incident",
    h(".thumb", evidenceView(incident.shown, incident)),
    h(".about",
      h("h2", h("a", { href: link(["incidents", incident.id]) }, incident.headline)),
      h("time.soft.small", { datetime: incident.at }, dateTime(epochOf(incident.at)))));

const chips = (links) => h(".row", links.map(([href, text]) => h("a.button.chip", { href }, text)));

/** Only a thing has the form in which to take a word back, so a place has the button on the fact. */
function history({ facts, mentions, incidents, more, claimable }, takeBack) {
  const view = (fact) => factView(fact, !claimable && fact.committed_by && fact.status === "standing" &&
    h(".row.acts", h("button", { onclick: () => takeBack(fact) }, "Take back")));
  if (!facts.length && !mentions.length) return empty("Nothing is known of it", "A running watch writes what it sees every few seconds.");
  return [
    incidents.length > 0 && section("Incidents", h(".feed.compact", incidents.map(picture))),
    facts.length > 0 && section("History", factList(facts, view)),
    mentions.length > 0 && section("Named in", factList(mentions)),
    more && h("p.soft.small", "These are the newest. Search with a range of time for older ones."),
  ];
}

function related({ name, aliases, neighbours, namesakes }) {
  return [
    aliases.length > 0 && card("Also called", h("p", aliases.join(", "))),
    neighbours.length > 0 && card("Neighbours", chips(neighbours.map((each) => [entityLink(each.name, each), each.name]))),
    namesakes.length > 0 && card("Others of this name",
      h("p.soft.small", "Each camera and recording numbers its own."),
      chips(namesakes.map((each) => [entityLink(name, each), joined(each.camera, dateTime(each.since))]))),
  ];
}

export async function entityPage({ parts: [, name], query, signal, tabs }) {
  const [main, side, about] = [h(".stack"), h(".stack"), h("span")];

  async function refresh() {
    const known = await get("memory/entity", { ...query, name }, signal);
    put(main, history(known, takeBack));
    put(side, related(known)).hidden = !side.children.length;
    put(about, joined(known.label, known.camera, counted(known.facts.length + known.mentions.length, "fact")));
    return known;
  }

  const failed = (error) => signal.aborted || toast(error.message);
  const takeBack = ({ id }) => holdStill(page, () => send("POST", `api/memory/facts/${id}/retract`, {}).then(refresh)).catch(failed);
  const changed = () => holdStill(main, refresh).catch(failed);
  const { name: own, camera, run, claimable } = await refresh();
  const page = h(".split.entity", main, h(".stack", claimable && card("What you know", assertionForm({ name: own, camera, run }, changed)), side));
  return [heading(own, about, tabs), page];
}
