// The form for where alerts go, with a test message.

import { latestOnly, send } from "../api.js";
import { errorNotice, notices } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { link } from "../router.js";
import { attempt, checkbox, field, form, formHeading, goTo, input, radios, save, secretInput, tick } from "./forms.js";

const KINDS = [
  ["ntfy", "A phone", "Through the ntfy app"],
  ["apprise", "Another service", "Telegram, Pushover, mail and more"],
  ["mqtt", "MQTT", "For Home Assistant"],
  ["webhook", "A webhook", "For your own program"],
];
const KEEP = ["", "As it is", "Keep its address"];

function ntfy(signal) {
  const server = input({ value: "https://ntfy.sh", required: true, inputmode: "url" });
  const [code, nextSignal] = [h(".subscribe"), latestOnly(signal)];
  let topic = "";

  async function showCode() {
    const made = await send("POST", "api/setup/channels/ntfy", { server: server.value, topic }, nextSignal()).catch((error) => {
      if (error.name !== "AbortError") put(code, errorNotice(error));
    });
    if (!made) return;
    put(code, h("img", { src: made.code, alt: "A QR code of the topic's address" }), h("ol.small",
      h("li", "Install the ntfy app on your phone."),
      h("li", "Subscribe to the topic ", h("code", (topic = made.topic)), ", or scan the code to ", h("a", { href: made.link, target: "_blank", rel: "noreferrer" }, "open it"), ".",
        " On Android, ", h("a", { href: made.app }, "this link"), " subscribes."),
      h("li", "Send a test. The topic is not shown again, and whoever knows it can read your alerts.")));
  }

  server.addEventListener("change", showCode);
  showCode();
  return { fields: [code, field("Server", server, "Messages and pictures pass through it. You can run your own.")], read: () => ({ address: server.value, topic }) };
}

function addressed(placeholder, about, { user, password } = {}) {
  const [address, name, secret] = [input({ placeholder, required: true, inputmode: "url" }), input(), secretInput()];
  return {
    fields: [field("Address", address, about), password && h(".pair", user && field(user, name), field(password, secret))],
    read: () => ({ address: address.value, user: name.value, password: secret.value }),
  };
}

export function testResult({ ok, error, picture_error }) {
  if (!ok) return errorNotice({ message: `The test failed: ${error}.` });
  return [h("p.notice.good", { role: "status" }, "The test was sent. Check that it has arrived."), notices(picture_error ? [`Its picture was not: ${picture_error}.`] : [])];
}

export function channelForm(setup, { query, signal }) {
  const index = query.index in setup.channels ? +query.index : null;
  const old = setup.channels[index];
  const kinds = {
    "": { read: () => ({}) },
    ntfy: ntfy(signal),
    apprise: addressed("tgram://token/chat", "Any address from Apprise's list of services."),
    mqtt: addressed("mqtt://192.168.1.5", "The broker that Home Assistant uses.", { user: "User", password: "Password" }),
    webhook: addressed("https://example.com/hook", "It gets each incident as JSON.", { password: "Secret to sign with, if any" }),
  };
  const [pictures, summary] = [checkbox(old ? old.form?.pictures : true), input({ value: old?.form?.summary, placeholder: "21:00" })];
  const [fields, outcome] = [h(".stack.tight"), h(".stack.tight", { "aria-live": "polite" })];
  const [testButton, saveButton] = [h("button", { type: "button", onclick: test }, "Send a test"), h("button.primary", old ? "Save" : "Send alerts there")];
  let kind;

  const read = () => ({ index, channel: { kind: kind || null, ...kinds[kind].read(), pictures: pictures.checked, summary: summary.value } });

  function choose(chosen) {
    put(fields, kinds[(kind = chosen)].fields);
    put(outcome);
  }

  function test() {
    if (!element.reportValidity()) return;
    attempt(testButton, outcome, async () =>
      put(outcome, testResult(await send("POST", "api/setup/channels/test", { version: setup.version, ...read() }, signal))));
  }

  const keep = () => attempt(saveButton, outcome, async () => {
    await save("channels", setup, read());
    goTo(["setup"], { done: query.guide });
  });
  choose(old ? "" : "ntfy");
  const element = form(keep,
    radios("Where to", old ? [KEEP, ...KINDS] : KINDS, kind, choose),
    fields,
    tick("Send the picture too", pictures),
    field("A summary at", summary, "Such as 21:00 for each day, or mon 08:00 for each week. Empty for none."),
    outcome,
    h(".row", testButton, saveButton, h("a.button", { href: link(["setup"]) }, query.guide ? "Later" : "Cancel")));
  return [formHeading(old ? `Change ${old.name}` : "Where should alerts go?", "Its address is kept in a file that only you can read.", query.guide && 4), h(".halves", element)];
}
