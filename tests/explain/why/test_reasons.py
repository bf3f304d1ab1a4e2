import json
from datetime import UTC

import msgspec
import pytest

from percept.core.core import Core
from percept.core.entities import EntityGraph
from percept.core.gate import Answer, Refusal
from percept.core.inputs import (
    AppearanceSettings,
    Assertion,
    Blind,
    BlindCause,
    ClockSync,
    Dropped,
    DropReason,
    JudgeVerdict,
    Naming,
    NamingDoubt,
    Observation,
    Skipped,
    SourceEnded,
)
from percept.core.plan import CameraPlan, Direction, GoalPlan, RelationCondition, When
from percept.core.records import Confirming, Fired
from percept.explain.why import Explainer, Stage, explain_incident, explain_range
from percept.explain.why.explanation import stage_of
from percept.trace import TraceChunk, TracedSource, play
from percept.trace.bundle import cut
from tests.support import MIDDLE, actor, observations

ORIGIN = 1_772_366_400.0
ZONE = {"zone": "middle", "polygon": MIDDLE}
LINE = {"line": "gate", "segment": ((0.5, 0.5), (0.5, 1.0))}
ACROSS = (0, 0.1), (20, 0.9)
"""In the zone from 7.5 s to 12.5 s, and on the line at 10 s."""
STANDS = (0, 0.5), (30, 0.5)


def traced(inputs, when=When.ENTERS, live=False, ignore=(), objects=(), **keys):
    core = Core("run", CameraPlan("cam", (GoalPlan("goal", when, **keys),), ignore=ignore, objects=objects))
    start, inputs = core.snapshot(), [ClockSync(0, ORIGIN), *inputs]
    records = [record for given in inputs for record in core.step(given)]
    source = TracedSource("yard.mp4", "detr", live)
    return [TraceChunk("cam", "run", ORIGIN, source, ("goal", "camera_lost"), inputs, records, start)]


def ask(chunks, t, goal="goal"):
    return explain_range(chunks, "cam", goal, ORIGIN + t - 2, ORIGIN + t + 2, UTC)


def incidents_of(chunks):
    return [record.incident for s in chunks for record in s.records if isinstance(record, Fired)]


@pytest.mark.parametrize(
    ("who", "keys", "t", "reason", "setting"),
    [
        (actor(*ACROSS), ZONE, 8, "fired", None),
        (actor(*ACROSS), ZONE, 11, "already_fired", None),
        (actor(*ACROSS), ZONE, 3, "outside_zone", "cameras.cam.zones.middle"),
        (actor(*ACROSS), ZONE, 27, "nothing_detected", "cameras.cam.detector"),
        (actor(*ACROSS), ZONE | {"labels": ("car",)}, 10, "wrong_label", "goals.goal.label"),
        (actor(*ACROSS), ZONE | {"hold": 8}, 10, "too_brief", "goals.goal.for"),
        (actor(*STANDS), ZONE | {"hold": 20}, 10, "waiting", "goals.goal.for"),
        (actor(*STANDS), ZONE | {"hold": 60}, 28, "cut_short", None),
        (actor(*ACROSS), ZONE | {"min_score": 0.95}, 10, "low_score", "goals.goal.min_score"),
        (actor(*ACROSS), ZONE | {"min_size": 0.5}, 10, "too_small", "goals.goal.min_size"),
        (
            actor(*ACROSS),
            ZONE | {"with_all": (RelationCondition("near"),)},
            10,
            "wrong_company",
            "goals.goal.with",
        ),
        (actor(*STANDS), {"ignore": (MIDDLE,)}, 10, "ruled_out", "cameras.cam.ignore"),
        (actor(*STANDS), {"objects": ("car",)}, 10, "ruled_out", "cameras.cam.objects"),
        (actor(*ACROSS, score=0.3), ZONE, 10, "weak_detections", "cameras.cam.detector"),
        (actor((10, 0.5), (10.1, 0.5)), ZONE, 10, "brief_detections", "cameras.cam.fps"),
        (
            actor(*ACROSS, y=0.3),
            LINE | {"when": When.CROSSES},
            10,
            "round_the_line",
            "cameras.cam.lines.gate",
        ),
        (actor(*ACROSS), LINE | {"when": When.CROSSES}, 4, "not_crossed", None),
        (actor(*ACROSS), LINE | {"when": When.CROSSES}, 14, "already_fired", None),
        (
            actor(*ACROSS),
            LINE | {"when": When.CROSSES, "direction": Direction.LEFT},
            10,
            "wrong_direction",
            "goals.goal.direction",
        ),
        (actor(*STANDS), ZONE | {"when": When.COUNT, "at_least": 2}, 10, "too_few", "goals.goal.at_least"),
        (actor(*STANDS), ZONE | {"when": When.ABSENT, "hold": 5}, 10, "occupied", None),
        (actor(*STANDS), ZONE | {"when": When.LEAVES}, 10, "still_there", None),
        (actor(*STANDS, label="bag"), {"when": When.LEFT_BEHIND, "hold": 5}, 10, "not_new", None),
        (actor(*ACROSS, label="bag"), {"when": When.LEFT_BEHIND, "hold": 5}, 10, "not_still", None),
    ],
)
def test_what_was_in_view_is_told_apart(who, keys, t, reason, setting):
    explanation = ask(traced([*observations([who], 30), SourceEnded(30)], **keys), t)
    assert (explanation.reason, explanation.setting) == (reason, setting)
    assert json.loads(json.dumps(msgspec.to_builtins(explanation)))["reason"] == reason
    assert "None" not in " ".join((explanation.answer, *explanation.details))


