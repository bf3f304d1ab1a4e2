"""Turns the features of one parse into typed queries: several where English leaves a choice, or none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from percept.core.labels import group_of, is_living
from percept.core.plan import When
from percept.memory.query.names import SiteNames
from percept.memory.query.site import is_portable
from percept.memory.query.times import ABSENCE, day_of, read_period
from percept.memory.query.typed import SiteQuery

LINGERING = 30.0
"""The seconds from which a stay is hanging around, unless a `dwells` goal says otherwise."""
ROUNDING = 0.2
"""People round, so "stayed 5 minutes" allows this share either way."""
Fields = dict[str, Any]
_SUBJECT = "thing", "noun", "det", "or.", "or.thing", "event", "equipment"
_CORE_OF_NIGHT = "between 22:00 and 06:00"


class SenselessError(Exception):
    """The words fit the grammar, but don't make a question."""


class UnanswerableError(Exception):
    """The question is understood, and cameras can't answer it. The message says why."""


def require(condition: object) -> None:
    if not condition:
        raise SenselessError


def queries_of(names: SiteNames, features: Mapping[str, str], *, has_period: bool) -> list[SiteQuery]:
    """Returns each query that a parse may mean. `has_period` says that an option gives the time."""
    said = dict(features)
    try:
        return [SiteQuery(**fields) for fields in _Question(names, said, has_period).readings()]
    except (SenselessError, ValidationError):
        return []


def _scoped(said: Mapping[str, str], scope: str) -> dict[str, str]:
    return {
        name.removeprefix(scope): value
        for name, value in said.items()
        if name.startswith(scope) and name != scope
    }


def _joined(said: Mapping[str, str], prefix: str) -> str:
    return " ".join(value for name, value in sorted(said.items()) if re.fullmatch(rf"{prefix}\d+", name))


def _without_time(said: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in said.items() if not re.fullmatch(r"time\d+", name)}


