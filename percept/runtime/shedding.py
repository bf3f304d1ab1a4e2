"""Sheds batches from a backlog that has grown too long, in the writer or in a worker."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from percept.core.episodes import EpisodeEnded
from percept.core.funnel import Bound, Funnel
from percept.core.incidents import Incident
from percept.core.inputs import BlindCause
from percept.core.records import BlindSpell, PresenceChange, Record
from percept.store.ledger import Batch

MAX_ENDINGS = 500


def backlog_size(backlog: Sequence[Batch]) -> int:
    """Returns the number of records, counting one more for each batch."""
    return sum(len(batch.records) + 1 for batch in backlog)


def keep_newest_snapshots(backlog: Sequence[Batch]) -> list[Batch]:
    """Returns the backlog with only each camera's newest snapshot, since a restart needs no other."""
    newest = {batch.status.camera: batch for batch in backlog if batch.snapshot is not None}
    return [
        replace(batch, snapshot=None)
        if batch.snapshot and newest[batch.status.camera] is not batch
        else batch
        for batch in backlog
    ]


def shed(backlog: Sequence[Batch], size: int, counts: Funnel) -> tuple[list[Batch], list[Incident]]:
    """Drops the oldest batches down to `size`, those with incidents last, and adds the loss to `counts`.

    Returns the remaining backlog, and the incidents that were dropped.
    """
    dropped = _batches_to_drop(backlog, size)
    kept: list[Batch] = []
    gaps: dict[tuple[str, str], list[Batch]] = {}
    for batch in backlog:
        run = batch.status.camera, batch.status.run
        if id(batch) in dropped:
            gaps.setdefault(run, []).append(batch)
        elif run in gaps:
            bridge, gone = bridge_gap(gaps.pop(run), batch)
            counts.reached(batch.status.camera, Bound.BACKLOG, batch.status.at, gone)
            kept.append(bridge)
        else:
            kept.append(batch)
    return kept, [incident for batch in backlog if id(batch) in dropped for incident in batch.incidents]


def _batches_to_drop(backlog: Sequence[Batch], size: int) -> set[int]:
    # A run's last batch is always kept, so that there is one to carry the gap before it.
    last_of_run = {(batch.status.camera, batch.status.run): id(batch) for batch in backlog}
    spared, dropped, excess = set(last_of_run.values()), set(), backlog_size(backlog) - size
    for batch in sorted(backlog, key=lambda batch: bool(batch.incidents)):
        if excess <= 0:
            break
        if batch.snapshot is None and id(batch) not in spared:
            excess -= backlog_size([batch])
            dropped.add(id(batch))
    return dropped


def bridge_gap(lost: Sequence[Batch], after: Batch) -> tuple[Batch, int]:
    """Returns the run's next batch with the lost ones' time as blind time, and how many records are gone.

    Endings are kept, so that no episode or stay is open for good.
    """
    records = [record for batch in lost for record in batch.records]
    endings = [record for record in records if _is_ending(record)][-MAX_ENDINGS:]
    spells = [r.since for r in records if isinstance(r, BlindSpell) and r.cause is BlindCause.BACKLOG_SHED]
    since = min(spells + [record.t for record in records[:1]], default=lost[0].status.t)
    gap = BlindSpell(lost[-1].status.t, since, BlindCause.BACKLOG_SHED)
    model = next((batch.surprise_model for batch in (after, *reversed(lost)) if batch.surprise_model), None)
    gone = len(records) - len(endings) - len(spells)
    return replace(after, records=[gap, *endings, *after.records], surprise_model=model), gone


def _is_ending(record: Record) -> bool:
    return isinstance(record, EpisodeEnded) or (isinstance(record, PresenceChange) and bool(record.ending))
