// The form for what to be told, beside what that would have fired on the recent trace.

import { get, latestOnly, poll, send } from "../api.js";
import { at, Viewport } from "../components/viewport.js";
import { asOptions, errorNotice, notices } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { clock, codeAsWords, counted, duration } from "../format.js";
import { link } from "../router.js";
import { attempt, checkbox, field, form, formHeading, goTo, input, menu, radios, save, tick } from "./forms.js";

const KINDS = [
  ["comes", "Someone comes", "Once for each visit"],
  ["lingers", "Someone lingers", "When they have stayed a while"],
  ["car", "A car arrives", "Unless you mark it as yours"],
  ["left", "Something is left", "A parcel or a bag, with nobody by it"],
  ["counts", "Count people", "For the Counts page. Nothing is sent"],
];
const USUAL_DURATIONS = { lingers: "30s", left: "1m" };
const PRIORITIES = [["low", "Quiet"], ["normal", "Normal"], ["high", "Loud"], ["critical", "Loudest, even while snoozed"]];
const SETTLE_MS = 250;
const MOST_LISTED = 6;

/** Returns the places that suit a kind of goal, the likeliest first, each as JSON of its zone, line and direction. */
function placesOf({ zones, lines }, kind) {
  const inZones = zones.map((zone) => [{ zone }, `In ${zone}`]);
  const atLines = kind in USUAL_DURATIONS ? [] : Object.entries(lines).flatMap(([line, sides]) =>
    [[{ line }, `Across ${line}, either way`], ...sides.map((direction) => [{ line, direction }, `Across ${line}, going ${direction}`])]);
  return [...(kind === "counts" ? [...atLines, ...inZones] : [...inZones, ...atLines]), [{}, "Anywhere in the picture"]]
    .map(([place, words]) => [placeKey(place), words]);
}

const placeKey = ({ zone = "", line = "", direction = "" }) => JSON.stringify({ zone, line, direction });

function trialView({ seconds, fired, incidents, refusals, caveats }) {
  if (!seconds) return h("p.soft.small", "Nothing has been watched yet. This fills in as soon as something has.");
  const refused = Object.entries(refusals).map(([reason, count]) => `${count} ${codeAsWords(reason).toLowerCase()}`);
  return [
    h("p", h("strong", fired ? counted(fired, "time") : "Never"), ` in the last ${duration(seconds)} that were watched.`),
    h("ul.small", incidents.slice(-MOST_LISTED).map(({ headline, epoch }) => h("li", h("span.soft", clock(epoch)), " ", headline))),
    refused.length > 0 && h("p.soft.small", `Refused: ${refused.join(", ")}.`),
    notices(caveats),
  ];
}