class _Clause:
    """One clause, which stands for a selection."""

    def __init__(
        self, names: SiteNames, said: dict[str, str], want: str, main: _Clause | None = None
    ) -> None:
        self.names, self.site, self.said, self.want = names, names.site, said, want
        self.period = _joined(said, "time")
        if part := said.get("part"):
            require(not re.search("morning|afternoon|evening|night", self.period) or part in self.period)
            self.period = self.period if part in self.period else f"{self.period} in the {part}".strip()
        if "night" in said and "night" not in self.period:
            self.period = f"{self.period} at night".strip()
        self.throughout = "throughout" in said
        self._take_object()
        if "together" in said and re.search(r"day and ", self.period) and "number" not in said:
            del said["together"]  # "On Monday and Tuesday together" is a sum.
        require(not ("there" in said and said.get("sense") == "absent"))
        if main and "elided" in said and not said.keys() & {"thing", "event"}:
            said.update({name: value for name, value in main.said.items() if name in _SUBJECT})
        if main and ("elided" in said and "event" not in said):
            said.update({name: main.said[name] for name in ("sense", "way", "parking") if name in main.said})
        if said.get("pronoun") == "yes":
            require(main and "thing" in main.said)
            said.update(
                {name: value for name, value in main.said.items() if name in _SUBJECT} if main else {}
            )
        if "owner.thing" in said:
            require("thing" not in said)
            said.update(thing=said["owner.thing"], det="the", noun="one")
        self._check_names()
        self.things = [said[name] for name in ("thing", "or.thing") if name in said]
        labels = [
            label
            for name in self.things
            for thing in [names.thing(name)]
            for label in thing.labels + thing.perhaps
        ]
        self.people = bool(labels) and "person" in labels
        self.vehicles = any(group_of(label) == "vehicle" for label in labels)
        self.portable = bool(labels) and all(map(is_portable, labels))
        self.living = any(map(is_living, labels))
        definite = said.get("noun") == "name" or (said.get("det") == "the" and said.get("noun") == "one")
        self.one = definite and len(self.things) == 1 and "nth" not in said or (definite and not self.people)
        self.one = self.one and not self.people and "same" not in said

    def _take_object(self) -> None:
        """Reads "did anyone leave a bag" as "was a bag left"."""
        said = self.said
        if "object." not in said:
            return
        if (
            self.want == "which"
            or said.get("pronoun") != "any"
            and not ("none" in said and said.get("thing") == "person")
        ):
            if self.want == "which" or "thing" in said:
                raise UnanswerableError(
                    "nothing on record says who, as the cameras don't tie a person to a thing"
                )
            raise SenselessError
        require(
            not _joined(said, "looks") and "object.pronoun" not in said or said.get("object.pronoun") == "any"
        )
        taken = _scoped(said, "object.")
        for name in [
            name for name in said if name.startswith("object.") or name in ("thing", "pronoun", "noun")
        ]:
            del said[name]
        require(not _joined(taken, "time"))
        said.update(taken)

    def _check_names(self) -> None:
        said = self.said
        if name := said.get("unknown_place.unknown"):
            zones = f". The zones are: {', '.join(sorted(self.site.zones))}" if self.site.zones else ""
            raise UnanswerableError(f"no zone or camera called '{name}' is known{zones}")
        if name := said.get("unknown"):
            require(said.keys() & {"sense", "seen"} and "tense" in said)
            raise UnanswerableError(
                f"no person or thing called '{name}' is known, and cameras report no names"
            )
        if "who" in said:
            raise UnanswerableError("nothing on record says who, and the cameras don't report names")

    def selections(self) -> list[Fields]:
        """Returns the fields of each selection that the clause may mean."""
        said = self.said
        fields: Fields = {name: said[name] for name in ("zone", "camera", "line", "goal") if name in said}
        fields |= {"things": tuple(self.things), "one": self.one, "nth": int(said.get("nth", 0))}
        if looks := _joined(said, "looks"):
            fields["looks_like"] = f"with {looks}" if "worn" in said else looks
        if "seconds" in said:
            seconds, length = float(said["seconds"]), said["length"]
            ends = {"least": (seconds, None), "most": (None, seconds)}
            fields["min_seconds"], fields["max_seconds"] = ends.get(
                length, (seconds * (1 - ROUNDING), seconds * (1 + ROUNDING))
            )
        elif "lingering" in said and not (self.want in ("duration", "longest") and self.one):
            holds = [
                goal.plan.hold for goal in self.site.goals if goal.plan.when is When.DWELLS and goal.plan.hold
            ]
            fields["min_seconds"] = min(holds, default=LINGERING)
        if (
            "number" in said
            and "ever" in said
            and said.get("sense") in (None, "present")
            and said.get("unit") != "times"
        ):
            said["together"] = "yes"
        if "together" in said and said.get("sense") == "arrive":
            said["sense"] = "present"
        if "together" in said and "number" in said:
            require(said.get("bound") in (None, "least", "above") and said.get("unit") != "times")
            fields["together"] = int(said.pop("number")) + (said.pop("bound", None) == "above")
        elif "together" in said and self.want not in ("peak", "count") and "and." not in said:
            require(said.get("noun") == "many")
            fields["together"] = 2
        found = []
        for relation in self._relations():
            chosen = fields | relation
            found += [chosen | {"period": period or None} for period in self._periods(chosen)]
        return found

    def _sense(self) -> str:
        said = self.said
        sense = said.get("sense")
        if "equipment" in said:
            require(sense in ("blind", "watching") and "thing" not in said)
        elif sense in ("blind", "watching"):
            require(
                sense == "blind"
                and "thing" not in said
                and "spot" not in said
                and (said.keys() & {"event", "want"})
            )
            require("event" in said or self.want not in ("whether", "when", "count", "which", "ago"))
        require("of_line" not in said or sense == "cross")
        if "spot" in said:
            require(
                sense in ("empty", "occupied", "absent", "arrive") and (sense != "absent" or "thing" in said)
            )
            require(sense != "arrive" or "inflected" not in said)
        elif sense in ("empty", "occupied"):
            require("thing" not in said)
        require("intransitive" not in said or "event" in said or "thing" not in said)
        require(
            "happen" not in said or "event" in said or said.get("thing") == "anything" or "delivery" in said
        )
        require("ending" not in said or self.want == "when" or "equipment" in said and self.want == "whether")
        if sense is None:
            require("thing" in said or "busy" in said)
            require("bare" not in said or self.want in ("when", "count", "which", "duration"))
            if "happen" in said and "delivery" not in said:
                return "move"
            return (
                "arrive"
                if said.keys() & {"had", "via", "delivery"} or (self.want.startswith("by_"))
                else "default"
            )
        return sense

    def _relations(self) -> Iterator[Fields]:
        """Yields the relation, and what it changes of the other fields."""
        said, sense = self.said, self._sense()
        if not self.things and sense not in ("fire", "blind", "watching", "empty", "occupied"):
            require(said.keys() & {"busy", "event", "visit", "spot", "of_line"})
            self._assume_people(sense)
        things: Fields = {"things": tuple(self.things)}
        if said.get("thing", "").startswith("visitor") and not said.keys() & {"zone", "camera"}:
            zones = {
                g.plan.zone
                for g in self.site.goals
                if g.plan.name.startswith("visitor") and g.plan.when is When.ENTERS
            }
            things |= {"zone": zones.pop()} if len(zones) == 1 and sense != "pass" else {}
        if "delivery" in said:
            raise UnanswerableError(
                "the cameras can't tell a delivery from another visit. Ask about a van, a person or a parcel"
            )
        if "home" in said and self.people:
            raise UnanswerableError("the cameras don't know who lives there. Ask whether anyone came or left")
        again = "same" in said or ("again" in said and sense in ("arrive", "enter", "default", "present"))
        if again or (
            self.people
            and said.get("noun") != "many"
            and said.get("unit") == "times"
            and "number" in said
            and self.want == "whether"
            and (int(said["number"]) > 1 or said.get("bound") == "above")
        ):
            require(
                sense in ("arrive", "enter", "return", "default", "present", "take", "put") or "same" in said
            )
            for name in ("number", "bound"):
                said.pop(name, None)
            yield things | {"relation": "returned", "line": None}
            return
        if (through_door := self._at_a_door(sense)) is not None:
            yield from (things | each for each in through_door)
            return
        require("at_line" not in said)
        yield from (things | each for each in self._in_view(sense))

    def _assume_people(self, sense: str) -> None:
        """A visit, or how busy it was, is about people, if any have been seen at that place."""
        zone = self.said.get("zone")
        kinds = [
            kind for kind in self.site.sightings.kinds if kind.predicate == "visited" and kind.zone == zone
        ]
        self.people = sense != "cross" and any(kind.label == "person" for kind in kinds)
        self.things = ["person"] if self.people else []

    def _at_a_door(self, sense: str) -> list[Fields] | None:
        """Where a line counts who goes in and out, coming, leaving and being there go by those counts."""
        said = self.said
        if sense == "cross":
            require("zone" not in said)
            return [{"relation": "crossed", "direction": said.get("way")}]
        ways = {"enter": "in", "arrive": "in", "exit": "out", "leave": "out"}
        if "zone" in said or sense not in (
            *ways,
            "present",
            "default",
            "absent",
            "empty",
            "occupied",
            "move",
        ):
            return None
        labels = [
            label
            for name in self.things
            for label in self.names.thing(name).labels + self.names.thing(name).perhaps
        ]
        goals = self.site.crossings(said.get("camera"), said.get("line"), None)
        goals = [goal for goal in goals if not labels or any(map(goal.plan.accepts_label, labels))]
        explicit = sense in ("enter", "exit") or ("line" in said and "at_line" not in said)
        indoors = "inside" in said or (said.get("premises") and sense in ("present", "empty", "occupied"))
        counted = any(goal.tally for goal in goals) and not self.one
        if (
            explicit
            and (goals or "line" in said or (self.people and "camera" not in said))
            and not (self.one and not goals)
        ):
            return [{"relation": "crossed", "direction": ways.get(sense)}]
        if "inside" in said and self.people and not counted:
            return [{"relation": "inside"}]
        if not counted or "outdoors" in said:
            return None
        if sense == "move":
            return [{"relation": "crossed"}] if self.people else None
        crossed: Fields = {"relation": "crossed", "direction": ways.get(sense, "in")}
        in_view: Fields = {
            "relation": "present" if sense in ("present", "default") else "arrived",
            "line": None,
        }
        if sense in ways:
            require("seconds" not in said or sense == "arrive")
            return (
                [crossed, in_view]
                if "at_line" in said
                else [crossed if "seconds" not in said else {"relation": "inside"}]
            )
        if sense in ("absent", "empty"):
            require(self.want == "whether" and (self.throughout or "ever" not in said))
            self.throughout, said["flip"] = False, "yes"
            return [{"relation": "inside"}]
        at_a_moment = self._is_moment() or "now" in said or said.get("tense") == "present" and not self.period
        timed = self.want not in ("whether", "count", "when", "which", "ago") or said.keys() & {
            "seconds",
            "lingering",
            "together",
            "still",
        }
        if (
            at_a_moment
            or timed
            or (indoors or sense != "default")
            and self.want == "whether"
            and "seen" not in said
        ):
            return [{"relation": "inside", "line": None}]
        if "seen" in said and not said.get("thing", "").startswith(("customer", "shopper")):
            return [crossed, in_view]
        return (
            [crossed, {"relation": "inside", "line": None}]
            if sense == "present" and self._has_clock()
            else [crossed]
        )

    def _in_view(self, sense: str) -> Iterator[Fields]:
        said, want = self.said, self.want
        timed = want in ("duration", "longest", "shortest", "average", "median")
        if sense == "fire":
            kind = When.DWELLS if "dwell_goal" in said else When.LEFT_BEHIND if "left_goal" in said else None
            goals = {goal.plan.name for goal in self.site.goals if goal.plan.when is kind}
            require(not kind or len(goals) == 1)
            yield {"relation": "fired"} | ({"goal": goals.pop()} if kind else {})
        elif sense in ("blind", "watching"):
            if sense == "watching" and "not" in said and want != "whether":
                del said["not"]
            elif sense == "watching" or ("ending" in said and want == "whether"):
                require(
                    want == "whether" and "ever" not in said and ("ending" not in said or not self.period)
                )
                said |= {"now": "yes"} if "ending" in said else {}
                self.throughout, said["flip"] = False, "yes"
            yield {"relation": "blind"}
        elif sense in ("empty", "occupied"):
            self.throughout |= (
                sense == "empty"
                and want == "whether"
                and not said.keys() & {"ever", "seconds"}
                and not self._is_moment()
                and bool(self.period)
            )
            relation = {"relation": "absent" if sense == "empty" else "present"}
            yield relation
            # A cat or a bag may or may not count against "empty".
            here = {kind.label for kind in self.site.sightings.kinds if kind.zone == said.get("zone")}
            large = sorted(label for label in here if label == "person" or group_of(label) == "vehicle")
            if large and not self.things:
                yield relation | {"things": tuple(large[:8])}
        elif sense in ("put", "take") and not (self.vehicles or self.living):
            things = {"things": ("item",)} if said.get("thing") == "anything" and sense == "take" else {}
            yield {
                "relation": "present"
                if timed and sense == "put" or "seconds" in said or self.throughout
                else "put_down"
                if sense == "put"
                else "left"
            } | things
        elif sense in ("put", "take"):
            require(self.vehicles and "bare_state" not in said)
            yield {"relation": "present" if sense == "put" else "left"}
        elif sense == "present" and "not" in said and want != "whether":
            del said["not"]
            yield {"relation": "absent"}
        elif sense in ("present", "default"):
            require("stopping" not in said or timed or "seconds" in said)
            require(
                "parking" not in said
                or said.get("form") == "ing"
                or timed
                or self.throughout
                or "seconds" in said
                or want == "whether"
            )
            event = (
                "via" in said or (want == "when" and "back" in said) or ("bare" in said and want == "when")
            )
            event |= "visit" in said and want == "duration" and self._is_moment()
            event |= (
                sense == "default"
                and said.get("thing", "").startswith(("visitor", "caller", "guest"))
                and want in ("whether", "count")
                and "seen" not in said
            )
            if (
                "staying" in said
                and want == "whether"
                and self.one
                and not said.keys() & {"seconds", "lingering"}
            ):
                self.throughout |= bool(self.period)
            yield {"relation": "arrived" if event else "present"}
        else:
            require(
                "parking" not in said
                or not (timed or self.throughout or "seconds" in said or said.get("form") == "ing")
            )
            require(not (timed and sense == "arrive" and "event" not in said and "stray_for" not in said))
            yield from self._movement(sense)

    def _movement(self, sense: str) -> Iterator[Fields]:
        said = self.said
        perfect = said.get("tense") == "perfect" and not self.period and self.want == "whether"
        now = perfect and self.one and not said.keys() & {"ever", "number", "before.", "after.", "during."}
        if now and (sense == "return" or "home" in said and sense == "arrive"):
            said["now"] = "yes"
            yield {"relation": "present"}
        elif now and sense in ("leave", "exit", "take"):
            said["now"] = "yes"
            yield {"relation": "absent"}
            yield {"relation": "left", "period": ""}
        elif sense in ("leave", "exit") and ("seconds" in said or self.want == "duration" or self.throughout):
            yield {"relation": "absent"}
        elif sense == "return" and not self.one:
            yield {"relation": "returned"}
        else:
            relations = {
                "arrive": "arrived",
                "enter": "arrived",
                "leave": "left",
                "exit": "left",
                "absent": "absent",
            }
            relations |= {"return": "returned", "move": "moved", "pass": "passed"}
            counted = sense == "move" and self.want in ("count", "when") and self.one
            yield {"relation": relations[sense]}
            if counted:
                yield {"relation": "left"}

    def _is_moment(self) -> bool:
        period = self.period and read_period(
            re.sub(r"\bby\b", "at", self.period), self.site.now, self.site.memory.tz
        )
        return bool(period and period.moment)

    def _has_clock(self) -> bool:
        return bool(
            re.search(r"\d(?!\d*-)(?<!-\d\d)(?<!-\d)|noon|midday|midnight|morning|evening|lunch", self.period)
        )

    def _periods(self, fields: Fields) -> list[str]:
        said, period, relation = self.said, self.period, fields["relation"]
        if "period" in fields:
            return [fields["period"]]
        lasts = relation in ("present", "absent", "inside", "blind")
        conditioned = said.keys() & {"during.", "before.", "after."}
        present = (
            "now" in said
            or "bare_state" in said
            or (
                said.get("tense") == "present"
                and not said.keys() & {"ever", "usually", "nth", "event", "seconds"}
            )
        )
        if (
            lasts
            and present
            and self.want in ("whether", "count", "which", "where")
            and not (self.throughout or conditioned)
        ):
            if period in ("", "today") or "now" in said:
                require(period in ("", "today"))
                return ["now"]
        elif "now" in said and not lasts:
            require(said.get("tense") != "present" and not period)
        if not period:
            whole_day = self.throughout and not conditioned and said.get("tense") != "past"
            return [
                "today" if whole_day or ("so_far" in said and not self.one and self.want == "whether") else ""
            ]
        if lasts and re.search(r"\bby\b", period):
            period = re.sub(r"\bby\b", "at", period)
        rest = ABSENCE.sub("", period).strip()
        require(not rest or read_period(rest, self.site.now, self.site.memory.tz))
        self.throughout |= (
            lasts
            and self.want == "whether"
            and self.one
            and "seen" not in said
            and "ever" not in said
            and bool(
                re.search(r"\b(?:until|till|from .* to)\b", period)
                or (period.startswith("since") and self.vehicles and relation == "present")
            )
        )
        if "night" in period.replace("midnight", "").replace("fortnight", "") and not self._has_clock():
            # Coming home at seven is not being out at night.
            if self.want == "whether" and (self.throughout or (self.one and relation in ("absent", "moved"))):
                return [f"{period} {_CORE_OF_NIGHT}"]
            if (self.want == "duration" and self.one) or relation == "moved":
                return [period, f"{period} {_CORE_OF_NIGHT}"]
        return [period]


