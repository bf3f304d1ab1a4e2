// The config's cameras, goals and channels, each with its buttons.

import { send } from "../api.js";
import { icon } from "../components/icons.js";
import { heading } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { counted, joined } from "../format.js";
import { link } from "../router.js";
import { testResult } from "./channel.js";
import { attempt, save } from "./forms.js";

const button = (title, of, parts, query) => h("a.button", { href: link(parts, query), "aria-label": `${title}: ${of}` }, title);

/** `actions` are links, or [title, task] pairs. A task gets the element in which to say how it went. */
function item(name, title, about, ...actions) {
  const outcome = h(".stack.tight");
  const asButton = ([words, task]) =>
    h("button", { "aria-label": `${words}: ${name}`, onclick: ({ currentTarget }) => attempt(currentTarget, outcome, () => task(outcome)) }, words);
  return h("li", h(".row.spread", h("div", h("h2", title), h("p.soft.small", about)),
    h(".row", actions.map((each) => (Array.isArray(each) ? asButton(each) : each)))), outcome);
}

const section = (title, items, none, add, parts) =>
  h("section.card.padded.stack.tight", h(".row.spread", h("h3", title), h("a.button", { href: link(parts) }, icon("add"), add)),
    items.length ? h("ul.entries", items) : h("p.notice", none));

export function setupLists(setup, { query }, showAgain) {
  const removal = (question, part, edit) => ["Remove", async () => {
    if (!confirm(question)) return;
    await save(part, setup, edit);
    await showAgain();
  }];

  const camera = ({ name, source, zones, lines, ignored, own_goals }) =>
    item(name, name, joined(source, ...zones, ...Object.keys(lines), ignored > 0 && counted(ignored, "ignored area")),
      button("Zones and lines", name, ["cameras", name, "draw"]), button("Address", name, ["setup", "camera"], { name }),
      removal(`Remove ${name}${own_goals.length ? `, and its alerts ${own_goals.join(", ")}` : ""}? Its incidents stay.`, "cameras", { name }));

  const goal = ({ name, words, cameras = [], notes = [], form }) =>
    item(name, words ?? name, joined(name, cameras.join(", "), form?.modes.length > 0 && `only ${form.modes.join(", ")}`, ...notes),
      form && button("Change", name, ["setup", "goal"], { name }), removal(`Remove ${name}?`, "goals", { replaces: name }));

  const channel = ({ name, kind, form }, index) =>
    item(name, name, joined(kind, form?.pictures && "with pictures", form?.summary && `a summary at ${form.summary}`),
      ["Send a test", async (outcome) => put(outcome, testResult(await send("POST", "api/setup/channels/test", { version: setup.version, index })))],
      form && button("Change", name, ["setup", "channel"], { index }), removal(`Remove ${name}?`, "channels", { index }));

  return [
    heading("Set-up", ["All of this is in ", h("code", setup.config), ", which you can also edit."]),
    h(".stack",
      query.done && h("p.notice.good", { role: "status" }, "That is all. Alerts also show under ", h("a", { href: link(["incidents"]) }, "Incidents"), "."),
      section("Cameras", setup.cameras.map(camera), "", "Add a camera", ["setup", "camera"]),
      section("What you are told", setup.goals.map(goal), "Nothing yet, so only a camera's faults are reported.", "Add an alert", ["setup", "goal"]),
      section("Where it goes", setup.channels.map(channel), "Nowhere yet. Incidents show only on these pages.", "Add a channel", ["setup", "channel"])),
  ];
}
