"""Compares the evaluator with a minute-by-minute reading of scripted sites."""

import random
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.common.times import rfc3339
from percept.memory.query import AnswerKind, SiteQuery
from percept.memory.query.evaluation import evaluate
from percept.memory.query.names import SiteNames
from tests.memory.query.scripted import Caller, store
from tests.memory.support import START

MINUTES = 60
LABELS = "person", "car"
# Stays change on the minute and periods at half past, so that no answer hangs on which end is included.
_spans = st.tuples(st.integers(1, MINUTES - 2), st.integers(1, 25)).map(
    lambda each: (60 * each[0], 60 * min(sum(each), MINUTES - 1))
)
_callers = st.builds(
    lambda label, span, zone: Caller(label, *span, zone),
    *(st.sampled_from(LABELS), _spans, st.sampled_from([None, "porch"])),
)
sites = st.lists(_callers, min_size=2, max_size=9).filter(lambda all_: len({c.label for c in all_}) == 2)
examples = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def random_selection(rng):
    since, until = sorted(60 * each + 30 for each in rng.sample(range(MINUTES), 2))
    fields = {"things": [rng.choice(LABELS)], "zone": rng.choice([None, "porch"])}
    fields["relation"] = relation = rng.choice(["present", "absent", "arrived", "left"])
    fields |= rng.choice(
        [
            {},
            {},
            {"min_seconds": 60 * rng.randint(1, 10) + 30},
            {"together": 2} if relation == "present" else {},
            {"during": {"things": [rng.choice(LABELS)]}} if relation in ("present", "absent") else {},
        ]
    )
    return fields, since, until


def query(fields, since, until, **more):
    return SiteQuery(
        **fields, since=rfc3339(START + since), until=rfc3339(START + until), unit="times", **more
    )


def brute_force(callers, fields, since, until):
    """Returns what counts: the time of each event, or the half minutes of each stay or stretch."""

    def matching(of):
        return [c for c in callers if c.label in of["things"] and of.get("zone") in (None, c.zone)]

    def there(of, t):
        return sum(c.since <= t < c.until for c in matching(of))

    ticks, relation = range(0, MINUTES * 60, 30), fields["relation"]
    stretches = [[t for t in ticks if c.since <= t < c.until] for c in matching(fields)]
    if relation == "absent" or "together" in fields:
        runs = groupby(ticks, lambda t: there(fields, t) >= fields.get("together", 1))
        stretches = [list(run) for enough, run in runs if enough is (relation != "absent")]
    stretches = [each for each in stretches if 30 * len(each) >= fields.get("min_seconds", 0)]
    if relation in ("arrived", "left"):
        events = (each[0] if relation == "arrived" else each[-1] + 30 for each in stretches)
        return sorted(t for t in events if since <= t < until)
    asked = {
        t for t in ticks if since <= t < until and ("during" not in fields or there(fields["during"], t))
    }
    return [asked & set(each) for each in stretches if asked & set(each)] if asked else None


@examples
@given(sites, st.integers())
def test_a_site_that_was_watched_gets_the_exact_answers(tmp_path_factory, callers, seed):
    rng = random.Random(seed)
    with store(tmp_path_factory.mktemp("site"), callers, MINUTES * 60) as memory:
        names = SiteNames(memory)
        for asked in (random_selection(rng) for _ in range(12)):
            if (truth := brute_force(callers, *asked)) is None:
                continue
            found = evaluate(names, query(*asked))
            assert (found.answer, found.count) == (bool(truth), len(truth)), (asked, found.text)
            if truth and asked[0]["relation"] in ("arrived", "left"):
                first = evaluate(names, query(*asked, want="when", nth=1))
                assert first.between == (START + truth[0],) * 2, (asked, first.text)
            elif truth:
                total, longest = (evaluate(names, query(*asked, want=w)) for w in ("duration", "longest"))
                assert total.seconds == pytest.approx(30 * len(set().union(*truth))), (asked, total.text)
                assert longest.seconds == pytest.approx(30 * max(map(len, truth))), (asked, longest.text)


@examples
@given(sites, _spans, st.integers())
def test_blind_time_makes_no_answer_wrong(tmp_path_factory, callers, gap, seed):
    """The truth here includes what the camera missed."""
    rng, blind = random.Random(seed), (gap[0] + 15, gap[1] + 15)
    with store(tmp_path_factory.mktemp("site"), callers, MINUTES * 60, [blind]) as memory:
        names = SiteNames(memory)
        for asked in (random_selection(rng) for _ in range(20)):
            fields, since, until = asked
            if "min_seconds" in fields or (truth := brute_force(callers, *asked)) is None:
                continue
            found = evaluate(names, query(*asked))
            unseen = max(min(until, blind[1]) - max(since, blind[0]), 0) / (until - since)
            if found.answer:
                assert truth, (asked, found.text)
            elif found.finding is AnswerKind.NONE and "during" not in fields:
                assert unseen <= 0.1 and (not truth or unseen), (asked, found.text)
            if found.count and fields["relation"] in ("arrived", "left"):
                assert found.count <= len(truth), (asked, found.text)
