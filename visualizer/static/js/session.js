// Signing in and out, and the first address that a visit opens.

import { get, send } from "./api.js";
import { icon } from "./components/icons.js";
import { h } from "./dom.js";
import { current, link } from "./router.js";

export const signOutButton = h("button.quiet", { hidden: true, onclick: signOut, "aria-label": "Sign out", title: "Sign out" }, icon("sign-out"));

async function signOut() {
  await send("DELETE", "session");
  // Nothing that was shown may stay in the page.
  location.reload();
}

async function readSession() {
  const { role, signed_in } = await send("GET", "session");
  signOutButton.hidden = !signed_in;
  return role;
}

export async function startSession(token) {
  await send("POST", "session", { token });
  return readSession();
}

/** Takes the set-up token out of the address, and signs in with it. */
export async function useLinkedToken() {
  const { parts, query: { token, ...query } } = current();
  if (parts[0] !== "setup" || !token) return;
  history.replaceState(null, "", link(parts, query));
  await startSession(token).catch(() => {});
}

/** Leads to the set-up from the bare address, while the config has no camera. */
export async function arrive(overview) {
  const role = await readSession();
  if (current().parts.length || role !== "setup" || (await overview()).cameras.length) return;
  const setup = await get("setup").catch(() => null);
  if (setup?.cameras.length === 0) history.replaceState(null, "", link(["setup"]));
}
