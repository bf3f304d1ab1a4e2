"""Decides which relation a clause's verb means, given its subject and the site.

"Left" is a departure for a car, a count at the door for a customer, and being put down for a bag.
"""

from __future__ import annotations

from collections.abc import Callable

from percept.core.labels import group_of
from percept.core.plan import When
from percept.memory.query.english.clauses import DURATIONS, Clause, Fields
from percept.memory.query.english.said import CONDITIONS, UnanswerableError, require
from percept.memory.query.site import SiteGoal
from percept.memory.query.typed import SiteRelation

_WAYS = {"enter": "in", "arrive": "in", "exit": "out", "leave": "out"}
_STATES = "present", "exist", "absent", "empty", "occupied"
_MOVEMENTS = {"arrive": "arrived", "enter": "arrived", "leave": "left", "exit": "left", "absent": "absent"}
_MOVEMENTS |= {"return": "returned", "move": "moved", "pass": "passed"}


def selections_of(clause: Clause) -> list[Fields]:
    """Returns the fields of each selection that the clause may mean."""
    narrowing, sense = clause.narrowing(), _sense_of(clause)
    if not clause.things and sense not in ("fire", "blind", "watching", "empty", "occupied", "cross"):
        require(clause.said.has("busy", "event", "visit", "spot"))
        clause.assume_people()
    shared = narrowing | {"things": tuple(clause.things)} | _visitors_zone(clause, sense)
    relations = _coming_again(clause, sense) or _at_a_door(clause, sense)
    if not relations:
        require(not clause.said.has("at_line"))
        relations = _IN_VIEW.get(sense, _movement)(clause, sense)
    return [
        shared | {"period": period} | each
        for each in relations
        for period in clause.periods(SiteRelation(each["relation"]))
    ]


def _sense_of(clause: Clause) -> str:
    """Returns the verb's sense, after checking that it suits the subject. With no verb it is `exist`."""
    said, want, sense = clause.said, clause.want, clause.said.get("sense")
    of_camera = said.has("equipment") or (sense == "blind" and (said.has("event") or want in DURATIONS))
    require(of_camera == (sense in ("blind", "watching")) and not (of_camera and said.has("thing")))
    if said.has("spot"):
        require(sense in ("empty", "occupied", "absent", "arrive") and not said.has("inflected"))
        require(sense != "absent" or said.has("thing"))
    require(said.has("spot") or not said.has("thing") or sense not in ("empty", "occupied"))
    require(not said.has("of_line") or sense == "cross")
    require(not said.has("there") or sense != "absent")
    require(not said.has("intransitive") or said.has("event") or not said.has("thing"))
    require(not said.has("happen") or said.has("event", "delivery") or said.get("thing") == "anything")
    require(not said.has("ending") or want == "when" or (said.has("equipment") and want == "whether"))
    if said.has("delivery"):
        raise UnanswerableError(
            "cameras can't tell a delivery from a visit. Ask about a van, a person or a parcel"
        )
    if said.has("home") and clause.people:
        raise UnanswerableError("the cameras don't know who lives there. Ask whether anyone came or left")
    if sense:
        return sense
    require(said.has("thing", "busy"))
    require(not (said.has("bare") and said.has("adverb")))
    require(not said.has("bare") or want != "whether" or said.has("nth", "zone", "during."))
    if said.has("happen"):
        require(want != "which")  # "What happened?" asks for the summary.
        return "move"
    return "arrive" if said.has("had", "via") or want.startswith("by_") else "exist"


def _visitors_zone(clause: Clause, sense: str) -> Fields:
    """Where the site has a goal called `visitor`, that says where visitors go."""
    if not clause.said.get("thing", "").startswith("visitor") or clause.said.has("zone", "camera"):
        return {}
    plans = (goal.plan for goal in clause.site.goals if goal.plan.name.startswith("visitor"))
    zones = {plan.zone for plan in plans if plan.when is When.ENTERS}
    return {"zone": zones.pop()} if len(zones) == 1 and sense != "pass" else {}


