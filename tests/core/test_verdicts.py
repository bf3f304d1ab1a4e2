"""Verdicts as inputs to the pure core."""

import pytest

from percept.core.confirmation import LONGEST_WAIT, MAX_WAITING, attribute_of
from percept.core.core import Core
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeOpened
from percept.core.gate import Answer, Refusal
from percept.core.inputs import Assertion, Blind, BlindCause, JudgeVerdict, Reconfigure, Skipped, SourceEnded
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Fired
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

QUESTION = "Is it?"


def said(t, answer, **keys):
    doubt = UnknownReason.UNSURE if answer == "unknown" else None
    return JudgeVerdict(t, "goal", QUESTION, keys.pop("asked", t), Answer(answer), 0.9, doubt=doubt, **keys)


def asked(script, until=20, restore=False, **keys):
    """One word for each second: y, n or ?. In capitals, the zone had not changed. ! is a person's."""
    core, records = core_for(When.ASK, question=QUESTION, **{"gap": 0.0} | keys), []
    words = script.split()
    for t in range(until):
        records += core.step(Skipped(float(t)))
        if t < len(words) and (word := words[t]) != ".":
            answer = {"y": "yes", "n": "no"}.get(word[0].lower(), "unknown")
            records += core.step(said(float(t), answer, changed=word[0] in "yn?", by_person="!" in word))
        core = Core.restore(core.snapshot()) if restore else core
    return records


@pytest.mark.parametrize("restore", [False, True])
@pytest.mark.parametrize(
    ("script", "keys", "times"),
    [
        ("n y y y", {}, [1]),
        ("y n y", {}, [0, 2]),
        ("y ? y", {}, [0]),
        ("n ? ?", {}, []),
        ("n Y", {}, []),
        ("n Y Y", {}, [2]),
        ("n Y N Y", {}, []),
        ("n Y U Y", {}, [3]),
        ("y N y", {}, [0]),
        ("y N N y", {}, [0, 3]),
        ("n ? Y", {}, [2]),
        ("? n! Y Y Y y", {}, [5]),
        ("? y! N N y", {}, [1]),
        ("y", {"hold": 10.0}, [10]),
        ("y U", {"hold": 10.0}, [10]),
        ("y ?", {"hold": 10.0}, []),
        ("y ? . . . y", {"hold": 3.0}, [5]),
        ("y n y", {"hold": 10.0}, [12]),
        ("y n y n . . . y", {"gap": 3.0}, [0, 7]),
        ("y n y n . . . y", {"cooldown": 5.0}, [0, 7]),
    ],
)
def test_when_answers_fire(script, keys, times, restore):
    assert [incident.t for incident in fired(asked(script, restore=restore, **keys))] == times


def test_a_yes_that_ends_early_is_refused_as_too_brief():
    assert refusals(asked("y . n", hold=10.0)) == [Refusal.TOO_BRIEF]


def test_a_no_ends_where_the_judge_can_no_longer_tell():
    ended = [record.episode for record in asked("n . ? . y ?") if isinstance(record, EpisodeEnded)]
    assert [(episode.value, episode.ending) for episode in ended] == [("no", EndReason.DOUBTED)]


def test_blind_time_does_not_count_towards_for():
    core = core_for(When.ASK, question=QUESTION, hold=10.0)
    inputs = [Skipped(0.0), said(0.0, "yes"), Blind(60.0, BlindCause.NO_INPUT), Skipped(61.0)]
    assert not fired(run(core, inputs))
    assert fired(core.step(Skipped(70.0)))


def test_answers_become_episodes_of_the_place_and_of_the_marked_symbols():
    core, stays = core_for(When.ASK, question=QUESTION, gap=0.0), [actor((0, 0.5), (9, 0.5))]
    marked = {"marked": ("person-1",)}
    inputs = [
        *observations(stays, 2),
        said(1.8, "yes", **marked),
        *observations(stays, 4, 2),
        said(3.8, "no", **marked),
    ]
    records = run(core, inputs)
    episodes = [(r.episode.subject, r.episode.value) for r in records if isinstance(r, EpisodeOpened)]
    assert episodes == [(None, "yes"), ("person-1", "yes"), (None, "no"), ("person-1", "no")]
    assert [(incident.subject, incident.label) for incident in fired(records)] == [("person-1", "person")]


