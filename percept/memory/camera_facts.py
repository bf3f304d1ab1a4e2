"""Turns the stays and incidents that a watch stored into `visited`, `at` and `set_off` facts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from percept.common.limits import LONGEST_NAME, LONGEST_TEXT
from percept.core.incidents import Incident
from percept.memory.conflicts import flag
from percept.memory.facts import Claim, Fact, FactSource, FactStatus, key_of
from percept.memory.memory import Memory, close_fact, json_text
from percept.memory.writes import write
from percept.store.history import CameraStatus, History
from percept.store.stays import Stay

PAGE = 200
"""The number of rows in one transaction, kept small so that another writer never waits long."""
MISSING_AFTER = 30.0
"""The seconds that a new run must have watched before what an earlier one left standing counts as gone."""
MOST_CITED = 4
_ENDINGS = {"moved": "left", "left_view": "left", "vanished": "left", "lost": "lost", "evicted": "lost"}


def observe(memory: Memory, *, reconcile: bool = True) -> Counter[str]:
    """Writes facts for what is new since the last pass, and counts the effects. Passes may run at once.

    With `reconcile`, also renew what is still in view, and end what a later run no longer sees.
    """
    done: Counter[str] = Counter()
    with History(memory.state) as history:
        while _ingest_page(memory, history, done):
            pass
        if reconcile:
            cameras = {status.camera: status for status in history.cameras()}
            for stays in _pages(iter(history.stays.ongoing())):
                with memory.writing():
                    for stay in stays:
                        _renew(memory, history, stay)
            for fact in memory.select("WHERE predicate = 'at' AND status = 'standing' AND source = 'camera'"):
                if fact.camera in cameras and _end_if_missed(memory, history, fact, cameras[fact.camera]):
                    done["ended"] += 1
    return done


def _pages(stays: Iterator[Stay]) -> Iterator[list[Stay]]:
    while page := list(islice(stays, PAGE)):
        yield page


def _ingest_page(memory: Memory, history: History, done: Counter[str]) -> bool:
    """Writes the facts of one page of records, and returns whether there may be more.

    A database that has another identity, such as one made after damage, is read from its start.
    """
    identity, newest = history.newest()
    if _bookmark(memory, identity, newest) == newest:
        return False
    with memory.writing():
        last_stay, last_incident = _bookmark(memory, identity, history.newest()[1])
        stays, incidents = history.stays.after(last_stay, PAGE), history.incidents_after(last_incident, PAGE)
        for stay in stays.values():
            done[_ingest_stay(memory, history, stay)] += 1
        tallies = {each.camera: each.plan.tallies for each in history.cameras() if each.plan}
        for incident, run in incidents.values():
            if run:
                is_tally = incident.goal in tallies.get(incident.camera, ())
                done[write(memory, _claim_of(incident, run, is_tally)).status] += 1
        reached = (
            max(stays, default=max(last_stay, newest[0])),
            max(incidents, default=max(last_incident, newest[1])),
        )
        memory.set_bookmark("observed", [identity, *reached])
    return PAGE in (len(stays), len(incidents))


def _bookmark(memory: Memory, identity: str, newest: tuple[int, int]) -> tuple[int, int]:
    of, stay, incident = memory.bookmark("observed") or (None, 0, 0)
    return (stay, incident) if of == identity and stay <= newest[0] and incident <= newest[1] else (0, 0)


def _claim_of(incident: Incident, run: str, is_tally: bool) -> Claim:
    """Returns the `set_off` claim for an incident."""
    details = {
        "incident": incident.id,
        "label": incident.label,
        "appearance": incident.appearance,
        "run": run,
        "surprise": incident.surprise,
    } | ({"tally": True} if is_tally else {})
    return Claim(
        *((incident.subject or incident.camera)[-LONGEST_NAME:], "set_off", incident.goal),
        *(f"camera:{incident.camera}", FactSource.CAMERA, min(max(incident.verdict.confidence, 0.0), 1.0)),
        citations=(incident.id, incident.episode, *incident.evidence[:MOST_CITED]),
        since=incident.epoch,
        camera=incident.camera,
        zone=incident.zone,
        note=_storable(f"{incident.label or ''} {incident.verdict.reason}"),
        details=details,
    )


def _storable(text: str) -> str:
    """Makes a label or a judge's reason storable, so that bad text from outside blocks no other fact."""
    return text.replace("\0", " ")[:LONGEST_TEXT]