@pytest.mark.parametrize(
    ("frame", "reason", "stage"),
    [
        (Skipped, "no_change", Stage.GATED),
        (lambda t: Observation(t, (), unexplained=((0.4, 0.4, 0.5, 0.6),)), "unnamed_motion", Stage.JUDGED),
        *((lambda t, drop=drop: Dropped(t, drop), drop, Stage.JUDGED) for drop in DropReason),
    ],
)
def test_frames_without_a_verdict(frame, reason, stage):
    explanation = ask(traced([*observations([], 5), *(frame(n / 5) for n in range(25, 100))]), 10)
    assert (explanation.reason, explanation.stage) == (reason, stage)


@pytest.mark.parametrize(
    ("denied", "setting"), [(DropReason.OVER_BUDGET, "budget"), (DropReason.AWAITING_DETECTOR, "detector")]
)
def test_denied_calls_are_told_with_the_setting_behind_them(denied, setting):
    moving = (
        Observation(n / 5, (), unexplained=((0.4, 0.4, 0.5, 0.6),), denied=denied) for n in range(25, 100)
    )
    explanation = ask(traced([*observations([], 5), *moving]), 10)
    assert (explanation.reason, explanation.setting) == ("unnamed_motion", f"cameras.cam.{setting}")
    assert any(f"was due and was not made ({denied})" in line for line in explanation.details)


@pytest.mark.parametrize("cause", BlindCause)
def test_blind_time_is_known_from_what_comes_after(cause):
    assert (
        ask(traced([*observations([], 5), Blind(900, cause), *observations([], 905, 900)]), 100).reason
        == cause
    )


def test_every_refusal_is_of_the_refused_stage():
    assert {stage_of(refusal) for refusal in Refusal} == {Stage.REFUSED}


def test_what_the_trace_cannot_tell():
    chunks = traced([*observations([], 5), Skipped(20)])
    assert ask(chunks, 100).reason == "no_trace"
    assert ask(chunks, 12).reason == "between_frames"
    unknown = ask(chunks, 3, "gaol")
    assert (unknown.reason, unknown.advice) == ("no_such_goal", "Did you mean 'goal'?")


