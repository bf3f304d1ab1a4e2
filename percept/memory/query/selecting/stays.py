"""Finds the stays and incidents of some things at a place, in facts and in the digests of forgotten ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from percept.memory.consolidation.digest_counts import Activity, TimedCount
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.facts import SYMBOL, Fact, key_of
from percept.memory.language.stems import several
from percept.memory.query.names import NamedThing, is_about, label_of
from percept.memory.query.sightings import Rows, SightingKind, joined, new_rows, picked
from percept.memory.query.site import WatchedSite
from percept.memory.query.spans import Mask

UNNAMED = "object"
"""The label of what moved, or stands there, and that no detector has named."""


@dataclass
class StayFinder:
    """Reads rows for some things on some cameras. A row that may be another thing is not `sure`."""

    site: WatchedSite
    things: Sequence[NamedThing]
    """Empty for anything."""
    camera: str | None
    zone: str | None
    notes: list[str] = field(default_factory=list)
    alike: list[int] = field(default_factory=list)
    """The `seq` of each row that has the appearance of a named thing."""

    @cached_property
    def cameras(self) -> list[str]:
        return self.site.cameras_for(self.camera, self.zone)

    @cached_property
    def labels(self) -> set[str]:
        """The labels that surely are one of the things."""
        names = (key for thing in self.things for key in thing.keys if not SYMBOL.fullmatch(key))
        return {*names, *(label for thing in self.things for label in thing.labels)}

    @cached_property
    def perhaps(self) -> set[str]:
        """The labels that one of the things may have. A named entity gets a new symbol when it comes back."""
        labels = {label for thing in self.things for label in thing.perhaps}
        for thing in self.things:
            if len(thing.keys) > 1 and not thing.labels:
                labels |= {label_of(key) for key in thing.keys if SYMBOL.fullmatch(key)}
        return labels | (self.site.labels if "look" in labels else set())

    @cached_property
    def named(self) -> dict[int, Fact]:
        """The sightings of the entities that are named. Of several with one symbol, it takes the last."""
        found: dict[int, Fact] = {}
        for thing in self.things:
            keys = [*thing.keys, *(key_of(fact.subject) for fact in thing.identified_by)]
            symbols = [key for key in keys if SYMBOL.fullmatch(key)]
            own = {
                seq: fact
                for seq, fact in self.site.sightings.of_subjects(symbols).items()
                if is_about(thing, fact) and self.camera in (None, fact.camera)
            }
            for key in set(symbols).intersection(thing.keys):
                namesakes = [fact for fact in own.values() if key_of(fact.subject) == key and fact.camera]
                for other in self._other_runs(key, namesakes):
                    own = {
                        seq: fact
                        for seq, fact in own.items()
                        if (key, _run_of(fact)) != (key_of(fact.subject), other)
                    }
            found |= own
        return found

    def _other_runs(self, key: str, facts: Sequence[Fact]) -> set[object]:
        """Returns the runs whose entity of this symbol is not meant. An alias means the one of its time."""
        if len(runs := set(map(_run_of, facts))) < 2:
            return set()
        ((aliased,),) = self.site.memory.rows("SELECT min(recorded) FROM aliases WHERE entity_key = ?", key)
        meant = max(facts, key=lambda fact: (fact.recorded <= (aliased or np.inf), fact.since))
        others = several(len(runs) - 1, "other")
        self.notes.append(f"each recording and camera has its own {key}, so this leaves out {others}")
        return runs - {_run_of(meant)}

    def stays(
        self, since: float, until: float, *, entities: bool = False, predicate: str = "visited"
    ) -> Rows:
        """Returns the stays that reach into a range. One that goes on lasts to its camera's latest frame."""

        def is_here(kind: SightingKind) -> bool:
            if kind.predicate != predicate or kind.wrong or (kind.by_camera and predicate == "left"):
                return False
            if kind.camera is None:
                return not self.camera and (not self.zone or key_of(kind.object) == key_of(self.zone))
            return kind.camera in self.cameras and (predicate == "at" or kind.zone == self.zone)

        rows = self.matching(is_here, since, until, entities)
        for number, kind in enumerate(self.site.sightings.kinds):
            if kind.ending == 1 and (watched := self.site.watched.get(kind.camera or "")):
                going = np.flatnonzero(rows["kind"] == number)
                span = np.searchsorted(watched.starts, rows["until"][going], "right") - 1
                ends = np.fmax(rows["until"][going], np.where(span < 0, np.nan, watched.ends[span]))
                rows["until"][going], rows["last"][going], rows["noticed"][going] = ends, ends, ends
        if predicate == "visited":
            zone = self.zone
            rows = joined(
                [
                    rows,
                    self.forgotten(
                        lambda gone: gone.zones.get(zone, {}) if zone else gone.visitors, "visited"
                    ),
                ]
            )
        rows["seconds"] = rows["until"] - rows["since"]
        return rows

    def matching(
        self, is_wanted: Callable[[SightingKind], bool], since: float, until: float, entities: bool = False
    ) -> Rows:
        """Returns the things' rows among the wanted kinds."""
        sightings = self.site.sightings
        kinds = [kind for kind in sightings.kinds if kind.key and is_wanted(kind)]
        if not self.things:
            return sightings.rows(kinds, since, until, entities=entities)
        named_labels = {fact.details.get("label") or label_of(fact.subject) for fact in self.named.values()}
        kinds = [kind for kind in kinds if kind.label in self.labels | self.perhaps | named_labels]
        rows = sightings.rows(kinds, since, until, entities=entities)
        rows["sure"] = self.has(rows, lambda kind: kind.label in self.labels)
        rows["sure"] |= np.isin(rows["seq"], list(self.named))
        self.alike += sightings.with_appearance(kinds, self._appearances)
        return picked(rows, rows["sure"] | self.has(rows, lambda kind: kind.label in self.perhaps))

    @cached_property
    def _appearances(self) -> set[str]:
        keys = [key for thing in self.things for key in thing.keys]
        keys += [key_of(fact.subject) for thing in self.things for fact in thing.identified_by]
        seen = filter(None, (fact.details.get("appearance") for fact in self.named.values()))
        return {*seen, *(key for key in keys if label_of(key) == "look")}

    def has(self, rows: Rows, test: Callable[[SightingKind], object]) -> Mask:
        """Returns which rows are of a kind that passes the test."""
        passes: Mask = np.array([bool(test(kind)) for kind in self.site.sightings.kinds])[rows["kind"]]
        return passes

    def forgotten(self, counts: Callable[[Activity], dict[str, TimedCount]], predicate: str) -> Rows:
        """Returns a row for each of the digests' counts of forgotten visits or incidents."""
        particular = {label_of(fact.subject) for fact in self.named.values()}
        particular |= (
            {label_of(key) for thing in self.things for key in thing.keys} | self.perhaps | {"other"}
        )
        rows = []
        for seq, fact, gone in self._digests:
            for name, count in counts(gone).items():
                is_visit = predicate == "visited"
                sure = not self.things or (is_visit and name in self.labels)
                if sure or not is_visit or name in particular:
                    kind = SightingKind(
                        predicate, True, fact.camera, None, name, name if is_visit else "", "left"
                    )
                    row = new_rows([count.first], [count.last], self.site.sightings.number_of(kind))
                    row["seq"], row["entity"], row["weight"], row["sure"] = (
                        seq,
                        hash((seq, name)),
                        count.count,
                        sure,
                    )
                    # All of them began within the digest's time, whenever they ended.
                    row["noticed"] = min(count.last, (fact.until or count.last) - 0.001)
                    rows.append(row)
        return joined(rows)

    @cached_property
    def _digests(self) -> Iterable[tuple[int, Fact, Activity]]:
        memory = self.site.memory
        some = "details -> '$.forgotten.visitors' != '{}' OR details -> '$.forgotten.incidents' != '{}'"
        facts = [fact for fact in digests(memory, f"AND ({some})") if self.camera in (None, fact.camera)]
        numbers = dict(memory.rows("SELECT id, seq FROM facts WHERE predicate = 'digest'")) if facts else {}
        return [(numbers[fact.id], fact, digest_of(fact).forgotten) for fact in facts]


def _run_of(fact: Fact) -> object:
    return fact.camera, fact.details.get("run")
