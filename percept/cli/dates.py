"""Says how the recordings of a watch were dated."""

from __future__ import annotations

import logging
from collections import Counter
from datetime import tzinfo
from typing import TYPE_CHECKING

from percept.common.times import format_time
from percept.sources.base import DateBasis

if TYPE_CHECKING:
    from percept.runtime.executor import Progress

log = logging.getLogger(__name__)

MOST_WARNINGS = 3


def log_dates(parts: list[Progress], tz: tzinfo) -> None:
    """Logs one line however many recordings there are, and warns of dates that can't be right."""
    dated = [(part.name, part.date) for part in parts if part.date]
    doubts = [(name, date) for name, date in dated if date.doubt]
    for name, date in doubts[:MOST_WARNINGS]:
        log.warning("%s: %s. It is dated by %s instead", name, date.doubt, date.basis)
    if doubts[MOST_WARNINGS:]:
        log.warning(
            "the dates of %s more recordings can't be right either", f"{len(doubts) - MOST_WARNINGS:,}"
        )
    bases = Counter(date.basis for _, date in dated)
    if not bases.keys() - {DateBasis.GIVEN}:
        return
    first = format_time(min(date.started for _, date in dated), tz)
    if len(dated) == 1:
        log.info("%s began at %s, dated by %s.", dated[0][0], first, dated[0][1].basis)
    else:
        counts = "; ".join(f"{count:,} by {basis}" for basis, count in bases.most_common())
        log.info("%s", f"{len(dated):,} recordings, from {first} on, are dated: {counts}.")
