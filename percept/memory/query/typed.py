"""The one form that every question takes, whether English, an agent or a language model wrote it."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from percept.common.limits import LONGEST_NAME

MAX_DEPTH = 3
_Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Count = Annotated[int, Field(ge=0, le=10**9)]


class SiteRelation(StrEnum):
    """present, absent, inside (by the counts at a door) and blind last for a time. The others are events:
    passed entered no zone, moved is arrived or left, fired is an alarm."""

    PRESENT = "present"
    ABSENT = "absent"
    INSIDE = "inside"
    BLIND = "blind"
    ARRIVED = "arrived"
    LEFT = "left"
    RETURNED = "returned"
    MOVED = "moved"
    PASSED = "passed"
    PUT_DOWN = "put_down"
    CROSSED = "crossed"
    FIRED = "fired"

    @property
    def lasts(self) -> bool:
        return self in ("present", "absent", "inside", "blind")


class Wanted(StrEnum):
    """What to answer. until is when it ended, ago how long since, delay how long after `after`, peak the most
    at once, which a list. owner, rules and about read what people told the memory."""

    WHETHER = "whether"
    COUNT = "count"
    WHICH = "which"
    PEAK = "peak"
    WHEN = "when"
    UNTIL = "until"
    AGO = "ago"
    DELAY = "delay"
    USUAL_TIME = "usual_time"
    DURATION = "duration"
    LONGEST = "longest"
    SHORTEST = "shortest"
    AVERAGE = "average"
    MEDIAN = "median"
    BY_HOUR = "by_hour"
    BY_DAY = "by_day"
    COMPARE_COUNT = "compare_count"
    COMPARE_DURATION = "compare_duration"
    COMPARE_TIME = "compare_time"
    WHERE = "where"
    SUMMARY = "summary"
    TRUST = "trust"
    OWNER = "owner"
    RULES = "rules"
    ABOUT = "about"


class Selection(BaseModel):
    """Which stays or events are meant. Every field narrows it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    things: tuple[_Name, ...] = Field(
        default=(),
        max_length=8,
        description="Labels (person), groups (vehicle, animal, bag, item), symbols (car-3) or names.",
    )
    one: bool = Field(
        default=False, description="All sightings are of one and the same thing, as in 'the car'."
    )
    looks_like: _Name | None = Field(
        default=None, description="A colour or clothes. It gives likely matches only."
    )
    relation: SiteRelation = SiteRelation.PRESENT
    zone: _Name | None = None
    camera: _Name | None = None
    line: _Name | None = None
    direction: Literal["in", "out", "left", "right", "up", "down"] | None = None
    goal: _Name | None = Field(default=None, description="For fired. Default: every goal that is no tally.")
    period: _Name | None = Field(
        default=None, description="Such as 'yesterday afternoon', 'at 9:30', 'now' or 'at night on any day'."
    )
    since: _Name | None = Field(
        default=None, description="In place of period: RFC 3339, or 2h for that long ago."
    )
    until: _Name | None = None
    min_seconds: _Seconds | None = Field(
        default=None, description="Only stays or absences at least this long."
    )
    max_seconds: _Seconds | None = None
    together: Annotated[int, Field(ge=1, le=10**6)] = Field(
        default=1, description="So many there at once, or more."
    )
    nth: Annotated[int, Field(ge=-1000, le=1000)] = Field(
        default=0, description="1 is the first, -1 the last."
    )
    during: Selection | None = None
    before: Selection | None = None
    after: Selection | None = None

    @property
    def conditions(self) -> dict[str, Selection]:
        named = {"during": self.during, "before": self.before, "after": self.after}
        return {name: other for name, other in named.items() if other}

    @property
    def depth(self) -> int:
        return 1 + max((other.depth for other in self.conditions.values()), default=0)

    def but(self, **changes: object) -> Self:
        """Returns a copy with these fields changed."""
        return self.model_copy(update=changes)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _fields_fit_the_relation(self) -> Self:
        relation, timed = self.relation, self.min_seconds is not None or self.max_seconds is not None
        problems = {
            f"conditions nest at most {MAX_DEPTH} deep": self.depth > MAX_DEPTH,
            "give period, or since and until": self.period and (self.since or self.until),
            "line and direction go with crossed": (self.line or self.direction) and relation != "crossed",
            "goal goes with fired": self.goal and relation != "fired",
            "together goes with present or inside": self.together > 1
            and relation not in ("present", "inside"),
            "crossed and fired have no duration": timed and relation in ("crossed", "fired"),
            "blind takes no things": relation == "blind" and (self.things or self.looks_like),
            f"{relation} takes no zone": self.zone and relation in ("passed", "crossed", "inside"),
        }
        for problem in filter(problems.get, problems):
            raise ValueError(problem)
        return self


class SiteQuery(Selection):
    """A selection, and what is wanted of it."""

    want: Wanted = Wanted.WHETHER
    unit: Literal["things", "times", "individuals"] = Field(
        default="things",
        description="What counts: tracked things, each stay or event, or different individuals.",
    )
    at_least: _Count | None = Field(default=None, description="For whether. Default: 1.")
    at_most: _Count | None = None
    throughout: bool = Field(default=False, description="For whether: it held for the whole period.")
    in_total: bool = Field(
        default=False, description="For whether: min_seconds and max_seconds bound the sum within the period."
    )
    negated: bool = Field(default=False, description="For whether: swaps yes and no.")
    versus: Selection | None = Field(default=None, description="The other side of a comparison.")
    expect: Literal["more", "fewer", "equal"] | None = Field(
        default=None,
        description="Makes a comparison a yes or no. For compare_time, more is later in the day."
        " For by_hour and by_day, fewer puts the quietest first.",
    )
    words: _Name | None = Field(default=None, description="The topic, for rules and about.")

    @model_validator(mode="after")
    def _fields_fit_what_is_wanted(self) -> Self:
        bounded = self.at_least is not None or self.at_most is not None
        timed = self.min_seconds is not None or self.max_seconds is not None
        ranked = self.versus or self.want in ("by_hour", "by_day")
        problems = {
            "versus goes with a comparison": bool(self.versus) != self.want.startswith("compare"),
            "expect goes with a comparison, by_hour or by_day": self.expect and not ranked,
            "at_least, at_most, throughout and negated go with whether": self.want != "whether"
            and (bounded or self.throughout or self.negated),
            "throughout goes with a state, and no count or duration": self.throughout
            and (bounded or self.nth or self.together > 1 or self.min_seconds or not self.relation.lasts),
            "in_total goes with whether, a state and a duration": self.in_total
            and (self.want != "whether" or not (self.relation.lasts and timed) or bounded or self.throughout),
            "delay needs after": self.want == "delay" and not self.after,
            "peak goes with present or inside": self.want == "peak"
            and self.relation not in ("present", "inside"),
            "words goes with rules or about": self.words and self.want not in ("rules", "about"),
            f"{self.want} needs one thing": self.want in ("owner", "about") and len(self.things) != 1,
        }
        for problem in filter(problems.get, problems):
            raise ValueError(problem)
        return self
