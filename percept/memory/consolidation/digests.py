"""One `digest` fact for each camera and local day, and for each month once its days are rolled up.

The subject is the camera, `since` and `until` span the period, and `details` is a `summaries.Digest`.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

import msgspec
from msgspec.structs import replace

from percept.common.limits import LONGEST_TEXT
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
"""The facts that digests count."""
MOST_CITED = 8


def day_bounds(day: date) -> tuple[float, float]:
    """A day on which the clocks change has 23 or 25 hours."""
    start = datetime.combine(day, time())
    return start.timestamp(), (start + timedelta(days=1)).timestamp()


def digest_of(fact: Fact) -> Digest:
    return msgspec.convert(fact.details, Digest)


def digests(memory: Memory, rest: str = "", *values: object) -> list[Fact]:
    """The memory's own, oldest first. Anyone may assert a `digest`, and that is none of them."""
    mine = "predicate = 'digest' AND actor = ? AND json_extract(details, '$.period') NOT NULL"
    return memory.select(f"WHERE {mine} {rest} ORDER BY since, seq", ACTOR, *values)


def digest_days(memory: Memory, stop: threading.Event | None = None) -> list[Fact]:
    """Brings every day's digest up to date, today's too. Returns those that are new or changed."""
    changed: list[Fact] = []
    with History(memory.state) as history:
        for day, cameras in sorted(_days(memory, history).items()):
            closed = _closed_episodes(history, day)
            for camera in sorted(cameras | closed.keys()):
                if stop and stop.is_set():
                    return changed
                if fact := _digest_day(memory, history, camera, day, closed[camera]):
                    changed.append(fact)
    return changed


def counted_facts(memory: Memory, camera: str, day: date) -> list[Fact]:
    rest = f"WHERE {COUNTED} AND since >= ? AND since < ? AND camera = ? ORDER BY since, seq"
    return memory.select(rest, *day_bounds(day), camera)


def entity_of(fact: Fact) -> tuple[object, str]:
    """Symbols start again in each run."""
    return str(fact.details.get("run")), fact.subject


def digest_day(memory: Memory, camera: str, day: date) -> None:
    with History(memory.state) as history:
        _digest_day(memory, history, camera, day, _closed_episodes(history, day)[camera])


def keep_counts(memory: Memory, camera: str, day: date, going: Sequence[Fact]) -> str:
    """Keeps the counts of facts that the caller's transaction deletes. Returns the digest's id."""
    if (old := _stored(memory, camera, day.isoformat())) is None:
        digest_day(memory, camera, day)
        return keep_counts(memory, camera, day, going)
    digest = digest_of(old)
    forgotten = digest.forgotten + _activity(going)
    return _store(memory, camera, replace(digest, forgotten=forgotten), old.since, _end(old), old).id


def remove_names(memory: Memory, keys: Sequence[str]) -> None:
    """Takes an entity's names out of every digest. It stays in the counts."""
    for fact in digests(memory):
        digest = digest_of(fact)
        who, folded = (
            tuple(n for n in each.who if key_of(n) not in keys) for each in (digest, digest.forgotten)
        )
        if (new := replace(digest, who=who, forgotten=replace(digest.forgotten, who=folded))) != digest:
            _store(memory, fact.subject, new, fact.since, _end(fact), fact)


def roll_up(memory: Memory, daily: Fact) -> str:
    """Adds a day whose detail is gone to its month, for the caller to delete. Returns the month's id."""
    day = digest_of(daily)
    old = _stored(memory, daily.subject, day.date[:7])
    month = digest_of(old) if old else Digest(period="month", date=day.date[:7])
    days = month.days | {name: max(watched, month.days.get(name, 0.0)) for name, watched in day.days.items()}
    spans = [day_bounds(date.fromisoformat(name)) for name in sorted(days)]
    counts = month + replace(day.forgotten, incidents=day.incidents)
    month = replace(
        _with(month, counts),
        forgotten=counts,
        episodes=merged(month.episodes, day.episodes),
        watched=round(min(sum(days.values()) / sum(end - start for start, end in spans), 1.0), 6),
        blind=longest(month.blind + day.blind),
        days=days,
    )
    return _store(memory, daily.subject, month, spans[0][0], spans[-1][1], old, daily.citations).id


def _days(memory: Memory, history: History) -> dict[date, set[str]]:
    """The days of which anything is known, each with its cameras."""
    days = defaultdict[date, set[str]](set)
    query = f"SELECT DISTINCT date(since, 'unixepoch', 'localtime'), camera FROM facts WHERE {COUNTED}"
    for day, camera in memory.rows(query):
        days[date.fromisoformat(day)].add(camera)
    spans = [(gap.camera, gap.since, gap.until) for gap in history.blind()]
    for status in history.cameras():
        spans += [(status.camera, *span) for span in history.watched(status.camera, None, float("inf"))]
    for camera, since, until in spans:
        for day in _days_of(since, until):
            days[day].add(camera)
    return days


