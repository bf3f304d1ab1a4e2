// One incident, with all of its evidence and why it fired. Notifications link here.

import { get } from "../api.js";
import { assertionForm } from "../components/assertion-form.js";
import { evidenceAddress, evidenceView } from "../components/evidence.js";
import { explanationView } from "../components/explanation.js";
import { entityLink } from "../components/fact.js";
import { icon } from "../components/icons.js";
import { likeLink, markButtons, pinButton } from "../components/incident-buttons.js";
import { definitionList, heading, load } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, dateTime, epochOf, joined, percentSure } from "../format.js";
import { link } from "../router.js";

function gallery(incident) {
  const screen = h(".screen");
  const download = h("a.small.last", { download: "" }, "Download");
  const buttons = incident.pieces.map((piece, index) => h("button", { onclick: () => choose(index) }, codeAsWords(piece.kind)));

  function choose(chosen) {
    const piece = incident.pieces[chosen];
    put(screen, evidenceView(piece, incident));
    buttons.forEach((button, index) => (button.ariaPressed = index === chosen));
    download.hidden = !piece || Boolean(piece.failure);
    if (piece) download.href = evidenceAddress(piece);
  }

  choose(0);
  return h(".stack.tight", screen, h(".row", { role: "group", "aria-label": "Evidence" }, buttons, download));
}

export async function incidentPage({ parts: [id], overview, signal }) {
  const path = `incidents/${encodeURIComponent(id)}`;
  const incident = await get(path, {}, signal);
  const { camera, goal, subject, verdict } = incident;
  const whose = { camera, incident: incident.id };
  const why = h(".stack.tight", h("p.soft", "Replaying the trace…"));
  load(why, async () => explanationView(await get(`${path}/why`, {}, signal)));
  return [
    heading(incident.headline, joined(camera, goal, dateTime(epochOf(incident.at))),
      incident.unusual && h("span.badge.fired", incident.unusual),
      incident.pinned != null && incident.pieces.some((piece) => !piece.failure) && pinButton(incident),
      !overview.trace && incident.pieces.some(({ kind, failure }) => kind === "picture" && !failure) && likeLink(incident),
      h("a.button", { href: link(["incidents"]) }, icon("earlier"), "All incidents"),
      h("a.button", { href: link(["timeline"], { camera, goal, at: incident.at }) }, icon("timeline"), "On the timeline")),
    h(".split",
      gallery(incident),
      h(".stack",
        markButtons(incident),
        subject && h("section.card.padded.stack.tight",
          h(".row.spread", h("h3", "Your word"), h("a.small", { href: entityLink(subject, whose) }, `History of ${subject}`)),
          assertionForm({ name: subject, ...whose })),
        h("section.card.padded.stack.tight", h("h3", "Why it fired"), why),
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
