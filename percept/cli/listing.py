"""The commands `incidents` and `episodes`, which list stored records."""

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
    read_range,
    require_one_format,
)
from percept.cli.output import note, say_csv, say_json, say_table

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.store.history import Filter, StoredEpisode
    from percept.store.state import State

Listed = TypeVar("Listed", "Incident", "StoredEpisode")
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
    from percept.common.times import format_time
    from percept.core.incidents import surprise_remark
    from percept.store.history import Filter, History
    from percept.store.state import State
    from percept.store.timezone import latest_timezone

    require_one_format(as_csv, as_json)
    place = State.at(state)
    with History(place) as history:
        tz = latest_timezone(history.cameras())
        wanted = Filter(camera, goal, subject, label, *read_range(since, until, tz), limit)
        found = _logged_as_read(place, "incidents", history.incidents(wanted), wanted, since, until)
        if as_json:
            for incident in found:
                say_json(incident.to_json())
        elif as_csv:
            say_csv(_CSV_HEADER.split(), map(_csv_row, found))
        elif rows := [
            (
                format_time(incident.epoch, tz),
                f"{incident.t:.1f}",
                f"{incident.camera}: {incident.recording}" if incident.recording else incident.camera,
                incident.goal,
                incident.subject,
                incident.verdict.reason,
                " ".join(incident.evidence[:1]),
                surprise_remark(incident.surprise),
            )
            for incident in found
        ]:
            say_table(("when", "t", "camera", "goal", "subject", "reason", "evidence", ""), rows)
        else:
            note(f"No such incidents in {place.folder}")


def _csv_row(incident: Incident) -> tuple[object, ...]:
    when = incident.id, incident.at, incident.t
    what = incident.camera, incident.goal, incident.subject, incident.label
    verdict, box = incident.verdict, incident.box or [None] * 4
    rest = incident.episode, " ".join(incident.evidence), incident.surprise
    return *when, *what, verdict.confidence, verdict.reason, *box, *rest


def _logged_as_read(
    state: State, what: str, found: Iterable[Listed], wanted: Filter, since: str | None, until: str | None
) -> Iterator[Listed]:
    """Passes the records on, and logs them as recalled if the filter looks for something in particular."""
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

    from msgspec.structs import asdict

    from percept.common.times import format_time, from_rfc3339
    from percept.common.units import format_duration
    from percept.core.incidents import surprise_remark
    from percept.store.history import Filter, History
    from percept.store.state import State
    from percept.store.timezone import latest_timezone

    place = State.at(state)
    with History(place) as history, closing(place.read_evidence()) as store:
        tz = latest_timezone(history.cameras())
        wanted = Filter(camera, goal, subject, None, *read_range(since, until, tz), limit)
        found = _logged_as_read(place, "episodes", history.episodes(wanted), wanted, since, until)
        if as_json:
            for episode in found:
                say_json(asdict(episode) | {"evidence": store.of_episode(episode.id)})
        elif rows := [
            (
                format_time(from_rfc3339(episode.at), tz),
                episode.camera,
                episode.goal,
                episode.subject,
                episode.value,
                format_duration(round(episode.duration, 1)),
                episode.ending or "open",
                "fired" if episode.incident else episode.refusal,
                episode.id,
                surprise_remark(episode.surprise),
            )
            for episode in found
        ]:
            header = "began", "camera", "goal", "subject", "value", "lasted", "ending", "outcome", "episode"
            say_table((*header, ""), rows)
        else:
            note(f"No such episodes in {place.folder}")