class _Question:
    """A whole sentence: its main clause, the clauses that narrow it, and what is wanted."""

    def __init__(self, names: SiteNames, said: dict[str, str], has_period: bool) -> None:
        self.names, self.said, self.want, self.has_period = names, said, said["want"], has_period

    def readings(self) -> Iterator[Fields]:
        said, want = self.said, self.want
        require(not ("tag" in said and said.keys() & {"not", "none"}))
        if want in ("where", "summary", "trust", "owner", "about", "rules"):
            yield from self._about_the_site()
            return
        if "and." in said:
            self._read_and_as_overlap()
        if said.get("pronoun") == "yes" and "after.thing" in said:
            said.update({name: value for name, value in _scoped(said, "after.").items() if name in _SUBJECT})
            del said["pronoun"]
        main = _Clause(self.names, said, "duration" if "timed" in said else want)
        conditions = self._conditions(main)
        other = self._other_side(main)
        for fields, *others in product(main.selections(), *conditions.values()):
            fields = fields | dict(zip(conditions, others, strict=True))
            if other:
                yield from (self._compared(fields, side) for side in other.selections())
            else:
                yield from self._wanted(main, fields)

    def _about_the_site(self) -> Iterator[Fields]:
        said = self.said
        require(
            not said.keys() & {"than.", "seconds", "number", "together", "throughout", "not", "and.", "or."}
        )
        words = " ".join(filter(None, (said.get("words"), said.get("more.words")))) or None
        if self.want == "rules":
            yield {"want": "rules", "words": words}
            return
        clause = _Clause(self.names, said, self.want)
        require(self.want != "about" or words or not clause.people)
        fields: Fields = {name: said[name] for name in ("zone", "camera") if name in said}
        now = self.want == "where" and said.get("tense") == "present" and not clause.period
        fields |= {"want": self.want, "things": tuple(clause.things), "words": words}
        fields |= {
            "period": "now" if now else clause.period or None,
            "looks_like": _joined(said, "looks") or None,
        }
        conditions = self._conditions(clause)
        require(not conditions or self.want in ("summary", "where"))
        for others in product(*conditions.values()):
            yield fields | dict(zip(conditions, others, strict=True))

    def _read_and_as_overlap(self) -> None:
        """Reads "were the cat and the dog there at once" as "was the cat there while the dog was"."""
        said = self.said
        require("together" in said and "during." not in said and "number" not in said)
        said.update({f"during.{name}": value for name, value in _scoped(said, "and.").items()})
        said.update({"during.": "yes", "during.elided": "yes"})
        said.update({f"during.{name}": said[name] for name in ("zone", "camera") if name in said})

    def _conditions(self, main: _Clause) -> dict[str, list[Fields]]:
        site, found = self.names.site, {}
        for name in "during", "before", "after":
            if f"{name}." not in self.said:
                continue
            said = _scoped(self.said, f"{name}.")
            require(
                not said.keys()
                & {"during.", "before.", "after.", "than.", "expect", "none", "and.", "throughout"}
            )
            if "not" in said:
                require(said.get("sense") in ("present", "watching") and name == "during")
            clause = _Clause(self.names, said, "condition", main)
            if name == "during" and "elided" in said and main.said.get("sense") not in (None, "present"):
                said["sense"] = "present"
            if "since" in self.said and name == "after":
                said.setdefault("nth", "-1")
                main.throughout |= (
                    main.one
                    and main.said.get("sense") == "present"
                    and self.want == "whether"
                    and "ever" not in main.said
                    and main.vehicles
                )
            elif not main.period and clause.period and name != "during":
                main.period = day_of(clause.period, site.now, site.memory.tz) or ""
            elif main.period and clause.period and not day_of(clause.period, site.now, site.memory.tz):
                day = day_of(main.period, site.now, site.memory.tz)
                clause.period += f" {day}" if day else ""
            if "until" in self.said and self.want == "whether":
                require(main.said.get("sense") not in ("present", "absent"))
            found[name] = clause.selections()
            require("number" not in said and "flip" not in said)
        return found

    def _other_side(self, main: _Clause) -> _Clause | None:
        """Returns the clause after `than`, which takes from the main one whatever it leaves out."""
        said, site = self.said, self.names.site
        compares = self.want == "difference" or ("expect" in said and not self.want.startswith("by_"))
        require(compares == ("than." in said))
        if not compares:
            return None
        require(
            self.want in ("whether", "difference")
            and not said.keys() & {"during.", "before.", "after.", "not", "number"}
        )
        own = {name: value for name, value in _scoped(said, "than.").items() if name != "tense"}
        require(own)
        replaced = {
            *(_SUBJECT if own.keys() & {"thing", "event"} else ()),
            *(("goal", "sense") if "event" in own else ()),
        }
        kept = {
            name: value
            for name, value in _without_time(said).items()
            if name not in replaced and not name.startswith("than.")
        }
        main.want = "duration" if "timed" in said else "count"
        other = _Clause(self.names, kept | own, main.want)
        days = [day_of(each.period, site.now, site.memory.tz) for each in (main, other)]
        if not (main.period and other.period):
            require(own.keys() - {name for name in own if name.startswith("time")} or not other.period)
            main.period = other.period = main.period or other.period
        elif any(days) and not all(days):
            lacking = main if days[1] else other
            bare = not re.search("week|month|last night|day", lacking.period.replace("midday", ""))
            lacking.period += f" {days[0] or days[1]}" * bare
        return other

    def _compared(self, fields: Fields, other: Fields) -> Fields:
        said = self.said
        expect = said.get("expect")
        require("flip" not in said)
        want = (
            "compare_duration" if "timed" in said else "compare_time" if "clock" in said else "compare_count"
        )
        return fields | {"want": want, "versus": other, "expect": expect}

    def _wanted(self, main: _Clause, fields: Fields) -> Iterator[Fields]:
        said, want, relation = self.said, self.want, fields["relation"]
        counts_times = "event" in said or main.one or said.get("unit") == "times"
        unit = "individuals" if said.get("unit") == "individuals" else "times" if counts_times else "things"
        require("stray_for" not in said or want in ("duration", "longest"))
        require("by" not in said or want == "count")
        require("only" not in said or "number" in said or "seconds" in said)
        if want == "whether":
            yield from self._whether(main, fields | {"unit": unit})
            return
        require(not said.keys() & {"not", "none", "number", "flip"} and not main.throughout)
        if want in ("count", "which"):
            require(not said.keys() & {"usually", "average"})
            peak = "together" in said and fields.get("together", 1) == 1
            yield fields | {"want": "peak" if peak else said.get("by", want), "unit": unit}
        elif want in ("when", "ago", "delay"):
            require("average" not in said)
            seen_last = "seen" in said and relation == "present" and fields["nth"] == -1
            want = (
                "usual_time"
                if "usually" in said
                else "until"
                if want == "when" and ("ending" in said or seen_last)
                else want
            )
            yield fields | {"want": want}
        elif want.startswith("by_") or want == "peak":
            yield fields | {"want": want, "expect": said.get("expect")}
        else:
            yield self._how_long(main, fields)

    def _how_long(self, main: _Clause, fields: Fields) -> Fields:
        said, want = self.said, self.want
        if want == "duration" and said.keys() & {"usually", "average"}:
            want = "median" if "usually" in said else "average"
        require("whole_stay" not in said or fields["relation"] == "left")
        if "stay_time" in said and want == "duration":
            return fields | {"want": "when"}
        ended_by = fields.get("before")
        if ended_by and ended_by["things"] == fields["things"] and main.one:
            # "How long was it there before it left" is about that whole stay, wherever the day began.
            require(
                fields["relation"] == "present"
                and ended_by["relation"] == "left"
                or fields["relation"] == "absent"
            )
            if fields["relation"] == "present":
                return fields | {
                    "want": want,
                    "before": None,
                    "relation": "left",
                    "nth": fields["nth"] or -1,
                    "period": ended_by["period"] or fields["period"],
                }
        narrowed = (
            fields["period"] or self.has_period or said.keys() & {"total", "during.", "before.", "after."}
        )
        latest = want == "duration" and not narrowed and said.get("noun") != "many"
        return fields | {"want": want, "nth": fields["nth"] or -latest}

    def _whether(self, main: _Clause, fields: Fields) -> Iterator[Fields]:
        said = self.said
        require(not said.keys() & {"usually", "average"} and not ("not" in said and "none" in said))
        negated = bool(said.keys() & {"not", "none"}) is not ("flip" in said)
        if "number" in said:
            number = int(said["number"])
            bounds = {
                "least": (number, None),
                "above": (number + 1, None),
                "most": (None, number),
                "below": (None, number - 1),
            }
            bound = "exactly" if "only" in said else said.get("bound", "")
            fields["at_least"], fields["at_most"] = bounds.get(bound, (number, number))
        if main.throughout and not (fields["relation"] in ("present", "absent", "inside", "blind")):
            # "Nobody came all day" only stresses the period.
            require(negated or said.get("pronoun") == "any")
            main.throughout = False
        if main.throughout and "none" in said:
            main.throughout = False
        fields |= {"want": "whether", "throughout": main.throughout, "negated": negated}
        yield fields
        if main.throughout and "not" in said and fields["relation"] == "present":
            yield fields | {"throughout": False}
        if said.get("length") == "about" and not main.one:
            yield fields | {"max_seconds": None}
