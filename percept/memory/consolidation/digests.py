"""Writes one `digest` fact for each camera and day, and one for each month once its days are rolled up.

The subject is the camera, `since` and `until` span the period, and `details` is a `digest_counts.Digest`.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import msgspec
from msgspec.structs import replace

from percept.common.limits import LONGEST_TEXT
from percept.common.times import from_rfc3339
from percept.memory.consolidation.digest_calendar import DigestCalendar
from percept.memory.consolidation.digest_counts import (
    MOST_NAMED,
    Activity,
    BlindGap,
    Digest,
    TimedCount,
    digest_sentence,
    gathered,
    greatest,
    longest,
    merged,
)
from percept.memory.coverage import coverage
from percept.memory.facts import Claim, Fact, FactSource, key_of
from percept.memory.memory import Memory, json_text
from percept.memory.writes import write
from percept.store.history import Filter, History, StoredEpisode

ACTOR = "derived:consolidate"
COUNTED = (
    "predicate IN ('visited', 'set_off') AND source = 'camera' AND status = 'standing' AND camera NOT NULL"
)
"""The SQL condition on the facts that digests count."""
MOST_CITED = 8


def digest_of(fact: Fact) -> Digest:
    """Reads the counts from a digest fact's `details`."""
    return msgspec.convert(fact.details, Digest)


def digests(memory: Memory, rest: str = "", *values: object) -> list[Fact]:
    """Returns the digests that consolidation wrote, oldest first, and no `digest` that someone asserted."""
    mine = "predicate = 'digest' AND actor = ? AND json_extract(details, '$.period') NOT NULL"
    return memory.select(f"WHERE {mine} {rest} ORDER BY since, seq", ACTOR, *values)


def entity_of(fact: Fact) -> tuple[object, str]:
    """Returns the run and the symbol of a fact's subject, since symbols start again in each run."""
    return str(fact.details.get("run")), fact.subject


