import pytest

from percept.config.inference import InferenceConfig
from percept.doctor.call_rates import CallDemand, assess_call_rates, call_rates


def camera(seconds=0.125, budget=None, cpu=None):
    return CallDemand(5, budget, cpu or seconds, seconds)


@pytest.mark.parametrize(
    ("cameras", "settings", "cores", "spare", "expected"),
    [
        ([camera()], {}, 2, 2, [5]),
        ([camera()], {}, 1, 1, [4]),
        ([camera()] * 4, {}, 2, 2, [2] * 4),
        ([camera()] * 4, {}, 8, 8, [5] * 4),
        ([camera()] * 4, {}, 2, 0.5, [1] * 4),
        ([camera()] * 4, {"max_calls": 3}, 8, 8, [0.75] * 4),
        ([camera(0.3)], {}, 8, 8, [2.5]),
        ([camera(budget=1), camera(), camera()], {}, 2, 2, [1, 3.5, 3.5]),
        ([camera(0.5), camera()], {}, 2, 2, [1, 4]),
        ([camera()], {}, 2, -1, [0]),
    ],
)
def test_the_calls_that_each_camera_gets(cameras, settings, cores, spare, expected):
    rates = call_rates(dict(enumerate(cameras)), InferenceConfig(**settings), cores, spare)
    assert list(rates.values()) == pytest.approx(expected, abs=1e-3)


def test_fewer_calls_are_told_and_only_very_few_are_a_warning():
    demands = {"a": camera(), "b": camera(), "c": camera(budget=0.5)}
    fewer = assess_call_rates(demands, {"a": 2, "b": 2, "c": 0.5})
    assert fewer.level == "ok" and "0.5 of 0.5 for c; 2 of 5 for each of a, b" in fewer.message
    few = assess_call_rates(demands, {"a": 0.5, "b": 0.5, "c": 0.5})
    assert few.level == "warning" and "smaller model" in few.advice
