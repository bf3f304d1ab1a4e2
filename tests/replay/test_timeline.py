import json

import msgspec
import pytest

from percept.core.core import Core
from percept.core.inputs import Blind, BlindCause, ClockSync, Dropped, DropReason
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.trace import TraceChunk, TracedSource
from replay import box_samples as sampling
from replay import timeline as module
from replay.box_samples import box_samples
from replay.timeline import timeline
from tests.support import MIDDLE, actor, observations

ORIGIN = 1_000_000.0
PLAN = CameraPlan(
    "cam", (GoalPlan("came", When.ENTERS, "middle", MIDDLE), GoalPlan("stayed", When.DWELLS, hold=60))
)


def traced(inputs):
    core = Core("run", PLAN)
    start, inputs = core.snapshot(), [ClockSync(0, ORIGIN), *inputs]
    records = [record for given in inputs for record in core.step(given)]
    return [
        TraceChunk(
            "cam", "run", ORIGIN, TracedSource("a", "", False), ("came", "stayed"), inputs, records, start
        )
    ]


def extent(part):
    return pytest.approx((part.since - ORIGIN, part.until - ORIGIN), abs=0.3)


@pytest.fixture(scope="module")
def day():
    shed = [Dropped(n / 5, DropReason.SHED) for n in range(150, 175)]
    return traced([*observations([actor((0, 0.1), (20, 0.9))], 30), *shed, Blind(60, BlindCause.NO_INPUT)])


def test_everything_has_its_lane(day):
    whole = timeline(day, "cam", None, None)
    (person,), (came, stayed) = whole.entities, whole.goals
    assert (extent(whole), extent(person), extent(came.episodes[0])) == ((0, 60), (0, 20), (7.5, 12.5))
    assert came.episodes[0].incident == came.incidents[0].id
    assert [refusal.reason for refusal in stayed.refusals] == ["too_brief"]
    assert [(span.cause, extent(span)) for span in whole.dropped + whole.blind] == [
        ("shed", (30, 35)),
        ("no_input", (35, 60)),
    ]
    samples = box_samples(day, "cam").samples
    sample = next(sample for sample in samples if sample.epoch >= ORIGIN + 10)
    assert sample.boxes[0].box == pytest.approx((0.475, 0.5, 0.525, 0.7), abs=0.01)
    assert (samples[-1].boxes, whole.cuts, whole.plan) == ((), [], PLAN)
    assert json.loads(json.dumps(msgspec.to_builtins(whole)))["entities"][0]["symbol"] == "person-1"


def test_a_range_holds_what_reaches_into_it(day):
    came = timeline(day, "cam", ORIGIN + 10, ORIGIN + 11).goals[0]
    assert (extent(came.episodes[0]), came.incidents) == ((7.5, 11), [])
    assert extent(timeline(day, "cam", ORIGIN + 40, ORIGIN + 50).blind[0]) == (40, 50)
    assert timeline(day, "other", None, None).since is None


def test_what_is_still_there_at_the_end_comes_from_the_replay():
    chunks = traced(observations([actor((0, 0.5), (30, 0.5))], 20))
    lanes, (person,) = timeline(chunks, "cam"), box_samples(chunks, "cam").remaining
    assert (lanes.entities, extent(person), extent(lanes.goals[0].episodes[0])) == ([], (0, 20), (0, 20))


def test_a_second_pass_adds_nothing(day):
    assert timeline(day + day, "cam", None, None) == timeline(day, "cam", None, None)
    assert box_samples(day + day, "cam") == box_samples(day, "cam")


def test_limits_are_kept_and_told(monkeypatch):
    for name, limit in ("MAX_ENTITIES", 3), ("MAX_MARKS", 2):
        monkeypatch.setattr(module, name, limit)
    monkeypatch.setattr(sampling, "MAX_SAMPLES", 20)
    chunks = traced(observations([actor((n * 15, 0.1), (n * 15 + 8, 0.9)) for n in range(5)], 80))
    cut, samples = timeline(chunks, "cam"), box_samples(chunks, "cam").samples
    left_out = {each.part: each.left_out for each in cut.cuts}
    assert left_out == {"entities": 2, "episodes": 8, "incidents": 3, "refusals": 3}
    assert len(cut.entities) == 3
    assert 8 < len(samples) <= 20
    assert samples[-1].epoch > ORIGIN + 60
