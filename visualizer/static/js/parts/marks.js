// "Useful" or "false alarm". Pressing the chosen one again takes it back.

import { send } from "../api.js";
import { h } from "../dom.js";
import { icon } from "./icons.js";
import { toast } from "./widgets.js";

export function markButtons({ id, mark }) {
  const buttons = {
    useful: h("button", { onclick: () => choose("useful") }, icon("yes"), "Useful"),
    false_alarm: h("button.against", { onclick: () => choose("false_alarm") }, icon("no"), "False alarm"),
  };
  const show = () => Object.entries(buttons).forEach(([value, button]) => (button.ariaPressed = value === mark));

  async function choose(value) {
    try {
      ({ mark } = await send("PUT", `api/incidents/${encodeURIComponent(id)}/mark`, { mark: value === mark ? null : value }));
      show();
    } catch (error) {
      toast(`The mark was not saved. ${error.message}`);
    }
  }

  show();
  return h(".marks", { role: "group", "aria-label": "Was this worth telling?" }, Object.values(buttons));
}