def test_a_yes_that_was_overruled():
    people = [actor(*ACROSS), actor((10, 0.1), (30, 0.9))]
    explanation = ask(traced(observations(people, 30), cooldown=60, **ZONE), 18)
    assert (explanation.reason, explanation.subject, explanation.verdict.answer) == (
        "cooldown",
        "person-2",
        "yes",
    )
    inputs = [*observations(people, 3), Assertion(3, "person-1", "ours", "yes"), *observations(people, 30, 3)]
    explanation = ask(traced(inputs, unless={"ours": ()}, **ZONE), 8)
    assert explanation.answer == "Refused: person-1 was asserted to be 'ours'."


def test_someone_who_would_have_fired_is_told_of_before_an_earlier_glimpse():
    people = [actor((1, 0.45), (2, 0.45), y=0.3), actor(*ACROSS)]
    chunks = traced(observations(people, 30), hold=3, modes=("night",), **ZONE)
    explanation = explain_range(chunks, "cam", "goal", ORIGIN, ORIGIN + 30, UTC)
    assert (explanation.reason, explanation.setting) == ("wrong_mode", "goals.goal.modes")
    assert any(line.startswith("Also, ") and "for only" in line for line in explanation.details)


def test_a_thing_without_a_name_is_not_blamed_on_the_goals_label():
    explanation = ask(traced(observations([actor(*ACROSS, label="object")], 30), labels=("car",), **ZONE), 10)
    assert explanation.reason == "wrong_label" and "did not name it" in explanation.advice


def test_an_incident_is_told_from_its_own_episode():
    chunks = traced(observations([actor(*ACROSS), actor(*ACROSS, y=0.3)], 30), **ZONE)
    first, second = incidents_of(chunks)
    assert first.t == second.t
    for incident in first, second:
        explanation = explain_incident(chunks, incident, UTC)
        assert (explanation.incident, explanation.episode.id, explanation.verdict) == (
            incident.id,
            incident.episode,
            incident.verdict,
        )
        assert explanation.episode.duration == pytest.approx(5, abs=0.5)
    alone = explain_incident([], first, UTC)
    assert (alone.reason, alone.episode, alone.verdict) == ("fired", None, first.verdict)


def test_a_camera_fault_is_explained_too():
    chunks = traced(
        [*observations([], 5), Blind(20, BlindCause.LINK_LOST, "refused"), *observations([], 30, 21)],
        live=True,
    )
    (incident,) = incidents_of(chunks)
    assert explain_incident(chunks, incident, UTC).episode.ending == "recovered"
    assert ask(chunks, 26, "camera_lost").reason == "healthy"


def test_a_visit_that_fired_before_the_trace_begins():
    late = list(cut(traced(observations([actor(*STANDS)], 30), **ZONE), ORIGIN + 10, None))
    assert ask(late, 20).reason == "already_fired"


def test_the_last_pass_over_a_recording_counts():
    inputs = list(observations([actor(*ACROSS)], 30))
    first, second = traced(inputs, **ZONE), traced(inputs, hold=8, **ZONE)
    explanation = explain_range(first + second, "cam", "goal", ORIGIN, ORIGIN + 30, UTC)
    assert (explanation.reason, explanation.incident) == ("too_brief", None)
    assert explain_incident(first + second, incidents_of(first)[0], UTC).episode is not None


def test_explainers_share_a_pass_and_a_box_picks_the_thing():
    things = [actor(*ACROSS), actor(*ACROSS, y=0.3, label="cat")]
    boxes = (0.4, 0.5, 0.5, 0.7), (0.4, 0.1, 0.5, 0.3), (0.8, 0.8, 0.9, 0.9)
    explainers = [Explainer("cam", "goal", 7, 10, box) for box in boxes]
    for played in play(traced(observations(things, 30), labels=("person",), **ZONE)):
        for explainer in explainers:
            explainer.note(played)
    assert [each.explanation().reason for each in explainers] == ["fired", "wrong_label", "nothing_detected"]


