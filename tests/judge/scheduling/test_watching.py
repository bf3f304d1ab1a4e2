"""Questions across recordings, live cameras and restarts, and people's answers to them."""

import json
import subprocess
import sys
import threading
import time
from collections import deque
from itertools import count

import cv2
import numpy as np
import pytest

import percept as library
from percept.config import parse_config
from percept.core.gate import Answer
from percept.core.questions import UnknownReason
from percept.memory.marks import Mark, Marks, answer_question
from percept.store.questions import Question, Questions
from percept.store.state import State
from percept.trace import Trace, play
from replay.whatif import WhatIf
from tests.judge.fake import Fault, Hang
from tests.judge.scheduling.scenes import QUESTION, config, frames, opened, picture, watched, write_video
from tests.support import fired, json_lines, percept

CONFIRMED = {"came": {"when": "enters", "zone": "gate", "confirm": "Is it green?"}}


def two_walkers(t):
    """A blue one, and then a green one."""
    image = picture()
    x, colour = round(64 * ((t - 1) % 6)), (200, 60, 20) if t < 7 else (20, 200, 20)
    if t >= 1:
        image[50:120, max(x - 40, 0) : x] = colour
    return image


def replayed(trace, settings=None):
    whatif = settings and WhatIf(parse_config(settings))
    records = []
    for played in play(Trace(trace).chunks(), whatif and whatif.replan):
        records += played.records
        if whatif:
            whatif.note(played)
    return fired(records), whatif and whatif.caveats()


def live(paint, until):
    for number in count():
        if until():
            return
        yield number / 5, paint(number / 5)


def live_watch(settings, state, source):
    """The camera stays within three frames of the watch, so that none is shed on a busy machine."""

    def paced():
        sent = deque(maxlen=3)
        for t, image in source:
            while (
                len(sent) == 3
                and (watch._running.frame_loop(None).core.t or 0) < sent[0]
                and not watch._running.frame_loop(None).stop.is_set()
            ):
                time.sleep(0.002)
            sent.append(t)
            yield t, image

    watch = library.watch(settings, source=paced(), live=True, state=state)
    return watch


def test_a_recording_replays_and_is_watched_again_without_the_judge(fake, tmp_path):
    video = write_video(tmp_path / "gate.avi", opened((2, 5), (8, 11)), 11)
    settings, state = config(fake, source=video), tmp_path / "state"
    incidents = watched(settings, state, record=tmp_path / "trace")
    assert (len(incidents), len(fake.calls)) == (2, 2)
    assert replayed(tmp_path / "trace")[0] == incidents
    assert not watched(settings, state)
    settings["goals"]["open"]["for"] = "1s"
    assert len(watched(settings, state)) == 2
    assert len(fake.calls) == 2
    later, caveats = replayed(tmp_path / "trace", settings)
    assert ([round(incident.t) for incident in later], caveats) == ([4, 10], [])
    settings["goals"]["open"]["question"] = "Is it shut?"
    assert replayed(tmp_path / "trace", settings) == (
        [],
        ["cam: 'open' cannot fire: the trace holds no answers to its question"],
    )


def test_a_recording_that_is_stopped_while_it_waits_loses_nothing(fake, tmp_path):
    settings = config(fake, source=write_video(tmp_path / "gate.avi", opened((2, 9)), 5))
    fake.script("no", hang := Hang())
    with library.watch(settings, state=tmp_path) as watch:
        threading.Thread(target=lambda: hang.reached.wait(60) and watch.stop()).start()
        assert not list(watch)
    assert len(watched(settings, tmp_path)) == 1
    assert len(fake.calls) == 3


def test_confirm_asks_once_for_each_edge_with_its_subject_marked(fake, tmp_path):
    fake.script("no", "yes")
    settings = config(fake, CONFIRMED)
    (incident,) = watched(settings, tmp_path, frames(two_walkers, 13), record=tmp_path / "trace")
    assert (incident.t > 7, incident.unconfirmed, len(fake.calls)) == (True, None, 2)
    assert incident.subject in fake.calls[1].prompt
    assert replayed(tmp_path / "trace")[0] == [incident]
    settings["goals"] = {"came": CONFIRMED["came"] | {"cooldown": 1}}
    assert [each.t for each in replayed(tmp_path / "trace", settings)[0]] == [incident.t]
    settings["goals"]["came"]["for"] = "0.1s"
    others, (caveat,) = replayed(tmp_path / "trace", settings)
    assert [each.unconfirmed for each in others] == [UnknownReason.NOT_ASKED] * 2
    assert "unconfirmed" in caveat


