// The link from an incident back to the feed, as this tab last showed it.

import { h } from "../dom.js";
import { bookmark } from "../places.js";
import { link } from "../router.js";
import { icon } from "./icons.js";

const KEY = "percept-feed";
let address = link(["incidents"]);
let resume = () => {};

try {
  address = link(["incidents"], JSON.parse(sessionStorage.getItem(KEY)) ?? {});
} catch {
  // A browser that blocks storage forgets the filters on a reload.
}

/** The feed calls this whenever it shows with these filters. */
export function rememberFeed(query) {
  [address, resume] = [link(["incidents"], query), bookmark()];
  try {
    sessionStorage.setItem(KEY, JSON.stringify(query));
  } catch {
    // As above.
  }
}

export function feedLink() {
  const onclick = (event) => event.ctrlKey || event.metaKey || event.shiftKey || resume();
  return h("a.button", { href: address, onclick }, icon("earlier"), "All incidents");
}
