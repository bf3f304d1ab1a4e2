// Draws and reshapes zones, lines and ignored areas by mouse, finger or keyboard, with the list of shapes beside the picture.

import { clamp, h, put, setStyle } from "../dom.js";
import { joined } from "../format.js";
import { icon } from "./icons.js";
import { at, nameTag, outline } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const rounded = (point) => point.map((value) => +clamp(value).toFixed(3));

function nudged(point, event) {
  const step = event.shiftKey ? 0.1 : 0.01;
  return rounded(point.map((value, axis) => value + ARROWS[event.key][axis] * step));
}

/** A shape is `{kind, name, points}`. `changed` is called after each edit, and `chose` after each new choice or mode. */
export class ShapeEditor {
  shapes = [];
  chosen = null;
  drawing = false;
  corner = 0;
  #cursor = [0.5, 0.5];
  #crosshair = h(".crosshair");
  #corners = h(".layer");

  constructor(viewport, { underlay, changed, chose }) {
    Object.assign(this, { viewport, underlay, changed, chose });
    viewport.element.append(this.#corners, this.#crosshair);
    Object.assign(viewport.element, { tabIndex: -1, role: "application", ariaLabel: "The picture to draw on" });
    viewport.element.addEventListener("click", (event) => this.drawing && this.#place(this.#pointAt(event)));
    viewport.element.addEventListener("keydown", (event) => this.drawing && this.#drawingKey(event));
  }

  get canFinish() {
    return this.chosen.points.length >= (this.chosen.kind === "line" ? 2 : 3);
  }

  /** It takes the place of a shape that has no point yet. */
  begin(kind, name) {
    this.shapes = [...this.shapes.filter(({ points }) => points.length), { kind, name, points: [] }];
    this.choose(this.shapes.at(-1), true);
    this.viewport.element.focus();
  }

  finish() {
    if (!this.canFinish) return;
    this.choose(this.chosen);
    this.#corners.lastChild.focus();
    this.changed();
  }

  choose(shape, drawing = false) {
    Object.assign(this, { chosen: shape, drawing, corner: 0 });
    this.viewport.element.classList.toggle("drawing", drawing);
    this.viewport.element.tabIndex = drawing ? 0 : -1;
    this.#paintAll();
    this.chose();
  }

  remove() {
    this.shapes = this.shapes.filter((shape) => shape !== this.chosen);
    this.choose(null);
    this.changed();
  }

  addCorner() {
    const { points } = this.chosen;
    const [from, to] = [points[this.corner], points[(this.corner + 1) % points.length]];
    points.splice(this.corner + 1, 0, rounded([(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]));
    this.#reshaped(this.corner + 1);
  }

  removeCorner() {
    if (this.chosen.points.length <= 3) return;
    this.chosen.points.splice(this.corner, 1);
    this.#reshaped(Math.max(this.corner - 1, 0));
  }

  paint() {
    put(this.viewport.shapes, this.underlay(), this.shapes.map((shape) => {
      const closed = { zone: "polygon.zone", line: "polyline.line", ignored: "polygon.ignored" }[shape.kind];
      const drawn = outline(shape === this.chosen ? `${closed}.chosen` : closed, shape.points);
      drawn.addEventListener("click", () => this.drawing || this.choose(shape));
      return drawn;
    }));
    put(this.viewport.labels, this.shapes.map(({ kind, name, points }) => points.length > 0 && nameTag(name, points, kind === "line")));
    setStyle(this.#crosshair, at(this.#cursor));
  }

  #paintAll() {
    this.paint();
    put(this.#corners, this.chosen?.points.map((_, index) => this.#cornerButton(index)));
  }

  #reshaped(corner) {
    this.#paintAll();
    this.#corners.children[corner].focus();
    this.changed();
  }

  #pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.viewport.element.getBoundingClientRect();
    return rounded([(clientX - left) / width, (clientY - top) / height]);
  }

  #place(point) {
    const { points, kind } = this.chosen;
    if (String(point) !== String(points.at(-1))) points.push(point);
    this.#paintAll();
    if (kind === "line") this.finish();
    this.chose();
  }

  #drawingKey(event) {
    if (event.key in ARROWS) this.#cursor = nudged(this.#cursor, event);
    else if (event.key === " ") this.#place(this.#cursor);
    else if (event.key === "Enter") this.finish();
    else if (event.key === "Escape") this.remove();
    else return;
    event.preventDefault();
    this.paint();
  }

  #cornerButton(index) {
    const { points, name } = this.chosen;
    const move = (point) => {
      setStyle(button, at((points[index] = point)));
      this.paint();
      if (!this.drawing) this.changed();
    };
    const onkeydown = (event) => {
      if (this.drawing) return;
      if (event.key in ARROWS) move(nudged(points[index], event));
      else if (["Delete", "Backspace"].includes(event.key)) this.removeCorner();
      else return;
      event.preventDefault();
    };
    const button = h("button.corner", {
      "aria-label": `Corner ${index + 1} of ${name}`,
      tabindex: this.drawing ? -1 : 0,
      style: at(points[index]),
      onkeydown,
      onfocus: () => (this.corner = index),
      onpointerdown: (event) => this.drawing || button.setPointerCapture(event.pointerId),
      onpointermove: (event) => button.hasPointerCapture(event.pointerId) && move(this.#pointAt(event)),
      onclick: (event) => {
        event.stopPropagation();
        // A click on the first corner closes the zone, and so does a double click.
        if (this.drawing) this.finish();
      },
    });
    return button;
  }
}

function freeName(kind, shapes) {
  for (let number = 1; ; number++) {
    if (!shapes.some(({ name }) => name.toLowerCase() === `${kind}_${number}`)) return `${kind}_${number}`;
  }
}

export function hint({ chosen, drawing }) {
  if (!chosen) return "Choose a shape, or add one. A thing is in a zone when its feet or wheels are.";
  if (!drawing) return "Drag a corner. By keyboard: Tab to it and use the arrows, with Shift for large steps.";
  const how = chosen.kind === "line" ? "both ends" : "each corner, then the first again";
  return `Click or tap ${how}. By keyboard: arrows move, Space places, Enter finishes, Escape cancels.`;
}

/** The list of zones and lines, and what can be done to the chosen one. */
export function shapePanel(editor, { mayIgnore }) {
  const list = h("ul.shapes");
  const details = h(".stack.tight");
  const adders = [["zone", "a zone"], ["line", "a line"], ...(mayIgnore ? [["ignored", "an area to ignore"]] : [])].map(([kind, words]) =>
    h("button", { onclick: () => editor.begin(kind, freeName(kind, editor.shapes.filter(({ points }) => points.length))) }, icon("add"), `Add ${words}`));

  function showList() {
    const hadFocus = list.contains(document.activeElement);
    put(list, editor.shapes.map((shape) => h("li",
      h("button", { "aria-pressed": String(shape === editor.chosen), disabled: editor.drawing, onclick: () => editor.choose(shape) },
        h("span", shape.name), h("span.soft", joined(shape.kind, shape.goals?.length && "in use"))))));
    if (hadFocus) list.querySelector("[aria-pressed=true]")?.focus();
  }

  function rename({ target }) {
    editor.chosen.name = target.value.trim();
    editor.paint();
    showList();
    editor.changed();
  }

  function remove() {
    editor.remove();
    adders[0].focus();
  }

  function actions({ kind, name, goals }) {
    if (editor.drawing) {
      return h(".row",
        kind !== "line" && h("button.primary", { disabled: !editor.canFinish, onclick: () => editor.finish() }, "Finish"),
        h("button", { onclick: remove }, "Cancel"));
    }
    return [
      kind === "ignored" ? h("p.soft.small", "Nothing in it is watched, such as a clock, a tree or the street.") : goals?.length
        ? h("p.soft.small", `Used by ${goals.join(", ")}, so it keeps its name.`)
        : [h("label.field", "Name", h("input", { value: name, spellcheck: "false", oninput: rename })), h("p.soft.small", "Alerts say it, as in “Someone is on the porch”.")],
      h(".row",
        kind !== "line" && h("button", { onclick: () => editor.addCorner() }, "Add a corner"),
        kind !== "line" && h("button", { onclick: () => editor.removeCorner() }, "Remove the corner"),
        !goals?.length && h("button", { onclick: remove }, "Delete")),
    ];
  }

  function update() {
    showList();
    for (const adder of adders) adder.disabled = editor.drawing && editor.chosen.points.length > 0;
    put(details, editor.chosen && actions(editor.chosen)).hidden = !editor.chosen;
  }

  return { element: h("section.card.padded.stack.tight", h("h3", "Shapes"), h(".row", adders), list, details), update };
}
