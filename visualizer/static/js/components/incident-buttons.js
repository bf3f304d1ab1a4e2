// The buttons that mark an incident and pin its evidence.

import { send } from "../api.js";
import { h } from "../dom.js";
import { link } from "../router.js";
import { icon } from "./icons.js";
import { toast } from "./widgets.js";

/** "Useful" or "false alarm". Pressing the chosen one again takes it back. */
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

/** Holds an incident's evidence against eviction and ageing, or lets it go again. */
export function pinButton({ id, pinned }) {
  const button = h("button", { onclick, title: "Pinned evidence is neither evicted nor aged out" }, "Pin evidence");

  async function onclick() {
    try {
      ({ pinned } = await send("PUT", `api/incidents/${encodeURIComponent(id)}/pin`, { pinned: !pinned }));
      button.ariaPressed = pinned;
    } catch (error) {
      toast(error.message);
    }
  }

  button.ariaPressed = pinned;
  return button;
}

export const likeLink = ({ id }) => h("a.button", { href: link(["find"], { like: id }) }, icon("find"), "More like this");
