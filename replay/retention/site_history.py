"""A site's episodes and recalls, real or simulated, and the windows of them that the experiment scores."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from statistics import median
from typing import NamedTuple

from percept.common.times import from_rfc3339, local_datetime
from percept.memory.memory import Memory
from percept.memory.novelty import EpisodeFeatures
from percept.memory.predicates import DAY
from percept.memory.search.read_log import Caller, episodes_of, reads_since
from percept.store.history import Filter, History
from percept.store.state import State
from percept.store.timezone import latest_timezone

DEFAULT_CAP = 2_000_000_000
DEFAULT_SIZE = 100_000
"""The bytes assumed for each episode if the store knows the size of none."""
TRAINED_DAYS, SCORED_DAYS, RECALL_DAYS, SLIDE_DAYS = 20, 10, 14, 7
WINDOW_DAYS = TRAINED_DAYS + SCORED_DAYS
NEEDED_DAYS = WINDOW_DAYS + RECALL_DAYS
MIN_QUERIES = 2
MIN_RECALLED = 20


class SiteEpisode(NamedTuple):
    """An episode that has ended, with the bytes that its evidence takes."""

    id: str
    camera: str
    began: float
    features: EpisodeFeatures
    incident: bool
    size: int
    findable: bool = True
    """Whether the memory has a fact about it, so that a search could return it."""

    @property
    def written(self) -> float:
        """When it ended, and so when its evidence was written."""
        return self.began + (self.features.length or 0.0)


class LoggedRecall(NamedTuple):
    """One search or lookup from the read log: its query's hash, and the episodes that it returned."""

    at: float
    caller: Caller
    query: str
    episodes: tuple[str, ...]


@dataclass(frozen=True)
class SiteHistory:
    """All that the experiment knows of a site."""

    episodes: Sequence[SiteEpisode]
    recalls: Sequence[LoggedRecall]
    """They are ordered oldest first."""
    now: float
    cap: int
    """The size limit of the site's evidence store, in bytes."""
    hints: Mapping[str, str] = field(default_factory=dict)
    """The tags, by query hash or the start of one."""
    sizes_guessed: int = 0
    shared_encoder: bool = False
    """Whether search and surprise share an encoder. In Percept, one encodes text and the other counts traits.
    """


def read_site(state: State, now: float) -> SiteHistory:
    """Reads a state's recalls, and its episodes since the first of them."""
    with Memory(state, create=False) as memory:
        recalls = sorted(
            LoggedRecall(read.at, read.caller, read.query, episodes_of(read)) for read in reads_since(memory)
        )
    with History(state) as history:
        since = recalls[0].at if recalls else now
        ended = [episode for episode in history.episodes(Filter(since=since)) if episode.ending]
        tz = latest_timezone(history.cameras())
    with state.read_evidence() as evidence:
        cap = evidence.usage().max_size or DEFAULT_CAP
        sizes = [evidence.footprint_of(episode.id) for episode in ended]
    usual = int(median([size for size in sizes if size] or [DEFAULT_SIZE]))
    episodes = []
    for episode, size in zip(ended, sizes, strict=True):
        began = from_rfc3339(episode.at)
        hour = local_datetime(began, tz).hour
        features = EpisodeFeatures(episode.label or episode.goal, episode.zone or "", hour, episode.duration)
        fired = episode.incident is not None
        findable = fired or episode.subject is not None
        episodes.append(
            SiteEpisode(episode.id, episode.camera, began, features, fired, size or usual, findable)
        )
    return SiteHistory(episodes, recalls, now, cap, sizes_guessed=sizes.count(0))


@dataclass(frozen=True)
class ScoringWindow:
    """The days that train the predictor, the days after them that are scored, and their labels."""

    start: float
    slides: int
    training: tuple[SiteEpisode, ...]
    written: tuple[SiteEpisode, ...]
    """The episodes of the scored days, in order. All of them take room in the arms."""
    scored: frozenset[str]
    """The ids of those that could have been recalled."""
    recalled: frozenset[str]

    def day_of(self, episode: SiteEpisode) -> int:
        """Returns the day on which the episode was written, where 0 is the first scored day."""
        return int((episode.written - self.start) // DAY) - TRAINED_DAYS

    def labels_sha256(self) -> str:
        lines = (f"{name} {name in self.recalled:d}\n" for name in sorted(self.scored))
        return sha256("".join(lines).encode()).hexdigest()


def first_day(site: SiteHistory) -> float | None:
    """Returns the midnight, in UTC, after the first recall."""
    return (site.recalls[0].at // DAY + 1) * DAY if site.recalls else None


def windows(site: SiteHistory, start: float) -> Iterator[ScoringWindow]:
    """Yields each window that is old enough for all its labels to be settled, a week apart."""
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
    """Returns the ids of the episodes that enough different queries returned within `RECALL_DAYS`."""
    began = {episode.id: episode.began for episode in episodes}
    queries: dict[str, set[str]] = defaultdict(set)
    for recall in recalls:
        for name in recall.episodes:
            if name in began and 0 <= recall.at - began[name] <= RECALL_DAYS * DAY:
                queries[name].add(recall.query)
    return frozenset(name for name, hashes in queries.items() if len(hashes) >= MIN_QUERIES)


def _recallable(episodes: Sequence[SiteEpisode], recalls: Sequence[LoggedRecall]) -> list[SiteEpisode]:
    """Returns the episodes that a search can find, and in whose fortnight two different queries were made."""
    times = [recall.at for recall in recalls]
    changes = [at for at in range(1, len(recalls)) if recalls[at].query != recalls[at - 1].query]

    def asked_twice(episode: SiteEpisode) -> bool:
        first, end = bisect_left(times, episode.began), bisect_right(times, episode.began + RECALL_DAYS * DAY)
        return bisect_right(changes, first) < bisect_left(changes, end)

    return [episode for episode in episodes if episode.findable and asked_twice(episode)]
