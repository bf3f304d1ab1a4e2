"""Scores wordings on the shared data's two scripted sites. Those in `wordings/` are model-labelled."""

import json
import sys
from collections import Counter, deque
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from unittest.mock import patch

import pytest

from percept import watch
from tests.memory.query.month import gaps_count_as_watched

sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))
from questions import graded, load_bench, opened

WORDINGS = Path(__file__).with_name("wordings")


def look_times(changes, since, until):
    """Yields times that are close around each change, and then spread too slowly to count as blind time."""
    changes, intervals, t = sorted([*changes, until + 9], reverse=True), deque([0.5], maxlen=15), since
    while t < until:
        yield t
        while changes[-1] + 8 < t:
            changes.pop()
        intervals.append(max(min(1800, 4 * median_low(intervals), changes[-1] - 8 - t), 0.5))
        t += intervals[-1]


def detections(things, t):
    for label, (w, h), path in things:
        for (t1, x1, y1), (t2, x2, y2) in pairwise(path):
            if t1 <= t < t2:
                x, y = (a + (t - t1) / (t2 - t1) * (b - a) for a, b in ((x1, x2), (y1, y2)))
                yield {"label": label, "score": 0.9, "box": [x - w / 2, y - h, x + w / 2, y]}


@pytest.fixture(scope="module")
def sites(shared, tmp_path_factory):
    """The sites up to 20:00 on a fixed Thursday, with few frames while nothing changes."""

    class Thursday(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2026, 3, 12, 12, tzinfo=UTC).astimezone(tz)

    with patch("datetime.datetime", Thursday):
        bench = load_bench(shared)
    folder, memories = tmp_path_factory.mktemp("sites"), {}
    shift = bench.FIRST.timestamp()
    until = (bench.FIRST + timedelta(days=2, hours=20)).timestamp()
    for name, (things, blind, config) in bench.SITES.items():
        changes = [*(point[0] for *_, path in things for point in path), *blind, shift]
        times = (t for t in look_times(changes, shift, until) if not blind[0] <= t < blind[1])
        lines = (json.dumps({"t": t, "detections": list(detections(things, t))}) for t in times)
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
        next(iter(config["cameras"].values()))["source"] = f"{name}.jsonl"
        (folder / f"{name}.yaml").write_text(json.dumps({"timezone": bench.ZONE.key, **config}))
        assert list(watch(folder / f"{name}.yaml", state=folder / name))
        memories[name] = opened(folder / name)
    with gaps_count_as_watched():
        yield bench, memories
    for memory in memories.values():
        memory.close()


@pytest.mark.parametrize(
    ("name", "least"), [("questions", 40), ("first", 145), ("second", 144), ("with_grammar", 338)]
)
def test_none_is_wrong_and_nearly_all_are_right(sites, shared, name, least):
    (bench, memories), folder = sites, shared / "bench" if name == "questions" else WORDINGS
    grades = list(graded(bench, folder / f"{name}.jsonl", memories.__getitem__))
    assert {question: found.text for grade, question, found in grades if grade == "wrong"} == {}
    assert Counter(grade for grade, *_ in grades)["right"] >= least
    assert all(found.reading for *_, found in grades)
