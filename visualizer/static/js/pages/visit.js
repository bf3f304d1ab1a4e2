// One visit as a story: each camera that saw it, in order, with how sure each link is.

import { get } from "../api.js";
import { evidenceView } from "../components/evidence.js";
import { feedLink } from "../components/feed-link.js";
import { heading } from "../components/widgets.js";
import { h } from "../dom.js";
import { clock, dateTime, duration, epochOf, joined, percentSure } from "../format.js";
import { link } from "../router.js";

function stopCard(stop, index, cards) {
  const incidents = stop.incidents.map((id) => cards[id]);
  const [since, until] = [stop.since, stop.until].map(epochOf);
  return h("li.card.incident.stop",
    incidents[0] && h(".thumb", evidenceView(incidents[0].shown, incidents[0])),
    h(".about",
      h(".row.spread", h("h2", `${index + 1}. ${stop.camera}`), h("time.soft.small", { datetime: stop.since }, clock(since))),
      h("p.small", joined(stop.subject, until > since && `in view for ${duration(until - since)}`)),
      stop.confidence != null && h("p", h("span.badge", `the same ${stop.label ?? "one"}, ${percentSure(stop.confidence)}`)),
      h(".row.small", incidents.length
        ? incidents.map((each) => h("a", { href: link(["incidents", each.id]) }, each.headline))
        : h("span.soft", "Nothing fired here."))));
}

export async function visitPage({ parts: [id], signal }) {
  const visit = await get(`visits/${encodeURIComponent(id)}`, {}, signal);
  return [
    heading(visit.route.join(" → "), joined("One visit", dateTime(epochOf(visit.stops[0].since)), duration(visit.seconds)),
      feedLink()),
    h(".stack",
      h("ol.feed", visit.stops.map((stop, index) => stopCard(stop, index, visit.incidents))),
      visit.stops.length > 1 && h("p.soft.small", "The links go by clothes and build, by time, and by the cameras' usual order. They can be wrong.")),
  ];
}
