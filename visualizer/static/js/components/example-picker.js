// Shows an image that the user has chosen, and lets them drag a box around the part that they mean.

import { clamp, h, percent, setStyle } from "../dom.js";

const LONGEST_SHOWN = 1600;
const LONGEST_SENT = 800;
const LEAST_BOX = 12;

/** Copies a part of an image to a canvas that is no longer than `longest`. */
function drawn(image, [x, y, width, height], longest) {
  const scale = Math.min(longest / Math.max(width, height), 1);
  const canvas = h("canvas", { width: Math.max(Math.round(width * scale), 1), height: Math.max(Math.round(height * scale), 1) });
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(image, x, y, width, height, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** Returns `{element, encoded}`, where `encoded()` is the chosen part as a JPEG in base64. */
export async function examplePicker(file, changed) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read.`);
  });
  const whole = [0, 0, image.width, image.height];
  const canvas = drawn(image, whole, LONGEST_SHOWN);
  const box = h(".box", { hidden: true });
  let part = whole, start;

  function at(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [clamp((event.clientX - left) / width) * image.width, clamp((event.clientY - top) / height) * image.height];
  }

  function onpointermove(event) {
    if (!start) return;
    const [x, y] = at(event);
    const dragged = [Math.min(x, start[0]), Math.min(y, start[1]), Math.abs(x - start[0]), Math.abs(y - start[1])];
    box.hidden = Math.min(dragged[2], dragged[3]) < LEAST_BOX;
    part = box.hidden ? whole : dragged;
    const [left, top, width, height] = dragged.map((side, index) => percent(side / whole[2 + (index % 2)]));
    setStyle(box, { left, top, width, height });
  }

  function onpointerdown(event) {
    event.currentTarget.setPointerCapture(event.pointerId);
    start = at(event);
    onpointermove(event);
  }

  function onlostpointercapture() {
    start = null;
    changed();
  }

  return {
    element: h(".picker", { role: "img", "aria-label": "Your image", onpointerdown, onpointermove, onlostpointercapture }, canvas, box),
    encoded: () => drawn(image, part, LONGEST_SENT).toDataURL("image/jpeg", 0.92).split(",")[1],
  };
}
