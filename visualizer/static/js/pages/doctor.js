// The doctor's findings, the worst first.

import { get, send } from "../api.js";
import { heading, load } from "../components/widgets.js";
import { h } from "../dom.js";
import { codeAsWords, joined } from "../format.js";

const LEVELS = { fault: "bad", warning: "fired", ok: "good" };

const findingList = ({ findings }) =>
  h("ul.card.padded.entries", Object.entries(LEVELS).map(([level, tone]) => findings.filter((each) => each.level === level).map(({ topic, subject, message, advice }) =>
    h("li", h(".row", h(`span.badge.${tone}`, level), h("h2", joined(codeAsWords(topic), subject))), h("p.small", message), advice && h("p.soft.small", advice)))));

export async function doctorPage({ tabs, signal }) {
  const body = h(".stack", findingList(await get("doctor", {}, signal)));
  async function checkAll({ currentTarget }) {
    currentTarget.disabled = true;
    await load(body, async () => findingList(await send("POST", "api/setup/doctor", {}, signal)));
    currentTarget.disabled = false;
  }
  return [
    heading("Doctor", "What is wrong with the watch, and what to do.", tabs),
    h(".row.filters", h("button", { onclick: checkAll }, "Check the cameras and channels too")),
    body,
  ];
}
