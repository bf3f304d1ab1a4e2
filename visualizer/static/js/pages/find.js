// Finds incidents by a description, another incident or an image. Matches are suggestions, shown as pictures.

import { get, latestOnly, send, withQuery } from "../api.js";
import { evidenceAddress } from "../components/evidence.js";
import { examplePicker } from "../components/example-picker.js";
import { icon } from "../components/icons.js";
import { likeLink } from "../components/incident-buttons.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, errorNotice, heading, nothingWatched } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { counted, dateTime, epochOf, joined } from "../format.js";
import { link, saveQuery } from "../router.js";

const EXAMPLES = ["a red car", "someone with a backpack", "a white van"];
const PAGE = 24;
const MOST = 200;

function card(match) {
  const { id, goal, headline, camera, score, poor } = match;
  return h("article.card.incident.match", { class: poor ? "poor" : null },
    h(".thumb", h("img", { src: evidenceAddress({ handle: match.picture }), alt: `${match.subject ?? goal} on ${camera}`, loading: "lazy" })),
    h(".about",
      h("h2", h("a", { href: link(["incidents", id]) }, headline)),
      h("span.badge", { class: poor ? null : "good", title: "The score" }, poor && "poor ", score.toFixed(2)),
      h("p.soft.small", joined(camera, goal, match.recording)),
      h("time.soft.small", { datetime: match.at }, dateTime(epochOf(match.at)))),
    h(".marks", likeLink(match)));
}

function progressView({ words, done, total }) {
  return h(".card.padded.stack.tight", h("p.small", words), h("progress", total ? { value: done, max: total } : {}));
}

function summary({ matches, searched, without_picture, not_indexed, progress }) {
  if (!matches.length) {
    const why = without_picture ? `${counted(without_picture, "incident")} had no picture. ` : "";
    return !progress && empty("Nothing to compare", `${why}Widen the filters, or watch something with pictures first.`);
  }
  return [
    matches[0].poor && h("p.notice", "Even the best match is poor, so what you are looking for may not be here."),
    h("p.soft.small", joined(
      `Suggestions from ${counted(searched, "incident")}, best first`,
      not_indexed > 0 && `${not_indexed.toLocaleString()} not indexed yet`,
      without_picture > 0 && `${without_picture.toLocaleString()} without a picture`)),
  ];
}

async function incidentExample(id, signal) {
  const incident = await get(`incidents/${encodeURIComponent(id)}`, { recall: false }, signal);
  const shown = incident.pieces.find(({ kind, failure }) => !failure && kind === (incident.box ? "crop" : "picture"));
  return [
    shown && h("img", { src: evidenceAddress(shown), alt: "The example" }),
    h("div", h("h2", "Like ", h("a", { href: link(["incidents", id]) }, incident.subject ?? incident.goal)),
      h("p.soft.small", joined(incident.camera, dateTime(epochOf(incident.at))))),
  ];
}

export async function findPage({ query, overview, signal, kept }) {
  const about = "Stored pictures that fit a description, or look like an example.";
  if (overview.trace) return [heading("Find", about), empty("This is a trace", "Pictures are searched in a state.", h("code", "percept view --state DIR"))];
  const [example, status, grid] = [h(".card.padded.example", { hidden: true }), h(".stack.tight", { role: "status" }), h(".matches")];
  const more = h("button.centred", { hidden: true, onclick: () => search(Math.min(limit + 2 * PAGE, MOST)) }, "Show more");
  const box = h("input", {
    type: "search", "aria-label": "Description", placeholder: "Describe it, in English", value: query.text, maxlength: 300,
    autofocus: !query.like && !query.text, enterkeyhint: "search",
  });
  const file = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => useImage(file.files[0]) });
  const nextSignal = latestOnly(signal);
  let { picker, limit } = kept;
  let cards = new Map();

  function show(found) {
    put(status, found.progress && progressView(found.progress), summary(found));
    // Cards are kept, so that their pictures are not fetched again while the index grows.
    cards = new Map(found.matches.map((match) => [match.id + match.score, cards.get(match.id + match.score) ?? card(match)]));
    if ([...cards.values()].some((each, index) => each !== grid.children[index]) || cards.size !== grid.children.length) put(grid, [...cards.values()]);
    more.hidden = Boolean(found.progress) || limit >= MOST || found.searched <= found.matches.length;
  }

  function showOnly(content) {
    show({ matches: [], searched: 0 });
    put(status, content);
  }

  function start() {
    if (!overview.cameras.length) return nothingWatched("Nothing seen yet");
    return empty("Describe what you are looking for", "Or choose an image of it. The first description downloads a model of 815\u00a0MB, and each picture is indexed once.",
      h(".row.examples", EXAMPLES.map((text) => h("a.button", { href: link(["find"], { text }) }, text))));
  }

  async function search(most = PAGE, answered = () => {}) {
    const requestSignal = nextSignal();
    const asked = { ...query, limit: (limit = most) };
    const image = picker?.encoded();
    Object.assign(kept, { picker, limit, search });
    grid.ariaBusy = null;
    if (!image && !query.text && !query.like) return showOnly(start());
    grid.ariaBusy = "true";
    try {
      for (let found; !found || found.progress; ) {
        found = await (image ? send("POST", withQuery("api/find", asked), { image }, requestSignal) : get("find", asked, requestSignal));
        grid.ariaBusy = null;
        show(found);
        answered();
      }
    } catch (error) {
      if (requestSignal.aborted) return;
      grid.ariaBusy = null;
      showOnly(errorNotice(error));
    }
  }

  function change(filters) {
    saveQuery(Object.assign(query, filters));
    search();
  }

  function onsubmit(event) {
    event.preventDefault();
    [picker, example.hidden] = [null, true];
    change({ text: box.value.trim(), like: "" });
  }

  function showPicker() {
    const hint = "Drag a box around the one that you mean. The image is not stored.";
    put(example, picker.element, h("div", h("h2", "Like your image"), h("p.soft.small", hint))).hidden = false;
  }

  async function useImage(chosen) {
    if (!chosen) return;
    try {
      picker = await examplePicker(chosen, () => kept.search());
    } catch (error) {
      nextSignal();
      return showOnly(errorNotice(error));
    } finally {
      file.value = "";
    }
    showPicker();
    box.value = "";
    change({ text: "", like: "" });
  }

  function ondrop(event) {
    event.preventDefault();
    useImage(event.dataTransfer.files[0]);
  }

  // An example that is gone is reported by the search itself.
  if (query.like) await incidentExample(query.like, signal).then((parts) => (put(example, parts).hidden = false), () => {});
  if (picker) showPicker();
  // On the way back the matches must be there first, to scroll to the one that was opened.
  if (limit) await new Promise((answered) => search(limit, answered).then(answered));
  else search();
  return h("div", { ondrop, ondragover: (event) => event.preventDefault(), onpaste: (event) => useImage(event.clipboardData.files[0]) },
    heading("Find", about,
      (overview.cameras.length > 1 || query.camera) &&
        choice("Camera", [["", "All cameras"], ...asOptions(overview.cameras)], query.camera, (camera) => change({ camera })),
      rangeChoice(query, change)),
    h(".stack",
      h("form.row.search.find", { role: "search", onsubmit }, box, h("button.primary", icon("search"), "Find"),
        h("button", { type: "button", onclick: () => file.click() }, icon("image"), "Use an image"), file),
      example, status, grid, more));
}
