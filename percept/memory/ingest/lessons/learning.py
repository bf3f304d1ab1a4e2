"""Keeps the memory's lessons in step with the marks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, MAX_CITATIONS, checked
from percept.config import Config
from percept.memory.facts import (
    Claim,
    Fact,
    FactLink,
    FactSource,
    FactStatus,
    WriteEffect,
    WriteResult,
    key_of,
)
from percept.memory.ingest.lessons.alarms import Alarm, alarms_of, describe_cause, spots, zone_of
from percept.memory.ingest.lessons.remedies import suggest_setting
from percept.memory.language.stems import several
from percept.memory.marks import Mark, MarkedIncident, Marks
from percept.memory.memory import Memory, close_fact, json_text, link_facts
from percept.memory.trust.confidence import VOID
from percept.memory.writes import write
from percept.store.history import History

ACTOR = "derived:lessons"


def standing_lessons(memory: Memory) -> list[Fact]:
    """Returns the lessons from false alarms that still stand, oldest first."""
    return memory.select(
        "WHERE predicate = 'lesson' AND actor = ? AND status = 'standing' ORDER BY seq", ACTOR
    )


def learn(
    memory: Memory, config: Config | None, marks: Sequence[MarkedIncident] | None = None
) -> list[WriteResult]:
    """Updates the lessons, and returns those that are new or changed. `marks` replaces the stored marks."""
    marks = Marks(memory.state).all() if marks is None else marks
    by_camera = defaultdict(list)
    for marked in marks:
        by_camera[marked.camera].append(marked)
    causes, marked_ids = dict(memory.rows("SELECT incident, cause FROM causes")), {each.id for each in marks}
    with History(memory.state) as history:
        claims = [
            claim
            for camera, own in by_camera.items()
            if any(each.mark is Mark.FALSE_ALARM for each in own)
            for claim in _lessons(camera, alarms_of(history, camera, own, causes), config)
        ]
        with memory.writing():
            old = {
                (fact.camera, fact.subject, key_of(fact.object)): fact for fact in standing_lessons(memory)
            }
            pairs = [
                (claim, old.pop((claim.camera, claim.subject, key_of(claim.object)), None))
                for claim in claims
            ]
            written = [
                each for claim, fact in pairs if (each := _store(memory, claim, fact, list(old.values())))
            ]
            for fact in (memory.get(each.id) for each in old.values()):
                # One that was loaded from another state has no marks here, and none was taken back.
                if fact.status is FactStatus.STANDING and any(
                    cited in marked_ids or history.incident(cited) for cited in fact.citations
                ):
                    close_fact(memory, fact.id, FactStatus.ENDED)
            return written


def _lessons(camera: str, alarms: Sequence[Alarm], config: Config | None) -> Iterator[Claim]:
    """Yields one claim for each goal and cause of a camera's false alarms."""
    settings = config.cameras.get(camera) if config else None
    false = [alarm for alarm in alarms if alarm.mark is Mark.FALSE_ALARM]
    for goal in dict.fromkeys(alarm.goal for alarm in false):
        named = defaultdict(list)
        for spot in spots([alarm for alarm in false if alarm.goal == goal]):
            named[key_of(describe_cause(spot, settings))].append(spot)
        for group in named.values():
            members = sorted((alarm for spot in group for alarm in spot), key=lambda alarm: alarm.epoch)
            count, setting = len(members), suggest_setting(group, alarms, camera, config)
            advice = (
                f"To stop it, {setting}." if setting else "No one setting stops it safely: try 'confirm'."
            )
            if setting and setting.unmarked:
                advice += f" That would also have removed {setting.unmarked:,} unmarked."
            suggestion = setting and {
                "key": setting.key,
                "value": setting.value,
                "unmarked": setting.unmarked,
            }
            yield Claim(
                *(
                    goal,
                    "lesson",
                    f"{describe_cause(group[0], settings)} sets off `{goal}`",
                    ACTOR,
                    FactSource.DERIVED,
                ),
                confidence=round(min((count + 1) / (count + 2), 0.95), 2),
                citations=tuple(alarm.id for alarm in members[-MAX_CITATIONS:]),
                camera=camera,
                zone=zone_of(group[0], settings),
                note=f"{several(count, 'false alarm')} on {camera}. {advice}",
                details={"false_alarms": count, "suggestion": suggestion},
            )


def _store(memory: Memory, claim: Claim, same: Fact | None, outdated: Sequence[Fact]) -> WriteResult | None:
    """Writes or updates a lesson, which supersedes outdated ones that cite the same incidents."""
    replaced = [
        fact.id for fact in outdated if fact.camera == claim.camera and {*fact.citations} & {*claim.citations}
    ]
    if same and not replaced and (same.citations, same.note) == (claim.citations, claim.note):
        return None
    if not same and _was_dismissed(memory, claim):
        return None
    name = same.id if same else write(memory, claim).id
    memory.db.execute(
        "UPDATE facts SET confidence = ?, citations = ?, note = ?, details = ?, affirmed = ? WHERE id = ?",
        (
            claim.confidence,
            json_text(claim.citations),
            claim.note,
            json_text(claim.details),
            memory.clock(),
            name,
        ),
    )
    for earlier in replaced:
        link_facts(memory, name, FactLink.SUPERSEDES, earlier)
        close_fact(memory, earlier, FactStatus.SUPERSEDED)
    effect = WriteEffect.SUPERSEDED if replaced else WriteEffect.REINFORCED if same else WriteEffect.CREATED
    return WriteResult(name, effect, claim.predicate, claim.confidence, tuple(replaced))


def _was_dismissed(memory: Memory, claim: Claim) -> bool:
    """A lesson that someone contradicted or retracted comes back only with new evidence."""
    return any(
        fact.status in VOID and {*claim.citations} <= {*fact.citations}
        for fact in memory.facts(claim.subject, "lesson", past=True)
    )


def mark_and_learn(
    memory: Memory,
    config: Config | None,
    incident_id: str,
    mark: Mark | None,
    cause: str | None = None,
    *,
    dry_run: bool = False,
) -> list[Fact]:
    """Marks an incident, or takes its mark back with None, and updates the lessons at once.

    Return the lessons that cite the incident, or that the mark changed.
    """
    with History(memory.state) as history:
        incident = history.incident(incident_id)
    if incident is None:
        hint = "'percept incidents' lists them"
        raise InputError(f"there is no incident '{incident_id}'", file=memory.state.folder, hint=hint)
    stored = Marks(memory.state)
    marks = [each for each in stored.all() if each.id != incident.id]
    if mark:
        marks.append(
            MarkedIncident(
                incident.id, mark, incident.camera, incident.goal, incident.t, incident.at, incident.box
            )
        )
    with memory.writing(dry_run=dry_run) as db:
        if cause is not None:
            words = checked("cause", " ".join(cause.split()).rstrip("."), LONGEST_NAME)
            db.execute("INSERT OR REPLACE INTO causes VALUES (?, ?)", (incident.id, words))
        elif mark is not Mark.FALSE_ALARM:
            db.execute("DELETE FROM causes WHERE incident = ?", (incident.id,))
        changed = {
            each.id for each in learn(memory, config, sorted(marks, key=lambda each: (each.at, each.id)))
        }
        stored.put(incident, mark, memory)
        return [
            fact for fact in standing_lessons(memory) if fact.id in changed or incident.id in fact.citations
        ]
