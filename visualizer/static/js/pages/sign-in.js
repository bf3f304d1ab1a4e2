// The form that asks for a token.

import { errorNotice } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { startSession } from "../session.js";

const ABOUT = "Give the token with which Percept was started, or open the link that it printed.";
const ABOUT_SETUP = "Changing cameras, alerts and channels takes the set-up token. Percept prints a link with it as it starts, and keeps it in the state's setup.token.";

export function signIn(then, { toSetUp = false } = {}) {
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const outcome = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    try {
      const role = await startSession(token.value);
      if (toSetUp && role !== "setup") throw new Error("That token lets you look, and not set up.");
      then();
    } catch (error) {
      put(outcome, errorNotice(error));
    }
  }
  return h("form.card.padded.stack.tight.sign-in", { onsubmit },
    h("h1", toSetUp ? "Sign in to set up" : "Sign in"),
    h("p.soft", toSetUp ? ABOUT_SETUP : ABOUT),
    // Password managers file a secret under a user's name.
    h("input", { hidden: true, autocomplete: "username", value: toSetUp ? "percept set-up" : "percept" }),
    h("label.field", "Token", token),
    outcome,
    h("button.primary", "Sign in"));
}
