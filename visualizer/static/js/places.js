// Remembers how each page was left, so that going back finds it so. Nothing here outlives a reload.

const MOST_PLACES = 50;
/** By entry of the browser's history: `{kept, scroll, anchor}`. A page puts what it needs again in `kept`. */
const places = new Map();
let present, resumed;

history.scrollRestoration = "manual";

/** Returns the place of the present entry of the history. Call it each time that the address changes. */
export function enterPlace() {
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  present = places.get(entry) ?? resumed ?? { kept: {} };
  resumed = null;
  places.delete(entry);
  places.set(entry, present);
  if (places.size > MOST_PLACES) places.delete(places.keys().next().value);
  return present;
}

/** Notes how far the page that still shows is scrolled, and where the link lies by which it is left. */
export function leavePlace() {
  const link = document.activeElement?.closest("main a[href]");
  present.scroll = scrollY;
  present.anchor = link && { href: link.getAttribute("href"), top: link.getBoundingClientRect().top };
}

/** Goes by the link where it can, since what lies above it may have changed. */
export function scrollToPlace({ scroll = 0, anchor }) {
  scrollTo(0, scroll);
  const distance = (link) => link.getBoundingClientRect().top - anchor.top;
  const [link] = [...document.querySelectorAll("main a[href]")]
    .filter((each) => each.getAttribute("href") === anchor?.href)
    .sort((one, other) => Math.abs(distance(one)) - Math.abs(distance(other)));
  if (!link) return;
  scrollBy(0, distance(link));
  link.focus({ preventScroll: true });
}

/** Returns a function that makes the next new entry of the history take up the present place. */
export function bookmark() {
  const place = present;
  return () => (resumed = { ...place, kept: { ...place.kept } });
}
