// What is claimed as ours or marked as a false alarm, and what that has silenced lately.

import { get, send, withQuery } from "../api.js";
import { evidenceView } from "../components/evidence.js";
import { holdStill } from "../components/hold-still.js";
import { empty, heading, load, toast } from "../components/widgets.js";
import { h } from "../dom.js";
import { counted, dateTime, epochOf, joined } from "../format.js";
import { link } from "../router.js";

const REASONS = {
  silenced: "claimed while it stayed",
  silenced_lookalike: "taken for a claimed one",
  marked_false_alarm: "marked as a false alarm",
};
const WARNINGS = {
  colour: "Known by its colours alone, so strangers of those colours are silenced too. If the picture shows yours, renew it.",
  nothing: "Its views were erased or lost, so it silences nothing.",
};

function tile(picture, incident, lines, ...buttons) {
  const onerror = ({ target }) => target.replaceWith(h("span.soft.small", "No picture is left"));
  const image = h("img", { src: withQuery("api/claims/picture", picture), alt: lines[0], loading: "lazy", onerror });
  return h("li.claim-tile",
    h(incident ? "a.subject" : ".subject", { href: incident && link(["incidents", incident]) }, image),
    lines.map((line) => h("p.soft.small", line)),
    h(".row", buttons));
}

const said = (attributes) => Object.entries(attributes).map(([name, value]) => (value === "yes" ? name : `${name}: ${value}`));

function thingCard({ name, examples }, change) {
  const goals = [...new Set(examples.flatMap((each) => each.silences ?? []))];
  const words = [...new Set(examples.flatMap((each) => said(each.attributes)))].join(", ");
  const unused = examples.some((each) => each.silences) && !goals.length;
  const button = (example, action, text) =>
    h(action === "renew" ? "button.primary" : "button", {
      "aria-label": `${text} ${example.look}`,
      onclick: () => change("POST", `api/claims/${example.facts[0]}/${action}`, {}),
    }, text);
  return h("section.card.padded.stack.tight.claimed",
    h("div",
      h("h2", name ?? `Unnamed ${examples[0].label ?? "thing"}`),
      h("p.soft.small", joined(words, counted(examples.length, "example"), goals.length && `silences ${goals.join(", ")}`))),
    unused && h("p.notice", "This silences nothing, since no goal has it under ", h("code", "unless"), "."),
    [...new Set(examples.map((each) => WARNINGS[each.known_by]))].map((text) => text && h("p.notice", text)),
    examples.some((each) => each.lapsed) && h("p.notice", "An example by colour held only in a watch that has ended, so it silences nothing now."),
    h("ul.claim-tiles", examples.map((each) =>
      tile({ look: each.known_by === "views" ? each.look : "", incident: each.known_by !== "nothing" ? each.incident : "" }, each.incident,
        [joined(each.look, each.camera), dateTime(each.at)],
        each.known_by === "colour" && button(each, "renew", "Renew"), button(each, "remove", "Remove")))));
}

const marksCard = (marks, change) =>
  h("section.card.padded.stack.tight",
    h("div", h("h2", "False alarms"), h("p.soft.small", "These things don't alert again in their places. Anyone who comes there still does.")),
    h("ul.claim-tiles", marks.map(({ id, camera, goal, at }) =>
      tile({ incident: id }, id, [joined(goal, camera), dateTime(epochOf(at))],
        h("button", { onclick: () => change("PUT", `api/incidents/${encodeURIComponent(id)}/mark`, { mark: null }) }, "Remove the mark")))));

const silencedCard = (episode) =>
  h("article.card.incident.silenced",
    h(".thumb", evidenceView(episode.shown, episode)),
    h(".about",
      h(".row.spread",
        h("h2", h("a", { href: link(["timeline"], { camera: episode.camera, goal: episode.goal, at: episode.at }) }, episode.goal)),
        h("time.soft.small", { datetime: episode.at }, dateTime(epochOf(episode.at)))),
      h("p.small", joined(episode.subject, REASONS[episode.refusal])),
      h("p.soft.small", episode.camera)));

export async function claimsPage({ signal, tabs }) {
  const body = h(".stack");
  const refresh = () => load(body, async () => content(await get("claims", {}, signal)));

  const change = (...request) => holdStill(body, async () => {
    await send(...request).catch((error) => toast(error.message));
    await refresh();
  });

  function content({ things, false_alarms, silenced }) {
    return [
      !things.length && !false_alarms.length &&
        empty("Nothing is claimed or marked", "Open an incident, and say that its subject is yours or that it was a false alarm."),
      things.map((thing) => thingCard(thing, change)),
      false_alarms.length > 0 && marksCard(false_alarms, change),
      silenced.length > 0 && h(".feed", h("h3", "Silenced lately"), silenced.map(silencedCard)),
    ];
  }

  await refresh();
  return [heading("Claims", "What is yours, and what was a false alarm.", tabs), body];
}
