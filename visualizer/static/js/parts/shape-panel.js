// The list of zones and lines beside the editor, and what can be done to the chosen one.

import { h, put } from "../dom.js";
import { joined } from "../format.js";
import { icon } from "./icons.js";

function freeName(kind, shapes) {
  for (let number = 1; ; number++) {
    if (!shapes.some(({ name }) => name.toLowerCase() === `${kind}_${number}`)) return `${kind}_${number}`;
  }
}

export function hint({ chosen, drawing }) {
  if (!chosen) return "Choose a shape, or add one. A thing is in a zone when its feet or wheels are.";
  if (!drawing) return "Drag a corner. By keyboard: Tab to it and use the arrows, with Shift for large steps.";
  const how = chosen.kind === "zone" ? "each corner, then the first again" : "both ends";
  return `Click or tap ${how}. By keyboard: arrows move, Space places, Enter finishes, Escape cancels.`;
}

export function shapePanel(editor) {
  const list = h("ul.shapes");
  const details = h(".stack.tight");
  const adders = ["zone", "line"].map((kind) =>
    h("button", { onclick: () => editor.begin(kind, freeName(kind, editor.shapes)) }, icon("add"), `Add a ${kind}`));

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
        kind === "zone" && h("button.primary", { disabled: !editor.canFinish, onclick: () => editor.finish() }, "Finish"),
        h("button", { onclick: remove }, "Cancel"));
    }
    return [
      goals?.length
        ? h("p.soft.small", `Used by ${goals.join(", ")}, so it keeps its name.`)
        : h("label.field", "Name", h("input", { value: name, spellcheck: "false", oninput: rename })),
      h(".row",
        kind === "zone" && h("button", { onclick: () => editor.addCorner() }, "Add a corner"),
        kind === "zone" && h("button", { onclick: () => editor.removeCorner() }, "Remove the corner"),
        !goals?.length && h("button", { onclick: remove }, "Delete")),
    ];
  }

  function update() {
    showList();
    for (const adder of adders) adder.disabled = editor.drawing;
    put(details, editor.chosen && actions(editor.chosen)).hidden = !editor.chosen;
  }

  return { element: h("section.card.padded.stack.tight", h("h3", "Shapes"), h(".row", adders), list, details), update };
}
