"""Tests the surprise model by itself."""

from random import Random

import pytest

from percept.common.errors import InputError
from percept.core.incidents import UNUSUAL
from percept.memory.novelty import EpisodeFeatures, SurpriseModel, importance


def routine(days=30):
    random = Random(1)
    for _ in range(days):
        for hour in sorted(random.randrange(7, 19) for _ in range(100)):
            label = random.choices(["person", "car", "bicycle"], [6, 3, 1])[0]
            yield EpisodeFeatures(
                label, random.choice(["door", "drive"]), hour, random.lognormvariate(2.5, 0.7)
            )


def test_a_constant_stream_gives_exactly_zero_also_after_counts_are_halved():
    model = SurpriseModel()
    assert {model.learn(EpisodeFeatures("car", "gate", 9, 4.0)) for _ in range(17_000)} == {0.0}


def test_routine_is_seldom_unusual_and_an_odd_night_or_a_stranger_is():
    model = SurpriseModel()
    surprises = [model.learn(each) for each in routine()]
    assert sum(surprise >= UNUSUAL for surprise in surprises) <= len(surprises) / 500
    assert model.peek(EpisodeFeatures("person", "door", 3, None)) >= UNUSUAL
    assert model.peek(EpisodeFeatures("bear", "door", 18, 12.0)) >= UNUSUAL


def test_it_learns_what_follows_and_not_only_what_is_common():
    model, car, person = (
        SurpriseModel(),
        EpisodeFeatures("car", "drive", 9, 5.0),
        EpisodeFeatures("person", "door", 9, 5.0),
    )
    for each in [car, person] * 200:
        model.learn(each)
    assert model.peek(car) == 0 < model.peek(person)


def test_a_peek_changes_nothing_and_a_restored_model_goes_on_alike():
    model = SurpriseModel()
    for each in routine(2):
        before = model.snapshot()
        assert model.peek(each) == SurpriseModel.restore(before).learn(each)
        assert model.snapshot() == before
        model.learn(each)


def test_it_stays_bounded():
    model = SurpriseModel()
    for number in range(3000):
        model.learn(EpisodeFeatures(f"label {number}", f"zone {number}", number % 24, float(number)))
    assert len(model.snapshot()) < 30_000


@pytest.mark.parametrize(("snapshot", "cause"), [(b'{"format": 2}', "newer"), (b"\xff{", "damaged")])
def test_a_snapshot_that_it_cannot_read_is_refused(snapshot, cause):
    with pytest.raises(InputError, match=cause):
        SurpriseModel.restore(snapshot)


def test_importance():
    assert [importance(surprise) for surprise in (0, 1, 2, 9)] == [0.5, 1, 1.5, 1.5]
