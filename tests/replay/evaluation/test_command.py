import json
import logging
from pathlib import Path

import pytest
from typer.testing import CliRunner

from percept.api import watch
from percept.cli.app import make_app
from percept.common.errors import InputError
from percept.memory.marks import Mark, Marks
from percept.store.state import State
from tests.support import MIDDLE, actor, as_line, funnel_of, observations, percept, write_watch

# Each is in the middle from 4 s after its start: the first for 2 s, the second for 1 s, the third for 2 s.
VISITORS = [actor((0, 0), (10, 1)), actor((20, 0), (24, 0.4), (25, 0.6), (29, 1)), actor((40, 0), (50, 1))]
CAME = {"when": "enters", "zone": "middle"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A config, watched once with a trace, and labels for its three visits."""
    folder = tmp_path_factory.mktemp("site")
    list(watch(write_watch(folder, VISITORS, 60.2), state=folder / "state", record=folder / "run.trace"))
    (folder / "labels.csv").write_text("goal,t\ncame,4\ncame,24\ncame,44\n")
    return folder


@pytest.fixture(autouse=True)
def in_site(site, monkeypatch):
    monkeypatch.chdir(site)
    monkeypatch.setattr(logging.getLogger("percept"), "handlers", [])


def evaluate(*words, status=0):
    done = CliRunner().invoke(make_app(), ["eval", *map(str, words), "--json"], catch_exceptions=False)
    assert done.exit_code == status
    return json.loads(done.stdout, parse_constant=pytest.fail)


def config_with(folder, camera=None, goals=None, **keys):
    source = {"source": str(Path("boxes.jsonl").absolute()), "zones": {"middle": MIDDLE}} | (camera or {})
    path = folder / "other.yaml"
    path.write_text(json.dumps({"cameras": {"cam": source}, "goals": goals or {"came": CAME | keys}}))
    return path


def labels_in(folder, text):
    (folder / "labels.csv").write_text(text)
    return folder / "labels.csv"


def causes(document):
    return [(miss["t"], miss["stage"], miss["reason"]) for miss in document["misses"]]


def test_a_config_its_trace_and_the_doctor_agree(site):
    watched, replayed = (evaluate(name, "--labels", "labels.csv") for name in ("watch.yaml", "run.trace"))
    assert watched["funnel"] == replayed["funnel"] == list(funnel_of(site / "state").values())
    assert watched["goals"] == replayed["goals"]
    assert [watched[key] for key in ("precision", "recall", "f1", "duplicates")] == [1, 1, 1, 0]
    assert 0.5 <= watched["delay_p50"] <= watched["delay_p95"] <= 0.9
    assert (watched["cost"]["frames"], watched["watched_seconds"]) == (301, 60)
    assert watched["cost"]["cpu_seconds"] > 0
    assert replayed["cost"]["cpu_seconds"] is None


def test_the_report_and_a_missed_threshold(tmp_path):
    labels = labels_in(tmp_path, "Goal;T;Untill\nCAME;0:04\ncame;33,5\n")
    done = percept("eval", "run.trace", "--labels", labels, "--min-recall", 0.6, "--min-f1", 0.4, status=1)
    assert done.stdout.splitlines()[1].split()[:9] == [
        "came",
        "0.333",
        "0.500",
        "0.400",
        "1",
        "1",
        "0",
        "2",
        "120.0",
    ]
    assert "judged/nothing_detected 1" in done.stdout
    assert "0:33.5  cam  came (line 3)" in done.stdout
    assert "'Untill' is ignored. Did you mean 'until'?" in done.stderr
    assert "--min-recall 0.6: recall is 0.5" in done.stderr
    assert "--min-f1" not in done.stderr


def test_what_cannot_be_measured_is_null_and_passes_no_threshold(tmp_path):
    limits = "--min-recall", 0, "--max-delay", "1s", "--max-duplicates", 0, "--max-false-alarms-per-hour", 179
    document = evaluate("run.trace", "--labels", labels_in(tmp_path, ""), *limits, status=1)
    assert (document["precision"], document["recall"], document["delay_p50"]) == (0, None, None)
    assert {each["threshold"]: each["value"] for each in document["failed"]} == {
        "--min-recall": None,
        "--max-delay": None,
        "--max-false-alarms-per-hour": pytest.approx(180),
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"for": "1.5s"}, [(24, "refused", "too_brief")]),
        ({"cooldown": "30s"}, [(24, "refused", "cooldown")]),
        ({"label": "car"}, [(t, "judged", "wrong_label") for t in (4, 24, 44)]),
    ],
)
def test_each_miss_has_its_stage_and_reason(tmp_path, keys, expected):
    document = evaluate("run.trace", "--config", config_with(tmp_path, **keys), "--labels", "labels.csv")
    assert causes(document) == expected


def test_blind_time_is_not_watched_and_explains_a_miss(tmp_path):
    config = write_watch(tmp_path, [], 1)
    seen = [look for look in observations(VISITORS, 60.2) if not 15 < look.t < 35]
    (tmp_path / "boxes.jsonl").write_text("".join(map(as_line, seen)))
    document = evaluate(config, "--labels", labels_in(tmp_path, "goal,t\ncame,24\ncame,44\ncame,900"))
    assert causes(document) == [(24, "seen", "no_input"), (900, "seen", "no_trace")]
    assert document["false_alarms_per_hour"] == pytest.approx(3600 / 40, rel=0.02)
    assert "outside the footage: 1 label, the first on line 4" in document["warnings"][0]


def test_a_neighbours_incident_does_not_hide_the_refusal(tmp_path):
    pair = [actor((0, 0), (10, 1)), actor((1, 1), (11, 0), y=0.3)]
    config = write_watch(tmp_path, pair, 15, {"came": CAME | {"cooldown": "1m"}})
    document = evaluate(config, "--labels", labels_in(tmp_path, "goal,t\ncame,4.5\ncame,5.5"))
    assert causes(document) == [(5.5, "refused", "cooldown")]


def test_a_box_is_compared_with_where_the_subject_was_at_the_labels_time(tmp_path):
    text = "goal,t,box\ncame,4,0.375 0.5 0.425 0.7\ncame,44,0.375 0.1 0.425 0.3"
    document = evaluate("run.trace", "--labels", labels_in(tmp_path, text), "--overlap", 0.7)
    assert (document["right"], [miss["t"] for miss in document["misses"]]) == (1, [44])


def test_wall_clock_labels(tmp_path):
    labels = labels_in(tmp_path, "goal,at\ncame,2026-03-01T08:00:24Z\ncame,2026-03-01T08:00:34Z")
    document = evaluate("watch.yaml", "--labels", labels, "--start", "2026-03-01T08:00:00Z")
    (miss,) = document["misses"]
    assert (document["right"], miss["at"], miss["reason"]) == (
        1,
        "2026-03-01T08:00:34.000Z",
        "nothing_detected",
    )


def test_labels_the_start_and_the_report_are_in_the_sites_time_zone(tmp_path):
    config, trace = write_watch(tmp_path, VISITORS, 60.2, timezone="Asia/Tokyo"), tmp_path / "run.trace"
    labels = labels_in(tmp_path, "goal,at\ncame,2026-03-01 08:00:24\ncame,2026-03-01 08:00:34")
    start = "--start", "2026-03-01 08:00"
    percept("watch", config, "--state", tmp_path / "state", "--record", trace, "--start", "2026-02-28T23:00Z")
    for subject in (config, *start), (trace,), ("--state", tmp_path / "state"):
        document = evaluate(*subject, "--labels", labels)
        assert (document["right"], document["misses"][0]["at"]) == (1, "2026-02-28T23:00:34.000Z")
    assert "2026-03-01 08:00:34  cam  came (line 3)" in percept("eval", trace, "--labels", labels).stdout


def test_nothing_is_delivered_or_kept_and_no_secret_is_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("PERCEPT_STATE", str(tmp_path / "state"))
    config = write_watch(tmp_path, VISITORS, 10, notify=[{"webhook": "${UNSET_HOOK}"}])
    assert evaluate(config, "--labels", "labels.csv")["right"] == 1
    assert not (tmp_path / "state").exists()


def test_a_live_config_is_refused_unless_it_is_given_a_recording(tmp_path):
    config = config_with(tmp_path, {"source": "-"})
    with pytest.raises(InputError, match=r"other\.yaml:1: cameras\.cam\.source: eval needs a recording"):
        evaluate(config, "--labels", "labels.csv")
    config = config_with(tmp_path, {"source": "${UNSET_CAMERA}"})
    assert evaluate(config, "--labels", "labels.csv", "--source", "boxes.jsonl")["f1"] == 1


@pytest.mark.parametrize("subject", ["watch.yaml", "run.trace"])
def test_a_sweep_replays(subject):
    sweep = evaluate(subject, "--labels", "labels.csv", "--sweep", "goals.Came.for=0.5,1.5s,1m")["sweep"]
    assert [(each["setting"]["goals.Came.for"], each["right"], each["method"]) for each in sweep] == [
        ("0.5", 3, "replayed"),
        ("1.5s", 2, "replayed"),
        ("1m", 0, "replayed"),
    ]


def test_a_sweep_watches_again_where_the_trace_cannot_tell():
    sweep = evaluate("watch.yaml", "--labels", "labels.csv", "--sweep", "cameras.cam.fps=1,5")["sweep"]
    assert [(each["cost"]["frames"], each["method"]) for each in sweep] == [(61, "watched"), (301, "watched")]


def test_against_uses_the_same_data_and_passes_on_caveats(tmp_path):
    other = config_with(tmp_path, {"source": "elsewhere.jsonl", "fps": 1}, **{"for": "1.5s"})
    against = evaluate("run.trace", "--labels", "labels.csv", "--against", other)["against"]
    recall = against["comparison"]["differences"]["recall"]
    assert (recall["difference"], recall["verdict"]) == (pytest.approx(-1 / 3), "too_little_data")
    assert "another 'fps' has no effect" in against["caveats"][0]
    against = evaluate("watch.yaml", "--labels", "labels.csv", "--against", other)["against"]
    assert (against["method"], against["cost"]["frames"], against["caveats"]) == ("watched", 61, [])


def test_marks(tmp_path):
    state = tmp_path / "state"
    first, second, _ = watch("watch.yaml", state=state)
    elsewhere, *_ = watch(write_watch(tmp_path, VISITORS[2:], 55), state=state)
    for incident, mark in (first, Mark.USEFUL), (second, Mark.FALSE_ALARM), (elsewhere, Mark.USEFUL):
        Marks(State(state)).put(incident, mark)
    keys = "right", "missed", "false_alarms", "uncounted"
    document = evaluate("watch.yaml", "--marks", "--state", state)
    assert [document[key] for key in keys] == [1, 0, 1, 1]
    assert document["warnings"] == ["left out 1 mark about other footage or other goals"]
    stricter = config_with(tmp_path, **{"for": "1.5s"})
    assert [evaluate(stricter, "--marks", "--state", state)[key] for key in keys] == [1, 0, 0, 1]
    assert [evaluate("--marks", "--state", state)[key] for key in keys] == [2, 0, 1, 1]
    with pytest.raises(InputError, match=r"labels\.csv:2: this 't' lies in several recordings"):
        evaluate("--labels", "labels.csv", "--state", state)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run.trace", "either --labels FILE or --marks"),
        ("run.trace --labels none.csv", "none.csv: cannot read the labels"),
        ("boxes.jsonl --labels labels.csv", "this is not a trace"),
        ("none.yaml --labels labels.csv", "no such config file"),
        ("run.trace --marks --state state", "no incident is marked"),
        ("run.trace --labels labels.csv --goal cane", "Did you mean 'came'"),
        ("run.trace --labels labels.csv --after soon", "--after: 'soon' is not a duration"),
        ("watch.yaml --labels labels.csv --config watch.yaml", "use --against"),
        ("watch.yaml --labels labels.csv --sweep goals.cane.for=1", "Did you mean 'came'"),
        ("watch.yaml --labels labels.csv --sweep goals.came.fro=1", "unknown key"),
        ("watch.yaml --labels labels.csv --sweep goals.came.for=1,soon", "for=soon: goals.came.for: 'soon'"),
        ("watch.yaml --labels labels.csv --sweep goals.came.for", "expected a key and its values"),
        ("watch.yaml --labels labels.csv --sweep attention.per_minute=1", "no effect on incidents"),
        ("run.trace --labels labels.csv --sweep cameras.cam.budget=1,2", "a trace cannot tell"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(words, message):
    with pytest.raises(InputError, match=message):
        evaluate(*words.split())


def test_two_cameras(tmp_path):
    config = write_watch(tmp_path, [actor((10, 0), (20, 1))], 30.2)
    settings = json.loads(config.read_text())
    settings["cameras"]["gate"] = settings["cameras"]["cam"] | {"source": str(Path("boxes.jsonl").absolute())}
    config.write_text(json.dumps(settings))
    labels = labels_in(tmp_path, "goal,t,camera\ncame,14,\ncame,4,cam\ncame,24,Gate\ncame,45,\ncame,45,")
    document = evaluate(config, "--labels", labels)
    assert [document[key] for key in ("right", "missed", "false_alarms", "watched_seconds")] == [3, 2, 1, 90]
    assert [(miss["camera"], miss["reason"]) for miss in document["misses"]] == [
        ("cam", "nothing_detected"),
        ("gate", "matched_another_label"),
    ]
    narrowed = evaluate(config, "--labels", labels, "--camera", "GATE")
    assert (narrowed["right"], narrowed["watched_seconds"], narrowed["funnel"]) == (2, 60, document["funnel"])
