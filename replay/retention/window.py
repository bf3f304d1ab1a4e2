"""Which days are scored, and which of their episodes were recalled later."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from percept.memory.predicates import DAY
from replay.retention.site_history import LoggedRecall, SiteEpisode, SiteHistory

TRAINED_DAYS, SCORED_DAYS, RECALL_DAYS, SLIDE_DAYS = 20, 10, 14, 7
WINDOW_DAYS = TRAINED_DAYS + SCORED_DAYS
NEEDED_DAYS = WINDOW_DAYS + RECALL_DAYS
FEWEST_QUERIES = 2
FEWEST_RECALLED = 20


@dataclass(frozen=True)
class ScoringWindow:
    start: float
    slides: int
    training: tuple[SiteEpisode, ...]
    written: tuple[SiteEpisode, ...]
    """On the scored days, in order. All take room in the arms."""
    scored: frozenset[str]
    """Those of them that could have been recalled."""
    recalled: frozenset[str]

    def day_of(self, episode: SiteEpisode) -> int:
        """From 0, the first scored day."""
        return int((episode.written - self.start) // DAY) - TRAINED_DAYS

    def labels_sha256(self) -> str:
        lines = (f"{name} {name in self.recalled:d}\n" for name in sorted(self.scored))
        return sha256("".join(lines).encode()).hexdigest()


def first_day(site: SiteHistory) -> float | None:
    """The midnight, in UTC, after the first recall."""
    return (site.recalls[0].at // DAY + 1) * DAY if site.recalls else None


def windows(site: SiteHistory, start: float) -> Iterator[ScoringWindow]:
    """Each that is old enough for all its labels to be settled, a week apart."""
    episodes, slides = sorted(site.episodes, key=lambda episode: (episode.written, episode.id)), 0
    times = [episode.written for episode in episodes]
    while start + NEEDED_DAYS * DAY <= site.now:
        first, split, end = (
            bisect_left(times, start + days * DAY) for days in (0, TRAINED_DAYS, WINDOW_DAYS)
        )
        written = tuple(episodes[split:end])
        scored = _recallable(written, site.recalls)
        names = frozenset(episode.id for episode in scored)
        yield ScoringWindow(
            start, slides, tuple(episodes[first:split]), written, names, recalled_later(scored, site.recalls)
        )
        start, slides = start + SLIDE_DAYS * DAY, slides + 1


def recalled_later(episodes: Sequence[SiteEpisode], recalls: Sequence[LoggedRecall]) -> frozenset[str]:
    began = {episode.id: episode.began for episode in episodes}
    queries: dict[str, set[str]] = defaultdict(set)
    for recall in recalls:
        for name in recall.episodes:
            if name in began and 0 <= recall.at - began[name] <= RECALL_DAYS * DAY:
                queries[name].add(recall.query)
    return frozenset(name for name, hashes in queries.items() if len(hashes) >= FEWEST_QUERIES)


def _recallable(episodes: Sequence[SiteEpisode], recalls: Sequence[LoggedRecall]) -> list[SiteEpisode]:
    """A search can find them, and two different queries were made in their fortnight."""
    times = [recall.at for recall in recalls]
    changes = [at for at in range(1, len(recalls)) if recalls[at].query != recalls[at - 1].query]

    def asked_twice(episode: SiteEpisode) -> bool:
        first, end = bisect_left(times, episode.began), bisect_right(times, episode.began + RECALL_DAYS * DAY)
        return bisect_right(changes, first) < bisect_left(changes, end)

    return [episode for episode in episodes if episode.findable and asked_twice(episode)]
