// The form that asks for the token.

import { send } from "../api.js";
import { errorNotice } from "../components/widgets.js";
import { h, put } from "../dom.js";

export function signIn(then) {
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const outcome = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    send("POST", "session", { token: token.value }).then(then, (error) => put(outcome, errorNotice(error)));
  };
  return h("form.card.padded.stack.tight.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p.soft", "Give the token with which “percept view” was started."),
    // Password managers file a secret under a user's name.
    h("input", { hidden: true, autocomplete: "username", value: "percept" }),
    h("label.field", "Token", token),
    outcome,
    h("button.primary", "Sign in"));
}
