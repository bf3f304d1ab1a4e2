"""Puts a row of the funnel into plain words, for both the page and the report."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo

from msgspec import Struct, structs

from percept.common.times import format_time
from percept.core.funnel import BUCKET, FunnelRow
from percept.core.gate import Refusal
from percept.core.inputs import CameraFault, DropReason, SkipReason
from percept.doctor.advice import DROPS, REFUSALS, SettingAdvice
from percept.doctor.watch_checks import lacks_calls
from percept.store.history import Filter, History

REASON_TEXT: dict[str, str] = {
    SkipReason.NO_CHANGE: "skipped, as nothing changed",
    SkipReason.NOT_DECODED: "skipped, as the stream was too quiet to decode",
    DropReason.SHED: "dropped, as the machine fell behind",
    DropReason.SCENE_CHANGE: "dropped, as the whole picture changed",
    DropReason.DAMAGED: "dropped, as they came damaged",
    DropReason.DETECTOR_FAILED: "dropped, as the detector failed",
    DropReason.OVER_BUDGET: "dropped, as the detector's budget was spent",
    DropReason.AWAITING_DETECTOR: "dropped while waiting for the detector",
    DropReason.FROZEN: "dropped, as the picture was frozen",
    DropReason.COVERED: "dropped, as the lens was covered",
    Refusal.TOO_BRIEF: "did not last long enough",
    Refusal.TOO_SMALL: "stayed too small",
    Refusal.LOW_SCORE: "scored too low",
    Refusal.WRONG_DIRECTION: "crossed the other way",
    Refusal.WRONG_COMPANY: "had the wrong company",
    Refusal.UNSURE_LABEL: "never surely had the label",
    Refusal.UNNAMED: "could not be named",
    Refusal.ALREADY_THERE: "had been there all along",
    Refusal.ATTENDED: "had someone beside it",
    Refusal.LOST_TRACK: "got lost from view",
    Refusal.SILENCED: "silenced by an assertion",
    Refusal.SILENCED_LOOKALIKE: "silenced as a look-alike",
    Refusal.FALSE_ALARM: "marked as a false alarm",
    Refusal.OFF_SCHEDULE: "came outside the schedule",
    Refusal.WRONG_MODE: "came in another mode",
    Refusal.JUDGED_NO: "turned down by the model",
    Refusal.UNCONFIRMED: "got no answer from the model",
    Refusal.COOLDOWN: "came too soon after the last",
}
DENIED_TEXT: dict[str, str] = {
    DropReason.OVER_BUDGET: "judged without the detector, as its budget was spent",
    DropReason.AWAITING_DETECTOR: "judged without the detector, as its answer had not come yet",
}


class ReasonView(Struct, frozen=True):
    """One reason for which frames or candidates were lost or denied a call, with any advice on it."""

    code: str
    count: int
    words: str
    advice: str | None


class StageView(Struct, frozen=True):
    """One stage of a funnel row."""

    name: str
    count: int
    share: float
    """Its share of the frames seen, or of the candidates, rounded up so that any count above 0 is visible."""
    meaning: str
    reasons: list[ReasonView]


class FunnelRowView(Struct, frozen=True):
    """The five stages for one camera and goal."""

    camera: str
    goal: str
    fired: int
    quiet_health: bool
    """Whether it is a check of the camera's health that found nothing."""
    stages: list[StageView]


def funnel_view(history: History, filters: Filter) -> list[FunnelRowView]:
    """Returns the rows for the filters' camera, goal and time."""
    rows = history.funnel(filters.since, filters.until).rows()
    return [
        _row_view(row)
        for row in rows
        if filters.camera in (None, row.camera) and filters.goal in (None, row.goal)
    ]


def counted_range(filters: Filter) -> Filter:
    """Returns the filters with the range that the funnel answers for, which is of whole minutes."""
    since, until = filters.since, filters.until
    return replace(filters, since=since and since - since % BUCKET, until=until and until + -until % BUCKET)


def range_notes(history: History, filters: Filter, rows: Sequence[FunnelRowView], tz: tzinfo) -> list[str]:
    """Says where the rows are not of just the range that was asked for."""
    if filters.since is None and filters.until is None:
        return []
    counted, notes = counted_range(filters), []
    if counted != filters:
        edges = ("from", counted.since), ("up to", counted.until)
        words = " ".join(f"{lead} {format_time(at, tz)}" for lead, at in edges if at is not None)
        notes.append(f"Frames are counted by the minute, so this shows the time {words}.")
    kept = history.page(replace(counted, label=None), 1).total
    if kept != (fired := sum(row.fired for row in rows)):
        notes.append(
            f"This counts {fired:,} fired, and the feed holds {kept:,} of this time. Old counts are merged"
            " into hours and days, and old incidents are forgotten."
        )
    return notes


def _row_view(row: FunnelRow) -> FunnelRowView:
    candidates = row.refused + row.fired
    judged = _stage("judged", row.judged, row.seen, "Frames with a verdict", row.dropped, DROPS)
    denied = _reasons(row.denied, DENIED_TEXT, DROPS if lacks_calls(row) else {})
    # Refusing is what a goal is for, so there is advice on it only where the goal stays silent.
    stages = [
        _stage("seen", row.seen, row.seen, "Frames taken", {}, {}),
        _stage("gated", row.gated, row.seen, "Frames worth processing", row.skipped, {}),
        structs.replace(judged, reasons=judged.reasons + denied),
        _stage(
            "refused",
            row.refused,
            candidates,
            "Candidates held back",
            row.refusals,
            {} if row.fired else REFUSALS,
        ),
        _stage("fired", row.fired, candidates, "Incidents", {}, {}),
    ]
    return FunnelRowView(
        row.camera, row.goal, row.fired, row.goal in list(CameraFault) and not candidates, stages
    )


def _stage(
    name: str,
    count: int,
    whole: int,
    meaning: str,
    counts: Mapping[str, int],
    remedies: Mapping[str, SettingAdvice],
) -> StageView:
    share = math.ceil(100 * count / whole) / 100 if whole else 0.0
    return StageView(name, count, share, meaning, _reasons(counts, REASON_TEXT, remedies))


def _reasons(
    counts: Mapping[str, int], words: Mapping[str, str], remedies: Mapping[str, SettingAdvice]
) -> list[ReasonView]:
    return [
        ReasonView(
            code,
            n,
            words.get(code, code.replace("_", " ")),
            remedies[code].advice if code in remedies else None,
        )
        for code, n in sorted(counts.items(), key=lambda item: -item[1])
    ]