def _coming_again(clause: Clause, sense: str) -> list[Fields]:
    """Reads "the same one", "again", and "did anyone come twice"."""
    said = clause.said
    comes = sense in ("arrive", "enter", "return", "exist", "present")
    repeated = int(said.get("number", 0)) + (said.get("bound") == "above") > 1
    twice = repeated and said.get("unit") == "times" and clause.people and said.get("noun") != "many"
    require(comes or not said.has("again") or said.has("after."))
    if not (said.has("same") or (comes and said.has("again")) or (twice and clause.want == "whether")):
        return []
    require(comes or said.has("same"))
    said.drop("number", "bound")
    return [{"relation": "returned", "line": None}]


def _at_a_door(clause: Clause, sense: str) -> list[Fields]:
    """Where a line counts who goes in and out, coming, leaving and being there go by those counts."""
    said = clause.said
    if sense == "cross":
        return [{"relation": "crossed", "direction": said.get("way")}]
    if said.has("zone", "outdoors") or sense not in (*_WAYS, *_STATES, "move"):
        return []
    goals = clause.site.crossings(said.get("camera"), said.get("line"), None)
    goals = [goal for goal in goals if not clause.labels or any(map(goal.plan.accepts_label, clause.labels))]
    crossed: Fields = {"relation": "crossed", "direction": _WAYS.get(sense)}
    explicit = sense in ("enter", "exit") or (said.has("line") and not said.has("at_line"))
    if explicit and (goals or said.has("line") or (clause.people and not said.has("camera"))):
        return [crossed]
    if clause.one or not any(goal.tally and _may_count(clause, goal) for goal in goals):
        return [{"relation": "inside"}] if said.has("inside") and clause.people else []
    in_view: Fields = {
        "relation": "arrived" if sense in _WAYS else _MOVEMENTS.get(sense, "present"),
        "line": None,
    }
    # The counts at one door can't show that nobody was in front of another camera.
    anywhere = said.get("thing") == "person" and not said.has("camera", "line", "inside", "premises")
    others = set(clause.site.cameras) - {goal.camera for goal in goals}
    elsewhere = [in_view] if anywhere and others and clause.want in ("whether", "which") else []
    if sense in _STATES:
        return _behind_a_door(clause, sense, in_view) + ([] if clause.flipped else elsewhere)
    return [crossed, in_view] if said.has("at_line") or not clause.people else [crossed, *elsewhere]


def _may_count(clause: Clause, goal: SiteGoal) -> bool:
    """A tally without labels at a door for people says nothing of the cars in the yard."""
    return clause.people or not clause.labels or clause.site.can_name(goal.camera, clause.labels)


def _behind_a_door(clause: Clause, sense: str, in_view: Fields) -> list[Fields]:
    said, want = clause.said, clause.want
    came: Fields = {"relation": "crossed", "direction": "in"}
    inside: Fields = {"relation": "inside", "line": None}
    if sense in ("absent", "empty"):
        require(want == "whether" and not said.has("ever"))
        clause.throughout, clause.flipped = False, True
        return [inside]
    if said.has("at_line") or (said.has("seen") and not said.get("thing", "").startswith("customer")):
        return [came, in_view]
    now = said.has("now") or (said.get("tense") == "present" and not clause.period)
    timed = want in (*DURATIONS, "peak") or said.has("seconds", "lingering", "together", "still")
    indoors = (
        want == "whether" and not said.has("seen") and (sense != "exist" or said.has("premises", "camera"))
    )
    if now or timed or indoors or clause.is_moment:
        return [inside]
    return [came, inside] if sense == "present" and not clause.is_whole_days else [came]


def _alarm(clause: Clause, sense: str) -> list[Fields]:
    kinds = {"dwell_goal": When.DWELLS, "left_goal": When.LEFT_BEHIND}
    for feature in clause.said.only(*kinds):
        goals = {goal.plan.name for goal in clause.site.goals if goal.plan.when is kinds[feature]}
        require(len(goals) == 1)
        return [{"relation": "fired", "goal": goals.pop()}]
    return [{"relation": "fired"}]


