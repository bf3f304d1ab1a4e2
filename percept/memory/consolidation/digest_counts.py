"""The counts that a digest holds, how they add up, and the sentence that sums them up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import date, tzinfo

from msgspec import Struct

from percept.common.times import local_date, local_datetime

MOST_KINDS = 50
"""The most labels, zones or goals in one digest. The rest are counted as `other`."""
MOST_NAMED = 12


class TimedCount(Struct, frozen=True):
    """A number of visits, incidents or episodes, and the time that they span."""

    count: int
    first: float
    """When the first one began, in seconds past 1970."""
    last: float
    """When the last one was last seen."""

    def __add__(self, other: TimedCount) -> TimedCount:
        return TimedCount(self.count + other.count, min(self.first, other.first), max(self.last, other.last))


class Activity(Struct, frozen=True):
    """Who visited and which goals fired in some period."""

    visitors: dict[str, TimedCount] = {}
    """The visitors by label. An entity counts once, on the day that it came."""
    zones: dict[str, dict[str, TimedCount]] = {}
    """The visitors by zone, and then by label."""
    incidents: dict[str, TimedCount] = {}
    """The incidents by goal."""
    who: tuple[str, ...] = ()
    """The first few visitors' symbols."""

    def __add__(self, other: Activity) -> Activity:
        zones = {
            zone: merged(self.zones.get(zone, {}), other.zones.get(zone, {}))
            for zone in list(self.zones | other.zones)[:MOST_KINDS]
        }
        who = tuple(dict.fromkeys(self.who + other.who))[:MOST_NAMED]
        visitors, incidents = merged(self.visitors, other.visitors), merged(self.incidents, other.incidents)
        return Activity(visitors, zones, incidents, who)


class BlindGap(Struct, frozen=True):
    """A time in which the camera did not watch."""

    since: float
    until: float
    cause: str


class Digest(Activity, frozen=True, kw_only=True):
    """The `details` of a `digest` fact."""

    period: str
    """`day` or `month`."""
    date: str
    """`2026-03-01` or `2026-03`. The fact's `since` and `until` say exactly which time that covers."""
    episodes: dict[str, TimedCount] = {}
    """The closed episodes by goal."""
    watched: float = 0.0
    """The share of the fact's time that was watched; for a month, of the days that it holds."""
    blind: tuple[BlindGap, ...] = ()
    """The longest few blind periods."""
    days: dict[str, float] = {}
    """Each day that it holds, with the seconds watched."""
    forgotten: Activity = Activity()
    """The part of the counts whose facts are gone. It is in the counts already."""


def gathered(
    counts: Iterable[tuple[str, TimedCount]],
    join: Callable[[TimedCount, TimedCount], TimedCount] = TimedCount.__add__,
) -> dict[str, TimedCount]:
    """Joins the counts that have the same name, keeping at most `MOST_KINDS` names."""
    found: dict[str, TimedCount] = {}
    for name, count in counts:
        key = name if name in found or len(found) < MOST_KINDS else "other"
        found[key] = join(found[key], count) if key in found else count
    return found


def merged(one: Mapping[str, TimedCount], other: Mapping[str, TimedCount]) -> dict[str, TimedCount]:
    """Adds up two sets of counts by name."""
    return gathered([*one.items(), *other.items()])


def greatest(*versions: Mapping[str, TimedCount]) -> dict[str, TimedCount]:
    """Takes the highest of several counts of the same things, since some may have lost their oldest."""
    counts = (item for version in versions for item in version.items())
    return gathered(counts, lambda one, other: other if other.count > one.count else one)


def longest(gaps: Iterable[BlindGap]) -> tuple[BlindGap, ...]:
    """Returns the longest few gaps, oldest first."""
    kept = sorted(set(gaps), key=lambda gap: (gap.since - gap.until, gap.since))[:MOST_NAMED]
    return tuple(sorted(kept, key=lambda gap: gap.since))


def digest_sentence(digest: Digest, tz: tzinfo) -> str:
    """Sums a digest up in words, with its times in this time zone."""
    daily = digest.period == "day"
    start = date.fromisoformat(digest.date if daily else f"{digest.date}-01")

    def span(first: float, last: float) -> str:
        # A day that was cut in another time zone reaches into the date before or after its own.
        form = "%H:%M" if daily and local_date(first, tz) == start else "%d %b %H:%M"
        return "\N{EN DASH}".join(dict.fromkeys(f"{local_datetime(at, tz):{form}}" for at in (first, last)))

    def listed(counts: Mapping[str, TimedCount]) -> str:
        most = sorted(counts.items(), key=lambda item: (-item[1].count, item[0]))
        return _few([f"{name[:40]} x{each.count} ({span(each.first, each.last)})" for name, each in most], 6)

    when = (
        f"{start:%A} {start.day} {start:%B %Y}" if daily else f"{start:%B %Y}, {len(digest.days)} of its days"
    )
    came = f"came: {listed(digest.visitors)}" if digest.visitors else "no visitor was seen"
    parts = [f"{when} ({digest.date}), {came}"]
    parts += [f"In {zone[:40]}: {listed(counts)}" for zone, counts in list(digest.zones.items())[:5]]
    if digest.incidents:
        parts.append(f"Incidents: {listed(digest.incidents)}")
    if digest.episodes:
        parts.append(f"Episodes: {listed(digest.episodes)}")
    gaps = _few([span(gap.since, gap.until) for gap in digest.blind], 4)
    share = int(digest.watched * 100 + 1e-6) or ("under 1" if digest.watched else 0)
    parts.append(f"Watched {share}% of that time" + (f"; blind {gaps}" if gaps else ""))
    return ". ".join(parts) + "."


def _few(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (" and more" if len(items) > most else "")
