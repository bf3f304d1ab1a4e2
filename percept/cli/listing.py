"""`percept incidents` and `percept episodes`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from percept.cli.options import (
    CameraOption,
    CsvOption,
    GoalOption,
    JsonOption,
    LimitOption,
    SinceOption,
    StateOption,
    UntilOption,
    require_one_format,
    span,
)
from percept.cli.output import note, say_csv, say_json, say_table

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.store.history import Filter, StoredEpisode
    from percept.store.state import State

Record = TypeVar("Record", "Incident", "StoredEpisode")
SubjectOption = Annotated[str | None, typer.Option("--subject", metavar="SYMBOL", help="Only this entity.")]
_CSV_HEADER = "id at t camera goal subject label confidence reason x1 y1 x2 y2 episode evidence surprise"


def incidents(
    camera: CameraOption = None,
    goal: GoalOption = None,
    subject: SubjectOption = None,
    label: Annotated[str | None, typer.Option("--label", metavar="NAME", help="Only this label.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: LimitOption = None,
    as_csv: CsvOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List stored incidents, oldest first."""
    from percept.core.surprise import remark
    from percept.store.history import Filter, History
    from percept.store.state import State
    from percept.times import local

    require_one_format(as_csv, as_json)
    place = State.at(state)
    with History(place) as history:
        wanted = Filter(camera, goal, subject, label, *span(since, until), limit)
        found = _noted(place, "incidents", history.incidents(wanted), wanted, since, until)
        if as_json:
            for incident in found:
                say_json(incident.to_json())
        elif as_csv:
            say_csv(_CSV_HEADER.split(), map(_csv_row, found))
        elif rows := [
            (
                local(i.epoch),
                f"{i.t:.1f}",
                f"{i.camera}: {i.recording}" if i.recording else i.camera,
                i.goal,
                i.subject,
                i.verdict.reason,
                " ".join(i.evidence[:1]),
                remark(i.surprise),
            )
            for i in found
        ]:
            say_table(("when", "t", "camera", "goal", "subject", "reason", "evidence", ""), rows)
        else:
            note(f"No such incidents in {place.folder}")


def _csv_row(i: Incident) -> tuple[object, ...]:
    head = i.id, i.at, i.t, i.camera, i.goal, i.subject, i.label, i.verdict.confidence, i.verdict.reason
    return *head, *(i.box or [None] * 4), i.episode, " ".join(i.evidence), i.surprise


def _noted(
    state: State, what: str, found: Iterable[Record], wanted: Filter, since: str | None, until: str | None
) -> Iterator[Record]:
    """Passes the records on, and logs them as recalled unless they are only the feed."""
    from percept.memory.search.read_log import Caller, is_specific, log_records, with_filters

    if not is_specific(wanted):
        yield from found
        return
    ids = []
    for record in found:
        ids.append(record.id)
        yield record
    names = {"camera": wanted.camera, "goal": wanted.goal, "subject": wanted.subject, "label": wanted.label}
    log_records(state, Caller.CLI, with_filters(what, since=since, until=until, **names), ids[::-1])


def episodes(
    camera: CameraOption = None,
    goal: GoalOption = None,
    subject: SubjectOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: LimitOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what held and for how long, whether it fired or was refused."""
    from contextlib import closing
    from datetime import datetime

    from msgspec.structs import asdict

    from percept.common.units import format_duration
    from percept.core.surprise import remark
    from percept.store.history import Filter, History
    from percept.store.state import State
    from percept.times import local

    place = State.at(state)
    with History(place) as history, closing(place.read_evidence()) as store:
        wanted = Filter(camera, goal, subject, None, *span(since, until), limit)
        found = _noted(place, "episodes", history.episodes(wanted), wanted, since, until)
        if as_json:
            for episode in found:
                say_json(asdict(episode) | {"evidence": store.of_episode(episode.id)})
        elif rows := [
            (
                *(local(datetime.fromisoformat(e.at).timestamp()), e.camera, e.goal, e.subject, e.value),
                *(
                    format_duration(round(e.duration, 1)),
                    e.ending or "open",
                    "fired" if e.incident else e.refusal,
                ),
                e.id,
                remark(e.surprise),
            )
            for e in found
        ]:
            header = "began", "camera", "goal", "subject", "value", "lasted", "ending", "outcome", "episode"
            say_table((*header, ""), rows)
        else:
            note(f"No such episodes in {place.folder}")
