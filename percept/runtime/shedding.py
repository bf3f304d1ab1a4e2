"""What stands in for batches that had to be given up, in the writer's backlog and in a worker's."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from percept.core.episodes import EpisodeEnded
from percept.core.inputs import BlindCause
from percept.core.records import BlindSpell, PresenceChange, Record
from percept.store.ledger import Batch

MAX_ENDINGS = 500


def bridge_gap(lost: Sequence[Batch], after: Batch) -> tuple[Batch, int]:
    """The run's next batch with the lost time as blind time, and how many records are gone.

    Endings stay, so that nothing is open for good.
    """
    records = [record for batch in lost for record in batch.records]
    endings = [record for record in records if _is_ending(record)][-MAX_ENDINGS:]
    spells = [r.since for r in records if isinstance(r, BlindSpell) and r.cause is BlindCause.BACKLOG_SHED]
    since = min(spells + [record.t for record in records[:1]], default=lost[0].status.t)
    gap = BlindSpell(lost[-1].status.t, since, BlindCause.BACKLOG_SHED)
    habits = next((batch.habits for batch in (after, *reversed(lost)) if batch.habits), None)
    gone = len(records) - len(endings) - len(spells)
    return replace(after, records=[gap, *endings, *after.records], habits=habits), gone


def _is_ending(record: Record) -> bool:
    return isinstance(record, EpisodeEnded) or (isinstance(record, PresenceChange) and bool(record.ending))
