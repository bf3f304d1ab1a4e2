// One incident, with all of its evidence and why it fired. Notifications link here.

import { get, poll } from "../api.js";
import { assertionForm } from "../components/assertion-form.js";
import { evidenceAddress, evidenceView } from "../components/evidence.js";
import { explanationView } from "../components/explanation.js";
import { entityLink } from "../components/fact.js";
import { feedLink } from "../components/feed-link.js";
import { icon } from "../components/icons.js";
import { likeLink, markButtons, pinButton } from "../components/incident-buttons.js";
import { definitionList, heading, load } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, dateTime, epochOf, joined, percentSure } from "../format.js";
import { link } from "../router.js";

const POLL_SECONDS = 1.5;
/** Once nothing is under way, only each so many polls asks. A held or dead message may still be sent. */
const IDLE_POLLS = 6;
const UNDER_WAY = ["waiting", "retrying"];

/** Gains pieces as they are stored. What is showing is left alone, unless it is that piece which changed. */
function gallery() {
  const screen = h(".screen");
  const download = h("a.small.last", { download: "" }, "Download");
  const row = h(".row", { role: "group", "aria-label": "Evidence" }, download);
  const buttons = new Map();
  let incident, chosen, showing;

  function choose(kind) {
    const piece = incident.pieces.find((each) => each.kind === kind) ?? incident.pieces[0];
    chosen = piece?.kind;
    if (showing !== JSON.stringify(piece ?? null)) put(screen, evidenceView(piece, incident));
    showing = JSON.stringify(piece ?? null);
    for (const [each, button] of buttons) button.ariaPressed = each === chosen;
    download.hidden = !piece || Boolean(piece.failure);
    if (piece) download.href = evidenceAddress(piece);
  }

  function update(now) {
    incident = now;
    now.pieces.forEach(({ kind, pending }, index) => {
      if (!buttons.has(kind)) buttons.set(kind, row.insertBefore(h("button", { onclick: () => choose(kind) }), row.children[index] ?? download));
      put(buttons.get(kind), codeAsWords(kind), pending && h("span.soft", " (to come)"));
    });
    choose(chosen);
  }

  return { element: h(".stack.tight", screen, row), update };
}

/** The explanation takes a replay, so it is asked for again only when the episode ends. */
function whyItFired(path, signal) {
  const element = h(".stack.tight", h("p.soft", "Replaying the trace…"));
  let explanation, ongoing, deliveries;
  const view = () => explanationView({ ...explanation, deliveries });

  function update(now) {
    const changed = JSON.stringify(deliveries) !== JSON.stringify(now.deliveries);
    ({ deliveries } = now);
    if (changed && explanation) put(element, view());
    if (ongoing === now.ongoing) return;
    ({ ongoing } = now);
    load(element, async () => {
      explanation = await get(`${path}/why`, {}, signal);
      return view();
    });
  }

  return { element, update };
}

const isUnderWay = ({ ongoing, pieces, deliveries }) =>
  ongoing || pieces.some(({ pending }) => pending) || deliveries.some(({ status }) => UNDER_WAY.includes(status));

export async function incidentPage({ parts: [id], overview, signal }) {
  const path = `incidents/${encodeURIComponent(id)}`;
  const incident = await get(path, {}, signal);
  const { camera, goal, subject, verdict } = incident;
  const whose = { camera, incident: incident.id };
  const [evidence, why] = [gallery(), whyItFired(path, signal)];
  let latest, polls = 0;

  function update(now) {
    evidence.update((latest = now));
    why.update(now);
  }

  update(incident);
  if (!overview.trace) {
    poll(POLL_SECONDS, signal, async () => {
      if (isUnderWay(latest) || ++polls % IDLE_POLLS === 0) update(await get(path, { recall: false }, signal));
    });
  }
  return [
    heading(incident.headline, joined(camera, goal, dateTime(epochOf(incident.at))),
      incident.unusual && h("span.badge.fired", incident.unusual),
      incident.pinned != null && incident.pieces.some((piece) => !piece.failure) && pinButton(incident),
      !overview.trace && incident.pieces.some(({ kind, failure }) => kind === "picture" && !failure) && likeLink(incident),
      feedLink(),
      h("a.button", { href: link(["timeline"], { camera, goal, at: incident.at }) }, icon("timeline"), "On the timeline")),
    h(".split",
      evidence.element,
      h(".stack",
        markButtons(incident),
        subject && h("section.card.padded.stack.tight",
          h(".row.spread", h("h3", "What you know"), h("a.small", { href: entityLink(subject, whose) }, `History of ${subject}`)),
          assertionForm({ name: subject, ...whose })),
        h("section.card.padded.stack.tight", h("h3", "Why it fired"), why.element),
        h("section.card.padded", definitionList([
          ["Subject", subject],
          ["Label", incident.label],
          ["Verdict", `${verdict.answer}, ${Math.round(verdict.confidence * 100)}% sure: ${verdict.reason}`],
          ["Looks like", incident.appearance && [
            h("a", { href: entityLink(incident.appearance, whose) }, incident.appearance),
            incident.appearance_confidence < 1 && `, ${percentSure(incident.appearance_confidence)}`]],
          ["Visit", incident.visit && h("a", { href: link(["incidents", incident.visit]) },
            incident.visit_confidence == null ? "Its route" : `Seen before, ${percentSure(incident.visit_confidence)}`)],
          ["May be", incident.resumes],
          ["Incident", incident.id],
        ])))),
  ];
}
