// Each camera's picture, with what is in view and how the camera is.

import { get, poll } from "../api.js";
import { assertionForm } from "../components/assertion-form.js";
import { entityLink } from "../components/fact.js";
import { icon } from "../components/icons.js";
import { Viewport } from "../components/viewport.js";
import { heading, nothingWatched } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, counted, dateTime, joined } from "../format.js";
import { link } from "../router.js";

const POLL_SECONDS = 0.4;

function badges({ watched, live, faults }) {
  if (!watched) return h("span.badge", live ? "Not being watched" : "Recording");
  return faults.length ? faults.map(({ fault }) => h("span.badge.bad", codeAsWords(fault))) : h("span.badge.good", "Live");
}

function caption({ watched, picture, pixels, epoch }) {
  if (!pixels) return "This source gives detections, and no pixels.";
  if (!watched) return picture ? `Last picture, ${dateTime(epoch)}` : "No picture was kept.";
  return picture ? "" : "Waiting for a picture…";
}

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
  const element = h(".row.things", { role: "group", "aria-label": `In view of ${camera}` }, h("span.soft.small", "In view"));
  const buttons = new Map();
  let latest;

  function update(now) {
    latest = now;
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
  const element = h("section.card",
    h(".screen", viewport.element),
    h(".padded.stack.tight",
      h(".row.spread",
        h("div", h(".row", h("h2", camera), status), about),
        h(".row",
          h("a.button", { href: link(["timeline"], { camera }) }, icon("timeline"), "Timeline"),
          h("a.button", { href: link(["cameras", camera, "draw"]) }, icon("draw"), "Zones and lines"))),
      things.element,
      advice));

  function update(now) {
    // On a slow link, a picture that is still coming is not given up for a newer one.
    if (viewport.picture.complete) viewport.show(now.picture, `The picture of ${camera}`);
    viewport.draw(now.shapes, now.things);
    things.update(now);
    put(viewport.caption, caption(now));
    put(status, badges(now));
    put(about, joined(now.source, now.detector, now.watched && `${counted(now.things.length, "thing")} in view`));
    put(advice, now.faults.map((fault) => h("p.notice.bad", fault.advice))).hidden = !now.faults.length;
  }

  return { element, update };
}

export async function camerasPage({ signal }) {
  const grid = h(".cameras", nothingWatched("No cameras yet"));
  const cards = new Map();

  async function refresh() {
    const { cameras } = await get("cameras", {}, signal).catch((error) => {
      grid.ariaBusy = "true";
      throw error;
    });
    grid.ariaBusy = null;
    for (const now of cameras) {
      if (!cards.size) put(grid);
      if (!cards.has(now.camera)) {
        cards.set(now.camera, cameraCard(now));
        grid.append(cards.get(now.camera).element);
      }
      cards.get(now.camera).update(now);
    }
  }

  await refresh();
  poll(POLL_SECONDS, signal, refresh);
  return [heading("Cameras", "What each camera sees, and what Percept makes of it."), grid];
}