@pytest.mark.parametrize("when", [When.ENTERS, When.LEAVES])
def test_an_edge_that_the_judge_confirms(when):
    def told_after(answer):
        inputs = list(observations([actor(*ACROSS)], 15.5))
        records = traced(inputs, when, question="Masked?", **ZONE)[0].records
        (edge,) = (record for record in records if isinstance(record, Confirming))
        inputs = list(observations([actor(*ACROSS)], edge.t + 3))
        if answer:
            inputs.append(JudgeVerdict(edge.t + 3, "goal", "Masked?", edge.t, answer, 0.9, "person-1"))
        chunks = traced(inputs, when, question="Masked?", **ZONE)
        assert all(explain_incident(chunks, each, UTC).episode for each in incidents_of(chunks))
        return ask(chunks, edge.t).reason

    assert [told_after(answer) for answer in (Answer.YES, Answer.NO, None)] == [
        "fired",
        "judged_no",
        "waiting",
    ]


def test_a_question_about_a_place():
    def judged(t, answer):
        return JudgeVerdict(t, "goal", "Open?", t, answer, 0.9, marked=("person-1",))

    there = [actor(*STANDS)]
    inputs = [
        *observations(there, 8),
        judged(8, Answer.NO),
        *observations(there, 16, 8),
        judged(16, Answer.YES),
    ]
    chunks = traced([*inputs, *observations(there, 30, 16)], When.ASK, question="Open?")
    reasons = [ask(chunks, t).reason for t in (3, 12, 16, 25)]
    assert reasons == ["unanswered", "judged_no", "fired", "already_fired"]


@pytest.mark.parametrize(
    ("fields", "reason", "words"),
    [
        ({"label_sure": False}, "unsure_label", "person-1 was not taken for 'person' steadily enough"),
        ({"preexisting": True}, "already_there", "person-1 stood there before it was first detected"),
    ],
)
def test_a_guess_and_a_late_detection_are_explained(monkeypatch, fields, reason, words):
    describe = EntityGraph._describe
    monkeypatch.setattr(
        EntityGraph, "_describe", lambda *given: msgspec.structs.replace(describe(*given), **fields)
    )
    explanation = ask(traced([*observations([actor(*ACROSS)], 30)], labels=("person",)), 1)
    assert explanation.reason == reason
    assert words in explanation.answer


@pytest.mark.parametrize("asked_at", [8, 12])
@pytest.mark.parametrize(
    ("label", "doubt", "reason", "words"),
    [
        (None, NamingDoubt.TOO_SMALL, "unnamed", "was too small in the picture, so it is unknown whether it"),
        (
            None,
            NamingDoubt.TOO_DARK,
            "unnamed",
            "horse-1 was too dark, so it is unknown whether it is 'deer'",
        ),
        ("cow", None, "wrong_label", "horse-1 was named 'cow', and the goal asks for 'deer'"),
    ],
)
def test_a_thing_without_the_name_is_explained(label, doubt, reason, words, asked_at):
    frames = observations([actor(*ACROSS, label="horse")], 30)
    inputs = [Naming(11, "horse-1", label, doubt=doubt)]
    inputs += [msgspec.structs.replace(each, names=("deer",)) for each in frames]
    explanation = ask(traced(sorted(inputs, key=lambda each: each.t), labels=("deer",), **ZONE), asked_at)
    assert explanation.reason == reason
    assert words in explanation.answer


def test_an_edge_that_was_held_for_recognition_counts_as_of_its_rise():
    claim = [AppearanceSettings(0, recognises=True), Assertion(0, "look-1", "ours", "yes")]
    chunks = traced([*claim, *observations([actor(*ACROSS)], 30)], unless={"ours": ()}, **ZONE)
    (record,) = (each for each in chunks[0].records if isinstance(each, Fired))
    assert record.t > record.incident.t + 2
    assert ask(chunks, record.incident.t).reason == "fired"

    unfinished = traced([*claim, *observations([actor(*ACROSS)], 9)], unless={"ours": ()}, **ZONE)
    assert "waiting to be recognised" in ask(unfinished, record.incident.t).answer
