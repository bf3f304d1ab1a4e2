"""Says in one plain sentence what an incident is, for phones and for the pages."""

from __future__ import annotations

import re

from percept.common.units import duration_in_words
from percept.core.entities import RelationKind
from percept.core.entities.recognition import parse_look
from percept.core.incidents import Incident, surprise_remark
from percept.core.inputs import MOTION_LABEL, CameraFault
from percept.core.plan import GoalPlan, RelationCondition, When

PLACEHOLDER = re.compile(r"\{(\w+)\}")
PLACEHOLDERS = ("who", "label", "camera", "goal", "zone", "line", "direction", "duration", "count")
"""What a goal's own `message` may have in braces."""

FAULTS: dict[str, str] = {
    CameraFault.LOST: "The camera has stopped sending pictures",
    CameraFault.FROZEN: "The camera's picture has frozen",
    CameraFault.COVERED: "The camera's view is covered",
    CameraFault.MOVED: "The camera has been moved",
}
_PREPOSITIONS = {
    word: preposition
    for preposition, words in {
        "on": "porch drive driveway patio deck decking terrace balcony veranda verandah stoop lawn grass path"
        " walkway pavement sidewalk street road lane track stairs steps step doorstep mat doormat ramp roof"
        " forecourt floor platform landing bridge pier jetty table shelf sofa couch bed left right",
        "at": "door doors gate gates entrance entry exit window fence wall till tills checkout register"
        " counter desk reception mailbox letterbox postbox bins pool pond dock barrier curb kerb front back"
        " side rear corner feeder pump pumps",
    }.items()
    for word in words.split()
}
_RELATIONS: dict[str, str] = {
    RelationKind.NEAR: "near",
    RelationKind.CARRIED_BY: "carried by",
    RelationKind.HIDES: "in front of",
    RelationKind.LOOKS_LIKE: "resembling",
}
_PLURALS = {"person": "people", "man": "men", "woman": "women", "child": "children", "mouse": "mice"} | {
    **{same: same for same in ("sheep", "deer", "moose", "elk", "fish", "skis", "scissors")},
    "goose": "geese",
    "wolf": "wolves",
    "knife": "knives",
    MOTION_LABEL: "things",
}


def headline_of(incident: Incident) -> str:
    """Returns the incident's headline. One that was stored without gets its goal and its reason."""
    if incident.headline or incident.goal in FAULTS:
        return incident.headline or FAULTS[incident.goal]
    who = f"{_one(incident.label)} " if incident.label else ""
    return capitalised(f"{spaced(incident.goal)}: {who}{incident.verdict.reason}")


def remarks_on(incident: Incident) -> list[str]:
    """Returns what else someone who is told of the incident should know."""
    claim = incident.looks_like and ("yours" if parse_look(incident.looks_like) else incident.looks_like)
    fault = incident.goal in FAULTS and incident.verdict.reason
    unconfirmed = incident.unconfirmed and "not confirmed by the vision model"
    remarks = fault, claim and f"looks like {claim}", unconfirmed, surprise_remark(incident.surprise)
    return [remark for remark in remarks if remark]


def headline(
    goal: GoalPlan, camera: str, message: str | None, label: str | None, count: int, direction: str
) -> str:
    """Words an edge of the goal, in its own `message` if it has one."""
    who, duration = _one(label or MOTION_LABEL), duration_in_words(goal.hold or 0.0)
    if message is None:
        about_place = goal.when in (When.COUNT, When.ABSENT, When.ASK)
        text = _about_place(goal, duration, count) if about_place else _deed(goal, who, duration, direction)
        company = [_relation(each, holds=True) for each in goal.with_all]
        company += [_relation(each, holds=False) for each in goal.without]
        return capitalised(", ".join([text, *company]))
    names = label or " or ".join(goal.labels), camera, goal.name, goal.zone or "view", goal.line or "line"
    values = dict(zip(PLACEHOLDERS, (who, *map(spaced, names), direction, duration, str(count)), strict=True))
    text = PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), message)
    return capitalised(text) if PLACEHOLDER.match(message) else text


def spaced(name: str) -> str:
    """Returns a name from a config as words: `front_door` is `front door`."""
    return " ".join(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d]{2})", " ", name).split()) or name


def _deed(goal: GoalPlan, who: str, duration: str, direction: str) -> str:
    place, there = _the(goal.zone) if goal.zone else "view", _at(goal.zone)
    match goal.when:
        case When.CROSSES:
            return f"{who} crossed {_the(goal.line or 'line')}, going {direction}"
        case When.DWELLS:
            return f"{who} has been {there} for {duration}"
        case When.LEAVES:
            return f"{who} has left {place}" if goal.zone else f"{who} has gone out of view"
        case When.LEFT_BEHIND:
            return f"{who} has been left {there} for {duration}"
        case When.REMOVED:
            return f"{who} is gone from {place}"
    return f"{who} is {there}" if goal.zone else f"{who} has come into view"


def _about_place(goal: GoalPlan, duration: str, count: int) -> str:
    there, labels = _at(goal.zone), goal.labels or (MOTION_LABEL,)
    if goal.when is When.ASK:
        return f"{goal.question} Yes" + (f", for {duration}" if goal.hold else "")
    if goal.when is When.ABSENT:
        none = {"person": "nobody", MOTION_LABEL: "nothing"}.get(
            wanted := " or ".join(labels), f"no {wanted}"
        )
        return f"{none} has been {there} for {duration}"
    several = " or ".join(map(_one if count == 1 else _plural, labels))
    who, has, is_ = (several, "has", "is") if count == 1 else (f"{count} {several}", "have", "are")
    return f"{who} {has} been {there} for {duration}" if goal.hold else f"{who} {is_} {there}"


def _relation(condition: RelationCondition, *, holds: bool) -> str:
    """Words one relation of a goal's `with`, or of its `without`."""
    if condition.kind == RelationKind.IN:
        words = " or ".join(map(_at, condition.others)) or ("in a zone" if holds else "in any zone")
    else:
        others = " or ".join(map(_one, condition.others or (MOTION_LABEL,)))
        others = others if holds else re.sub(r"\bsome(?=one\b|thing\b)", "any", others)
        words = f"{_RELATIONS[condition.kind]} {others}"
    return words if holds else f"not {words}"


def _one(label: str) -> str:
    if label in ("person", MOTION_LABEL):
        return "someone" if label == "person" else "something"
    return f"{'an' if re.match('(?!uni|ute)[aeiou]', label) else 'a'} {spaced(label)}"


def _plural(label: str) -> str:
    label = spaced(label)
    regular = re.sub(r"(?<=[^aeiou])y$", "ie", label) + ("es" if re.search(r"(s|x|ch|sh)$", label) else "s")
    return _PLURALS.get(label, regular)


def _the(name: str) -> str:
    """Puts `the` before a name, unless that is definite by itself, as `bay 2` and `Sam's room` are."""
    name = spaced(name)
    is_definite = re.search(r"^(the|my|our) |\d$| \w$|['\u2019]s ", name, re.IGNORECASE)
    return name if is_definite else f"the {name}"


def _at(zone: str | None) -> str:
    if zone is None:
        return "in view"
    nouns = re.findall(r"[^\W\d]{2,}", spaced(zone).casefold()) or [""]
    return f"{_PREPOSITIONS.get(nouns[-1], 'in')} {_the(zone)}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
