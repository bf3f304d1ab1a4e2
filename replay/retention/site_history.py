"""A site's history, as the experiment sees it, whether real or simulated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from typing import NamedTuple

from percept.memory.memory import Memory
from percept.memory.novelty import EpisodeFeatures
from percept.memory.search.read_log import Caller, episodes_of, reads_since
from percept.store.history import Filter, History
from percept.store.state import State
from percept.times import writable

USUAL_CAP = 2_000_000_000
USUAL_SIZE = 100_000
"""Taken for an episode where the store knows the size of none."""


class SiteEpisode(NamedTuple):
    id: str
    camera: str
    began: float
    happening: EpisodeFeatures
    incident: bool
    size: int
    findable: bool = True
    """The memory tells of it, so that a search could return it."""

    @property
    def written(self) -> float:
        return self.began + (self.happening.length or 0.0)


class LoggedRecall(NamedTuple):
    at: float
    caller: Caller
    query: str
    episodes: tuple[str, ...]


@dataclass(frozen=True)
class SiteHistory:
    episodes: Sequence[SiteEpisode]
    recalls: Sequence[LoggedRecall]
    """Oldest first."""
    now: float
    cap: int
    """Of its evidence store."""
    hints: Mapping[str, str] = field(default_factory=dict)
    """Tags, by query hash or the start of one."""
    sizes_guessed: int = 0
    shared_encoder: bool = False
    """Percept's search encodes the text of facts, and its surprise counts four traits, so they share none."""


def read_site(state: State, now: float) -> SiteHistory:
    with Memory(state, create=False) as memory:
        recalls = sorted(
            LoggedRecall(read.at, read.caller, read.query, episodes_of(read)) for read in reads_since(memory)
        )
    with History(state) as history:
        since = recalls[0].at if recalls else now
        ended = [episode for episode in history.episodes(Filter(since=since)) if episode.ending]
    with state.read_evidence() as evidence:
        cap = evidence.usage().max_size or USUAL_CAP
        sizes = [evidence.footprint_of(episode.id) for episode in ended]
    usual = int(median([size for size in sizes if size] or [USUAL_SIZE]))
    episodes = []
    for episode, size in zip(ended, sizes, strict=True):
        began = datetime.fromisoformat(episode.at).timestamp()
        hour = datetime.fromtimestamp(writable(began)).hour
        happening = EpisodeFeatures(episode.label or episode.goal, episode.zone or "", hour, episode.duration)
        fired = episode.incident is not None
        findable = fired or episode.subject is not None
        episodes.append(
            SiteEpisode(episode.id, episode.camera, began, happening, fired, size or usual, findable)
        )
    return SiteHistory(episodes, recalls, now, cap, sizes_guessed=sizes.count(0))
