// Lists conflicting, stale and low-trust facts, worst first, with the buttons that settle them. It changes only on a click.

import { get, latestOnly, send } from "../api.js";
import { asPercent, factList, factView, section } from "../components/fact.js";
import { holdStill } from "../components/hold-still.js";
import { icon } from "../components/icons.js";
import { empty, heading, load, toast } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { codeAsWords, counted, dateTime, epochOf, joined, number } from "../format.js";

const TONES = { high: "bad", medium: "fired" };

function conflictView({ id, severity, raised, first, second, ruling }, act) {
  const settle = (relation, keep) => act("PUT", `conflicts/${id}`, { relation, keep });
  const side = (fact) =>
    factView(fact, h(".row.acts",
      h("button", { ...settle("contradicts", fact.id), title: "The other was wrong" }, icon("yes"), "Keep this"),
      h("button.quiet", { ...settle("supersedes", fact.id), title: "Keep this, and blame nobody" }, "It changed to this")));
  return h("article.card.padded.stack.tight.conflict",
    h(".row",
      h("span.badge", { class: TONES[severity] }, codeAsWords(severity)),
      h("time.soft.small", { datetime: raised }, dateTime(epochOf(raised))),
      h("button.last", settle("compatible"), "Both are true")),
    h(".rivals", side(first), side(second)),
    ruling && h("p.soft.small", `${ruling.judge}: ${ruling.relation}, ${asPercent(ruling.confidence)} sure. ${ruling.reason}`));
}

const doubtfulFactView = (fact, act) =>
  factView(fact, h("p.small.doubt", fact.reason), h(".row.acts",
    h("button", act("POST", `facts/${fact.id}/affirm`, {}, "Your support was added."), icon("yes"), "Still true"),
    h("button", act("POST", `facts/${fact.id}/retract`, {}, "It was retracted."), icon("no"), "Retract")));

function calibrationView(scores) {
  const score = (brier) => h("td.number", brier?.toFixed(3) ?? "–");
  return h(".card.padded.stack.tight",
    h("table",
      h("thead", h("tr", h("th", "Actor"), ["Claims", "Wrong", "Brier", "Checked"].map((name) => h("th.number", name)))),
      h("tbody", scores.map(({ actor, claims, contradicted, brier, checked, discount }) =>
        h("tr",
          h("td", actor, discount < 1 && h(".doubt", `counts ${asPercent(discount)}`)),
          h("td.number", number(claims)), h("td.number", number(contradicted)), score(brier), score(checked.brier))))),
    h("p.soft.small", "A Brier score of 0 is perfect, and 0.25 is a coin. “Checked” leaves out the claims that nobody reviewed."));
}

const actionsView = (actions) =>
  h("ul.card.rows.actions", actions.map(({ command, reason }) => h("li.stack.snug", h("p.small", reason), h("code", command))));

const DECIDED = {
  contradicts: (kept, other) => `Kept “${kept}”, and not “${other}”`,
  duplicate: (kept, other) => `Kept “${kept}” for “${other}”`,
  supersedes: (kept, other) => `“${other}” changed to “${kept}”`,
  compatible: (one, other) => `Both are true: “${one}” and “${other}”`,
  affirmed: (fact) => `Still true: “${fact}”`,
  retracted: (fact) => `Retracted “${fact}”`,
};

const undoing = (decision, act) => act("POST", `decisions/${decision}/undo`, {}, "It was undone.");

const decisionsView = (decisions, act) =>
  h("ul.card.rows.decisions", decisions.map(({ id, kind, at, facts }) =>
    h("li",
      h("div", h("p.small", DECIDED[kind]?.(...facts)), h("p.soft.small", dateTime(at))),
      h("button", undoing(id, act), "Undo"))));

export async function beliefsPage({ signal, tabs }) {
  const [body, about] = [h(".beliefs", { tabindex: -1 }), h("span")];
  const nextSignal = latestOnly(signal);

  /** A button's attributes. The list is read again after a refusal too, since someone else may have been first. */
  const act = (method, address, said, done = "The conflict is settled.") => ({
    async onclick() {
      toast("");
      // The toast comes after the hold, since its button too may lie under the pointer.
      toast(await holdStill(body, async () => {
        const told = await send(method, `api/memory/${address}`, said).then(
          ({ decision }) => [done, decision && h("button.undo", undoing(decision, act), "Undo")],
          (error) => error.message);
        await load(body, content);
        return told;
      }));
      if (document.activeElement === document.body) body.focus({ preventScroll: true });
    },
  });

  async function content() {
    const { totals, calibration, next_actions, decisions, ...lists } = await get("memory/beliefs", {}, nextSignal());
    const titled = (key, title, view) =>
      lists[key].length > 0 && section(totals[key] > lists[key].length ? `${title}: the worst ${lists[key].length}` : title, view(lists[key]));
    const doubts = (facts) => factList(facts, (fact) => doubtfulFactView(fact, act));
    const work = [
      titled("conflicts", "Conflicts", (all) => all.map((each) => conflictView(each, act))),
      titled("stale", "Stale", doubts),
      titled("low_trust", "Low trust", doubts),
    ];
    put(about, joined(counted(totals.conflicts, "conflict"), `${number(totals.stale)} stale`, `${number(totals.low_trust)} of low trust`));
    return h(".split",
      h(".stack", work.some(Boolean) ? work : empty("Nothing needs a review", "No facts are in conflict, stale or little trusted.")),
      h(".stack",
        decisions.length > 0 && section("Latest decisions", decisionsView(decisions, act)),
        calibration.length > 0 && section("Calibration", calibrationView(calibration)),
        next_actions.length > 0 && section("Next actions, as commands", actionsView(next_actions))));
  }

  put(body, await content());
  return [heading("Beliefs", about, tabs), body];
}
