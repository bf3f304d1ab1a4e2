// The page for drawing zones and lines, which shows what they would have fired and saves them to the config.

import { get, latestOnly, send, withQuery } from "../api.js";
import { hint, ShapeEditor, shapePanel } from "../components/shape-editor.js";
import { at, outline, Viewport } from "../components/viewport.js";
import { choice, errorNotice, heading, load, notices } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { clock, number } from "../format.js";

const WINDOWS = [["300", "Last 5 minutes"], ["900", "Last 15 minutes"], ["3600", "Last hour"]];
const SETTLE_MS = 150;

const listed = ({ shapes, users }) =>
  ["zone", "line"].flatMap((kind) => Object.entries(shapes[`${kind}s`]).map(([name, points]) =>
    ({ kind, name, points: structuredClone(points), goals: users.filter((user) => user[kind] === name).map((user) => user.goal) })));

function drawn(editor) {
  const finished = editor.shapes.filter((shape) => !(editor.drawing && shape === editor.chosen));
  const named = (kind) => {
    const pairs = finished.filter((shape) => shape.kind === kind).map(({ name, points }) => [name, points]);
    if (new Map(pairs).size < pairs.length) throw new Error(`Two ${kind}s have the same name.`);
    return Object.fromEntries(pairs);
  };
  return { zones: named("zone"), lines: named("line") };
}

function outcomeTable({ outcomes, caveats, since, until }) {
  if (until == null) return h("p.soft.small", "No trace was kept of this camera, so there is nothing to try shapes on.");
  if (!outcomes.length) return h("p.soft.small", "Add a zone or a line to try it.");
  const row = ({ goal, when, shape, before, after }) => h("tr",
    h("td", goal || h("span.soft", "No goal yet"), h("br"), h("span.soft", `${when} ${shape}`)),
    h("td.number", before == null ? "–" : number(before)),
    h("td.number", { class: before !== after && "changed" }, number(after)));
  return [
    h("table", h("thead", h("tr", h("th", "Goal"), h("th.number", "As saved"), h("th.number", "As drawn"))), h("tbody", outcomes.map(row))),
    h("p.soft.small", `Replayed from ${clock(since)} to ${clock(until)}. Diamonds show where.`),
    notices(caveats),
  ];
}

function unused(shapes) {
  const idle = shapes.filter((shape) => !shape.goals.length);
  if (!idle.length) return null;
  const [{ kind, name }] = idle;
  const goal = `visitor: {when: ${kind === "zone" ? "enters" : "crosses"}, ${kind}: ${JSON.stringify(name)}}`;
  return h("p.notice", `No goal uses ${idle.map((shape) => shape.name).join(", ")} yet. Add one under “goals” in that file, such as `, h("code", goal));
}

export async function drawPage({ parts: [camera], signal, guard }) {
  let saved = await get("drawing", { camera }, signal);
  let seconds = "900", edited = false, trails = [], waiting;
  const viewport = new Viewport().show(saved.picture, `The picture of ${camera}`);
  const [spots, help, outcome, message] = [h(".layer"), h("p.soft.small"), h(".stack.tight", { "aria-live": "polite" }, h("p.soft.small", "Replaying the trace…")), h("div")];
  const saveButton = h("button.primary", { onclick: save }, "Save to the config");
  const discardButton = h("button", { onclick: reset }, "Discard");
  const nextSignal = latestOnly(signal);
  viewport.element.append(spots);

  const editor = new ShapeEditor(viewport, {
    underlay: () => [
      saved.shapes.ignore.map((points) => outline("polygon.ignored", points)),
      trails.map((points) => outline("polyline.trail.faint", points)),
    ],
    changed() {
      edited = true;
      showControls();
      clearTimeout(waiting);
      waiting = setTimeout(tryOut, SETTLE_MS);
    },
    chose: showControls,
  });
  const panel = shapePanel(editor);
  let panelShows;

  function showControls() {
    saveButton.disabled = !edited || editor.drawing || Boolean(saved.unsavable);
    discardButton.disabled = !edited;
    put(help, hint(editor));
    // Drawing the panel again on each keystroke would take the focus from the name.
    const now = [editor.chosen, editor.drawing && editor.chosen.points.length + 1, editor.shapes];
    if (now.some((part, index) => part !== panelShows?.[index])) panel.update();
    panelShows = now;
  }

  function tryOut() {
    return load(outcome, async () => {
      put(spots);
      const trial = await send("POST", withQuery("api/drawing/trial", { camera, seconds }), drawn(editor), nextSignal());
      put(spots, trial.spots.map((point) => h(".dot", { style: at(point) })));
      trails = trial.trails;
      editor.paint();
      return outcomeTable(trial);
    });
  }

  function reset() {
    edited = false;
    editor.shapes = listed(saved);
    editor.choose(null);
    put(message, saved.unsavable ? h("p.notice", saved.unsavable) : h("p.soft.small", `Saves to ${saved.config}`));
    tryOut();
  }

  async function save() {
    try {
      const { zones, lines } = saved.shapes;
      saved = await send("PUT", withQuery("api/drawing", { camera }), { ...drawn(editor), replaces: { zones, lines } });
      reset();
      put(message, h(".stack.snug", { role: "status" },
        h("p.small", `Saved to ${saved.config}. To use it, restart the watch, or send it SIGHUP.`), unused(editor.shapes)));
    } catch (error) {
      put(message, errorNotice(error));
    }
  }

  guard(() => !edited);
  reset();
  const windows = choice("How much to replay", WINDOWS, seconds, (value) => {
    seconds = value;
    tryOut();
  });
  return [
    heading("Zones and lines", camera, discardButton, saveButton),
    h(".split",
      h(".stack.tight", h(".screen.editor", viewport.element), help, message),
      h(".stack", panel.element, h("section.card.padded.stack.tight", h(".row.spread", h("h3", "Would have fired"), windows), outcome))),
  ];
}
