"""Works out what one clause is about, and its period. `relations` then decides what it says of that."""

from __future__ import annotations

import re
from typing import Any

from percept.core.labels import group_of, is_living
from percept.core.plan import When
from percept.memory.query.english.said import CONDITIONS, SUBJECT, Said, UnanswerableError, require
from percept.memory.query.names import SiteNames
from percept.memory.query.site import is_portable
from percept.memory.query.times import ABSENCE, ANY_DAY, day_of, is_time_of_day, read_period
from percept.memory.query.typed import SiteRelation

Fields = dict[str, Any]
"""The fields of a selection or a query."""
LINGERING = 30.0
"""The seconds from which a stay is hanging around, unless a `dwells` goal says otherwise."""
ROUNDING = 0.2
"""People round, so "stayed 5 minutes" allows this share either way."""
DURATIONS = "duration", "longest", "shortest", "average", "median"
_CORE_OF_NIGHT, _DAYTIME = "between 22:00 and 06:00", "between 07:00 and 19:00"
_CLOCK = re.compile(r"(?<![\d-])\d\d?(?![\d-]|st|nd|rd|th| days? | weeks? )|noon|midday|midnight")
_WEEKDAY = re.compile(r"(?<!last )(?<!this )\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend)")
_EITHER_HALF = re.compile(r"(?<![\d:.])(?:[1-9]|1[01])(?:[:.]\d\d)*$")
_PART = re.compile(r"\b(?:morning|afternoon|evening|night|lunch)")


