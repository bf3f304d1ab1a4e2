"""A busy stream of detections for the benchmarks: walkers all day, and a car that parks each night."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator

DAY = 86_400
EPOCH = 1_772_323_200
CAMERA = {
    "zones": {"porch": [[0.4, 0.3], [0.6, 0.3], [0.6, 1], [0.4, 1]]},
    "lines": {"gate": [[0.7, 0], [0.7, 1]]},
}
GOALS = {
    "came": {"when": "enters", "zone": "porch"},
    "stayed": {"when": "dwells", "zone": "porch", "for": "1m"},
    "out": {"when": "crosses", "line": "gate", "direction": "right"},
}
WALK = 12


def lines(seconds: int, *, every: int, rate: int) -> Iterator[tuple[float, str]]:
    """A walker sets off in each `every` seconds. `rate` frames a second while one walks, else one in 2 s."""
    rng, t = random.Random(0), 0.0
    while t < seconds:
        number, age = divmod(t, every)
        things = []
        if age < WALK:
            x = age / WALK if number % 3 else 1 - age / WALK
            y = 0.75 + number % 4 * 0.06
            things.append(("person", (x - 0.025, y - 0.2, x + 0.025, y)))
        if t % DAY > 0.75 * DAY:
            things.append(("car", (0.42, 0.3, 0.58, 0.42)))
        found = [
            {
                "label": label,
                "score": round(rng.uniform(0.7, 0.95), 2),
                "box": [round(v + rng.gauss(0, 0.002), 4) for v in box],
            }
            for label, box in things
        ]
        yield EPOCH + t, json.dumps({"t": round(EPOCH + t, 2), "detections": found}) + "\n"
        t = round(t + (1 / rate if age < WALK else min(2, every - age)), 2)
