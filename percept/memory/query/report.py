"""Turns what a selection found into bounds, phrases and citations, for every kind of answer."""

from __future__ import annotations

from typing import Any

import numpy as np

from percept.memory.facts import Fact
from percept.memory.language.stems import several
from percept.memory.query.answers import (
    MAX_CITED,
    MAX_LISTED,
    AnswerKind,
    QueryAnswer,
    SiteClock,
    sentences,
    unique,
    with_and,
)
from percept.memory.query.lookalikes import likely_matches
from percept.memory.query.names import SiteNames
from percept.memory.query.selecting.occurrences import find_occurrences
from percept.memory.query.sightings import Rows, SightingKind, joined, picked
from percept.memory.query.spans import FOREVER, depths_of
from percept.memory.query.typed import Selection, SiteRelation
from percept.memory.query.wording import negative_clause, positive_clause, scope_of, subject_of, verb_of

_RESIDENT = 3600.0
"""A vehicle that stays this long may well be the one that comes back later."""


class OccurrenceReport:
    """One evaluated selection, ready to be worded."""

    def __init__(self, names: SiteNames, selection: Selection, unit: str = "times") -> None:
        self.names, self.site, self.clock = names, names.site, SiteClock(names.memory)
        self.found = found = find_occurrences(names, selection)
        self.selection, self.sure, self.unsure = found.selection, found.sure, found.unsure
        self.scope = scope_of(names, self.selection, found.window.words)
        self.unit = unit
        self.least, self.most = self._count(self.sure), self._count(found.rows)
        """The bounds of the count. With `open` there is no upper one."""
        self.open = bool(found.doubts) or (not self.least and len(found.near) > 0)
        if unit == "individuals" or (unit == "things" and self._has_residents()):
            self.least = min(self.least, self._different())
            if self.least < self.most:
                found.notes.append("the cameras can't tell for sure whether one of them came again")

    def _count(self, rows: Rows) -> int:
        if self.selection.nth:
            return min(len(rows), 1)
        if self.selection.relation is SiteRelation.INSIDE:
            return len(np.unique(rows["seq"]))
        if self.unit == "times" or self.selection.relation in ("crossed", "fired"):
            return int(rows["weight"].sum())
        return int(rows["weight"][np.unique(rows["entity"], return_index=True)[1]].sum())

    def _has_residents(self) -> bool:
        if self.selection.relation is not SiteRelation.PRESENT or self.selection.together > 1:
            return False
        parked = picked(
            self.sure, (self.sure["weight"] == 1) & (self.sure["until"] - self.sure["since"] > _RESIDENT)
        )
        return any(self.kind(number).label in ("car", "truck", "van") for number in np.unique(parked["kind"]))

    def _different(self) -> int:
        """Returns how many different ones there surely were: of each label, the most at once."""
        return sum(max(self.peak(rows)[0], 1) for rows in self._grouped(self.sure, "label").values())

    def _grouped(self, rows: Rows, name: str) -> dict[Any, Rows]:
        numbers: dict[Any, list[int]] = {}
        for number in np.unique(rows["kind"]).tolist():
            numbers.setdefault(getattr(self.kind(number), name), []).append(number)
        return {value: picked(rows, np.isin(rows["kind"], own)) for value, own in numbers.items()}

    def peak(self, rows: Rows) -> tuple[int, float]:
        """Returns the most that one camera saw at once within the period, and when that first was."""
        best, window = (0, 0.0), self.found.window.possible
        inside = self.selection.relation is SiteRelation.INSIDE
        for own in [rows] if inside else self._grouped(rows, "camera").values():
            own = picked(own, own["weight"] == 1)
            times, depths = depths_of(own["since"], own["until"] + 1e-6)
            depths = depths[:-1] * window.touches(times[:-1], times[1:] - 1e-6)
            if depths.max(initial=0) > best[0]:
                best = int(depths.max()), max(float(times[depths.argmax()]), window.bounds[0])
        return best

    def kind(self, number: Any) -> SightingKind:
        return self.site.sightings.kinds[int(number)]

    @property
    def positive(self) -> str:
        return positive_clause(self.selection, self.found.things) + self.scope

    @property
    def negative(self) -> str:
        return (
            negative_clause(self.selection, self.found.things, at_a_moment=bool(self.found.window.moment))
            + self.scope
        )

    def counted(self) -> str:
        """Returns a clause such as `3 people came today` or `the van left twice`."""
        selection, things, count = self.selection, self.found.things, self.least
        if selection.relation is SiteRelation.FIRED:
            alarms = several(count, f"{selection.goal or ''} alarm".strip())
            return f"{alarms} {verb_of(selection)}{self.scope}"
        stretches = selection.relation in ("absent", "blind") or selection.together > 1
        if stretches or selection.one or any(thing.proper for thing in things):
            times = "" if count == 1 and selection.relation.lasts else f" {several(count, 'time')}"
            return f"{positive_clause(selection, things)}{times}{self.scope}"
        labels = {
            label or "thing": self._count(rows) for label, rows in self._grouped(self.sure, "label").items()
        }
        if len(things) == 1 and (len(labels) == 1 or "thing" in labels):
            labels = {things[0].name: sum(labels.values())}
        what = with_and([several(number, label) for label, number in labels.items()])
        return f"{what} {verb_of(selection, sum(labels.values()))}{self.scope}"

    def name(self, row: Any) -> str:
        """Returns what an answer calls a row's subject, such as `the van (truck-3)`."""
        fact = self.site.sightings.facts(np.array([row])).get(int(row["seq"]))
        subject = subject_of(self.selection.but(one=True, looks_like=None), self.found.things)
        if fact is None or fact.predicate == "digest":
            return subject_of(self.selection, self.found.things)
        if self.selection.relation is SiteRelation.FIRED:
            return f"the {fact.object} alarm ({fact.subject})"
        if not self.found.things or self.found.things[0].name == "person":
            return fact.subject
        return subject if fact.subject.casefold() in subject.casefold() else f"{subject} ({fact.subject})"

    def times(self, row: Any) -> str:
        """Returns when a row was: a time, a stretch, or the range in which an event fell."""
        first, last = float(row["first"]), float(row["last"])
        if first <= -FOREVER:
            return f"before {self.clock.at(last + 0.01)}"
        if self.selection.relation.lasts or first == last:
            return self.clock.span(first, last)
        return f"between {self.clock.span(first, last + 0.01, ' and ')}"

    def listing(self, rows: Rows) -> str:
        """Lists the latest few rows, each with its name and time."""
        facts, items = self.site.sightings.facts(rows[-MAX_LISTED:]), []
        for row in rows[-MAX_LISTED:]:
            fact, kind = facts.get(int(row["seq"])), self.kind(row["kind"])
            who = fact and (
                fact.subject if kind.key else f"{several(int(row['weight']), kind.object)} by a digest"
            )
            if fact and kind.key and self.selection.relation is SiteRelation.FIRED:
                who = f"{fact.object} by {who}"
            items.append(f"{who} ({self.times(row)})" if who else self.times(row))
        more = int(rows["weight"][:-MAX_LISTED].sum())
        return ", ".join(items) + (f", and {more:,} earlier" if more else "")

    def caveats(self) -> list[str]:
        """Returns why there may be more than what is sure."""
        found, unsure = self.found, self.unsure
        forgotten = any(kind and not self.kind(kind).key for kind in np.unique(unsure["kind"]))
        return [
            *dict.fromkeys(filter(None, found.doubts)),
            *([f"these may count or not: {self.listing(unsure)}"] if len(unsure) else []),
            *(["the detail of some was forgotten"] if forgotten else []),
        ]

    def answer(
        self, finding: AnswerKind, *said: str | None, cite: Rows | None = None, **more: Any
    ) -> QueryAnswer:
        """Builds an answer that cites some rows, by default the sure ones, and ends with its coverage."""
        found = self.found
        rows = self._grounds(self.sure if cite is None else cite)
        facts = self.site.sightings.facts(rows[-MAX_CITED:])
        cited = [
            (facts[seq], max(at, facts[seq].since))
            for seq, at in rows[["seq", "first"]][-MAX_CITED:].tolist()
            if seq in facts
        ]
        cameras = {self.kind(kind).camera for kind in np.unique(self.sure["kind"])} - {None}
        notes = [*dict.fromkeys(found.notes)]
        notes += ["each camera counts for itself"] * (len(cameras) > 1 and more.get("count") is not None)
        return QueryAnswer(
            finding,
            sentences(*said, *notes, str(found.coverage)),
            unique([*found.window.facts, *(fact for fact, _ in cited)]),
            found.coverage,
            uncited=max(len(rows) - MAX_CITED, 0),
            moments={fact.id: self._moment(fact, at) for fact, at in cited},
            **more,
        )

    def _moment(self, fact: Fact, at: float) -> float:
        asked = self.found.window.moment
        if asked and self.selection.relation.lasts:
            at = asked
        return min(max(at, fact.since), fact.until or at)

    def _grounds(self, rows: Rows) -> Rows:
        """Returns the rows that are facts, and for stretches of time the stays at their ends."""
        stretches, stays = picked(rows, rows["seq"] == 0)[-MAX_LISTED:], self.found.grounds
        parts = [picked(rows, rows["seq"] != 0)]
        for since, until in stretches[["since", "until"]].tolist():
            own = picked(stays, (stays["since"] <= until) & (stays["until"] >= since))
            own["first"] = np.clip(since, own["since"], own["until"])
            parts.append(own)
        return joined(parts)

    def unknown(self, *why: str | None) -> QueryAnswer:
        """Says that the cameras can't tell, with what they did see and any likely matches."""
        found, coverage = self.found, self.found.coverage
        reasons = [*filter(None, why), *self.caveats()]
        if len(found.near) and not found.doubts:
            reasons.append(f"the nearest was {self.listing(found.near[-1:])}")
        if not reasons or not coverage.watched:
            blind = f"{self.negative} as far as was seen, but much went unwatched"
            reasons.insert(0, blind if coverage.watched else f"no camera watched{self.scope or ' yet'}")
        matches, remark = likely_matches(self.names, found)
        text = f"that isn't known: {reasons[0]}", *reasons[1:], remark
        cited = joined([found.near, found.rows])
        return self.answer(AnswerKind.UNKNOWN, *text, cite=cited, matches=matches)

    def nothing(self, *said: str | None, **more: Any) -> QueryAnswer:
        """Answers where no row is sure: with a no if there are grounds for one, and else with unknown."""
        if self.open or len(self.unsure):
            return self.unknown()
        return self.answer(AnswerKind.NONE, *said, self.negative, cite=self.nothing_cites(), count=0, **more)

    def nothing_cites(self) -> Rows:
        """Returns the stays that show that there was no absence."""
        stays, window = self.found.grounds, self.found.window.possible
        held = picked(stays, window.touches(stays["since"], stays["until"]))
        held["first"] = np.clip(window.bounds[0], held["since"], held["until"])
        return held

    def between(self, row: Any) -> tuple[float, float] | None:
        """Returns the earliest and latest time of an event, or the start of a stretch."""
        first, last = float(row["first"]), float(row["last"])
        return None if first <= -FOREVER else (first, first if self.selection.relation.lasts else last)