def test_leaving_is_confirmed_on_a_picture_that_still_shows_the_subject(fake, tmp_path):
    fake.default = lambda call: "yes" if (np.ptp(call.image, axis=2) > 120).mean() > 0.1 else "no"
    goals = {"went": {"when": "leaves", "confirm": "Is it colourful?"}}
    assert len(watched(config(fake, goals), tmp_path, frames(lambda t: two_walkers(min(t, 6.9)), 12))) == 1


def test_a_live_camera_goes_on_during_a_call_and_keeps_the_edges_picture(fake, tmp_path):
    fake.script(hang := Hang("yes"))
    incidents = []

    def paint(t):
        if t > 8 and hang.reached.is_set():
            hang.release.set()
        return two_walkers(min(t, 6.9))

    source = live(paint, lambda: incidents)
    for incident in live_watch(config(fake, CONFIRMED), tmp_path, source):
        incidents.append(incident)
    assert [incident.unconfirmed for incident in incidents] == [None]
    with State.at(tmp_path).read_evidence() as evidence:
        crop = cv2.imdecode(np.frombuffer(evidence.get(incidents[0].evidence[1]).data, np.uint8), 1)
    assert crop[..., 0].mean() > crop[..., 2].mean() + 40


def test_a_confirmation_survives_a_restart(fake, tmp_path):
    fake.script(hang := Hang(), "yes")
    settings = config(fake, CONFIRMED)
    with live_watch(settings, tmp_path, live(two_walkers, lambda: False)) as watch:
        threading.Thread(target=lambda: hang.reached.wait(60) and watch.stop()).start()
        assert not list(watch)
    for start, expected in ((1000, [None]), (2000, [])):
        incidents = list(live_watch(settings, tmp_path, frames(opened(), start + 1, start)))
        assert [incident.unconfirmed for incident in incidents] == expected
    assert len(fake.calls) == 2


def test_overdue_confirmations_are_let_through_and_never_sent(fake, tmp_path):
    fake.script(hang := Hang("no"))
    incidents = []

    def source():
        for t, image in live(two_walkers, lambda: len(fake.calls) and waiting() == 2):
            yield t, image
        for later, image in live(opened(), lambda: len(incidents) >= 2):
            yield t + 1 + later * 50, image
        assert not waiting()
        hang.release.set()

    def waiting():
        with watch._running.frame_loop(None).paused() as core:
            return len(core.evaluator("came").candidates.waiting)

    watch = live_watch(config(fake, CONFIRMED), tmp_path, source())
    for incident in watch:
        incidents.append(incident)
    assert {incident.unconfirmed for incident in incidents} == {UnknownReason.OVERDUE}
    assert len(fake.calls) == 1


def test_a_reload_brings_a_first_question_to_a_running_camera(fake, tmp_path):
    file, incidents = tmp_path / "watch.yaml", []
    file.write_text(json.dumps(config(fake, {"crowd": {"when": "count", "at_least": 9}})))

    def paint(t):
        if t == 2:
            file.write_text(json.dumps(config(fake)))
            watch.reload()
        return picture(is_open=True)

    watch = live_watch(file, tmp_path, live(paint, lambda: incidents))
    for incident in watch:
        incidents.append(incident)
    assert ([incident.goal for incident in incidents], len(fake.calls)) == (["open"], 1)


def test_a_person_answers_while_the_watch_runs_and_outranks_the_heartbeat(fake, tmp_path):
    fake.script("unknown")
    questions, incidents = Questions(State.at(tmp_path)), []

    def paint(_):
        for question in questions.open():
            questions.answer(question.id, Answer.YES)
        return picture()

    source = live(paint, lambda: incidents)
    for incident in live_watch(config(fake), tmp_path, source):
        incidents.append(incident)
    assert [incident.verdict.reason for incident in incidents] == [f'"{QUESTION}" yes, said a person']
    assert not questions.all()
    again = ((t + 1000, image) for t, image in live(opened(), iter([False] * 30 + [True]).__next__))
    assert not list(live_watch(config(fake, heartbeat=1), tmp_path, again))
    assert len(fake.calls) == 1


def test_an_answer_waits_for_a_live_cameras_next_start(fake, tmp_path):
    fake.script("unknown")
    questions = Questions(State.at(tmp_path))
    assert not list(live_watch(config(fake), tmp_path, live(opened(), questions.open)))
    questions.answer(questions.open()[0].id, Answer.YES)
    assert len(list(live_watch(config(fake), tmp_path, frames(opened(), 1002, 1000)))) == 1
    assert (questions.all(), len(fake.calls)) == ([], 1)