def test_unless_silences_an_answer_about_an_entity():
    core = core_for(When.ASK, question=QUESTION, unless={"ours": ()})
    inputs = [*observations([actor((0, 0.5), (9, 0.5))], 2), Assertion(1.8, "person-1", "ours", "yes")]
    assert refusals(run(core, [*inputs, said(1.8, "yes", marked=("person-1",))])) == [Refusal.SILENCED]


def waiting(when=When.APPEARS, actors=None, until=2, refuses=False, **keys):
    goal = GoalPlan("goal", when, question=QUESTION, **keys)
    core = Core("run", CameraPlan("cam", (goal,), refuses_unconfirmed=refuses))
    records = run(core, observations(actors or [actor((0, 0.5), (9, 0.5))], until))
    return core, records, [record for record in records if isinstance(record, Confirming)]


def on(wanted, answer, t=2.0, **keys):
    return said(t, answer, asked=wanted.t, subject=wanted.incident.subject, **keys)


@pytest.mark.parametrize(
    ("answer", "refuses", "outcome"),
    [
        ("yes", True, [None]),
        ("no", False, [Refusal.JUDGED_NO]),
        ("unknown", False, [UnknownReason.UNSURE]),
        ("unknown", True, [Refusal.UNCONFIRMED]),
    ],
)
def test_a_candidate_is_decided_once_by_its_verdict_also_after_a_restart(answer, refuses, outcome):
    core, records, (wanted,) = waiting(refuses=refuses)
    assert not fired(records)
    records = run(Core.restore(core.snapshot()), [on(wanted, answer), on(wanted, "yes"), SourceEnded(2.0)])
    assert [incident.unconfirmed for incident in fired(records)] + refusals(records) == outcome
    for incident in fired(records):
        assert (incident.t, incident.box) == (wanted.incident.t, wanted.incident.box)
        assert ("unconfirmed" in incident.verdict.reason) == (answer == "unknown")


@pytest.mark.parametrize(
    ("ending", "doubt"),
    [
        (SourceEnded(2.0), UnknownReason.INTERRUPTED),
        (Reconfigure(2.0, CameraPlan("cam", ())), UnknownReason.INTERRUPTED),
        (Skipped(2.0 + LONGEST_WAIT), UnknownReason.OVERDUE),
    ],
)
def test_a_candidate_without_a_verdict_is_not_lost(ending, doubt):
    core, _, (wanted,) = waiting()
    assert [incident.unconfirmed for incident in fired(run(core, [ending, on(wanted, "yes")]))] == [doubt]


def test_waiting_candidates_are_bounded():
    crowd = [
        actor((0, x / 10), (9, x / 10), y=y / 5, size=(0.03, 0.1)) for x in range(1, 10) for y in range(1, 5)
    ]
    _, records, wanted = waiting(actors=crowd)
    assert len(wanted) == MAX_WAITING
    assert [incident.unconfirmed for incident in fired(records)] == [UnknownReason.TOO_MANY] * (
        36 - MAX_WAITING
    )


def test_cooldown_holds_between_candidates_that_wait_together():
    pair = [actor((0, x), (9, x)) for x in (0.2, 0.8)]
    core, _, wanted = waiting(actors=pair, cooldown=60.0)
    records = run(core, [on(each, "yes") for each in wanted])
    assert (len(fired(records)), refusals(records)) == (1, [Refusal.COOLDOWN])


def test_an_episode_ends_only_after_its_decision():
    line = {"line": "gate", "segment": ((0.5, 0.0), (0.5, 1.0))}
    core, records, (wanted,) = waiting(When.CROSSES, [actor((0, 0.2), (4, 0.8))], 4, **line)
    assert not any(isinstance(record, EpisodeEnded) for record in records)
    assert [type(record) for record in core.step(on(wanted, "yes", 4.0))] == [Fired, EpisodeEnded]


def test_a_persons_yes_fires_what_was_refused_for_want_of_an_answer():
    core, _, (wanted,) = waiting(refuses=True)
    assert not fired(run(core, [on(wanted, "unknown"), on(wanted, "yes")]))
    assert len(fired(run(core, [on(wanted, "yes", by_person=True)] * 2))) == 1


def test_what_a_person_said_of_an_entity_spares_the_next_question():
    comes = [actor((0, 0.2), (2, 0.2), (5, 0.5), (9, 0.5))]
    core, _, wanted = waiting(When.ENTERS, comes, polygon=MIDDLE)
    assert not wanted
    records = run(
        core, [Assertion(2.0, "person-1", attribute_of(QUESTION), "no"), *observations(comes, 8, 2)]
    )
    assert refusals(records) == [Refusal.JUDGED_NO]
