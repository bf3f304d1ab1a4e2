"""A simulated month of a home, and twenty questions with tests that know only its script."""

from __future__ import annotations

import json
import random
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import median_low
from typing import NamedTuple
from unittest.mock import patch
from zoneinfo import ZoneInfo

from percept.memory.camera_facts import observe
from percept.memory.consolidation.daily_pass import consolidate
from percept.memory.facts import Claim, FactSource
from percept.memory.memory import Memory
from percept.memory.query import AnswerKind, QueryAnswer
from percept.memory.writes import write_all
from percept.store.state import State

TZ = ZoneInfo("America/Phoenix")
"""The site's time zone. Its clocks don't change in March, so each day of the script has 24 hours."""
ZONES = {
    "porch": [[0, 0.5], [0.3, 0.5], [0.3, 1], [0, 1]],
    "drive": [[0.35, 0.3], [1, 0.3], [1, 1], [0.35, 1]],
}
GOALS = {"visitor": {"when": "dwells", "zone": "porch", "for": "1m", "label": "person"}}
BOXES = {
    "person": (0.1, 0.55, 0.18, 0.9),
    "dog": (0.02, 0.2, 0.12, 0.3),
    "car": (0.4, 0.5, 0.6, 0.8),
    "truck": (0.7, 0.4, 0.95, 0.8),
}


def on(day: int, hour: float = 0) -> float:
    """Returns an hour of that day of March 2026 at the site. The 1st is a Sunday."""
    return (datetime(2026, 3, 1, tzinfo=TZ) + timedelta(days=day - 1, hours=hour)).timestamp()


NOW = on(31, 19)
BLIND = [(on(9, 2), on(9, 5)), (on(18), on(19)), (on(24, 13), on(24, 15)), (on(30, 14), on(30, 14.5))]
SHORT_INTERVAL, MARGIN = 2, 16
"""The seconds between observations when something changes, and for how long before and after."""
OUT = on(28, 10), on(28, 16)


class ScriptedStay(NamedTuple):
    label: str
    since: float
    until: float


def script(seed: int) -> list[ScriptedStay]:
    """Returns the month's stays: the car is out on weekdays, a van calls twice a week, others by chance."""
    rng, stays, home = random.Random(seed), [], on(1, 0.5)

    def add(label: str, day: int, hour: float, minutes: tuple[int, int]) -> None:
        since = on(day, hour + rng.uniform(0, 0.5))
        stays.append(ScriptedStay(label, since, since + 60 * rng.uniform(*minutes)))

    for day in range(1, 32):
        weekday = date(2026, 3, day).weekday()
        if weekday < 5 and day != 18:
            stays.append(ScriptedStay("car", home, on(day, 7.5 + rng.random())))
            home = on(day, 17 + rng.random())
        if day == 24:
            add("truck", day, 12, (80, 100))
        elif weekday in (1, 4):
            add("truck", day, 10, (15, 40))
        if day in (18, 29):
            continue
        for hour in rng.sample([9, 11, 15, 16], rng.randint(1, 3)):
            add("person", day, hour + 0.1, (5, 12))
        if day < 27 and rng.random() < 0.4:
            add("dog", day, 6, (5, 10))
    add("person", 28, 13, (5, 12))
    return sorted([*stays, ScriptedStay("car", home, NOW + 3600)], key=lambda stay: stay.since)


def observation_times(stays: list[ScriptedStay], every: int) -> Iterator[float]:
    """Yields times that are close around each change, and then spread too slowly to count as blind time."""
    edges = [*(edge for stay in stays for edge in stay[1:]), *(edge for gap in BLIND for edge in gap), NOW]
    changes, intervals, t = sorted(edges, reverse=True), deque([SHORT_INTERVAL], maxlen=15), on(1)
    while t <= NOW:
        yield t
        while changes[-1] + MARGIN < t:
            changes.pop()
        intervals.append(
            max(min(every, 4 * median_low(intervals), int(changes[-1] - MARGIN - t)), SHORT_INTERVAL)
        )
        t += intervals[-1]


def lines(stays: list[ScriptedStay], every: int, seed: int) -> Iterator[str]:
    rng, waiting, present = random.Random(seed), stays[::-1], []
    for t in observation_times(stays, every):
        while waiting and waiting[-1].since <= t:
            present.append(waiting.pop())
        present = [stay for stay in present if stay.until >= t]
        if not any(since < t < until for since, until in BLIND):
            found = [
                {
                    "label": stay.label,
                    "score": round(rng.uniform(0.75, 0.95), 2),
                    "box": [round(edge + rng.gauss(0, 0.001), 4) for edge in BOXES[stay.label]],
                }
                for stay in present
            ]
            yield json.dumps({"t": t, "detections": found}) + "\n"