def _closed_episodes(history: History, day: date) -> defaultdict[str, list[StoredEpisode]]:
    since, until = day_bounds(day)
    closed = defaultdict[str, list[StoredEpisode]](list)
    for episode in history.episodes(Filter(since=since, until=until)):
        if episode.ending is not None:
            closed[episode.camera].append(episode)
    return closed


def _days_of(since: float, until: float) -> Iterator[date]:
    day = date.fromtimestamp(since)
    while day_bounds(day)[0] < until:
        yield day
        day += timedelta(days=1)


def _digest_day(
    memory: Memory, history: History, camera: str, day: date, episodes: Sequence[StoredEpisode]
) -> Fact | None:
    name, (since, until) = day.isoformat(), day_bounds(day)
    old, facts = _stored(memory, camera, name), counted_facts(memory, camera, day)
    if (month := _stored(memory, camera, name[:7])) and name in digest_of(month).days:
        # The month holds what the watch's records say of this day, so only new facts are news.
        if not facts:
            return None
        episodes = ()
    if until > memory.clock():
        # A day that is not over ends with its latest news, so that it changes only when there is more.
        ends = [end for _, end in history.watched(camera, since, until)] + [_end(fact) for fact in facts]
        until = min(until, max([since + 1, *ends, *(gap.until for gap in history.blind(since, until))]))
    before = digest_of(old) if old else Digest(period="day", date=name)
    counts = before.forgotten + _activity(facts)
    closed = [(episode, _count(episode)) for episode in episodes]
    fired = gathered((episode.goal, count) for episode, count in closed if episode.incident)
    digest = replace(
        _with(before, counts),
        incidents=greatest(counts.incidents, fired, before.incidents),
        episodes=greatest(gathered((episode.goal, count) for episode, count in closed), before.episodes),
    )
    seen = coverage(memory.state, since, until, [camera])
    seconds = round(seen.watched * (until - since), 1)
    # The watch's records are pruned long before a digest is.
    if seconds >= before.days.get(name, 0.0) - 1:
        gaps = longest(BlindGap(gap.since, gap.until, gap.cause) for gap in seen.blind)
        digest = replace(digest, watched=seen.watched, blind=gaps, days={name: seconds})
    elif old:
        digest = replace(digest, watched=round(min(before.days[name] / (until - since), 1.0), 6))
    if old and (digest, until) == (before, old.until):
        return None
    cited = [episode.incident for episode in episodes if episode.incident][: MOST_CITED // 2]
    cited += [episode.id for episode in episodes[:MOST_CITED]]
    cited += [ref for fact in facts[:MOST_CITED] for ref in fact.citations[:1]]
    with memory.writing():
        # Another pass may have forgotten some of what was read, and then its digest is the better one.
        if _stored(memory, camera, name) != old:
            return None
        return _store(memory, camera, digest, since, until, old, cited)


def _activity(facts: Sequence[Fact]) -> Activity:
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


def _with(digest: Digest, counts: Activity) -> Digest:
    return replace(digest, **msgspec.structs.asdict(counts))


def _count(episode: StoredEpisode) -> TimedCount:
    began = datetime.fromisoformat(episode.at).timestamp()
    return TimedCount(1, began, began + episode.duration)


def _end(fact: Fact) -> float:
    return fact.since if fact.until is None else fact.until


def _stored(memory: Memory, camera: str, name: str) -> Fact | None:
    rest = "AND subject_key = ? AND camera = ? AND json_extract(details, '$.date') = ?"
    return next(iter(digests(memory, rest, key_of(camera), camera, name)), None)


def _store(
    memory: Memory,
    camera: str,
    digest: Digest,
    since: float,
    until: float,
    old: Fact | None,
    cited: Sequence[str] = (),
) -> Fact:
    """In place, so that a digest keeps its id when its day gets late news."""
    text, details = digest_sentence(digest, since)[:LONGEST_TEXT], msgspec.to_builtins(digest)
    citations = tuple(dict.fromkeys((*(old.citations if old else ()), *cited)))[:MOST_CITED]
    if old is None:
        cites = (f"the watch's records of {digest.date}",)
        claim = Claim(
            camera,
            "digest",
            text,
            ACTOR,
            FactSource.DERIVED,
            FactSource.CAMERA.cap,
            cites,
            since,
            until,
            camera,
        )
        old = memory.get(write(memory, claim).id)
    memory.db.execute(
        "UPDATE facts SET object = ?, object_key = ?, note = ?, since = ?, until = ?, citations = ?,"
        " details = ? WHERE id = ?",
        (
            *(text, key_of(text), " ".join(digest.who), since, until),
            *(json_text(citations or old.citations), json_text(details), old.id),
        ),
    )
    return memory.get(old.id)
