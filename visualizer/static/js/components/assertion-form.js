// The form for asserting something about an entity or its appearance, such as "this car is ours", and for retracting it.

import { get, send } from "../api.js";
import { h, put } from "../dom.js";
import { link } from "../router.js";
import { icon } from "./icons.js";
import { errorNotice, load } from "./widgets.js";

const verb = (predicate) => (predicate === "x/name" ? "is called" : predicate.replace(/^x\//, "").replaceAll("_", " "));
const statement = ({ subject, predicate, object }) => `${subject} ${verb(predicate)} ${object}`;

function effect({ silences, predicate, subject, object, camera, misses, details }, byViews) {
  if (!details.symbol) return h("p.soft.small", "No camera knows this name, so no goal can use it.");
  if (!silences || ["label", "x/name"].includes(predicate)) return null;
  if (misses) return h("p.notice", "This one looked too little like it to be covered. To cover it, tick the box and say so again.");
  if (silences.length) {
    const reach = subject.startsWith("look-") ? "whatever looks like this" : "this one while it stays, and not when it comes back";
    return [
      h("p.soft.small", `Silences ${silences.join(", ")} for ${reach}.`),
      camera && byViews && subject.startsWith("look-") &&
        h("p.notice", "It goes by colour alone. ", h("a", { href: link(["memory", "claims"]) }, "Renew it under Claims.")),
    ];
  }
  const unless = predicate === "is" ? object : `{${predicate.replace(/^x\//, "")}: ${object}}`;
  return h("p.notice", "This silences nothing, since no goal uses it. To change that, give a goal ", h("code", `unless: ${unless}`));
}

/** `entity` is `{name, camera, run, incident}`. `changed` is called after each assertion and retraction. */
export function assertionForm(entity, changed = () => {}) {
  const element = h(".stack.tight.assertion-form");
  const refresh = () => load(element, async () => content(await get("memory/told", entity)));

  function content(known) {
    if (known.closed) return h("p.soft.small", known.closed);
    const errorBox = h("div", { hidden: true });
    const alike = h("input", { type: "checkbox", checked: known.by_views, onchange: offer });
    const called = h("input", { "aria-label": "Name", placeholder: "Name: Sam's car", list: "claimed-names", maxlength: 200, oninput: offer });
    const ours = h("button.primary", { onclick: () => assert({ attribute: "ours" }) }, icon("yes"), `This ${known.label ?? "one"} is ours`);
    const attribute = h("input", { "aria-label": "Attribute", placeholder: "Attribute: owner", required: true, maxlength: 64 });
    const value = h("input", { "aria-label": "Value", placeholder: "Value: Sam" });

    function offer() {
      const said = `${alike.checked ? known.look : entity.name} is ours`;
      called.hidden = !(known.by_views && alike.checked);
      ours.disabled = known.facts.some((fact) => statement(fact) === said && !fact.misses) && (called.hidden || !called.value.trim());
    }

    async function change(address, body) {
      try {
        const { status } = await send("POST", `api/memory/${address}`, body);
        await refresh();
        if (status === "flagged") element.append(h("p.notice", "Someone else said otherwise. ", h("a", { href: "#/memory/beliefs" }, "Settle it under Beliefs.")));
        element.querySelector("button")?.focus();
        changed();
      } catch (error) {
        put(errorBox, errorNotice(error)).hidden = false;
      }
    }

    const assert = (said) => change("told", { ...entity, ...said, alike: alike.checked, called: called.value });
    function onsubmit(event) {
      event.preventDefault();
      assert({ attribute: attribute.value, value: value.value });
    }

    offer();
    return [
      known.facts.map((fact) =>
        h(".stack.snug.assertion",
          h(".row.spread", h("strong", statement(fact)),
            h("button.quiet", { onclick: () => change(`facts/${fact.id}/retract`, {}), "aria-label": `Take back: ${statement(fact)}` }, "Take back")),
          effect(fact, known.by_views))),
      (known.look || known.by_views) && h("label.row.small", alike,
        known.by_views ? "also when it comes back" : `also when it comes back, and all that look like it (${known.look})`),
      h(".row", ours, called, h("datalist", { id: "claimed-names" }, known.names.map((name) => h("option", { value: name })))),
      h("details", h("summary.small", "Say something else"), h("form.row", { onsubmit }, attribute, value, h("button", "Save"))),
      errorBox,
    ];
  }

  refresh();
  return element;
}
