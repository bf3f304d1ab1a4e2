// A camera's picture with shapes, trails and boxes on it. Coordinates are fractions of the picture.

import { clamp, h, percent, put, setStyle, svg } from "../dom.js";

/** Above this many entities, a name shows only under the pointer. */
const CROWD = 12;

export const foot = ([x1, , x2, y2]) => [(clamp(x1) + clamp(x2)) / 2, clamp(y2)];
export const at = ([x, y]) => ({ left: percent(x), top: percent(y) });
export const outline = (selector, points) => svg(selector, { points: points.join(" ") });

export function nameTag(name, points, ofLine) {
  const [x, y] = points.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
  return h(ofLine ? "span.tag.of-line" : "span.tag", { style: at([Math.min(x + 0.008, 0.9), Math.min(y + 0.012, 0.94)]) }, name);
}

function boxOf({ box, name, seen = true, subject }) {
  const [x1, y1, x2, y2] = box.map((side) => clamp(side));
  const style = { ...at([x1, y1]), width: percent(x2 - x1), height: percent(y2 - y1) };
  const classes = [subject && "subject", !seen && "unseen", y1 < 0.08 && "high", x1 > 0.8 && "right"].filter(Boolean).join(" ");
  return h(".box", { style, class: classes }, name && h("span.tag", name));
}

export class Viewport {
  picture = h("img", { alt: "", hidden: true, draggable: "false" });
  shapes = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  labels = h(".layer");
  caption = h("p.caption");
  element = h(".viewport", this.picture, this.shapes, this.labels, this.caption);

  constructor() {
    this.picture.addEventListener("error", () => (this.picture.hidden = true));
    this.picture.addEventListener("load", ({ target }) => {
      target.hidden = false;
      setStyle(this.element, { "--aspect": target.naturalWidth / target.naturalHeight });
    });
  }

  show(address, description = "") {
    if (address && address !== this.picture.getAttribute("src")) Object.assign(this.picture, { src: address, alt: description });
    return this;
  }

  clear() {
    this.picture.removeAttribute("src");
    this.picture.hidden = true;
  }

  /** An entity is `{box, name, seen, subject, trail}`, where a trail is a list of points. */
  draw({ zones = {}, lines = {}, ignore = [] } = {}, entities = []) {
    this.element.classList.toggle("crowded", entities.length > CROWD);
    put(this.shapes,
      ignore.map((points) => outline("polygon.ignored", points)),
      Object.values(zones).map((points) => outline("polygon.zone", points)),
      Object.values(lines).map((points) => outline("polyline.line", points)),
      entities.map(({ trail }) => trail && outline("polyline.trail", trail)));
    put(this.labels,
      Object.entries(zones).map(([name, points]) => name && nameTag(name, points)),
      Object.entries(lines).map(([name, points]) => name && nameTag(name, points, true)),
      entities.map(boxOf));
    return this;
  }
}
