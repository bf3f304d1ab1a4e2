// Shows the page that the address names.

import { icon } from "./components/icons.js";
import { empty, errorPage } from "./components/widgets.js";
import { h, put } from "./dom.js";
import { overview } from "./overview.js";
import { PAGES } from "./pages/index.js";
import { signIn } from "./pages/sign-in.js";
import { current, link } from "./router.js";

const main = document.getElementById("main");
// A page that is `under` another has no entry of its own, and marks that one's.
const MENU = PAGES.filter(({ under }) => !under);
const links = MENU.map(({ path, title }) => h("a", { href: link([path]) }, icon(path), title));
let visit;
let mayLeave = () => true;
let shown = location.hash;

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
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
      ? await page.show({ parts, query, overview: names, signal, guard: (test) => (mayLeave = test) })
      : empty("There is no such page", "Choose one from the menu.");
  } catch (error) {
    content = error.status === 401 ? signIn(show) : errorPage(error, show);
  }
  if (signal.aborted) return;
  put(main, content).ariaBusy = null;
}

addEventListener("hashchange", async () => {
  if (!mayLeave() && !confirm("Leave without saving?")) return history.pushState(null, "", shown);
  await show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("timezonechange", () => mayLeave() && show());
addEventListener("beforeunload", (event) => mayLeave() || event.preventDefault());
document.getElementById("skip").addEventListener("click", () => main.focus());
put(document.getElementById("pages"), links);
show();
