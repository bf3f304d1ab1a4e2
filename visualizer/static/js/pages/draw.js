// The page for drawing zones, lines and ignored areas, which shows what they would have fired and saves them to the config.

import { get, latestOnly, send, withQuery } from "../api.js";
import { hint, ShapeEditor, shapePanel } from "../components/shape-editor.js";
import { at, outline, Viewport } from "../components/viewport.js";
import { choice, errorNotice, heading, load, notices } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { clock, number } from "../format.js";
import { refreshSoon } from "../overview.js";
import { link } from "../router.js";
import { goTo, steps } from "../setup/forms.js";

const WINDOWS = [["300", "Last 5 minutes"], ["900", "Last 15 minutes"], ["3600", "Last hour"]];
const SETTLE_MS = 150;

const listed = ({ shapes, users, may_set_up }) => [
  ...["zone", "line"].flatMap((kind) => Object.entries(shapes[`${kind}s`]).map(([name, points]) =>
    ({ kind, name, points: structuredClone(points), goals: users.filter((user) => user[kind] === name).map((user) => user.goal) }))),
  ...(may_set_up ? shapes.ignore : []).map((points, index) => ({ kind: "ignored", name: `ignored_${index + 1}`, points: structuredClone(points) })),
];

function drawn(editor, { may_set_up }) {
  const finished = editor.shapes.filter((shape) => !(editor.drawing && shape === editor.chosen));
  const named = (kind) => {
    const pairs = finished.filter((shape) => shape.kind === kind).map(({ name, points }) => [name, points]);
    if (new Map(pairs).size < pairs.length) throw new Error(`Two ${kind}s have the same name.`);
    return Object.fromEntries(pairs);
  };
  const ignore = may_set_up ? finished.filter(({ kind }) => kind === "ignored").map(({ points }) => points) : null;
  return { zones: named("zone"), lines: named("line"), ignore };
}

function outcomeTable({ outcomes, caveats, since, until }) {
  if (until == null) return h("p.soft.small", "There is no trace of this camera yet, so there is nothing to try shapes on.");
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

const goalQuery = (camera, shape) => ({ camera, [shape?.kind ?? "zone"]: shape?.name });
const unusedIn = (shapes) => shapes.filter(({ goals }) => goals?.length === 0);

function unused(camera, shapes) {
  const idle = unusedIn(shapes);
  return idle.length > 0 && h("p.notice", `No goal uses ${idle.map((shape) => shape.name).join(", ")} yet. `,
    idle.map((shape) => [h("a", { href: link(["setup", "goal"], goalQuery(camera, shape)) }, `Add an alert for ${shape.name}`), ". "]));
}

export async function drawPage({ parts: [camera], query, signal, guard }) {
  let saved = await get("drawing", { camera }, signal);
  let seconds = "900", edited = false, trails = [], waiting;
  const viewport = new Viewport().show(saved.picture, `The picture of ${camera}`);
  const [spots, help, outcome, message] = [h(".layer"), h("p.soft.small"), h(".stack.tight", { "aria-live": "polite" }, h("p.soft.small", "Replaying the trace…")), h("div")];
  const saveButton = h("button.primary", { onclick: save }, query.guide ? "Save and go on" : "Save to the config");
  const discardButton = h("button", { onclick: reset }, "Discard");
  const nextSignal = latestOnly(signal);
  viewport.element.append(spots);

  const editor = new ShapeEditor(viewport, {
    underlay: () => [
      !saved.may_set_up && saved.shapes.ignore.map((points) => outline("polygon.ignored", points)),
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
  const panel = shapePanel(editor, { mayIgnore: saved.may_set_up });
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
      const trial = await send("POST", withQuery("api/drawing/trial", { camera, seconds }), drawn(editor, saved), nextSignal());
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
      saveButton.disabled = true;
      saved = await send("PUT", withQuery("api/drawing", { camera }), { ...drawn(editor, saved), replaces: saved.shapes });
      refreshSoon();
      reset();
      if (query.guide) return goTo(["setup", "goal"], { ...goalQuery(camera, unusedIn(editor.shapes)[0]), guide: 1 });
      put(message, h(".stack.snug", { role: "status" },
        h("p.small", `Saved to ${saved.config}. A running watch takes it up at once.`), unused(camera, editor.shapes)));
    } catch (error) {
      put(message, errorNotice(error));
      showControls();
    }
  }

  guard(() => !edited);
  reset();
  if (query.guide && !editor.shapes.length) editor.begin("zone", "porch");
  const windows = choice("How much to replay", WINDOWS, seconds, (value) => {
    seconds = value;
    tryOut();
  });
  return [
    query.guide
      ? [steps(2), heading("Draw where to watch", "A zone is where someone stands, and a line is what they cross. Draw on the ground.",
        h("a.button", { href: link(["setup", "goal"], { camera, guide: 1 }) }, "Use the whole picture"), saveButton)]
      : heading("Zones and lines", camera, discardButton, saveButton),
    h(".split",
      h(".stack.tight", h(".screen.editor", viewport.element), help, message),
      h(".stack", panel.element, h("section.card.padded.stack.tight", h(".row.spread", h("h3", "Would have fired"), windows), outcome))),
  ];
}
