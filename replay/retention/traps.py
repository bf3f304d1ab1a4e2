"""What could make a verdict mislead."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from percept.memory.predicates import DAY
from percept.times import rfc3339
from replay.retention.hints import is_probe, tag_of
from replay.retention.results import FrequentQuery, Traps
from replay.retention.site_history import SiteHistory
from replay.retention.trials import SeedTrial, kept_of
from replay.retention.window import NEEDED_DAYS, SCORED_DAYS, TRAINED_DAYS, ScoringWindow, recalled_later

MOST_QUERIES = 10


def find_traps(site: SiteHistory, window: ScoringWindow, trials: Sequence[SeedTrial], cap: int) -> Traps:
    since, until = window.start + TRAINED_DAYS * DAY, window.start + NEEDED_DAYS * DAY
    recalls = [recall for recall in site.recalls if window.start <= recall.at <= until]
    counts = Counter(recall.query for recall in recalls)
    tags = {query: tag_of(query, site.hints) for query in counts}
    sincere = [recall for recall in recalls if not is_probe(tags[recall.query])]
    recalled = [episode for episode in window.written if episode.id in window.recalled]
    return Traps(
        frequent_queries=[
            FrequentQuery(
                query,
                count,
                count / len(recalls),
                sorted({recall.caller for recall in recalls if recall.query == query}),
                tags[query],
            )
            for query, count in counts.most_common(MOST_QUERIES)
        ],
        by_day={
            rfc3339(since + day * DAY)[:10]: kept_of(
                window, trials, {episode.id for episode in recalled if window.day_of(episode) == day}
            )
            for day in range(SCORED_DAYS)
        },
        probes=len(recalls) - len(sincere),
        without_probes=kept_of(window, trials, recalled_later(recalled, sincere)),
        incidents_over_cap=sum(episode.size for episode in window.written if episode.incident) / cap,
    )
