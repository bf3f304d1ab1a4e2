// The form that adds a camera or gives one a new address. Nothing is saved until its picture has been seen.

import { send, upload, withQuery } from "../api.js";
import { notices } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { link } from "../router.js";
import { attempt, field, form, formHeading, goTo, input, menu, radios, save, secretInput } from "./forms.js";

const WAYS = [
  ["make", "Choose its make", "Give its host, user and password"],
  ["address", "Paste an address", "RTSP, HTTP or a snapshot URL"],
  ["video", "A video file", "To try Percept out"],
  ["demo", "The demo", "A drawn garden"],
];

function byMake(makes) {
  const make = menu(makes.map(({ make, title }) => [make, title]));
  const [host, user, password] = [input({ placeholder: "192.168.1.20", required: true }), input({ value: "admin" }), secretInput()];
  const channel = input({ type: "number", min: 1, max: 256, value: 1, required: true });
  const note = h("p.soft.small");
  const showNote = () => (put(note, makes[make.selectedIndex].note).hidden = !makes[make.selectedIndex].note);
  make.addEventListener("change", showNote);
  showNote();
  return {
    fields: [h(".pair", field("Make", make), field("Host", host)), note, h(".pair", field("User", user), field("Password", password)),
      field("Channel", channel, "More than 1 only behind a recorder.")],
    read: () => ({ make: make.value, host: host.value, user: user.value, password: password.value, channel: +channel.value }),
  };
}

function byAddress() {
  const address = input({ placeholder: "rtsp://user:password@192.168.1.20/stream", required: true, inputmode: "url" });
  return { fields: field("Address", address, "Take the camera's smaller stream if it has two."), read: () => ({ address: address.value }) };
}

function byVideo(signal) {
  const file = h("input", { type: "file", accept: "video/*,.mkv,.avi,.ts,.dav", required: true });
  let sent;
  async function read() {
    const [chosen] = file.files;
    if (sent?.chosen !== chosen) sent = { chosen, ...(await upload(withQuery("api/setup/videos", { name: chosen.name }), chosen, signal)) };
    return { video: sent.video };
  }
  return { fields: field("Video", file, "It is copied to the machine that runs Percept, and watched from start to end."), read };
}

function freeName(cameras) {
  const taken = cameras.map(({ name }) => name.toLowerCase());
  for (let number = taken.length + 1; ; number++) if (!taken.includes(`camera ${number}`)) return taken.length ? `camera ${number}` : "camera";
}

export function cameraForm(setup, { query, signal }) {
  const isNew = !query.name;
  const ways = { make: byMake(setup.makes), address: byAddress(), video: byVideo(signal), demo: { read: () => ({ video: "demo" }) } };
  const [fields, outcome, shown] = [h(".stack.tight"), h("div"), h(".stack.tight", { "aria-live": "polite" })];
  const tryButton = h("button.primary", "Show its picture");
  const name = input({ value: freeName(setup.cameras), required: true, maxlength: 100 });
  let way, edits = 0;

  function forget() {
    edits++;
    tryButton.classList.add("primary");
    put(shown, h(".card.empty.no-picture", h("p", "Its picture will show here.")));
  }

  function choose(chosen) {
    put(fields, ways[(way = chosen)].fields);
    put(outcome);
    forget();
  }

  const tryOut = () => attempt(tryButton, outcome, async () => {
    const asked = edits;
    put(shown, h(".card.empty.no-picture", h("p", way === "video" ? "Sending the video…" : "Looking…")));
    try {
      const source = await ways[way].read();
      const { path, ...found } = await send("POST", "api/setup/cameras/trial", source, signal);
      if (asked === edits) showPicture(found, { ...source, path });
    } catch (error) {
      forget();
      throw error;
    }
  });

  function showPicture({ picture, about, advice }, source) {
    const [button, failure] = [h("button.primary", isNew ? "Add this camera" : "Use this address"), h("div")];
    const keep = () => attempt(button, failure, async () => {
      const saved = await save("cameras", setup, { name: query.name ?? name.value, source, is_new: isNew });
      if (isNew) goTo(["cameras", saved.name, "draw"], { guide: 1 });
      else goTo(["setup"]);
    });
    tryButton.classList.remove("primary");
    put(shown, h("img.tried", { src: picture, alt: "The camera's picture" }), h("p.soft.small", about), notices(advice ? [advice] : []),
      form(keep, isNew && field("Name", name, "Alerts show it, as in “front door”."), failure, h(".row", button)));
    button.scrollIntoView({ block: "nearest" });
  }

  fields.addEventListener("input", forget);
  choose("make");
  return [
    formHeading(isNew ? "Add a camera" : `A new address for ${query.name}`,
      "Its password is kept in a file that only you can read, and is never shown again.", isNew && 1),
    h(".halves",
      form(tryOut, radios("How to reach it", WAYS, way, choose), fields, outcome,
        h(".row", tryButton, setup.cameras.length > 0 && h("a.button", { href: link(["setup"]) }, "Cancel"))),
      shown),
  ];
}
