// What the judge could not answer, oldest first, so that a new one never moves a card from under a finger.

import { get, poll, send } from "../api.js";
import { evidenceView } from "../components/evidence.js";
import { holdStill } from "../components/hold-still.js";
import { icon } from "../components/icons.js";
import { empty, heading, toast } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, counted, dateTime, epochOf, joined } from "../format.js";

const MAX_SETTLED = 12;

function card(question) {
  const status = h("p.soft.small", { role: "status" });
  const buttons = {
    yes: h("button", { onclick: () => choose("yes") }, icon("yes"), "Yes"),
    no: h("button.against", { onclick: () => choose("no") }, icon("no"), "No"),
  };
  let answer;

  /** Without a question, it is no longer open. */
  function show(now) {
    if (now) ({ answer } = now);
    for (const [value, button] of Object.entries(buttons)) {
      button.ariaPressed = value === answer;
      button.disabled = !now;
    }
    if (!now) put(status, answer ? "The watch has taken the answer." : "A later verdict has taken its place.");
    else put(status, answer ? "The answer waits for the watch." : `No answer from the judge: ${codeAsWords(now.doubt).toLowerCase()}.`);
  }

  async function choose(value) {
    try {
      show(await send("PUT", `api/questions/${encodeURIComponent(question.id)}/answer`, { answer: value }));
    } catch (error) {
      toast(`The answer was not saved. ${error.message}`);
    }
  }

  const element = h("article.card.incident.question",
    h(".thumb", evidenceView(question.shown, question)),
    h(".about",
      h("h2", question.question),
      h("p.small", joined(question.camera, question.goal, question.subject)),
      h("time.soft.small", { datetime: question.at }, dateTime(epochOf(question.at))),
      status),
    h(".marks", { role: "group", "aria-label": question.question }, Object.values(buttons)));
  return { element, show };
}

export async function questionsPage({ signal, tabs }) {
  const list = h(".feed");
  const total = h("span");
  const nothing = h("div", empty("No open questions", "When the judge cannot answer a goal's question, it is put to you here."));
  const cards = new Map();

  async function refresh() {
    const { questions } = await get("questions", {}, signal);
    for (const question of questions.filter(({ id }) => !cards.has(id))) {
      cards.set(question.id, card(question));
      list.append(cards.get(question.id).element);
    }
    let settled = cards.size - questions.length;
    for (const [id, { element, show }] of cards) {
      const now = questions.find((each) => each.id === id);
      show(now);
      if (!now && settled-- > MAX_SETTLED && cards.delete(id)) holdStill(list, () => element.remove());
    }
    put(total, counted(questions.filter(({ answer }) => !answer).length, "open question"));
    nothing.hidden = cards.size > 0;
  }

  await refresh();
  poll(2, signal, refresh);
  return [heading("Questions", total, tabs), nothing, list];
}
