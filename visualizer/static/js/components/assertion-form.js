// The form for asserting something about an entity or its appearance, such as "this car is ours", and for retracting it.

import { get, poll, send } from "../api.js";
import { h, put } from "../dom.js";
import { link } from "../router.js";
import { holdStill } from "./hold-still.js";
import { icon } from "./icons.js";
import { errorNotice, load } from "./widgets.js";

const verb = (predicate) => (predicate === "x/name" ? "is called" : predicate.replace(/^x\//, "").replaceAll("_", " "));
const statement = ({ subject, predicate, object }) => `${subject} ${verb(predicate)} ${object}`;

function effect({ silences, predicate, subject, object, camera, misses, details, lapse }, byViews) {
  if (!details.symbol) return h("p.soft.small", "No camera knows this name, so no goal can use it.");
  if (!silences || ["label", "x/name"].includes(predicate)) return null;
  if (misses) return h("p.notice", "This one looked too little like it to be covered. To cover it, tick the box and say so again.");
  if (lapse === "left") return h("p.notice", "It has left, so this silences nothing. If it comes back, it gets another name.");
  if (silences.length && lapse) {
    return h("p.notice", `Silences ${silences.join(", ")} only within the watch that saw it. That has ended, so nothing is silenced now.`);
  }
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
  const gone = new AbortController();
  const refresh = () => load(element, async () => content(await get("memory/told", entity)));
  let follow;

  function content(known) {
    if (known.closed) return h("p.soft.small", known.closed);
    const errorBox = h("div", { hidden: true });
    const canReturn = Boolean(known.look || known.by_views);
    const assertions = h(".stack.tight");
    const warning = h("p.notice", "It has left, ",
      canReturn ? "so a claim silences nothing unless the box is ticked." : "and this camera can't know it again, so a claim silences nothing.");
    const alike = h("input", { type: "checkbox", checked: known.by_views || (canReturn && known.lapse === "left"), onchange: offer });
    const called = h("input", { "aria-label": "Name", placeholder: known.label === "person" ? "Name: Sam" : "Name: Sam's car", list: "claimed-names", maxlength: 200, oninput: offer });
    const ours = h("button.primary", { onclick: () => assert({ attribute: "ours" }) }, icon("yes"), `This ${known.label ?? "one"} is ours`);
    const attribute = h("input", { "aria-label": "Attribute", placeholder: "Attribute: owner", required: true, maxlength: 64 });
    const value = h("input", { "aria-label": "Value", placeholder: "Value: Sam" });

    function offer() {
      const said = `${alike.checked ? known.look : entity.name} is ours`;
      warning.hidden = known.lapse !== "left" || alike.checked || known.facts.some(({ lapse }) => lapse === "left");
      called.hidden = !(known.by_views && alike.checked);
      ours.disabled = known.facts.some((fact) => statement(fact) === said && !fact.misses) && (called.hidden || !called.value.trim());
    }

    async function change(address, body) {
      try {
        const { status } = await holdStill(element, async () => {
          const answer = await send("POST", `api/memory/${address}`, body);
          await refresh();
          return answer;
        });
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

    function list() {
      put(assertions, known.facts.map((fact) =>
        h(".stack.snug.assertion",
          h(".row.spread", h("strong", statement(fact)),
            h("button.quiet", { onclick: () => change(`facts/${fact.id}/retract`, {}), "aria-label": `Take back: ${statement(fact)}` }, "Take back")),
          effect(fact, known.by_views)))).hidden = !known.facts.length;
      offer();
    }

    // It may leave while the form is open. What has been typed stays.
    follow = async () => {
      if (known.lapse) return;
      const now = await get("memory/told", entity);
      if (!now.lapse) return;
      Object.assign(known, { lapse: now.lapse, facts: now.facts });
      list();
    };

    list();
    return [
      assertions,
      warning,
      canReturn && h("label.row.small", alike,
        known.by_views ? "also when it comes back" : `also when it comes back, and all that look like it (${known.look})`),
      h(".row", ours, called, h("datalist", { id: "claimed-names" }, known.names.map((name) => h("option", { value: name })))),
      h("details", h("summary.small", "Say something else"), h("form.row", { onsubmit }, attribute, value, h("button", "Save"))),
      errorBox,
    ];
  }

  refresh();
  poll(4, gone.signal, async () => (element.isConnected ? follow?.() : gone.abort()));
  return element;
}
