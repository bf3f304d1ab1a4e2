import random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from percept.common.times import rfc3339
from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from replay.evaluation import comparison
from replay.evaluation.labels import EvalScope, Label, LabelKind
from replay.evaluation.matching import MatchResult, MatchRules, match_labels
from replay.evaluation.trace_summary import SLICE, FiredIncident, Footage, TraceSummary

LEFT, RIGHT = (0.1, 0.5, 0.2, 0.8), (0.7, 0.5, 0.8, 0.8)


def summary_of(times, seconds=3600, goal="came", camera="cam", boxes=None):
    summary = TraceSummary()
    footage = summary.footage[camera, "run"] = Footage(camera, "run", False, 0.0, 0.0, seconds)
    footage.watched.update(dict.fromkeys(range(int(seconds // SLICE)), SLICE))
    for number, t in enumerate(times):
        box, verdict = boxes[number] if boxes else None, Verdict(Answer.YES, 1.0, "")
        incident = Incident(f"inc_{number}", camera, goal, None, None, t, rfc3339(t), box, "ep", verdict)
        summary.fired_incidents[incident.id] = FiredIncident(incident, "run", t)
    return summary


def label(t, until=None, goal="came", camera="cam", **more):
    return Label(goal, t, until or t, camera=camera, **more)


def results(labels, summary, **rules):
    matches = match_labels(labels, summary, MatchRules(**rules), EvalScope())
    return sorted(
        (each.fired.incident.t if each.fired else each.label.since, each.result) for each in matches
    )


def test_the_window_includes_its_ends_and_can_be_set():
    labels, summary = [label(10.1), label(30, 40.1), label(60)], summary_of([8.1, 42.1, 62.2])
    assert results(labels, summary) == [
        (8.1, "right"),
        (42.1, "right"),
        (60, "missed"),
        (62.2, "false_alarm"),
    ]
    assert results(labels, summary, before=0, after=3) == [
        (8.1, "false_alarm"),
        (10.1, "missed"),
        (42.1, "right"),
        (62.2, "right"),
    ]


def test_the_nearest_pair_gives_way_so_that_both_labels_match():
    assert results([label(10), label(12)], summary_of([11.9, 13.9])) == [(11.9, "right"), (13.9, "right")]


def test_a_second_incident_for_a_label_is_a_duplicate():
    assert results([label(10, 20)], summary_of([15, 10.5])) == [(10.5, "right"), (15, "duplicate")]


def test_an_optional_label_counts_neither_way_and_yields_to_a_required_one():
    optional = [label(t, kind=LabelKind.OPTIONAL) for t in (10, 30, 50)]
    assert results([*optional, label(11.5)], summary_of([10, 30])) == [(10, "right"), (30, "uncounted")]


def test_a_camera_and_a_box_must_agree():
    summary = summary_of([10, 20], boxes=[LEFT, LEFT])
    assert {result for _, result in results([label(10, camera="gate"), label(20, box=RIGHT)], summary)} == {
        "missed",
        "false_alarm",
    }
    assert results([label(10, camera=None), label(20, box=LEFT)], summary) == [(10, "right"), (20, "right")]


def test_camera_health_counts_only_where_it_is_labelled():
    summary = summary_of([10, 50], goal="camera_moved")
    assert results([], summary) == []
    assert results([label(10, goal="camera_moved")], summary) == [(10, "right"), (50, "false_alarm")]


@pytest.mark.parametrize("seed", range(20))
def test_as_many_match_as_with_a_dense_solver(seed):
    generator = random.Random(seed)
    kinds = [
        generator.choice([LabelKind.REQUIRED, LabelKind.REQUIRED, LabelKind.OPTIONAL]) for _ in range(25)
    ]
    labels = [
        label(t := generator.uniform(0, 80), t + generator.choice([0, 0, 6]), kind=kind) for kind in kinds
    ]
    times = [generator.uniform(0, 80) for _ in range(25)]
    fits = [[each.since - 2 <= t <= each.until + 2 for t in times] for each in labels]
    gains = np.array(fits) * np.array([[100 if kind is LabelKind.REQUIRED else 1] for kind in kinds])
    found = [result for _, result in results(labels, summary_of(times))]
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert 100 * found.count(MatchResult.RIGHT) + found.count(MatchResult.UNCOUNTED) == best


def test_of_equally_good_choices_the_earlier_label_and_the_earlier_incident_match():
    labels = [label(t, line=line) for line, t in enumerate([10, 10, 10, 30, 32, 34])]
    matches = match_labels(labels, summary_of([10, 31, 33]), MatchRules(), EvalScope())
    assert [each.label.line for each in matches if each.result is MatchResult.MISSED] == [1, 2, 5]
    assert results([label(10)], summary_of([11, 9])) == [(9, "right"), (11, "duplicate")]


def test_many_separate_labels_each_get_their_own_incident():
    times = range(10, 12_000, 10)
    found = results([label(t) for t in times], summary_of([t + late for t in times for late in (1.5, 0.5)]))
    assert [t for t, result in found if result == "right"] == [t + 0.5 for t in times]


def compared(truth, this, other, seed=0):
    labels, summaries = [label(t) for t in truth], (summary_of(this), summary_of(other))
    sides = [(match_labels(labels, summary, MatchRules(), EvalScope()), summary) for summary in summaries]
    return comparison.compare(*sides, ["cam"], seed).differences


def test_a_clear_gain_is_told_and_the_seed_fixes_its_interval():
    truth = list(range(15, 3600, 60))
    found = compared(truth, truth[::2], [*truth, *range(45, 3600, 300)])
    assert (found["recall"].verdict, found["false_alarms_per_hour"].verdict) == ("better", "worse")
    low, high = found["recall"].interval
    assert (low, high) == pytest.approx((0.5 - 0.127, 0.5 + 0.127), abs=0.02)  # The binomial interval.
    assert found["duplicates_per_hour"].verdict == "same"
    assert compared(truth, truth[::2], truth) == compared(truth, truth[::2], truth)


def test_a_metric_that_some_draws_lack_still_gets_an_interval():
    truth = list(range(15, 3600, 60))
    low, high = compared(truth, truth[:1], [t + 1 for t in truth])["delay_mean"].interval
    assert (low, high) == pytest.approx((1, 1))


def test_a_few_differences_are_too_little_to_tell():
    truth = list(range(15, 3600, 60))
    recall = compared(truth, truth[4:], truth)["recall"]
    assert (recall.verdict, recall.interval, recall.differing_blocks) == ("too_little_data", None, 4)


def test_one_burst_of_false_alarms_is_one_piece_of_evidence():
    truth = list(range(15, 3600, 60))
    burst = [*truth, *(35 + step for step in range(20))]
    assert compared(truth, burst, truth)["precision"].verdict == "too_little_data"


def test_equally_good_configs_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr(comparison, "DRAWS", 300)
    generator, truth = random.Random(1), list(range(15, 3600, 60))
    verdicts = [
        compared(truth, *([t for t in truth if generator.random() < 0.8] for _ in "ab"))["recall"].verdict
        for _ in range(100)
    ]
    assert verdicts.count("unclear") >= 90


def test_precision_is_compared_on_the_wrong_incidents():
    truth = list(range(15, 3600, 60))
    assert compared(truth, truth[::2], truth)["precision"].verdict == "same"
    few = [*truth, *range(45, 3600, 900)]
    assert compared(truth, truth[::2], few)["precision"].verdict == "too_little_data"
