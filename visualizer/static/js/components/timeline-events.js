// Picks from a timeline what a time most likely means, and what else happened near it.

import { codeAsWords, joined } from "../format.js";

/** Seconds in from a bar's ends, at which a thing is not yet confirmed or is half out of the picture. */
const INSIDE = 1;

/** Returns the moment of a bar that is nearest to `epoch`. */
export function within({ since, until }, epoch) {
  const margin = Math.min(INSIDE, (until - since) / 2);
  return Math.min(Math.max(epoch, since + margin), until - margin);
}

/** Returns every incident and refusal, in order of time. Each is a question that the page can ask. */
export const decisionsOf = ({ goals }) =>
  goals.flatMap(({ goal, incidents, refusals }) => [
    ...incidents.map(({ id, epoch, subject }) => ({ goal, epoch, subject, incident: id, label: joined("Fired", subject) })),
    ...refusals.map(({ epoch, subject, reason }) => ({ goal, epoch, subject, label: joined("Refused", codeAsWords(reason), subject) })),
  ]).sort((a, b) => a.epoch - b.epoch);

/** Returns the question for the most telling thing in a range, if it holds any. `goal` is the one that was chosen. */
export function mostTelling(timeline, [first, last], goal) {
  const decided = decisionsOf(timeline).filter(({ epoch }) => first - 0.01 <= epoch && epoch <= last + 0.01);
  // What begins in the range says more than what lasts through it.
  const bars = (all, extra) => all.filter(({ since, until }) => first < last && since <= last && until >= first)
    .sort((a, b) => (b.since >= first) - (a.since >= first))
    .map((bar) => ({ ...extra, epoch: (Math.max(bar.since, first) + Math.min(bar.until, last)) / 2 }));
  const found = [
    ...decided.filter(({ incident }) => incident),
    ...decided,
    ...timeline.goals.flatMap((lane) => bars(lane.episodes, { goal: lane.goal })),
  ];
  const other = found[0] && { epoch: found[0].epoch };
  return found.find((each) => !goal || each.goal === goal) ?? other;
}

/** Returns the decisions on `subject` if it has any, or else the one before the moment and the one after. */
export function nearby(timeline, { epoch, goal, subject }) {
  const others = decisionsOf(timeline).filter((each) => each.goal !== goal || Math.abs(each.epoch - epoch) > 0.01);
  const own = others.filter((each) => subject && each.subject === subject);
  if (own.length) return own.sort((a, b) => Math.abs(a.epoch - epoch) - Math.abs(b.epoch - epoch)).slice(0, 3);
  return [others.findLast((each) => each.epoch <= epoch), others.find((each) => each.epoch > epoch)].filter(Boolean);
}