def _camera(clause: Clause, sense: str) -> list[Fields]:
    """A camera that worked was never blind."""
    said, whether = clause.said, clause.want == "whether"
    if sense == "watching" and said.has("not") and not whether:
        del said["not"]
    elif sense == "watching" or (said.has("ending") and whether):
        require(whether and not said.has("ever") and not (said.has("ending") and clause.period))
        said.update({"now": "yes"} if said.has("ending") else {})
        clause.throughout, clause.flipped = False, True
    return [{"relation": "blind"}]


def _place(clause: Clause, sense: str) -> list[Fields]:
    """A cat or a bag may or may not count against "empty", so that has two readings."""
    said = clause.said
    if sense == "empty" and clause.want == "whether" and clause.period and not clause.is_moment:
        clause.throughout |= not said.has("ever", "seconds")
    relation: Fields = {"relation": "absent" if sense == "empty" else "present"}
    here = {kind.label for kind in clause.site.sightings.kinds if kind.zone == said.get("zone")}
    large = sorted(label for label in here if label == "person" or group_of(label) == "vehicle")
    return [relation, *([relation | {"things": tuple(large)}] if large and not clause.things else [])]


def _handled(clause: Clause, sense: str) -> list[Fields]:
    """Reads the passives "was left" and "was taken"."""
    said = clause.said
    if clause.vehicles or clause.living:
        require(clause.vehicles and not said.has("bare_state"))
        return [{"relation": "present" if sense == "put" else "left"}]
    if sense == "take":
        return [{"relation": "left"} | ({"things": ("item",)} if said.get("thing") == "anything" else {})]
    lay = clause.want in DURATIONS or said.has("seconds") or clause.throughout
    return [{"relation": "present" if lay else "put_down"}]


def _presence(clause: Clause, sense: str) -> list[Fields]:
    said, want = clause.said, clause.want
    if said.has("not") and want != "whether":
        require(clause.one or want not in ("count", "which"))
        del said["not"]
        return [{"relation": "absent"}]
    # To stop and to park are arrivals too, unless the sentence speaks of their length.
    lasting = want in DURATIONS or said.has("seconds") or clause.throughout
    require(lasting or not said.has("stopping"))
    require(lasting or not said.has("parking") or said.get("form") == "ing" or want == "whether")
    if said.has("staying") and want == "whether" and not said.has("seconds", "lingering"):
        clause.throughout |= bool(clause.period) if clause.one else "overnight" in clause.period
    visitors = sense == "exist" and said.get("thing", "").startswith(("visitor", "caller", "guest"))
    arrival = (
        said.has("via")
        or (want == "when" and said.has("back", "bare"))
        or (want == "duration" and said.has("visit") and clause.is_moment)
        or (visitors and want in ("whether", "count") and not said.has("seen", "together"))
    )
    return [{"relation": "arrived" if arrival else "present"}]


def _movement(clause: Clause, sense: str) -> list[Fields]:
    said, want = clause.said, clause.want
    lasting = want in DURATIONS or said.has("seconds") or clause.throughout
    require(not said.has("parking") or not (lasting or said.get("form") == "ing"))
    require(want not in DURATIONS or sense != "arrive" or said.has("event", "stray_for"))
    perfect = said.get("tense") == "perfect" and not clause.period and want == "whether"
    if perfect and clause.one and not said.has("ever", "number", *CONDITIONS):
        # "Has the car come back?" asks how things stand.
        if sense == "return" or (sense == "arrive" and said.has("home")):
            return [{"relation": "present", "period": "now"}]
        if sense in ("leave", "exit"):
            return [{"relation": "absent", "period": "now"}, {"relation": "left"}]
    if sense in ("leave", "exit") and lasting and not clause.people:
        return [{"relation": "absent"}]
    if sense == "move" and want in ("count", "when") and clause.one:
        return [{"relation": "moved"}, {"relation": "left"}]
    return [{"relation": _MOVEMENTS[sense]}]


_IN_VIEW: dict[str, Callable[[Clause, str], list[Fields]]] = {
    "fire": _alarm,
    **dict.fromkeys(("blind", "watching"), _camera),
    **dict.fromkeys(("empty", "occupied"), _place),
    **dict.fromkeys(("put", "take"), _handled),
    **dict.fromkeys(("present", "exist"), _presence),
}