def test_a_later_verdict_closes_the_question(fake, tmp_path):
    fake.script("unknown")
    questions, seen = Questions(State.at(tmp_path)), set()

    def paint(t):
        seen.update(question.doubt for question in questions.open())
        return picture(t >= 5)

    assert len(watched(config(fake), tmp_path, frames(paint, 8))) == 1
    assert (seen, questions.all()) == ({UnknownReason.UNSURE}, [])


def test_questions_on_the_command_line(fake, tmp_path):
    fake.script("no", "unknown")
    file, state = tmp_path / "watch.yaml", ("--state", tmp_path / "state")
    settings = config(fake, source=write_video(tmp_path / "gate.avi", opened((2, 9)), 8))
    file.write_text(json.dumps(settings))
    assert not watched(file, state[1])
    (question,) = json_lines(percept("questions", *state, "--json"))
    assert (question["goal"], question["doubt"]) == ("open", "unsure")
    with State.at(state[1]).read_evidence() as evidence:
        assert evidence.get(question["picture"]).media_type == "image/jpeg"
    assert "(unsure)" in percept("why", "--goal", "open", "--at", "6", *state).stdout
    assert "Say yes or no" in percept("answer", question["id"], "maybe", *state, status=2).stderr
    assert "next start" in percept("answer", question["id"], "Yes", *state).stdout
    assert [incident.goal for incident in watched(file, state[1])] == ["open"]
    assert not watched(file, state[1])
    assert "no open question" in percept("answer", question["id"], "no", *state, status=2).stderr
    assert len(fake.calls) == 2


@pytest.mark.parametrize("unreachable", ["pass", "refuse"])
def test_what_the_judge_could_not_confirm_is_put_to_a_person(fake, tmp_path, unreachable):
    fake.default = Fault(500)
    video = write_video(tmp_path / "walk.avi", two_walkers, 6)
    settings, state = config(fake, CONFIRMED, video, unreachable=unreachable), State.at(tmp_path)
    incidents = watched(settings, tmp_path)
    (question,) = Questions(state).open()
    if unreachable == "pass":
        assert incidents[0].verdict.reason.endswith("unconfirmed (server error)")
        assert question.picture == incidents[0].evidence[0]
        answer_question(state, question.id, Answer.NO)
        assert Marks(state).of([incidents[0].id]) == {incidents[0].id: Mark.FALSE_ALARM}
    else:
        assert not incidents
        answer_question(state, question.id, Answer.YES)
        assert [incident.id for incident in watched(settings, tmp_path)] == [question.incident]


def test_questions_are_bounded_and_answers_go_last(tmp_path):
    questions = Questions(State.at(tmp_path), limit=2)

    def put(id, subject):
        return questions.put(
            Question(id, "cam", "goal", subject, "?", 0.0, "", UnknownReason.UNSURE, None, "run")
        )

    assert [put("a", None), put("b", None), put("c", "car-1")] == [0, 0, 0]
    questions.answer("b", Answer.NO)
    assert put("d", "car-2") == 1
    assert [question.id for question in questions.all()] == ["b", "d"]


@pytest.mark.parametrize(
    ("source", "goal", "words"),
    [
        ("gate.avi", "when: ask\n    question: Open?", "no 'judge'"),
        ("gate.avi", "when: appears\n    confirm: Red?", "no 'judge'"),
        ("detections.jsonl", "when: ask\n    question: Open?", "needs a picture"),
        ("gate.avi", "when: appears\n    confirm: true", "must be a question"),
        ("gate.avi", "when: appears\n    question: Red?", "rename it to 'confirm'"),
        ("gate.avi", "when: ask\n    confirm: Red?\n    question: Open?", "means nothing"),
    ],
)
def test_a_question_that_cannot_be_put_is_refused_at_its_line(tmp_path, source, goal, words):
    write_video(tmp_path / "gate.avi", opened(), 1)
    (tmp_path / "detections.jsonl").write_text('{"t": 0, "detections": []}\n')
    file = tmp_path / "watch.yaml"
    file.write_text(f"cameras:\n  cam: {source}\ngoals:\n  it:\n    {goal}\n")
    with pytest.raises(library.InputError, match=words) as caught:
        library.watch(file, state=tmp_path)
    assert caught.value.line == 6


def test_only_the_judges_protocols_are_loaded_where_no_goal_asks(fake, tmp_path):
    settings = config(fake, {"came": {"when": "appears"}}, write_video(tmp_path / "gate.avi", opened(), 1))
    script = (
        f"import percept, sys; list(percept.watch({settings!r}, state={str(tmp_path)!r}))\n"
        "print(*sorted(name for name in sys.modules if name.startswith('percept.judge.')))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["percept.judge.protocols"]
