// Draws and reshapes zones and lines on a stage, by mouse, finger or keyboard.

import { clamp, h, put, setStyle } from "../dom.js";
import { at, nameTag, outline } from "./stage.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const tidy = (point) => point.map((value) => +clamp(value).toFixed(3));

function nudged(point, event) {
  const step = event.shiftKey ? 0.1 : 0.01;
  return tidy(point.map((value, axis) => value + ARROWS[event.key][axis] * step));
}

/** A shape is `{kind, name, points}`. `changed` hears of each edit, and `chose` of each new choice or mode. */
export class Editor {
  shapes = [];
  chosen = null;
  drawing = false;
  corner = 0;
  #cursor = [0.5, 0.5];
  #crosshair = h(".crosshair");
  #corners = h(".layer");

  constructor(stage, { underlay, changed, chose }) {
    Object.assign(this, { stage, underlay, changed, chose });
    stage.element.append(this.#corners, this.#crosshair);
    Object.assign(stage.element, { tabIndex: -1, role: "application", ariaLabel: "The picture to draw on" });
    stage.element.addEventListener("click", (event) => this.drawing && this.#place(this.#pointAt(event)));
    stage.element.addEventListener("keydown", (event) => this.drawing && this.#drawingKey(event));
  }

  get canFinish() {
    return this.chosen.points.length >= (this.chosen.kind === "zone" ? 3 : 2);
  }

  begin(kind, name) {
    this.shapes.push({ kind, name, points: [] });
    this.choose(this.shapes.at(-1), true);
    this.stage.element.focus();
  }

  finish() {
    if (!this.canFinish) return;
    this.choose(this.chosen);
    this.#corners.lastChild.focus();
    this.changed();
  }

  choose(shape, drawing = false) {
    Object.assign(this, { chosen: shape, drawing, corner: 0 });
    this.stage.element.classList.toggle("drawing", drawing);
    this.stage.element.tabIndex = drawing ? 0 : -1;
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
    points.splice(this.corner + 1, 0, tidy([(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]));
    this.#reshaped(this.corner + 1);
  }

  removeCorner() {
    if (this.chosen.points.length <= 3) return;
    this.chosen.points.splice(this.corner, 1);
    this.#reshaped(Math.max(this.corner - 1, 0));
  }

  paint() {
    put(this.stage.shapes, this.underlay(), this.shapes.map((shape) => {
      const closed = shape.kind === "zone" ? "polygon.zone" : "polyline.line";
      const drawn = outline(shape === this.chosen ? `${closed}.chosen` : closed, shape.points);
      drawn.addEventListener("click", () => this.drawing || this.choose(shape));
      return drawn;
    }));
    put(this.stage.labels, this.shapes.map(({ kind, name, points }) => points.length > 0 && nameTag(name, points, kind === "line")));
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
    const { left, top, width, height } = this.stage.element.getBoundingClientRect();
    return tidy([(clientX - left) / width, (clientY - top) / height]);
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
