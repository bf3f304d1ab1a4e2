// Shows the page that the address names.

import { icon } from "./components/icons.js";
import { empty, errorPage } from "./components/widgets.js";
import { h, put } from "./dom.js";
import { overview } from "./overview.js";
import { PAGES } from "./pages/index.js";
import { signIn } from "./pages/sign-in.js";
import { enterPlace, leavePlace, scrollToPlace } from "./places.js";
import { current, link } from "./router.js";
import { arrive, signOutButton, useLinkedToken } from "./session.js";

const main = document.getElementById("main");
// A page that is `under` another has no entry of its own, and marks that one's.
const MENU = PAGES.filter(({ under }) => !under);
const links = MENU.map(({ path, title }) => h("a", { href: link([path]) }, icon(path), title));
let visit;
let mayLeave = () => true;
let shown = location.hash;
let place = enterPlace();

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  await useLinkedToken();
  const { parts: [path = "incidents", ...parts], query } = current();
  const page = PAGES.find((each) => each.path === path);
  links.forEach((each, index) => (each.ariaCurrent = MENU[index].path === (page?.under ?? page?.path) ? "page" : null));
  document.title = `${page?.title ?? "Not found"} · Percept`;
  main.ariaBusy = "true";
  mayLeave = () => true;
  shown = location.hash;
  let content;
  try {
    const names = await overview();
    signal.throwIfAborted();
    content = page
      ? await page.show({ parts, query, overview: names, signal, kept: place.kept, guard: (test) => (mayLeave = test) })
      : empty("There is no such page", "Choose one from the menu.");
  } catch (error) {
    content = error.status === 401 ? signIn(show) : errorPage(error, show);
  }
  if (signal.aborted) return false;
  put(main, content).ariaBusy = null;
  return true;
}

addEventListener("hashchange", async () => {
  if (!mayLeave() && !confirm("Leave without saving?")) return history.pushState(null, "", shown);
  // While a page is loading, what shows is still the one before it.
  if (!main.ariaBusy) leavePlace();
  place = enterPlace();
  if (!(await show())) return;
  main.focus({ preventScroll: true });
  scrollToPlace(place);
});
addEventListener("timezonechange", () => mayLeave() && show());
addEventListener("beforeunload", (event) => mayLeave() || event.preventDefault());
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("signedout", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show();
});
put(document.getElementById("pages"), links);
document.getElementById("tools").append(signOutButton);
await arrive(overview).catch(() => {});
show();
