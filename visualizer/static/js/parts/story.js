// A "why": the answer, what led to it, and the setting that would change it.

import { h } from "../dom.js";
import { link } from "../route.js";

export function story({ answer, details, advice, setting, incident }, { linked = false } = {}) {
  return [
    h("h2", answer),
    h("ol.story", details.map((sentence) => h("li", sentence))),
    (advice || setting) && h("p.soft.small", setting && [h("code", setting), " "], advice),
    linked && incident && h("a.small", { href: link(["incidents", incident]) }, "Open the incident"),
  ];
}
