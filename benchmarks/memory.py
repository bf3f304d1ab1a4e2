"""Times the memory's reads, searches and writes at 100,000 facts, and exits with 1 if it misses a target.

Run: python benchmarks/memory.py [FACTS]
With --questions it times questions at 100,000 visits instead.
"""

from __future__ import annotations

import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from percept.common.ids import derive_id
from percept.core.records import FramesTaken
from percept.memory.facts import Claim, FactSource
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.predicates import DAY
from percept.memory.query import answer
from percept.memory.search.read_log import Caller, log_read
from percept.memory.search.search import search
from percept.memory.writes import write_all
from percept.store.history import CameraStatus
from percept.store.ledger import Batch, Ledger
from percept.store.pruning import MAX_FUNNEL_ROWS
from percept.store.state import State

FACTS, BATCH, REPEATS = 100_000, 1000, 100
READ_MS, SEARCH_MS, WRITES_A_SECOND = 1.0, 10.0, 5000
START, APART = 1_772_352_000.0, 180.0
ZONES = {"front": ["porch", "porch", "path"], "yard": ["drive", "bins"], "shed": ["door"]}
LABELS = ["person"] * 6 + ["car", "car", "truck", "dog"]
NOTES = ["the gate sticks after rain", "parcels go behind the porch bench", "the spare key is in the shed"]
VISITS, FACTS_A_VISIT, QUESTION_MS = 100_000, 2.56, 500.0
QUESTIONS = """Who ever came?
Did anyone come yesterday?
How many people have come to the porch?
How many different people came?
When did the truck last leave?
Has the dog come back?
Did anyone come twice?
How long was the porch empty in total?
What was the longest stay on the porch?
What was the busiest hour?
Were two people ever on the porch at the same time?
Did anyone come while a car was in the drive?
How many people walked past?
Was anything left behind?
Did more people come than cars?
How many alarms were there?
What happened?
Where is the car?
Whose is the truck?
When was person-500 last seen?
Is the person friendly?
Did our car come yesterday?"""


def site(chance: random.Random) -> Iterator[Claim]:
    """Yield what a watch writes for each passer-by, and now and then a person's note."""
    numbers, now = Counter[tuple[str, str]](), START
    while True:
        now += chance.expovariate(1 / APART)
        camera, label = chance.choice(["front", *ZONES]), chance.choice(LABELS)
        numbers[camera, label] += 1
        subject, zone = f"{label}-{numbers[camera, label]}", chance.choice(ZONES[camera])
        seen = partial(
            Claim,
            subject,
            actor=f"camera:{camera}",
            source=FactSource.CAMERA,
            confidence=0.9,
            citations=(derive_id("ep", now), derive_id("ev", now)),
            since=now,
            until=now + chance.uniform(5, 90),
            camera=camera,
            note=label,
            details={"label": label, "appearance": None, "run": "run_1", "stay": derive_id("stay", now)}
            | {"open": False, "ending": "left"},
        )
        yield seen("visited", camera)
        yield seen("visited", zone, zone=zone)
        if chance.random() < 0.3:
            yield seen("at", zone, zone=zone)
        if chance.random() < 0.2:
            yield seen("set_off", "visitor", zone=zone)
        if chance.random() < 0.05:
            yield Claim(subject, "note", chance.choice(NOTES), "sam", FactSource.PERSON, commitment=True)


def fill(memory: Memory, facts: int) -> float:
    """Write the facts in batches, and return how many were written a second."""
    claims, seconds = islice(site(random.Random(1)), facts), 0.0
    while batch := list(islice(claims, BATCH)):
        began = time.perf_counter()
        write_all(memory, batch)
        seconds += time.perf_counter() - began
    return facts / seconds


def timed(name: str, target: float | None, call: Callable[[int], object]) -> bool:
    times = []
    for turn in range(REPEATS):
        began = time.perf_counter()
        call(turn)
        times.append((time.perf_counter() - began) * 1000)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    met = target is None or slow < target
    print(f"{name:56} {median:7.2f} {slow:7.2f} {target or '':>7} {'' if met else 'missed'}".rstrip())
    return met