class Clause:
    """One clause of a parse, which stands for a selection."""

    def __init__(self, names: SiteNames, said: Said, want: str, main: Clause | None = None) -> None:
        """`main` is the clause from which this one takes what it leaves out, as in "before the dog did"."""
        self.names, self.site, self.said, self.want = names, names.site, said, want
        self.throughout = said.has("throughout")
        self.flipped = False
        """Whether its relation is the opposite of what was said, as `blind` is of "working"."""
        self.period = said.words("time")
        if (part := said.get("part")) and part not in self.period:
            require(not _PART.search(self.period))
            self.period = f"{self.period} in the {part}".strip()
        if said.has("object."):
            self._make_passive()
        self._fill_in(main)
        self._check_names()
        self.things = list(said.only("thing", "or.thing").values())
        kinds = [names.thing(name) for name in self.things]
        self.labels = [label for kind in kinds for label in kind.labels + kind.perhaps]
        self.people = "person" in self.labels
        self.vehicles = any(group_of(label) == "vehicle" for label in self.labels)
        self.portable = all(map(is_portable, self.labels))
        self.living = any(map(is_living, self.labels))
        definite = said.get("noun") == "name" or (said.get("det"), said.get("noun")) == ("the", "one")
        self.one = definite and not self.people and not said.has("same", "or.")
        """Whether it is about one known thing, such as "the car". "The visitor" is any person."""

    def _make_passive(self) -> None:
        """Reads "did anyone leave a bag" as "was a bag left"."""
        said, taken = self.said, self.said.scoped("object.")
        by_anyone = said.get("thing") == "person" and (said.get("pronoun") == "any" or said.has("none"))
        if self.want == "which" or not by_anyone or said.words("looks"):
            require(said.has("thing"))
            raise UnanswerableError(
                "nothing on record says who, as the cameras don't tie a person to a thing"
            )
        require(not taken.words("time") and taken.get("pronoun") != "yes")
        said.drop("object.", "thing", "pronoun", "noun")
        said.update(taken)

    def _fill_in(self, main: Clause | None) -> None:
        said = self.said
        if said.get("pronoun") == "yes" or (said.has("elided") and not said.has("thing", "event")):
            require(main and main.said.has("thing", "event"))
            said.update(main.said.only(*SUBJECT) if main else {})
        if main and said.has("elided") and not said.has("sense"):
            said.update(main.said.only("sense", "way", "parking"))
        if said.has("owner.thing"):
            require(not said.has("thing"))
            said.update(thing=said["owner.thing"], det="the", noun="one")

    def _check_names(self) -> None:
        said = self.said
        if name := said.get("unknown_place.unknown"):
            zones = f". The zones are: {', '.join(sorted(self.site.zones))}" if self.site.zones else ""
            raise UnanswerableError(f"no zone or camera called '{name}' is known{zones}")
        if name := said.get("unknown"):
            require(said.has("sense", "seen") and said.has("tense"))
            raise UnanswerableError(
                f"no person or thing called '{name}' is known, and cameras report no names"
            )
        if said.has("who"):
            raise UnanswerableError("nothing on record says who, and the cameras don't report names")

    def assume_people(self) -> None:
        """A visit, or how busy it was, is about people, if any have been seen at that place."""
        place = "visited", self.said.get("zone"), "person"
        self.people = any(
            (kind.predicate, kind.zone, kind.label) == place for kind in self.site.sightings.kinds
        )
        self.things = self.labels = ["person"] if self.people else []

    def narrowing(self) -> Fields:
        """Returns the fields that don't depend on the relation."""
        said = self.said
        require(not said.has("next") or said.has("after."))
        require(not said.has("that_day") or self.period or said.has(*CONDITIONS))
        fields: Fields = {**said.only("zone", "camera", "line", "goal"), "one": self.one}
        fields["nth"] = int(said.get("nth", 0))
        if looks := said.words("looks"):
            fields["looks_like"] = f"with {looks}" if said.has("worn") else looks
        return fields | self._length() | self._together()

    def _length(self) -> Fields:
        said = self.said
        if said.has("seconds"):
            seconds = float(said["seconds"])
            about = {"min_seconds": seconds * (1 - ROUNDING), "max_seconds": seconds * (1 + ROUNDING)}
            return {"least": {"min_seconds": seconds}, "most": {"max_seconds": seconds}}.get(
                said["length"], about
            )
        if said.has("lingering") and not (self.want in DURATIONS and (self.one or said.has("nth"))):
            holds = [goal.plan.hold for goal in self.site.goals if goal.plan.when is When.DWELLS]
            return {"min_seconds": min(filter(None, holds), default=LINGERING)}
        return {}

    def _together(self) -> Fields:
        said = self.said
        counts_things = said.has("number") and said.get("unit") != "times"
        if counts_things and said.has("ever") and said.get("sense") in (None, "present"):
            said["together"] = "yes"  # "Were there ever two people?"
        elif "day and " in self.period and not said.has("number"):
            said.drop("together")  # "On Monday and Tuesday together" is a sum.
        if not said.has("together"):
            return {}
        if said.get("sense") == "arrive":
            said["sense"] = "present"
        if said.has("number"):
            require(counts_things and said.get("bound") in (None, "least", "above"))
            return {"together": int(said.pop("number")) + (said.pop("bound", None) == "above")}
        if self.want in ("peak", "count") or said.has("and."):
            return {}
        require(said.get("noun") == "many")
        return {"together": 2}

    @property
    def day(self) -> str | None:
        """The words for the one day that its period names."""
        return day_of(self.period, self.site.now, self.site.memory.tz)

    @property
    def is_moment(self) -> bool:
        period = self.period and read_period(_by_as_at(self.period), self.site.now, self.site.memory.tz)
        return bool(period and period.moment)

    @property
    def has_clock(self) -> bool:
        return bool(_CLOCK.search(self.period))

    @property
    def is_whole_days(self) -> bool:
        return not (self.has_clock or _PART.search(self.period))

    def periods(self, relation: SiteRelation) -> list[str | None]:
        """Returns each period that it may mean. A time of day alone may mean today's, or any day's."""
        said, periods = self.said, self._named_periods(relation)
        tense = said.get("tense")
        # "Has it ever come on Monday?" is not about last Monday.
        any_week = tense == "perfect" and said.has("ever") and "since" not in self.period
        require(not (any_week and _WEEKDAY.search(self.period)))
        if periods == ["now"] or not is_time_of_day(self.period, self.site.now, self.site.memory.tz):
            return periods
        daily: list[str | None] = [f"{period} {ANY_DAY}" for period in periods]
        if said.has("usually", "any_day") or any_week:
            return daily
        if tense == "present" and not said.has("event", "now"):
            # "Does the car leave before 8?" asks for a habit, which one such day doesn't show.
            require(self.want != "whether" or not self.one or said.has("ever"))
            return daily
        # A moment is moved to the last day of its event anyway, but "at 8" keeps to one half of the day.
        placed = self.is_moment and not _EITHER_HALF.search(self.period)
        that_one = self.one and tense != "perfect" and not (relation.lasts or placed)
        last_night = re.search("overnight|the night", self.period)
        return periods + daily if said.has("ever") or (that_one and not last_night) else periods

    def _named_periods(self, relation: SiteRelation) -> list[str | None]:
        said, period = self.said, _by_as_at(self.period) if relation.lasts else self.period
        if self._is_about_now(relation):
            require(period in ("", "today"))
            return ["now"]
        require(relation.lasts or not said.has("now") or not (period or said.get("tense") == "present"))
        if not period:
            past = said.get("tense") == "past" and relation.lasts
            all_day = self.throughout and not said.has(*CONDITIONS) and not past
            yet = said.has("so_far") and not self.one and self.want == "whether"
            # "Has it been gone for an hour?" may ask about now, or about any time.
            timed = self.want == "whether" and said.has("seconds") and not said.has("ever", *CONDITIONS)
            if timed and self.one and relation.lasts and said.get("tense") in ("perfect", "present"):
                return ["now"] if said["tense"] == "present" else ["now", None]
            return ["today" if all_day or yet else None]
        rest = ABSENCE.sub("", period).strip()
        require(not rest or read_period(rest, self.site.now, self.site.memory.tz))
        if self.want == "whether" and relation.lasts and self.one and not said.has("seen", "ever"):
            parked = period.startswith("since") and self.vehicles and relation is SiteRelation.PRESENT
            self.throughout |= parked or bool(re.search(r"\b(?:until|till|from .* to)\b", period))
        # "Did it come on Monday and Tuesday?" asks two things.
        require(
            self.want != "whether" or "day and " not in period or "between" in period or said.has("number")
        )
        if relation.lasts and said.has("home", "back") and self.want == "whether" and self.has_clock:
            # To be back before six is to be there at six.
            at_that_time = re.sub(r"\bbefore\b", "at", period)
            return [at_that_time] if said.has("back") else [period, at_that_time]
        if said.has("daytime") and self.is_whole_days:
            return [period, f"{period} {_DAYTIME}"]
        if re.search(r"\b(?:over|to)?night", period) and not self.has_clock:
            return self._nights(period, relation)
        return [period]

    def _is_about_now(self, relation: SiteRelation) -> bool:
        said = self.said
        if not relation.lasts or self.want not in ("whether", "count", "which"):
            return False
        if said.has("now"):
            return not self.throughout
        timeless = self.throughout or said.has("ever", "usually", "nth", "event", "seconds", *CONDITIONS)
        if said.has("bare_state"):
            return not (timeless or self.period)
        return said.get("tense") == "present" and not timeless and self.period in ("", "today")

    def _nights(self, period: str, relation: SiteRelation) -> list[str | None]:
        """The night begins at 18:00, but coming home at seven is not being out at night."""
        core = f"{period} {_CORE_OF_NIGHT}"
        away = self.one and relation in (SiteRelation.ABSENT, SiteRelation.MOVED)
        if self.want == "whether" and (away or (self.throughout and self.one)):
            return [core]
        either = relation is SiteRelation.MOVED or self.throughout or (self.want == "duration" and self.one)
        return [period, core] if either else [period]


def _by_as_at(period: str) -> str:
    """Of a state, "by six" means at six."""
    return re.sub(r"\bby\b", "at", period)
