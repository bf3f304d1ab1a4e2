// Shows why a goal fired or did not: the answer, what led to it, and the setting that would change it.

import { h } from "../dom.js";
import { link } from "../router.js";

const TONES = { sent: ".good", dead: ".bad", discarded: ".bad", retrying: ".bad", held: ".fired", waiting: ".fired" };

const deliveryList = (deliveries) =>
  h("ul.deliveries", { "aria-label": "Where it went" }, deliveries.map(({ status, text, advice }) =>
    h("li", h(`span.badge${TONES[status] ?? ""}`, status), h("span", text, " ", advice && h("span.soft", advice)))));

export function explanationView({ answer, details, advice, setting, incident, delivery, deliveries = [] }, { linked = false } = {}) {
  return [
    h("h2", delivery ? answer.slice(0, -delivery.length) : answer),
    deliveries.length > 0 && deliveryList(deliveries),
    h("ol.explanation", details.map((sentence) => h("li", sentence))),
    (advice || setting) && h("p.soft.small", setting && [h("code", setting), " "], advice),
    linked && incident && h("a.small", { href: link(["incidents", incident]) }, "Open the incident"),
  ];
}