def remember(folder: Path, stays: list[ScriptedStay], every: int, seed: int) -> Memory:
    """Runs the month through the real watch into a memory, and adds what the household told it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "month.jsonl").write_text("".join(lines(stays, every, seed)))
    config = {
        "timezone": TZ.key,
        "cameras": {"front": {"source": "month.jsonl", "zones": ZONES}},
        "goals": GOALS,
    }
    (folder / "watch.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "percept", "watch", folder / "watch.yaml", "--state", folder / "state"]
    subprocess.run([*command, "--json"], check=True, stdout=subprocess.DEVNULL)
    memory = Memory(State.at(folder / "state"), clock=lambda: NOW)
    observe(memory)
    said = {"actor": "person:sam", "source": FactSource.PERSON, "commitment": True}
    told = [
        Claim("we", "state", "out", since=OUT[0], until=OUT[1], **said),
        Claim("van", "owner", "the bakery", **said),
        Claim("deliveries", "rule", "Parcels go in the box by the porch", **said),
    ]
    write_all(memory, told)
    consolidate(memory, None)
    return memory


def gaps_count_as_watched() -> AbstractContextManager[object]:
    """Lets each observation stand for the unchanged frames around it, which would take long to simulate."""
    return patch("percept.memory.coverage.watched_share", return_value=1.0)


def says_number(number: int, text: str) -> bool:
    return any(f"{word} " in text for word in (number, {1: "once", 2: "twice"}.get(number, number)))


def questions(stays: list[ScriptedStay]) -> dict[str, Callable[[QueryAnswer], bool]]:
    """Returns each question with a test that knows only the script. A time may be off by one observation."""

    def of(label: str, since: float = 0, until: float = NOW) -> list[ScriptedStay]:
        return [stay for stay in stays if stay.label == label and since <= stay.since < until]

    def time_is(moment: float, latest: float | None = None) -> Callable[[QueryAnswer], bool]:
        truth = moment, latest or moment
        clock = [
            {
                f"{datetime.fromtimestamp(at + off, TZ):%H:%M}"
                for off in range(-SHORT_INTERVAL, SHORT_INTERVAL + 1)
            }
            for at in truth
        ]
        return lambda found: bool(
            found.facts
            and found.between
            and all(
                abs(said - true) <= SHORT_INTERVAL for said, true in zip(found.between, truth, strict=True)
            )
            and all(any(minute in found.text for minute in minutes) for minutes in clock)
        )

    def count_is(number: int) -> Callable[[QueryAnswer], bool]:
        if number == 0:
            return lambda found: found.finding is AnswerKind.NONE and "watched" in found.text.lower()
        return lambda found: found.count == number and bool(found.facts) and says_number(number, found.text)

    def says(finding: AnswerKind, *words: str) -> Callable[[QueryAnswer], bool]:
        return lambda found: found.finding is finding and all(word in found.text for word in words)

    van, friday = of("truck")[-1], of("truck", on(27), on(28))[0]
    watched = 1 - sum(until - since for since, until in BLIND) / (NOW - on(1))
    return {
        "When did the van leave?": time_is(van.until),
        "When did the van come on Friday?": time_is(friday.since),
        "When did the van leave on 24 March?": time_is(*BLIND[2]),
        "How long did the van stay on Friday?": lambda found: (
            abs((found.seconds or 0) - (friday.until - friday.since)) <= 2 * SHORT_INTERVAL
        ),
        "How many times did the van come this month?": count_is(len(of("truck"))),
        "Is the van still here?": says(AnswerKind.NONE, "No van is there"),
        "Whose is the van?": says(AnswerKind.FOUND, "the bakery"),
        "What time did the car get home yesterday?": time_is(of("car", on(30), on(31))[0].since),
        "Where is the car?": says(AnswerKind.FOUND, "is at drive"),
        "When was the dog last seen?": time_is(of("dog")[-1].until),
        "Did anyone come while we were out?": count_is(len(of("person", *OUT))),
        "Did anyone come last night?": count_is(len(of("person", on(30, 18), on(31, 7)))),
        "Did anybody come on Sunday?": count_is(0),
        "Did anyone come on 18 March?": says(AnswerKind.UNKNOWN, "isn't known"),
        "How many people came last week?": count_is(len(of("person", on(23), on(30)))),
        "Who came between 9 and 12 on the 12th?": count_is(len(of("person", on(12, 9), on(12, 12)))),
        "Were there any alarms yesterday?": count_is(len(of("person", on(30), on(31)))),
        "Was the camera blind yesterday?": lambda found: abs((found.seconds or 0) - 1800) <= SHORT_INTERVAL,
        "What is the rule about parcels?": says(AnswerKind.FOUND, "box by the porch"),
        "Can I trust this camera?": says(AnswerKind.FOUND, f"watched {int(watched * 100)}%", "checked"),
    }