export function goalForm(setup, { query, signal }) {
  const old = setup.goals.find(({ name }) => name === query.name);
  const cameraOf = (name) => setup.cameras.find((each) => each.name === name) ?? setup.cameras[0];
  const byMotion = (name) => !setup.neural || cameraOf(name).by_motion;
  const start = old?.form ?? { kind: "comes", camera: cameraOf(query.camera).name, anything: byMotion(query.camera), modes: [], priority: "normal" };
  let kind = start.kind, waiting;

  const camera = menu(asOptions(setup.cameras.map(({ name }) => name)), start.camera);
  const [place, lasting, anything] = [h("select"), input({ value: start.duration }), checkbox(start.anything)];
  const modes = setup.modes.map((mode) => [mode, checkbox(!start.modes.length || start.modes.includes(mode))]);
  const [name, message] = [input({ value: start.name, maxlength: 100 }), input({ value: start.message, maxlength: 200, spellcheck: "true" })];
  const priority = menu(PRIORITIES, start.priority);
  const lastingField = field("For how long", lasting, "Such as 30s or 2m.");
  const anythingField = tick("Take anything that moves", anything, "It needs no model, and cats and shadows count too.");
  const [viewport, spots] = [new Viewport(), h(".layer")];
  const [tried, outcome, saveButton] = [h(".stack.tight", { "aria-live": "polite" }), h("div"), h("button.primary", old ? "Save" : "Add this alert")];
  const nextSignal = latestOnly(signal);
  viewport.element.append(spots);

  function read() {
    const chosen = modes.filter(([, box]) => box.checked).map(([mode]) => mode);
    if (!chosen.length) throw new Error("Choose at least one mode.");
    const condition = kind && { kind, camera: camera.value, ...JSON.parse(place.value), duration: lasting.value, anything: kind !== "left" && anything.checked };
    const unchanged = chosen.length === modes.length && start.modes.length === modes.length;
    const goal = { ...start, ...condition, name: name.value, priority: priority.value, message: message.value, modes: chosen.length < modes.length || unchanged ? chosen : [] };
    return { replaces: old?.name, goal };
  }

  function fit(wanted) {
    const places = placesOf(cameraOf(camera.value), kind);
    put(place, places.map(([value, words]) => h("option", { value }, words))).value = places.some(([value]) => value === wanted) ? wanted : places[0][0];
    lastingField.hidden = !(kind in USUAL_DURATIONS);
    anythingField.hidden = kind === "left";
  }

  async function tryOut() {
    try {
      const { name: suggested, trial } = await send("POST", "api/setup/goals/trial", { version: setup.version, ...read() }, nextSignal());
      name.placeholder = suggested;
      put(spots, trial.incidents.map(({ spot }) => spot && h(".dot", { style: at(spot) })));
      put(tried, trialView(trial));
    } catch (error) {
      if (error.name !== "AbortError") put(tried, errorNotice(error));
    }
  }

  const showCamera = () => get("drawing", { camera: camera.value }, signal).then(
    ({ picture, shapes }) => viewport.show(picture, `The picture of ${camera.value}`).draw(shapes), () => {});

  function chooseKind(chosen) {
    lasting.value = USUAL_DURATIONS[(kind = chosen)] ?? "";
    fit(chosen === "counts" ? null : place.value);
  }

  camera.addEventListener("change", () => {
    anything.checked = byMotion(camera.value);
    fit();
    showCamera();
  });
  const keep = () => attempt(saveButton, outcome, async () => {
    await save("goals", setup, read());
    const isFirstChannel = query.guide && !setup.channels.length;
    goTo(isFirstChannel ? ["setup", "channel"] : ["setup"], isFirstChannel ? { guide: 1 } : {});
  });
  const element = form(keep,
    kind ? [
      radios("What to be told", KINDS, kind, chooseKind),
      h(".pair", setup.cameras.length > 1 && field("Camera", camera), field("Where", place), lastingField),
      anythingField,
    ] : h("p.notice", `“${old.words}”: when this fires is set in the config file.`),
    h(".field", { role: "group", "aria-label": "Modes" }, "While the site's mode is", h(".row.modes", modes.map(([mode, box]) => tick(mode, box)))),
    h("details", { open: Boolean(old) }, h("summary.small", "Name, loudness and wording"),
      h(".stack.tight", h(".pair", field("Name", name), field("On a phone", priority)), field("Your own message", message, "Leave it empty for Percept's wording."))),
    outcome,
    h(".row", saveButton, h("a.button", { href: link(["setup"]) }, query.guide ? "Later" : "Cancel")));
  element.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(() => signal.aborted || tryOut(), SETTLE_MS);
  });

  fit(old || query.zone || query.line ? placeKey(old ? start : query) : null);
  showCamera();
  tryOut();
  poll(5, signal, tryOut);
  return [
    formHeading(old ? `Change ${old.name}` : "What do you want to be told?", "Each time that it happens is one incident, with a picture and a clip.", query.guide && 3),
    h(".halves", element, h(".stack.tight", h(".screen", viewport.element), h("section.card.padded.stack.tight", h("h3", "Would have fired"), tried))),
  ];
}
