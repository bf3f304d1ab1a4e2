"""Edges that wait for their subjects to be recognised, and what claims and marks then do to them."""

import pytest

from percept.core.core import Core
from percept.core.episodes import EpisodeEnded
from percept.core.gate import Answer, Refusal
from percept.core.holding import LONGEST_HOLD
from percept.core.inputs import (
    AppearanceSettings,
    Assertion,
    Blind,
    BlindCause,
    Dropped,
    DropReason,
    JudgeVerdict,
    MarkCheck,
    Recognition,
    SourceEnded,
)
from percept.core.plan import When
from percept.core.records import Confirming, Fired, HeldEdge
from tests.support import actor, core_for, fired, observations, refusals, run

CAR = actor((0, 0.2), (20, 0.8), label="car")
OURS = {"ours": ()}


def held(*actors, claimed=True, marks=False, when=When.APPEARS, **keys):
    """Returns a core, and its first edge, which is waiting."""
    core = core_for(when, **{"unless": OURS} | keys)
    core.step(AppearanceSettings(0.0, recognises=not marks, checks_marks=marks))
    if claimed and not marks:
        assert run(
            core, [Assertion(0.0, "look-1", "ours", "yes"), Assertion(0.0, "look-1", "name", "Sam's car")]
        )
    for given in observations(actors or [CAR], 10):
        if edges := [each for each in core.step(given) if isinstance(each, HeldEdge | Fired | Confirming)]:
            return core, edges[0]
    raise AssertionError("no edge rose")


def seen(core, match=None, views=2, subject="car-1", **more):
    matches = {"look-1": match} if match else {}
    names = {"appearance": "look-2", "confidence": 1.0, "own": "look-2", "matches": matches}
    return core.step(Recognition(core.t, subject, views, **names | more))


def later(core, seconds, *actors):
    return run(core, observations(actors or [CAR], core.t + seconds + 0.2, core.t + 0.2))


def test_a_sure_match_silences_and_an_unsure_one_alerts_and_says_whom_it_looks_like():
    core, edge = held()
    assert isinstance(edge, HeldEdge)
    assert refusals(seen(core, 0.96)) == [Refusal.SILENCED_LOOKALIKE]

    core, edge = held()
    assert seen(core, 0.8) == [] == fired(later(core, 1))
    (incident,) = fired(seen(core, 0.8, views=5))
    assert (incident.t, incident.box) == (edge.incident.t, edge.incident.box)
    assert (incident.looks_like, incident.appearance) == ("Sam's car", "look-2")
    assert incident.verdict.reason == "appeared in view, and looks like Sam's car"


def test_without_a_claim_an_edge_waits_only_for_its_appearance_and_visit():
    core, _ = held(claimed=False)
    (incident,) = fired(seen(core, views=3, visit="visit_gate", visit_confidence=0.9))
    assert (incident.visit, incident.visit_confidence, incident.looks_like) == ("visit_gate", 0.9, None)


def test_an_edge_fires_when_no_answer_comes():
    core, edge = held()
    (record,) = (each for each in later(core, 6) if isinstance(each, Fired))
    assert record.t - edge.t == pytest.approx(LONGEST_HOLD, abs=0.21)
    assert record.incident.appearance is None


@pytest.mark.parametrize(
    "ending",
    [Blind(2.0, BlindCause.LINK_LOST), Dropped(5.0, DropReason.COVERED), SourceEnded(1.0)],
    ids=lambda each: type(each).__name__,
)
def test_an_edge_is_not_kept_by_a_camera_that_stops_seeing(ending):
    core, _ = held()
    assert len(fired(core.step(ending))) == 1


def test_an_edge_outlasts_a_restart_and_comes_before_the_end_of_its_episode():
    passing = actor((0, 0.5), (1.2, 1.0), label="car")
    core, _ = held(passing)
    core = Core.restore(core.snapshot())
    kinds = [type(each) for each in later(core, 6, passing) if isinstance(each, Fired | EpisodeEnded)]
    assert kinds == [Fired, EpisodeEnded]


def test_our_own_car_uses_up_no_cooldown_and_two_strangers_fire_once():
    cars = [actor((0, x), (20, x + 0.1), label="car") for x in (0.2, 0.5, 0.8)]
    core, _ = held(*cars, cooldown=60.0)
    records = seen(core, 0.99) + seen(core, views=5, subject="car-3") + seen(core, views=5, subject="car-2")
    assert [each.subject for each in fired(records)] == ["car-3"]
    assert refusals(records) == [Refusal.SILENCED_LOOKALIKE, Refusal.COOLDOWN]


def test_a_confirmed_edge_is_still_silenced_by_a_claim():
    core, asked = held(question="Is it a car?")
    verdict = JudgeVerdict(core.t, "goal", "Is it a car?", asked.t, Answer.YES, subject="car-1")
    assert fired(core.step(verdict)) == []
    assert refusals(seen(core, 0.99)) == [Refusal.SILENCED_LOOKALIKE]


def test_a_claim_that_is_taken_back_silences_no_more():
    core, _ = held()
    core.step(Assertion(core.t, "look-1", "ours", None))
    assert len(fired(seen(core, 0.99, views=5))) == 1


@pytest.mark.parametrize("when", [When.APPEARS, When.ENTERS])
def test_a_marked_thing_is_refused_once_and_alerts_when_it_walks_off(when):
    statue = actor((0, 0.3), (8, 0.3), (12, 0.8))
    core, _ = held(statue, marks=True, when=when)
    assert refusals(core.step(MarkCheck(core.t, "person-1", "inc_statue"))) == [Refusal.FALSE_ALARM]
    standing = later(core, 6, statue)
    assert fired(standing) == refusals(standing) == []
    assert [each.subject for each in fired(later(core, 5, statue))] == ["person-1"]


def test_a_marked_thing_alerts_once_the_last_mark_is_removed():
    statue = actor((0, 0.3), (20, 0.3))
    core, _ = held(statue, marks=True)
    run(core, [MarkCheck(core.t, "person-1", "inc_statue"), AppearanceSettings(core.t, series=1)])
    assert len(fired(later(core, 2, statue))) == 1


def test_a_marked_thing_is_not_counted():
    core = core_for(When.COUNT, at_least=2)
    core.step(AppearanceSettings(0.0, checks_marks=True))
    both = actor((0, 0.3), (20, 0.3)), actor((0, 0.6), (20, 0.9))
    run(core, [*observations(both, 0.8), MarkCheck(0.8, "person-1", "inc_statue")])
    assert fired(later(core, 5, *both)) == []
    core.step(MarkCheck(core.t, "person-1"))
    assert len(fired(later(core, 2, *both))) == 1


def test_colours_get_no_name_that_the_site_could_give():
    red = actor((0, 0.2), (20, 0.8), label="car", embedding=(1.0, 0.0))
    core, _ = held(red)
    assert core.graph.entities[0].appearance is None
    assert core.graph.entities[0].attributes == {}
    core.step(AppearanceSettings(core.t, series=4))
    assert core.graph.entities[0].appearance == "look-4-1"
