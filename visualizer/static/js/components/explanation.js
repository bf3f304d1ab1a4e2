// Shows why a goal fired or did not: the answer, what led to it, and the setting that would change it.

import { h } from "../dom.js";
import { link } from "../router.js";

export function explanationView({ answer, details, advice, setting, incident }, { linked = false } = {}) {
  return [
    h("h2", answer),
    h("ol.explanation", details.map((sentence) => h("li", sentence))),
    (advice || setting) && h("p.soft.small", setting && [h("code", setting), " "], advice),
    linked && incident && h("a.small", { href: link(["incidents", incident]) }, "Open the incident"),
  ];
}
