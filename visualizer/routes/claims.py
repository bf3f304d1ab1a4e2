"""Routes for what people have claimed or marked as a false alarm, and for what that has silenced."""

from __future__ import annotations

from typing import Literal

import msgspec
from fastapi import APIRouter, HTTPException, Response

from evidence import Failure
from evidence.handles import handle_for
from percept.appearance.marked import marked_picture
from percept.appearance.sightings import reading
from percept.capture.storage import EvidenceKind
from percept.core.gate import Refusal
from percept.memory.assertion_lapse import lapse_of_fact
from percept.memory.claimed import (
    ClaimedExample,
    KnownBy,
    claimed_things,
    find_examples,
    picture_of,
    remove_example,
    renew_example,
)
from percept.memory.entity_assertions import silenced_goals
from percept.memory.examples import subject_pixels, thumbnail
from percept.memory.false_alarms import silencing_marks
from percept.memory.memory import Memory
from percept.store.history import StoredEpisode
from visualizer.memory_queries import TRACE_IS_READ_ONLY, read_memory
from visualizer.viewed_state import ViewedState
from visualizer.web import Body, Viewed, json_response

router = APIRouter(prefix="/claims")

MAX_SILENCED = 24
_SILENCING = Refusal.SILENCED, Refusal.SILENCED_LOOKALIKE, Refusal.FALSE_ALARM


@router.get("")
def get_claims(viewed: Viewed) -> Response:
    with read_memory(viewed) as memory, viewed.history() as history:
        things = [
            {"name": thing.name, "examples": [_described(viewed, memory, each) for each in thing.examples]}
            for thing in claimed_things(memory)
        ]
        silenced = [_with_picture(viewed, each) for each in history.refused(_SILENCING, MAX_SILENCED)]
    return json_response(
        {"things": things, "false_alarms": silencing_marks(viewed.state), "silenced": silenced}
    )


def _described(viewed: ViewedState, memory: Memory, example: ClaimedExample) -> dict[str, object]:
    facts = [fact for fact in map(memory.get, example.facts) if not lapse_of_fact(viewed.state, fact)]
    goals = [silenced_goals(fact, memory.state, example.label) for fact in facts]
    known = [each for each in goals if each is not None]
    silences = sorted({goal for each in known for goal in each}) if known else None
    return msgspec.structs.asdict(example) | {"silences": silences, "lapsed": not facts}


def _with_picture(viewed: ViewedState, episode: StoredEpisode) -> dict[str, object]:
    found = [
        viewed.evidence.get(handle_for(episode.id, kind))
        for kind in (EvidenceKind.PICTURE, EvidenceKind.OPENING_PICTURE)
    ]
    shown = next((each for each in found if not isinstance(each, Failure)), found[-1])
    return msgspec.structs.asdict(episode) | {"shown": shown.to_json()}


@router.get("/picture")
def get_picture(viewed: Viewed, look: str = "", incident: str = "") -> Response:
    """Returns the picture that was kept with an example or a mark, or else the incident's subject."""
    with reading(viewed.state) as sightings, viewed.history() as history:
        picture = picture_of(viewed.state, look) if look else marked_picture(sightings, incident)
        stored = None if picture else history.incident(incident)
    if stored and (pixels := subject_pixels(viewed.state, stored)) is not None:
        picture = thumbnail(pixels)
    if not picture:
        raise HTTPException(404, "No picture of it is left")
    return Response(picture, media_type="image/jpeg")


@router.post("/{fact_id}/{action}")
def post_change(viewed: Viewed, fact_id: str, action: Literal["remove", "renew"], _: Body) -> Response:
    """Removes or renews the example that the fact is about."""
    if viewed.trace:
        raise HTTPException(409, TRACE_IS_READ_ONLY)
    with Memory(viewed.state) as memory:
        example = find_examples(memory, fact_id)[0]
        if action == "renew":
            return json_response({"look": renew_example(memory, example), "known_by": KnownBy.VIEWS})
        remove_example(memory, example)
    return json_response({"removed": example.look})
