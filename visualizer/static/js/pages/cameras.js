// Each camera's picture, with what is in view and how the camera is.

import { get, poll } from "../api.js";
import { assertionForm } from "../components/assertion-form.js";
import { entityLink } from "../components/fact.js";
import { icon } from "../components/icons.js";
import { Viewport } from "../components/viewport.js";
import { empty, heading } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, counted, dateTime, duration, joined } from "../format.js";
import { link } from "../router.js";

const POLL_SECONDS = 0.4;
const ANSWER_WITHIN_MS = 6000;
/** By the server's condition of a camera. `offline` is the page's own, for a server that does not answer. */
const CONDITIONS = {
  live: { badge: "Live", tone: ".good" },
  blind: { badge: "No picture", tone: ".bad" },
  stalled: { badge: "No new picture", tone: ".fired" },
  hung: { badge: "Not responding", tone: ".bad", notice: "The watch has stopped responding, so nothing is being watched. Restart it if this lasts." },
  starting: { badge: "Starting" },
  unwatched: { badge: "Not being watched" },
  offline: { badge: "Not connected", tone: ".bad", notice: "Percept does not answer, so this may be out of date." },
};

function badges({ condition, live, faults }) {
  if (faults.length) return faults.map(({ fault }) => h("span.badge.bad", codeAsWords(fault)));
  const { badge, tone = "" } = CONDITIONS[condition];
  return h(`span.badge${tone}`, condition === "unwatched" && !live ? "Recording" : badge);
}

function ago(seconds) {
  return `${seconds < 2 * 86400 ? duration(Math.round(seconds)) : counted(Math.floor(seconds / 86400), "day")} ago`;
}

function caption({ condition, current, watched, picture, pixels, epoch, age, run, faults }) {
  if (!pixels) return "This source gives detections, and no pixels.";
  if (picture) return current ? "" : `Last picture, ${joined(age != null && ago(age), dateTime(epoch))}`;
  if (!run) return watched ? "No picture yet. The watch has nothing from this camera so far." : "No picture yet, since no watch is running.";
  if (!watched) return "No picture was kept.";
  return faults.length || condition === "hung" ? "No picture has come." : "Waiting for a picture…";
}

function notices({ condition, faults, problems }) {
  return [
    CONDITIONS[condition].notice,
    ...faults.map(({ reason, advice }) => `${reason ? `${sentence(reason)} ` : ""}${advice}.`),
    ...problems.map(sentence),
  ].filter(Boolean);
}

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

function openAssertionDialog(entity) {
  const dialog = h("dialog.card", { "aria-label": entity.name, onclose: () => dialog.remove() },
    h(".stack.tight",
      h(".row.spread", h("h2", entity.name), h("button.quiet", { onclick: () => dialog.close() }, "Close")),
      assertionForm(entity),
      h("a.small", { href: entityLink(entity.name, entity) }, `History of ${entity.name}`)));
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

/** A button for each entity in view, since a moving box is hard to hit. Those that stay keep their button. */
function entityButtons(camera) {
  const title = h("span.soft.small");
  const element = h(".row.things", { role: "group", "aria-label": `In view of ${camera}` }, title);
  const buttons = new Map();
  let latest;

  function update(now) {
    latest = now;
    put(title, now.current ? "In view" : "Last in view");
    const names = new Set(now.things.map(({ name }) => name));
    for (const [name, button] of buttons) if (!names.has(name) && buttons.delete(name)) button.remove();
    for (const name of [...names].filter((each) => !buttons.has(each))) {
      buttons.set(name, element.appendChild(h("button", { onclick: () => openAssertionDialog({ name, camera, run: latest.run }) }, name)));
    }
    element.hidden = !buttons.size;
  }

  return { element, update };
}

/** Links stay in place between updates, so that they keep the keyboard's focus. */
function cameraCard({ camera }) {
  const viewport = new Viewport();
  const [status, about, advice] = [h(".row"), h("p.soft.small"), h(".stack.tight")];
  const things = entityButtons(camera);
  const links = h(".row",
    h("a.button", { href: link(["timeline"], { camera }) }, icon("timeline"), "Timeline"),
    h("a.button", { href: link(["cameras", camera, "draw"]) }, icon("draw"), "Zones and lines"));
  const element = h("section.card",
    h(".screen", viewport.element),
    h(".padded.stack.tight",
      h(".row.spread",
        h("div", h(".row", h("h2", camera), status), about),
        links),
      things.element,
      advice));

  function update(now) {
    // On a slow link, a picture that is still coming is not given up for a newer one.
    if (!now.picture) viewport.clear();
    else if (viewport.picture.complete) viewport.show(now.picture, `The picture of ${camera}`);
    viewport.element.classList.toggle("backdrop", now.watched && !now.current);
    links.hidden = !now.run;
    viewport.draw(now.shapes, now.things);
    things.update(now);
    put(viewport.caption, caption(now));
    put(status, badges(now));
    put(about, joined(now.source, now.detector, now.current && `${counted(now.things.length, "thing")} in view`));
    put(advice, notices(now).map((text) => h("p.notice.bad", text))).hidden = !advice.children.length;
  }

  return { element, update };
}

/** Returns what can still be said of a camera, `seconds` after the server last spoke of it. */
const offline = (last, seconds) => !last.watched ? last
  : { ...last, condition: "offline", current: false, faults: [], problems: [], things: [], age: last.age == null ? null : last.age + seconds };

export async function camerasPage({ overview, signal }) {
  const addLink = (selector) => !overview.trace && h(selector, { href: link(["setup"]) }, icon("add"), "Add a camera");
  const add = addLink("a.button");
  const none = overview.trace ? empty("No cameras", "This trace holds none.")
    : empty("No cameras yet", "Add one here, or try the demo with the same --state.", addLink("a.button.primary"), h("code", "percept demo"));
  const grid = h(".cameras");
  let cards = new Map();
  let known = [], knownAt;

  function show(cameras) {
    cards = new Map(cameras.map((now) => [now.camera, cards.get(now.camera) ?? cameraCard(now)]));
    for (const now of cameras) cards.get(now.camera).update(now);
    const elements = cards.size ? [...cards.values()].map(({ element }) => element) : [none];
    if (elements.length !== grid.children.length || elements.some((each, index) => each !== grid.children[index])) put(grid, elements);
    if (add) add.hidden = !cards.size;
  }

  async function refresh(within = signal) {
    try {
      ({ cameras: known } = await get("cameras", {}, within));
    } catch (error) {
      show(known.map((last) => offline(last, (Date.now() - knownAt) / 1000)));
      throw error;
    }
    knownAt = Date.now();
    show(known);
  }

  await refresh();
  poll(POLL_SECONDS, signal, () => refresh(AbortSignal.any([signal, AbortSignal.timeout(ANSWER_WITHIN_MS)])));
  return [heading("Cameras", "What each camera sees, and what Percept makes of it.", add), grid];
}