def _fact_of(memory: Memory, stay: Stay) -> Fact | None:
    rest = "INDEXED BY facts_by_subject WHERE subject_key = ? AND predicate = ?"
    named = key_of(_subject(stay)), "at" if stay.stands else "visited"
    return next(iter(memory.select(f"{rest} AND json_extract(details, '$.stay') = ?", *named, stay.id)), None)


def _subject(stay: Stay) -> str:
    return _storable(stay.subject)[-LONGEST_NAME:]


def _ingest_stay(memory: Memory, history: History, stay: Stay) -> str:
    """Writes or updates a stay's `visited` or `at` fact, and returns what that did."""
    until = stay.since if stay.until is None else stay.until
    details: dict[str, Any] = {"label": stay.label, "appearance": stay.appearance, "run": stay.run}
    details |= {"stay": stay.id, "open": stay.ending is None}
    if stay.ending in _ENDINGS:
        details |= {"ending": _ENDINGS[stay.ending], "noticed": stay.noticed}
    cited, details["surprise"] = history.stays.cited_for(stay, MOST_CITED)
    cited = cited or [stay.id]
    claim = Claim(
        subject=_subject(stay),
        predicate="at" if stay.stands else "visited",
        object=stay.zone or stay.camera,
        actor=f"camera:{stay.camera}",
        source=FactSource.CAMERA,
        confidence=min(max(stay.score, 0.0), 1.0),
        citations=tuple(cited),
        since=stay.since,
        until=None if stay.stands and stay.ending not in _ENDINGS else until,
        camera=stay.camera,
        zone=stay.zone,
        note=_storable(stay.label),
        details=details,
    )
    effect, fact = "updated", _fact_of(memory, stay)
    if fact is None:
        written = write(memory, claim)
        effect, fact = written.status, memory.get(written.id)
    if fact.actor == claim.actor:
        memory.db.execute(
            "UPDATE facts SET details = ?1, citations = ?2, note = ?3, affirmed = max(affirmed, ?4),"
            " until = iif(predicate = 'visited' AND status = 'standing', ?4, until) WHERE id = ?5",
            (json_text(fact.details | details), json_text(cited), claim.note, until, fact.id),
        )
    if stay.stands and stay.ending in _ENDINGS and fact.status is FactStatus.STANDING:
        _end(memory, fact, claim, until)
        return "ended" if effect == "updated" else effect
    return effect


def _end(memory: Memory, fact: Fact, seen: Claim, until: float) -> None:
    """Ends a fact whose subject was seen to leave. A commitment is flagged instead, for review."""
    if not fact.committed_by:
        close_fact(memory, fact.id, FactStatus.ENDED, until)
        return
    head = seen.subject, "left", seen.object, seen.actor, seen.source, seen.confidence, seen.citations
    left = write(memory, Claim(*head, since=until, camera=seen.camera, zone=seen.zone, note=seen.note))
    flag(memory, fact.id, left.id)


def _renew(memory: Memory, history: History, stay: Stay) -> None:
    """Extends a stay's fact to the camera's latest frame, since the entity has not been missed."""
    if (fact := _fact_of(memory, stay)) and (last_seen := history.last_observed_at(stay.camera, stay.run)):
        memory.db.execute(
            "UPDATE facts SET affirmed = ?1, until = iif(predicate = 'visited', ?1, until)"
            " WHERE id = ?2 AND status = 'standing' AND affirmed < ?1 AND json_extract(details, '$.open')",
            (last_seen, fact.id),
        )


def _end_if_missed(memory: Memory, history: History, fact: Fact, camera: CameraStatus) -> bool:
    """Ends a fact from an earlier run once the present run has watched long enough without seeing it.

    The motion detector takes whatever stands still at its start for background, so it proves no absence.
    """
    if fact.committed_by or fact.details.get("run") in (None, camera.run) or camera.detector == "motion":
        return False
    later = history.watched(camera.camera, fact.affirmed, float("inf"), camera.run)
    if sum(until - max(since, fact.affirmed) for since, until in later) < MISSING_AFTER:
        return False
    details = fact.details | {
        "open": False,
        "ending": "not_seen_again",
        "noticed": max(later[0][0], fact.affirmed),
    }
    with memory.writing() as db:
        db.execute("UPDATE facts SET details = ? WHERE id = ?", (json_text(details), fact.id))
        close_fact(memory, fact.id, FactStatus.ENDED, fact.affirmed)
    return True