def measure(memory: Memory) -> list[bool]:
    known = memory.rows("SELECT id, subject FROM facts")
    ids, subjects = zip(*random.Random(2).choices(known, k=REPEATS), strict=True)
    last = memory.rows("SELECT max(since) FROM facts WHERE source = 'camera'")[0][0]
    searches = [
        ("person", "", NO_FILTER),
        ("person porch", "", NO_FILTER),
        ("spare key", "", NO_FILTER),
        ("When did the truck visit the drive?", "", NO_FILTER),
        ("dog porch bins", ", which no fact has all of", NO_FILTER),
        ("person", " on the last day", FactFilter(since=last - DAY)),
        ("person porch", " on the second day", FactFilter(START + DAY, START + 2 * DAY)),
        ("person", " by camera and zone", FactFilter(camera="yard", zone="bins")),
        ("porch", " on a camera that has none", FactFilter(camera="yard")),
        ("spare key", " on the last day", FactFilter(since=last - DAY)),
    ]
    print(f"{'milliseconds':56} {'p50':>7} {'p95':>7} {'target':>7}")
    facts = memory.facts(limit=20)
    return [
        timed("read by id", READ_MS, lambda turn: memory.get(ids[turn])),
        timed("read by subject", READ_MS, lambda turn: memory.facts(subjects[turn])),
        timed("search for a symbol", SEARCH_MS, lambda turn: search(memory, subjects[turn])),
        *(
            timed(f"search '{text}'{how}", SEARCH_MS, lambda _, t=text, w=within: search(memory, t, within=w))
            for text, how, within in searches
        ),
        timed("log a read", None, lambda _: log_read(memory, Caller.CLI, "person", facts)),
    ]


def time_questions(memory: Memory) -> bool:
    """Times each question, with its parsing and wording, as the best of three."""
    if not memory.rows("SELECT 1 FROM facts LIMIT 1"):
        fill(memory, int(VISITS * FACTS_A_VISIT))
    ((now,),) = memory.rows("SELECT max(until) FROM facts WHERE source = 'camera'")
    with closing(Ledger(memory.state.database)) as ledger:
        for camera, zones in ZONES.items():
            status = CameraStatus(
                camera, "", "", True, True, "run_1", now, 0.0, now, (), zones=tuple(set(zones))
            )
            # As many rows of frame counts as the funnel keeps, since coverage reads them.
            steps = MAX_FUNNEL_ROWS // len(ZONES) - 10
            apart = (now - START) / steps
            frames = [FramesTaken(START + apart * step, frames=int(apart)) for step in range(steps + 1)]
            ledger.commit([Batch(status, ("visitor",), frames)])
    ((visits,),) = memory.rows("SELECT count(*) FROM facts WHERE predicate = 'visited' AND zone IS NULL")
    memory.clock, slowest = lambda: now, 0.0
    print(f"milliseconds of CPU at {visits:,} visits (target {QUESTION_MS:.0f})")
    for question in QUESTIONS.splitlines():
        times = []
        for _ in range(3):
            began, found = time.process_time(), answer(memory, question)
            times.append((time.process_time() - began) * 1000)
        slowest = max(slowest, min(times))
        print(f"{min(times):5.0f}  {found.finding:9}{question}")
    return slowest < QUESTION_MS


def main() -> int:
    if "--questions" in sys.argv:
        with tempfile.TemporaryDirectory() as folder, Memory(State.at(folder)) as memory:
            return 0 if time_questions(memory) else 1
    facts = int(sys.argv[1]) if len(sys.argv) > 1 else FACTS
    with tempfile.TemporaryDirectory() as folder, Memory(State.at(folder)) as memory:
        rate = fill(memory, facts)
        print(f"{facts:,} facts in batches of {BATCH:,}: {rate:,.0f} a second (target {WRITES_A_SECOND:,})")
        print(f"that is {1000 / rate:.2f} ms a fact, in {memory.state.memory.stat().st_size / 1e6:.0f} MB")
        met = measure(memory)
    print("claimgraph publishes, at 2,300 facts: 10 ms a read, 22 ms a search and 21 ms a fact written")
    return 0 if all(met) and rate > WRITES_A_SECOND else 1


if __name__ == "__main__":
    sys.exit(main())