class DigestWriter:
    """Writes and updates digests during one pass, for which it keeps each camera's calendar."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._calendars: dict[str, DigestCalendar] = {}

    def calendar(self, camera: str) -> DigestCalendar:
        """Returns where this camera's days start and end."""
        if camera not in self._calendars:
            facts = digests(self._memory, "AND subject_key = ? AND camera = ?", key_of(camera), camera)
            stored = ((digest_of(fact), fact.since, _end(fact)) for fact in facts)
            self._calendars[camera] = DigestCalendar(self._memory.tz, stored)
        return self._calendars[camera]

    def counted_facts(self, camera: str, day: date) -> list[Fact]:
        """Returns the facts that a day's digest counts and that are not forgotten yet."""
        rest = f"WHERE {COUNTED} AND since >= ? AND since < ? AND camera = ? ORDER BY since, seq"
        return self._memory.select(rest, *self.calendar(camera).bounds(day), camera)

    def update_all(self, stop: threading.Event | None = None) -> list[Fact]:
        """Brings every day's digest up to date, today's too. Returns those that are new or changed."""
        changed: list[Fact] = []
        with History(self._memory.state) as history:
            for day, camera in sorted(self._known_days(history)):
                if stop and stop.is_set():
                    return changed
                if fact := self._update(history, camera, day):
                    changed.append(fact)
        return changed + self._restate_times(stop)

    def update_day(self, camera: str, day: date) -> None:
        """Brings one day's digest up to date."""
        with History(self._memory.state) as history:
            self._update(history, camera, day)

    def keep_counts(self, camera: str, day: date, deleted: Sequence[Fact]) -> str:
        """Keeps the counts of facts that the caller's transaction deletes. Returns the digest's id."""
        if (old := self._stored(camera, day.isoformat())) is None:
            self.update_day(camera, day)
            return self.keep_counts(camera, day, deleted)
        digest = digest_of(old)
        forgotten = digest.forgotten + _activity(deleted)
        return self._store(camera, replace(digest, forgotten=forgotten), old.since, _end(old), old).id

    def remove_names(self, keys: Sequence[str]) -> None:
        """Takes an entity's names out of every digest. It stays in the counts."""
        for fact in digests(self._memory):
            digest = digest_of(fact)
            who, who_forgotten = (
                tuple(name for name in each.who if key_of(name) not in keys)
                for each in (digest, digest.forgotten)
            )
            new = replace(digest, who=who, forgotten=replace(digest.forgotten, who=who_forgotten))
            if new != digest:
                self._store(fact.subject, new, fact.since, _end(fact), fact)

    def roll_up(self, daily: Fact) -> str:
        """Adds a day whose detail is gone to its month, for the caller to delete. Returns the month's id."""
        camera, day = daily.subject, digest_of(daily)
        old = self._stored(camera, day.date[:7])
        month = digest_of(old) if old else Digest(period="month", date=day.date[:7])
        days = month.days | {name: max(seen, month.days.get(name, 0.0)) for name, seen in day.days.items()}
        spans = [self.calendar(camera).bounds(date.fromisoformat(name)) for name in sorted(days)]
        counts = month + replace(day.forgotten, incidents=day.incidents)
        month = replace(
            _with_counts(month, counts),
            forgotten=counts,
            episodes=merged(month.episodes, day.episodes),
            watched=round(min(sum(days.values()) / sum(end - start for start, end in spans), 1.0), 6),
            blind=longest(month.blind + day.blind),
            days=days,
        )
        return self._store(camera, month, spans[0][0], spans[-1][1], old, daily.citations).id

    def _known_days(self, history: History) -> set[tuple[date, str]]:
        """Returns each day and camera of which there is a fact, or a watched or blind period."""
        days: set[tuple[date, str]] = set()
        reached: dict[str, float] = {}
        for camera, since in self._memory.rows(f"SELECT camera, since FROM facts WHERE {COUNTED} ORDER BY 2"):
            if since >= reached.get(camera, since):
                day = self.calendar(camera).day_of(since)
                days.add((day, camera))
                reached[camera] = self.calendar(camera).bounds(day)[1]
        spans = [(gap.camera, gap.since, gap.until) for gap in history.blind()]
        for status in history.cameras():
            spans += [(status.camera, *span) for span in history.watched(status.camera, None, float("inf"))]
        for camera, since, until in spans:
            days.update((day, camera) for day in self.calendar(camera).days_in(since, until))
        return days

    def _update(self, history: History, camera: str, day: date) -> Fact | None:
        """Counts a day again, and returns its digest if that is new or changed."""
        memory, name, (since, until) = self._memory, day.isoformat(), self.calendar(camera).bounds(day)
        old, facts = self._stored(camera, name), self.counted_facts(camera, day)
        if (month := self._stored(camera, name[:7])) and name in digest_of(month).days:
            # The month already holds the watch's records of this day, so only new facts are counted.
            if not facts:
                return None
            episodes = []
        else:
            episodes = _closed_episodes(history, camera, since, until)
        if until > memory.clock():
            # An unfinished day ends at its latest event, so that its digest changes only with a new one.
            ends = [end for _, end in history.watched(camera, since, until)] + [_end(fact) for fact in facts]
            until = min(until, max([since + 1, *ends, *(gap.until for gap in history.blind(since, until))]))
        before = digest_of(old) if old else Digest(period="day", date=name)
        digest = self._with_coverage(_recounted(before, facts, episodes), camera, since, until)
        if old and (digest, until) == (before, old.until):
            return None
        cited = [episode.incident for episode in episodes if episode.incident][: MOST_CITED // 2]
        cited += [episode.id for episode in episodes[:MOST_CITED]]
        cited += [ref for fact in facts[:MOST_CITED] for ref in fact.citations[:1]]
        with memory.writing():
            # Another pass may have forgotten some of what was read, and then its digest is the better one.
            if self._stored(camera, name) != old:
                return None
            return self._store(camera, digest, since, until, old, cited)

    def _with_coverage(self, digest: Digest, camera: str, since: float, until: float) -> Digest:
        """Sets a day's coverage. The stored one stays if it is higher, as the watch prunes its records."""
        covered = coverage(self._memory.state, since, until, [camera], tz=self._memory.tz)
        seconds, stored = round(covered.watched * (until - since), 1), digest.days.get(digest.date, 0.0)
        if seconds < stored - 1:
            return replace(digest, watched=round(min(stored / (until - since), 1.0), 6))
        gaps = longest(BlindGap(gap.since, gap.until, gap.cause) for gap in covered.blind)
        return replace(digest, watched=covered.watched, blind=gaps, days={digest.date: seconds})

    def _restate_times(self, stop: threading.Event | None) -> list[Fact]:
        """Rewrites the text of each digest that shows its times in another zone than the site's."""
        changed = []
        for fact in digests(self._memory):
            if stop and stop.is_set():
                break
            if fact.object != self._text(digest := digest_of(fact)):
                with self._memory.writing():
                    if self._memory.find(fact.id) == fact:
                        changed.append(self._store(fact.subject, digest, fact.since, _end(fact), fact))
        return changed

    def _text(self, digest: Digest) -> str:
        return digest_sentence(digest, self._memory.tz)[:LONGEST_TEXT]

    def _stored(self, camera: str, name: str) -> Fact | None:
        """Returns a camera's digest of the day or month with this name, such as `2026-03`."""
        rest = "AND subject_key = ? AND camera = ? AND json_extract(details, '$.date') = ?"
        return next(iter(digests(self._memory, rest, key_of(camera), camera, name)), None)

    def _store(
        self,
        camera: str,
        digest: Digest,
        since: float,
        until: float,
        old: Fact | None,
        cited: Sequence[str] = (),
    ) -> Fact:
        """Writes a digest, or updates it in place, so that it keeps its id when late facts arrive."""
        memory, text = self._memory, self._text(digest)
        citations = tuple(dict.fromkeys((*(old.citations if old else ()), *cited)))[:MOST_CITED]
        if old is None:
            claim = Claim(
                *(camera, "digest", text, ACTOR, FactSource.DERIVED, FactSource.CAMERA.cap),
                citations=(f"the watch's records of {digest.date}",),
                since=since,
                until=until,
                camera=camera,
            )
            old = memory.get(write(memory, claim).id)
        memory.db.execute(
            "UPDATE facts SET object = ?, object_key = ?, note = ?, since = ?, until = ?, citations = ?,"
            " details = ? WHERE id = ?",
            (
                *(text, key_of(text), " ".join(digest.who), since, until),
                *(json_text(citations or old.citations), json_text(msgspec.to_builtins(digest)), old.id),
            ),
        )
        return memory.get(old.id)


def _closed_episodes(history: History, camera: str, since: float, until: float) -> list[StoredEpisode]:
    episodes = history.episodes(Filter(camera=camera, since=since, until=until))
    return [episode for episode in episodes if episode.camera == camera and episode.ending is not None]


def _recounted(digest: Digest, facts: Sequence[Fact], episodes: Sequence[StoredEpisode]) -> Digest:
    """Returns a day's digest with the counts of its facts, forgotten ones included, and of its episodes."""
    counts = digest.forgotten + _activity(facts)
    closed = [(episode, _count(episode)) for episode in episodes]
    fired = gathered((episode.goal, count) for episode, count in closed if episode.incident)
    return replace(
        _with_counts(digest, counts),
        incidents=greatest(counts.incidents, fired, digest.incidents),
        episodes=greatest(gathered((episode.goal, count) for episode, count in closed), digest.episodes),
    )


def _activity(facts: Sequence[Fact]) -> Activity:
    """Counts the visitors and incidents among these facts."""
    stays = defaultdict[str | None, dict[object, tuple[str, TimedCount]]](dict)
    visits = [fact for fact in facts if fact.predicate == "visited"]
    for fact in visits:
        entity, label = entity_of(fact), str(fact.details.get("label") or "object")
        for place in dict.fromkeys((None, fact.zone)):
            label, count = stays[place].get(entity, (label, TimedCount(1, fact.since, fact.since)))
            stays[place][entity] = label, TimedCount(1, count.first, max(count.last, _end(fact)))
    return Activity(
        gathered(stays[None].values()),
        {zone: gathered(each.values()) for zone, each in stays.items() if zone},
        gathered((f.object, TimedCount(1, f.since, f.since)) for f in facts if f.predicate == "set_off"),
        tuple(dict.fromkeys(fact.subject for fact in visits))[:MOST_NAMED],
    )


def _with_counts(digest: Digest, counts: Activity) -> Digest:
    return replace(digest, **msgspec.structs.asdict(counts))


def _count(episode: StoredEpisode) -> TimedCount:
    began = from_rfc3339(episode.at)
    return TimedCount(1, began, began + episode.duration)


def _end(fact: Fact) -> float:
    return fact.since if fact.until is None else fact.until
